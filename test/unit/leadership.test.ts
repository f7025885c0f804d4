import { expect, test } from 'vitest';
import { LiveCluster } from '../../src/cluster/view/live-cluster.ts';
import { Caches } from '../../src/cluster/watches/caches.ts';
import { Leadership } from '../../src/controller/leadership.ts';
import { sleep } from '../../src/runtime/clock.ts';
import { FakeApi, refusal, refusing } from '../support/fake-api.ts';
import { Scene } from '../support/scene.ts';

const LEASE = { namespace: 'system', name: 'lock' };
const TIMINGS = { leaseDurationMs: 15_000, renewDeadlineMs: 10_000, retryPeriodMs: 2_000 };

/** A replica that watches namespaces a and b. */
async function replica(api, identity, { stepsDown = true } = {}) {
  const [cluster, caches, stop] = [new LiveCluster(), new Caches(api.connection), new AbortController()];
  const { coverage } = cluster;
  cluster.startCaches(api.connection, caches, { namespaces: ['a', 'b'], nodes: true }, new Scene().settings);
  await api.clock.advance();
  const leadership = new Leadership(api.connection, caches, coverage, {
    lease: LEASE,
    identity,
    marks: {},
    ...TIMINGS,
  });
  const terms = [];
  const running = leadership.run(stop.signal, async (permit) => {
    terms.push({ from: api.clock.now(), permit });
    await sleep(api.clock, Infinity, stepsDown ? permit.ended : undefined);
  });
  await api.clock.advance();
  return {
    cluster,
    coverage,
    leadership,
    terms,
    served: () => ['a', 'b'].filter((namespace) => coverage.serves(namespace)).join(),
    stop: async () => (stop.abort(), await running, caches.stop()),
  };
}

const holder = (api) => api.objects('Lease')[0].spec.holderIdentity;
const lists = (api) => api.calls.filter((call) => /^list (?!Lease)/.test(call));
const strike = (api, fault) => ((api.fault = fault), api.breakWatches());

test('after a hand-over the standby leads at once, with no list', async () => {
  const api = new FakeApi();
  const [first, second] = [await replica(api, 'first'), await replica(api, 'second')];
  await api.clock.advance(5000);
  api.calls.length = 0;
  await first.stop();
  await api.clock.advance();
  expect([second.terms.map(({ from }) => from), lists(api)]).toEqual([[5000], []]);
});

test.each([undefined, 'null', '{"pods/a": {}}', '{'])(
  'with a hand-over of %s it lists before it leads',
  async (note) => {
    const api = new FakeApi();
    const annotations = note && { 'endpointer.dev/hand-over': `then ${note}` };
    api.put({
      kind: 'Lease',
      metadata: { ...LEASE, annotations },
      spec: { holderIdentity: '', renewTime: 'then' },
    });
    const { terms } = await replica(api, 'second');
    api.calls.length = 0;
    await api.clock.advance(5000);
    expect([terms.map(({ from }) => from), lists(api).length]).toEqual([[500], 9]);
  },
);

test('a leader resigns while every namespace has a dead watch, and then stands again', async () => {
  const api = new FakeApi();
  const { terms, served, stop } = await replica(api, 'first');
  strike(api, refusing(/Pod/, refusal(503)));
  await api.clock.advance(19_000);
  expect(terms[0].permit.check).not.toThrow();
  expect(served()).toBe('');
  await api.clock.advance(30_000);
  expect(terms[0].permit.check).toThrow('no longer the leader');
  expect([terms.length, holder(api)]).toEqual([1, '']);

  api.fault = () => undefined;
  await api.clock.advance(10_000);
  expect(terms[1].permit.check).not.toThrow();
  await stop();
  await api.clock.advance();
  expect([holder(api), api.clock.pending]).toEqual(['', 0]);
});

test.each([403, 503])(
  'a namespace that answers %d holds up neither the leader nor its successor',
  async (code) => {
    const api = new FakeApi();
    const [first, second] = [await replica(api, 'first'), await replica(api, 'second')];
    strike(api, (_, scope) => {
      if (scope?.namespace === 'a') throw refusal(code);
    });
    await api.clock.advance(60_000);
    expect([first.served(), first.coverage.failingNamespaces, first.coverage.refusal, holder(api)]).toEqual([
      'b',
      1,
      undefined,
      'first',
    ]);
    await first.stop();
    await api.clock.advance(1000);
    expect([second.terms.length, second.served()]).toEqual([1, 'b']);
    api.fault = () => undefined;
    await api.clock.advance(6000);
    expect([second.served(), second.coverage.failingNamespaces]).toEqual(['a,b', 0]);
  },
);

test('while Nodes are forbidden, it leads without them', async () => {
  const api = new FakeApi();
  const { cluster, served } = await replica(api, 'first');
  strike(api, refusing(/Node/, refusal(403)));
  await api.clock.advance(60_000);
  expect([served(), holder(api), cluster.knowsNodes]).toEqual(['a,b', 'first', false]);
  api.fault = () => undefined;
  await api.clock.advance(6000);
  expect(cluster.knowsNodes).toBe(true);
});

test.each([
  [true, false],
  [false, true],
])('a leader that cannot renew, and steps down: %s, is stuck: %s', async (stepsDown, isStuck) => {
  const api = new FakeApi();
  const { leadership } = await replica(api, 'first', { stepsDown });
  api.fault = refusing(/Lease/, refusal(503));
  await api.clock.advance(35_000);
  expect(leadership.isStuck).toBe(false);
  await api.clock.advance(1);
  expect(leadership.isStuck).toBe(isStuck);
});
