import { expect, test } from 'vitest';
import { LiveCluster } from '../../src/cluster/view/live-cluster.ts';
import { Caches } from '../../src/cluster/watches/caches.ts';
import { terminationMessage } from '../../src/controller/holder-watch.ts';
import { Leadership } from '../../src/controller/leadership.ts';
import { sleep } from '../../src/runtime/clock.ts';
import { FakeApi, refusal, refusing } from '../support/fake-api.ts';
import { Scene } from '../support/scene.ts';

const LEASE = { namespace: 'system', name: 'lock' };
const TIMINGS = { leaseDurationMs: 15_000, renewDeadlineMs: 10_000, retryPeriodMs: 2_000 };

/** A replica that watches namespaces a and b. */
async function replica(api, identity, { stepsDown = true, watchesHolder = false } = {}) {
  const [cluster, caches, stop] = [new LiveCluster(), new Caches(api.connection), new AbortController()];
  const { coverage } = cluster;
  cluster.startCaches(api.connection, caches, { namespaces: ['a', 'b'], nodes: true }, new Scene().settings);
  await api.clock.advance();
  const leadership = new Leadership(api.connection, caches, coverage, {
    lease: LEASE,
    identity,
    watchesHolder,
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

const inPod = (api, identity, options) => replica(api, identity, { watchesHolder: true, ...options });
const ended = (message) => ({ terminated: { exitCode: 137, message } });
const heldBy = (api, holderIdentity) =>
  api.put({ kind: 'Lease', metadata: LEASE, spec: { holderIdentity, leaseDurationSeconds: 15 } });
const report = (api, name, status) =>
  api.put({ kind: 'Pod', metadata: { namespace: 'system', name }, status: { containerStatuses: [status] } });
const LAST_WORDS = terminationMessage('pod-a_2');

// The standby lists 500 ms after it has taken the Lease, because it gets no hand-over.
test.each([
  ['its container has ended', 'pod-a', { state: ended(LAST_WORDS) }, 3500],
  [
    'its container has been restarted',
    'pod-a',
    { state: { running: {} }, lastState: ended(LAST_WORDS) },
    3500,
  ],
  ["the runtime's message comes first", 'pod-a', { state: ended(`out of memory: ${LAST_WORDS}`) }, 3500],
  [
    'an earlier container of its pod has ended',
    'pod-a',
    { state: ended(terminationMessage('pod-a_1')) },
    15_500,
  ],
  [
    'the kubelet has lost track of it',
    'pod-a',
    { state: ended('The container could not be located') },
    15_500,
  ],
  ['a container ended without a message', 'pod-a', { state: ended(undefined) }, 15_500],
  ['a log that names it serves as the message', 'pod-a', { state: ended('{"leader":"pod-a_2"}') }, 15_500],
  ['another pod claims that it has ended', 'pod-b', { state: ended(LAST_WORDS) }, 15_500],
])('the holder is silent, and %s', async (_, pod, status, leadsFrom) => {
  const api = new FakeApi();
  heldBy(api, 'pod-a_2');
  const { terms } = await inPod(api, 'pod-c_1');
  await api.clock.advance(3000);
  report(api, pod, status);
  await api.clock.advance(20_000);
  expect(terms.map(({ from }) => from)).toEqual([leadsFrom]);
});

test.each([
  ['its pod is deleted by force', {}, (api) => api.remove(report(api, 'pod-a', { state: { running: {} } }))],
  [
    'no termination log is in use',
    { watchesHolder: false },
    (api) => report(api, 'pod-a', { state: ended(LAST_WORDS) }),
  ],
  [
    'its pod may not be read',
    {},
    (api) =>
      (api.fault = (call, scope) => scope?.namespace === 'system' && refusing(/Pod/, refusal(403))(call)),
  ],
])('the Lease is waited out if %s', async (_, options, happen) => {
  const api = new FakeApi();
  heldBy(api, 'pod-a_2');
  happen(api);
  const { terms } = await inPod(api, 'pod-c_1', options);
  await api.clock.advance(20_000);
  expect(terms.map(({ from }) => from)).toEqual([15_500]);
});

test('one of two standbys succeeds a crashed leader, and the proof does not count against the successor', async () => {
  const api = new FakeApi();
  heldBy(api, 'pod-a_2');
  const standbys = [await inPod(api, 'pod-a_3'), await inPod(api, 'pod-b_1')];
  report(api, 'pod-a', { state: { running: {} }, lastState: ended(LAST_WORDS) });
  await api.clock.advance(60_000);
  expect(standbys.flatMap(({ terms }) => terms.map(({ from }) => from))).toEqual([500]);
  expect(api.watched.filter((title) => title === 'Pod system')).toHaveLength(1);
});

test('a standby whose watches lag leads only with what the crashed leader could have seen', async () => {
  const api = new FakeApi();
  heldBy(api, 'pod-a_2');
  const { terms, cluster } = await inPod(api, 'pod-b_1');
  report(api, 'pod-a', { state: ended(LAST_WORDS) });
  api.lagging = true;
  api.put({ kind: 'Service', metadata: { namespace: 'a', name: 'new' } });
  await api.clock.advance(499);
  expect([holder(api), terms, cluster.stores.services.list()]).toEqual(['pod-b_1', [], []]);
  await api.clock.advance(1);
  expect([terms.length, cluster.stores.services.list().length]).toEqual([1, 1]);
});
