import { expect, test } from 'vitest';
import * as objects from '../../hack/lab/objects.ts';
import { startController } from '../support/controller.ts';
import { FakeApi, refusal } from '../support/fake-api.ts';

async function setUp(consent) {
  const api = new FakeApi();
  const share = (value) =>
    api.put(
      objects.service('infra', 'page', {
        ours: { selector: null, 'share-with': value },
        spec: { selector: { app: 'page' } },
      }),
    );
  const publish = (...ips) =>
    api.put({
      kind: 'EndpointSlice',
      metadata: { namespace: 'infra', name: 'page-x', labels: { 'kubernetes.io/service-name': 'page' } },
      addressType: 'IPv4',
      ports: [{ name: 'http', port: 8080 }],
      endpoints: ips.map((ip) => ({ addresses: [ip] })),
    });
  const borrow = (services) =>
    api.put(objects.service('shop', 'web', { ours: { selector: null, services } }));
  const start = async () => {
    const started = await startController(api, undefined, { scope: 'annotated' });
    await api.clock.advance(1000);
    return started;
  };
  const listed = async (name = 'web') => {
    await api.clock.advance(100);
    const endpoints = api.objects('Endpoints').find(({ metadata }) => metadata.name === name);
    return (endpoints.subsets ?? []).flatMap(({ addresses }) => addresses.map(({ ip }) => ip));
  };
  api.put(objects.node('node-a'));
  share(consent);
  publish('10.0.0.1');
  borrow('infra/page');
  const watchedThere = () => api.watched.filter((title) => title.endsWith(' infra'));
  return { api, share, publish, borrow, start, listed, watchedThere, ...(await start()) };
}

test("a lender's namespace is watched only while it consents, and never its pods", async () => {
  const { share, publish, listed, watchedThere, stop } = await setUp('other');
  expect([await listed(), watchedThere()]).toEqual([[], []]);
  share('shop');
  expect([await listed(), watchedThere()]).toEqual([
    ['10.0.0.1'],
    ['EndpointSlice infra', 'Endpoints infra'],
  ]);
  publish('10.0.0.2');
  expect(await listed()).toEqual(['10.0.0.2']);
  share('other');
  expect([await listed(), watchedThere()]).toEqual([[], []]);
  await stop();
});

test('under a bad value, a dead address still leaves, also after a restart', async () => {
  const { publish, borrow, listed, start, stop } = await setUp('shop');
  borrow('infra/page:80');
  await stop();
  const second = await start();
  expect(await listed()).toEqual(['10.0.0.1']);
  publish('10.0.0.2');
  expect(await listed()).toEqual([]);
  await second.stop();
});

test("a lender's namespace that cannot be read holds up nothing else, and withdraws nothing", async () => {
  const { api, publish, listed, start, stop } = await setUp('shop');
  await stop();
  api.fault = (call, scope) => {
    if (scope?.namespace === 'infra') throw refusal(503);
  };
  publish('10.0.0.2');
  api.put(objects.pod('shop', 'pod', { ips: ['10.0.1.1'] }));
  api.put(objects.service('shop', 'own', { ours: {} }));
  const second = await start();
  expect([await listed(), await listed('own')]).toEqual([['10.0.0.1'], ['10.0.1.1']]);
  api.fault = () => undefined;
  await api.clock.advance(60_000);
  expect(await listed()).toEqual(['10.0.0.2']);
  await second.stop();
});
