import fc from 'fast-check';
import { afterAll, describe, expect, test, vi } from 'vitest';
import * as objects from '../../hack/lab/objects.ts';
import { ConnectionError } from '../../src/kube/errors.ts';
import * as assessing from '../../src/plan/assess.ts';
import { pendingWrites } from '../../src/plan/desired.ts';
import { sleep } from '../../src/runtime/clock.ts';
import { startController } from '../support/controller.ts';
import { FakeApi, refusal, refusing } from '../support/fake-api.ts';
import { Scene, WEB } from '../support/scene.ts';

const assess = vi.spyOn(assessing, 'assess');
afterAll(() => assess.mockRestore());

const STICKY = { ours: { active: 'sticky' } };

/** A Service and its pods p1, p2 and so on, oldest first, all published. */
async function setUp(options, readiness = [true, true], settings = {}) {
  const api = new FakeApi();
  const service = (more) => api.put(objects.service('ns', 'web', more));
  const pod = (n, more = {}) =>
    api.put(
      objects.pod('ns', `p${n}`, {
        ips: [`10.0.0.${n}`],
        ...more,
        metadata: { creationTimestamp: `2026-01-01T00:0${n}:00Z`, ...more.metadata },
      }),
    );
  api.put(objects.node('node-a', 'a'));
  api.put(objects.node('node-b', 'b'));
  if (options) service(options);
  readiness.forEach((ready, index) => pod(index + 1, { ready }));
  const { cluster, metric, stop } = await startController(api, 'ns', settings);
  await api.clock.advance(100);
  api.logs.length = 0;
  const syncs = () => metric('workqueue_work_duration_seconds');
  const backlogOf = async (kind) => ({
    failing: await metric('endpointer_failing_services', { kind }),
    unsyncedSeconds: await metric('endpointer_oldest_unsynced_seconds', { kind }),
  });
  const restart = async () => (await stop(), startController(api, 'ns', settings));

  /** What a change causes within that time. */
  const cost = async (change, ms = 10_000) => {
    const before = await syncs();
    api.calls.length = 0;
    assess.mockClear();
    await change();
    await api.clock.advance(ms);
    return {
      syncs: (await syncs()) - before,
      assessments: assess.mock.calls.length,
      calls: api.calls.filter((call) => !call.startsWith('watch')),
    };
  };
  const ready = () => ({
    slices: api
      .objects('EndpointSlice')
      .flatMap(({ endpoints }) => endpoints)
      .filter(({ conditions }) => conditions.ready)
      .map(({ targetRef }) => targetRef.name)
      .sort()
      .join(),
    endpoints: (api.objects('Endpoints')[0]?.subsets?.[0].addresses ?? [])
      .map(({ targetRef }) => targetRef.name)
      .join(),
  });
  const events = () => api.objects('Event').map(({ type, reason, count }) => `${type} ${reason} ${count}`);
  return { api, clock: api.clock, cluster, metric, backlogOf, restart, service, pod, cost, ready, events };
}

const both = (names) => ({ slices: names, endpoints: names });

test.each([
  ['a plain', {}, []],
  ['an annotated', { ours: {} }, []],
  ['a sticky', STICKY, ['create Event']],
])(
  'one pod change on %s Service costs each kind one assessment and one write',
  async (_, options, events) => {
    const { pod, cost, ready } = await setUp(options);
    expect(await cost(() => pod(1, { ready: false }))).toEqual({
      assessments: 2,
      syncs: 2,
      calls: ['update EndpointSlice', 'update Endpoints', ...events],
    });
    expect(ready()).toEqual(both('p2'));
  },
);

test('under a backlog, slices that withdraw a pod are written first, and Endpoints mostly last', async () => {
  const { api, clock, pod } = await setUp(undefined, []);
  const apps = Array.from({ length: 40 }, (_, n) => `app-${n}`);
  const flip = (isReady) =>
    apps.forEach((app, n) =>
      pod(n + 10, { labels: { app }, ready: isReady(n), metadata: { creationTimestamp: undefined } }),
    );
  for (const app of apps) api.put(objects.service('ns', app, { spec: { selector: { app } } }));
  flip((n) => n >= 30);
  await clock.advance(1000);
  api.fault = () => sleep(clock, 10);
  api.calls.length = 0;
  flip((n) => n < 30);
  await clock.advance(50);
  const ready = api.objects('EndpointSlice').filter(({ endpoints }) => endpoints[0].conditions.ready);
  expect(ready.filter(({ metadata }) => /^app-3\d/.test(metadata.name))).toEqual([]);
  expect(ready.length).toBeLessThan(10);
  expect(api.calls.filter((call) => call === 'update Endpoints').length).toBeLessThan(10);
});

