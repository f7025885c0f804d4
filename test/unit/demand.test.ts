import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as objects from '../../hack/lab/objects.ts';
import { range } from '../../hack/lab/process.ts';
import { MAX_NARROW } from '../../src/cluster/watches/demand.ts';
import { sleep } from '../../src/runtime/clock.ts';
import { FakeApi, refusal, refusing } from '../support/fake-api.ts';
import { startController } from '../support/controller.ts';

const IDLE = ['EndpointSlice labelled', 'Endpoints labelled', 'Service'];

/** Namespace `nN` has pod `pN`, and may have Service `sN`. */
function setUp(namespaces: number) {
  const api = new FakeApi();
  const pod = (n, ready = true) =>
    api.put(objects.pod(`n${n}`, `p${n}`, { ips: [`10.0.0.${n + 1}`], ready }));
  const service = (n, options = { ours: {} }) => api.put(objects.service(`n${n}`, `s${n}`, options));
  api.put(objects.node('node-a'));
  range(namespaces).forEach((n) => pod(n));
  const start = async () => {
    const started = await startController(api, undefined, { scope: 'annotated' });
    await api.clock.advance(100);
    return started;
  };
  const ready = () =>
    api
      .objects('EndpointSlice')
      .flatMap(({ endpoints }) => endpoints)
      .filter(({ conditions }) => conditions.ready)
      .map(({ targetRef }) => targetRef.name)
      .sort();
  const podWatches = () => api.watched.filter((title) => title.startsWith('Pod'));
  return { api, clock: api.clock, pod, service, start, ready, podWatches };
}

test('a namespace is watched from its first opt-in until after its last object has gone', async () => {
  const { api, clock, service, start, ready } = setUp(2);
  service(1, {});
  const { cluster, metric, stop } = await start();
  expect([api.watched, await metric('endpointer_oldest_unsynced_seconds')]).toEqual([IDLE, 0]);
  const optedIn = service(0);
  await clock.advance(1);
  expect(ready()).toEqual(['p0']);
  expect(api.watched).toEqual([...IDLE, 'EndpointSlice n0', 'Endpoints n0', 'Node', 'Pod n0'].sort());

  api.fault = refusing(/delete EndpointSlice/, refusal(500));
  api.remove(optedIn);
  await clock.advance(60_000);
  expect(api.watched).toContain('Pod n0');
  api.fault = () => undefined;
  await clock.advance(16_000);
  expect([api.watched, ready(), cluster.stores.pods.list(), cluster.stores.nodes.list()]).toEqual([
    IDLE,
    [],
    [],
    [],
  ]);
  await stop();
  await clock.advance();
  expect(clock.pending).toBe(0);
});

test('an unknown annotation gets its Event with no watch of pods', async () => {
  const { api, service, start } = setUp(1);
  service(0, { ours: { selector: null, weight: '1' } });
  await start();
  expect([api.watched, api.objects('Event').map(({ reason }) => reason)]).toEqual([
    IDLE,
    ['UnknownAnnotation'],
  ]);
});

test('what was left behind during downtime is found, and deleted', async () => {
  const { api, service, start } = setUp(1);
  const optedIn = service(0);
  await (await start()).stop();
  api.remove(optedIn);
  expect(api.objects('EndpointSlice')).toHaveLength(1);
  await start();
  expect([...api.objects('EndpointSlice'), ...api.objects('Endpoints')]).toEqual([]);
});

test.each(['Pod', 'Node', 'Endpoints', 'EndpointSlice'])(
  'nothing is written before the list of %s is in',
  async (slow) => {
    const { api, clock, service, start, ready } = setUp(1);
    await start();
    api.calls.length = 0;
    api.transfer = (kind) => kind === slow && sleep(clock, 5000);
    service(0);
    await clock.advance(4999);
    expect(api.calls.filter((call) => !/^(list|watch)/.test(call))).toEqual([]);
    await clock.advance(2);
    expect(ready()).toEqual(['p0']);
  },
);

test('a namespace whose pods are forbidden holds up no other, and is forgotten when it opts out', async () => {
  const { api, clock, service, start, ready } = setUp(2);
  const { cluster, metric } = await start();
  api.fault = (call, scope) => {
    if (call === 'list Pod' && scope.namespace === 'n0') throw refusal(403);
  };
  service(0);
  service(1);
  await clock.advance(30_000);
  expect([ready(), cluster.coverage.failingNamespaces, cluster.coverage.hasLostWatches]).toEqual([
    ['p1'],
    1,
    false,
  ]);
  service(0, {});
  await clock.advance(11_000);
  expect([cluster.coverage.failingNamespaces, await metric('endpointer_oldest_unsynced_seconds')]).toEqual([
    0, 0,
  ]);
});