test("a namespace's throttled backlog leaves another namespace a worker for its Endpoints", async () => {
  const api = new FakeApi();
  const pod = (namespace, ready) => api.put(objects.pod(namespace, namespace, { ips: ['10.0.0.1'], ready }));
  api.put(objects.node('node-a'));
  for (const namespace of ['busy', 'quiet']) pod(namespace, true);
  for (let n = 0; n < 60; n++) api.put(objects.service('busy', `web-${n}`));
  api.put(objects.service('quiet', 'quiet'));
  const pacing = { workers: 16, qps: 5, burst: 1, batchPeriodMs: 0 };
  const { stop } = await startController(api, undefined, {}, { pacing });
  await api.clock.advance(30_000);
  pod('busy', false);
  await api.clock.advance(10);
  pod('quiet', false);
  await api.clock.advance(1000);
  const { subsets } = api.objects('Endpoints').find(({ metadata }) => metadata.name === 'quiet');
  expect(subsets[0].notReadyAddresses).toHaveLength(1);
  await Promise.all([stop(), api.clock.advance(1000)]);
});

test('a kind that hangs does not hold up the other, and then publishes the latest state', async () => {
  const { api, clock, pod, ready } = await setUp({});
  api.fault = (call) => call === 'update Endpoints' && sleep(clock, 5000);
  for (const n of [1, 2]) {
    pod(n, { ready: false });
    await clock.advance(100);
  }
  expect(ready()).toEqual({ slices: '', endpoints: 'p1,p2' });
  await clock.advance(10_000);
  expect(ready()).toEqual(both(''));
});

test.each([0, 700])(
  'a choice that lands late still stands, and the other kind follows it in %d ms',
  async (ms) => {
    const { api, clock, pod, ready } = await setUp(STICKY, [false, false]);
    api.fault = (call) => call.startsWith('update') && sleep(clock, call.endsWith('Slice') ? 1000 : ms);
    for (const n of [2, 1]) {
      pod(n);
      await clock.advance(100);
    }
    await clock.advance(5000);
    expect(ready()).toEqual(both('p2'));
  },
);

test('over any history of changes and slow or failing writes, both kinds come to rest on what the planner wants', async () => {
  const step = fc.record({
    n: fc.integer({ min: 1, max: 4 }),
    ready: fc.boolean(),
    wait: fc.constantFrom(0, 10, 300),
    delays: fc.tuple(fc.constantFrom(0, 20, 200), fc.constantFrom(0, 20, 200)),
    failing: fc.constantFrom('', '', 'Endpoints', 'EndpointSlice'),
    options: fc.constantFrom(
      undefined,
      undefined,
      undefined,
      STICKY,
      { ours: {} },
      { ours: { active: '?' } },
      {},
    ),
  });
  const property = fc.asyncProperty(fc.array(step, { maxLength: 12 }), async (steps) => {
    const settings = { maxEndpointsPerSlice: 2 };
    const { api, clock, cluster, service, pod, cost, ready } = await setUp(STICKY, [], settings);
    for (const { n, wait, delays, failing, options, ...state } of steps) {
      api.fault = async (call) => {
        const [verb, kind] = call.split(' ');
        if (verb === 'watch' || !kind.startsWith('Endpoint')) return;
        await sleep(clock, delays[Number(kind === 'Endpoints')]);
        if (kind === failing) throw refusal(500);
      };
      if (options) service(options);
      pod(n, state);
      await clock.advance(wait);
    }
    api.fault = () => undefined;
    await clock.advance(15_000);
    expect(pendingWrites(assess(WEB, cluster, new Scene(settings).settings))).toEqual([]);
    expect(ready().slices).toBe(ready().endpoints);
    expect((await cost(() => undefined)).syncs).toBe(0);
  });
  await fc.assert(property, { seed: 11, numRuns: 150 });
});

test("stock's slices go as soon as the Endpoints has been taken over, and no sooner", async () => {
  const { api, clock, service } = await setUp({});
  const managers = () =>
    api
      .objects('EndpointSlice')
      .map(({ metadata }) => metadata.labels['endpointslice.kubernetes.io/managed-by']);
  api.fault = (call) => call === 'update Endpoints' && sleep(clock, 1000);
  service({ ours: {} });
  await clock.advance(999);
  expect(managers()).toHaveLength(2);
  await clock.advance(1);
  expect(managers()).toEqual(['endpointer.dev']);
});

test.each(['Endpoints', 'EndpointSlice'])(
  'a stock that was left on may keep its labels on an %s for minutes, but never a wrong address',
  async (kind) => {
    const { api, clock, cost, ready } = await setUp({});
    const field = kind === 'Endpoints' ? 'subsets' : 'endpoints';
    const writeAsStock = (change) => {
      const [object] = api.objects(kind);
      const managedFields = [{ manager: 'kube-controller-manager', fieldsV1: { [`f:${field}`]: {} } }];
      const metadata = {
        ...object.metadata,
        managedFields,
        labels: { ...object.metadata.labels, by: 'stock' },
      };
      managedFields[0].fieldsV1['f:metadata'] = { 'f:labels': { 'f:by': {} } };
      api.put({ ...object, metadata, ...change });
    };
    const [right] = api.objects(kind);
    for (let round = 0; round < 6; round++) {
      writeAsStock({ [field]: [] });
      await clock.advance(5000);
      expect(ready()).toEqual(both('p1,p2'));
    }

    // Stock makes a mistake and mends it, and leaves only its label.
    writeAsStock({ [field]: [] });
    writeAsStock({ [field]: right[field] });
    expect((await cost(() => undefined, 290_000)).calls).toEqual([]);
    expect((await cost(() => undefined, 20_000)).calls).toEqual([`update ${kind}`]);
  },
);

test('in a terminating namespace each create is tried once a minute, and that is logged once', async () => {
  const { api, clock, backlogOf, service, pod, cost, ready } = await setUp(undefined);
  api.fault = refusing(/create/, refusal(403, { details: { causes: [{ reason: 'NamespaceTerminating' }] } }));
  expect((await cost(() => service(STICKY), 30_000)).calls).toEqual([
    'create EndpointSlice',
    'create Endpoints',
  ]);
  expect((await cost(() => pod(3))).syncs).toBe(2);
  expect(api.logs).toEqual(['info the namespace is being deleted, so nothing is created in it']);
  expect(await backlogOf('Endpoints')).toEqual({ unsyncedSeconds: 0, failing: 0 });
  api.fault = () => undefined;
  await clock.advance(50_000);
  expect(ready()).toEqual(both('p1'));
});

test('after a conflict the object is read live, and written again, in silence', async () => {
  const { api, cluster, pod, cost, ready } = await setUp({}, [true], { maintainsSlices: false });
  api.lagging = true;
  api.put(api.objects('Endpoints')[0]);
  const { calls } = await cost(() => {
    cluster.stores.pods.delete(pod(1).metadata);
  });
  expect(calls).toEqual(['update Endpoints', 'get Endpoints', 'update Endpoints']);
  expect([ready().endpoints, api.logs]).toEqual(['', []]);
});

test('nothing is deleted on the word of a Service watch that is behind', async () => {
  const { api, cluster, cost } = await setUp({});
  const { calls } = await cost(() => cluster.stores.services.delete(WEB), 1000);
  expect([new Set(calls), api.objects('EndpointSlice').length]).toEqual([new Set(['get Service']), 1]);
});

test('a failure is reported once it lasts, keeps the age of its change, and its end is logged', async () => {
  const { api, clock, backlogOf, pod, events } = await setUp({});
  api.fault = refusing(/update Endpoints/, new ConnectionError('reset'));
  pod(1, { ready: false });
  await clock.advance(2000);
  expect([events(), (await backlogOf('Endpoints')).failing]).toEqual([[], 0]);
  await clock.advance(8000);
  expect(events()).toEqual(['Warning FailedToUpdateEndpoint 1']);
  expect(await backlogOf('Endpoints')).toEqual({ failing: 1, unsyncedSeconds: 10 });
  expect(await backlogOf('EndpointSlice')).toEqual({ failing: 0, unsyncedSeconds: 0 });
  api.fault = () => undefined;
  await clock.advance(5000);
  expect([api.logs.at(-1), (await backlogOf('Endpoints')).failing]).toEqual(['info sync works again', 0]);
});

test('while creates hang, a dead pod leaves its slice before the next attempt', async () => {
  const { api, clock, pod, ready } = await setUp({}, [true, true], { maxEndpointsPerSlice: 2 });
  api.fault = async (call) => {
    if (call !== 'create EndpointSlice') return;
    await sleep(clock, 8000);
    throw new ConnectionError('timed out');
  };
  pod(3);
  await clock.advance(100);
  pod(1, { ready: false });
  await clock.advance(8000);
  expect(ready().slices).toBe('p2');
});