test('past the limit one wide watch takes over with no pause and no step back, and later gives way again', async () => {
  const { api, clock, pod, service, start, ready, podWatches } = setUp(MAX_NARROW + 2);
  const services = range(MAX_NARROW).map((n) => service(n));
  const { cluster } = await start();
  expect(podWatches()).toHaveLength(MAX_NARROW);

  api.transfer = (_, { namespace }) => !namespace && sleep(clock, 5000);
  services.push(service(MAX_NARROW));
  await clock.advance(10);
  pod(0, false);
  await clock.advance(10);
  expect(ready()).toHaveLength(MAX_NARROW);
  expect(ready()).not.toContain('p0');

  // The wide list shows p0 as ready, and its watch is slow to say otherwise.
  api.lagging = true;
  api.calls.length = 0;
  await clock.advance(5100);
  api.lagging = false;
  api.deliver();
  await clock.advance(10_000);
  expect([podWatches(), api.calls.filter((call) => call.startsWith('update'))]).toEqual([['Pod'], []]);

  for (const gone of services.slice(2)) api.remove(gone);
  await clock.advance(11_000);
  pod(0);
  await clock.advance(10);
  expect([podWatches(), ready(), cluster.stores.pods.list().length]).toEqual([
    ['Pod n0', 'Pod n1'],
    ['p0', 'p1'],
    2,
  ]);
});

test('while the wide list is under way, later opt-ins stop no namespace, and the list is read once', async () => {
  const { api, clock, pod, service, start, ready, podWatches } = setUp(MAX_NARROW + 8);
  range(MAX_NARROW).forEach((n) => service(n));
  await start();
  api.calls.length = 0;
  const wideLists = [];
  api.transfer = (kind, { namespace }) => !namespace && (wideLists.push(kind), sleep(clock, 14_000));
  for (const n of range(20)) {
    if (n < 8) service(MAX_NARROW + n);
    await clock.advance(1000);
    pod(n, false);
    await clock.advance(1);
    expect(ready()).not.toContain(`p${n}`);
  }
  expect([podWatches(), wideLists.sort(), ready().length]).toEqual([
    ['Pod'],
    ['EndpointSlice', 'Endpoints', 'Pod'],
    MAX_NARROW + 8 - 20,
  ]);
});

test('the narrow watches stay while the wide one can list but not watch', async () => {
  const { api, clock, pod, service, start, ready, podWatches } = setUp(MAX_NARROW + 1);
  range(MAX_NARROW).forEach((n) => service(n));
  await start();
  api.fault = (call, scope) => {
    if (call === 'watch Pod' && !scope.namespace) throw refusal(500);
  };
  service(MAX_NARROW);
  await clock.advance(10_000);
  pod(0, false);
  await clock.advance(1);
  expect([podWatches().length, ready().length]).toEqual([MAX_NARROW + 1, MAX_NARROW]);
  api.fault = () => undefined;
  await clock.advance(10_000);
  expect([podWatches(), ready().length]).toEqual([['Pod'], MAX_NARROW]);
});

test('the wide watch serves until the narrow lists are in, and those take nothing back', async () => {
  const { api, clock, pod, service, start, ready, podWatches } = setUp(MAX_NARROW + 1);
  const services = range(MAX_NARROW + 1).map((n) => service(n));
  await start();
  api.transfer = () => sleep(clock, 14_000);
  for (const gone of services.slice(2)) api.remove(gone);
  await clock.advance(11_000);
  pod(0, false);
  await clock.advance(1);
  expect([podWatches(), ready()]).toEqual([['Pod'], ['p1']]);
  api.calls.length = 0;
  await clock.advance(15_000);
  expect([podWatches(), api.calls.filter((call) => call.startsWith('update'))]).toEqual([
    ['Pod n0', 'Pod n1'],
    [],
  ]);
});

test('a start with many namespaces lists each kind once', async () => {
  const { api, service, start, ready } = setUp(2 * MAX_NARROW);
  range(2 * MAX_NARROW).forEach((n) => service(n));
  await start();
  expect([api.calls.filter((call) => call === 'list Pod').length, ready().length]).toEqual([
    1,
    2 * MAX_NARROW,
  ]);
});

test('over any history of opting in and out, under slow lists, no ready pod is withdrawn and all comes to rest', async () => {
  const count = MAX_NARROW + 8;
  const step = fc.record({
    optedIn: fc.constantFrom(0, 1, 2, MAX_NARROW / 2, MAX_NARROW, MAX_NARROW + 1, count),
    wait: fc.constantFrom(0, 50, 700, 11_000),
    listMs: fc.constantFrom(0, 100, 2000),
    isBroken: fc.boolean(),
  });
  const property = fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 5 }), async (steps) => {
    const { api, clock, service, start, ready, podWatches } = setUp(count);
    const { stop } = await start();
    const services = [];
    const put = api.put.bind(api);
    const emptied = [];
    api.put = (object, type) => {
      if (object.kind === 'EndpointSlice' && object.endpoints.length === 0)
        emptied.push(object.metadata.name);
      return put(object, type);
    };
    for (const { optedIn, wait, listMs, isBroken } of steps) {
      api.transfer = () => sleep(clock, listMs);
      while (services.length < optedIn) services.push(service(services.length));
      while (services.length > optedIn) api.remove(services.pop());
      if (isBroken) api.breakWatches(refusal(410));
      await clock.advance(wait);
    }
    await clock.advance(40_000);
    expect([ready(), emptied]).toEqual([
      range(services.length)
        .map((n) => `p${n}`)
        .sort(),
      [],
    ]);
    const narrow = range(services.length)
      .map((n) => `Pod n${n}`)
      .sort();
    expect([
      ...(services.length <= MAX_NARROW ? [narrow] : []),
      ...(services.length > MAX_NARROW / 2 ? [['Pod']] : []),
    ]).toContainEqual(podWatches());
    await stop();
  });
  await fc.assert(property, { seed: 5, numRuns: 25 });
}, 60_000);