test.each([
  ['after', (ip) => [ip, '10.9.9.9']],
  ['before', (ip) => ['10.9.9.9', ip]],
])('upkeep takes a dead pod from beside one that has been given an address %s its own', async (_, spoil) => {
  const { api, clock, pod, ready } = await setUp({}, [true, true], { maxEndpointsPerSlice: 2 });
  // While the plan keeps failing, upkeep comes before each retry.
  api.fault = refusing(/update EndpointSlice/, refusal(500));
  const [slice] = api.objects('EndpointSlice');
  const hints = { forZones: [{ name: 'a' }, { name: 'b' }] };
  api.put({
    ...slice,
    endpoints: slice.endpoints.map((one) => ({ ...one, hints, addresses: spoil(one.addresses[0]) })),
  });
  await clock.advance(1000);
  const sent = [];
  const update = api.update.bind(api);
  api.update = (resource, object, options) => (
    sent.push(...(object.endpoints ?? [])),
    update(resource, object, options)
  );
  api.remove(pod(1));
  await clock.advance(10_000);
  expect(sent).toContainEqual(expect.objectContaining({ addresses: ['10.0.0.2'], hints }));
  expect(new Set(sent.flatMap(({ addresses }) => addresses))).toEqual(new Set(['10.0.0.2']));
  api.fault = () => undefined;
  await clock.advance(10_000);
  expect(ready()).toEqual(both('p2'));
});

test('one failure does not split a change of selector into a withdrawal and an addition', async () => {
  const { api, service, pod, cost } = await setUp({}, [true], { maintainsEndpoints: false });
  pod(2, { labels: { app: 'green' } });
  let failures = 1;
  api.fault = (call) => {
    if (call.startsWith('update') && failures-- > 0) throw refusal(422);
  };
  const { calls } = await cost(() => service({ spec: { selector: { app: 'green' } } }));
  expect(calls).toEqual(['update EndpointSlice', 'update EndpointSlice']);
});

test('a throw ends only its own sync, in a dry run too', async () => {
  const { api, clock, pod, ready } = await setUp({});
  const fail = () => {
    throw new Error('a bug');
  };
  assess.mockImplementationOnce(fail);
  pod(1, { ready: false });
  await clock.advance(100);
  expect(ready()).toEqual(both('p2'));

  const printed = [];
  assess.mockImplementationOnce(fail);
  await startController(api, 'ns', {}, { dryRun: (key) => printed.push(key) });
  await clock.advance(100);
  expect([printed, api.logs.filter((line) => !line.startsWith('info'))]).toEqual([
    ['ns/web'],
    Array(2).fill('warn sync failed; retrying'),
  ]);
});

test('a Service that is gone leaves no object and no figure behind', async () => {
  const { api, clock, metric, service } = await setUp(STICKY);
  const sizes = () =>
    Promise.all(
      ['endpoints_desired', 'num_endpoint_slices'].map((name) => metric(`endpoint_slice_controller_${name}`)),
    );
  expect(await sizes()).toEqual([1, 1]);
  api.remove(service(STICKY));
  await clock.advance(100);
  expect([...api.objects('Endpoints'), ...api.objects('EndpointSlice')]).toEqual([]);
  expect(await sizes()).toEqual([0, 0]);
});

describe('Events about topology hints', () => {
  const AUTO = { metadata: { annotations: { 'service.kubernetes.io/topology-mode': 'Auto' } } };
  const [ENABLED, DISABLED] = ['Normal TopologyAwareHintsEnabled', 'Warning TopologyAwareHintsDisabled'];

  test('each change is announced, and nothing in between, nor by a new leader', async () => {
    const { clock, restart, service, pod, events } = await setUp(AUTO);
    const after = async (change) => (await change(), await clock.advance(100), events());
    expect(events()).toEqual([`${ENABLED} 1`]);
    expect(await after(restart)).toEqual([`${ENABLED} 1`]);
    expect(await after(() => pod(2, { node: 'node-b' }))).toEqual([`${ENABLED} 1`]);
    expect(await after(() => pod(1, { ready: false }))).toEqual([`${ENABLED} 1`, `${DISABLED} 1`]);
    expect(await after(() => pod(1))).toEqual([`${ENABLED} 1`, `${DISABLED} 1`, `${ENABLED} 1`]);
    expect((await after(() => pod(1, { ready: false }))).slice(3)).toEqual([`${DISABLED} 1`]);
    await after(() => pod(1));
    expect((await after(() => service({}))).slice(4)).toEqual([`${ENABLED} 1`, `${DISABLED} 1`]);
  });

  test('trafficDistribution has none, as with stock', async () => {
    const { clock, service, events } = await setUp({ spec: { trafficDistribution: 'PreferClose' } });
    service({});
    await clock.advance(100);
    expect(events()).toEqual([]);
  });
});
