// The whole planner is the oracle: after an increment, it must have nothing left to write.
import fc from 'fast-check';
import { afterAll, expect, test, vi } from 'vitest';
import * as objects from '../../hack/lab/objects.ts';
import { range } from '../../hack/lab/process.ts';
import { ENDPOINTS_KIND, SLICE_KIND } from '../../src/controller/kinds.ts';
import { byName } from '../../src/model/objects.ts';
import * as assessing from '../../src/plan/assess.ts';
import { pendingWrites } from '../../src/plan/desired.ts';
import { planService } from '../../src/plan/incremental.ts';
import { planSlices } from '../../src/plan/slices/plan.ts';
import { sleep } from '../../src/runtime/clock.ts';
import { startController } from '../support/controller.ts';
import { FakeApi, refusal } from '../support/fake-api.ts';
import { Scene, WEB } from '../support/scene.ts';

const assess = vi.spyOn(assessing, 'assess');
afterAll(() => assess.mockRestore());

const FAMILIES = { ipFamilies: ['IPv4'] };
const ipsOf = (n) => [`10.0.${n >> 8}.${n & 255}`, `fd00::${n + 1}`];
const STATES = {
  ready: {},
  unready: { ready: false },
  terminating: { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } },
  finished: { status: { phase: 'Failed' } },
  unselected: { labels: { app: 'other' } },
  replaced: { metadata: { uid: 'another' } },
  elsewhere: { node: 'node-b' },
  pending: { ips: [] },
  'one family': { ips: ['10.9.0.1'] },
  loopback: { ips: ['127.0.0.1'] },
  'other port': { ports: [{ name: 'http', containerPort: 9000 }] },
  'no port': { ports: [] },
  gone: undefined,
};
const change = (pods) =>
  fc.tuple(
    pods,
    fc.oneof(fc.constantFrom('ready', 'unready', 'gone'), fc.constantFrom(...Object.keys(STATES))),
  );
const SERVICES = [
  { spec: FAMILIES },
  { spec: { ipFamilies: ['IPv6', 'IPv4'] } },
  { spec: { ...FAMILIES, publishNotReadyAddresses: true, trafficDistribution: 'PreferSameNode' } },
  { spec: { ...FAMILIES, clusterIP: 'None', ports: [] } },
  { spec: FAMILIES, ours: { 'ready-containers': 'app' } },
];

/** Plays batches of changes as the controller would. Returns how many of them were increments. */
function play(scene, batches, kind) {
  const planWhole = kind.plan;
  let plan = planWhole(scene.assess());
  let increments = 0;
  for (const batch of batches) {
    for (const [n, state] of batch) {
      if (STATES[state]) scene.pod(`p${n}`, { ips: ipsOf(n), ...STATES[state] });
      else scene.remove(`p${n}`);
    }
    const changed = new Set(batch.map(([n]) => `p${n}`));
    const whole = planWhole(scene.assess());
    const request = { id: WEB, view: scene.cluster, settings: scene.settings, triggerTime: 0 };
    const planner = { ...kind, plan: () => whole };
    ({ plan } = planService(planner, { ...request, changedPods: plan.continuable ? changed : undefined }));
    const increment = plan !== whole;
    increments += Number(increment);
    for (const write of plan.writes) scene.apply(write);
    const after = planWhole(scene.assess());
    expect([after.writes, plan.writes.length > 0]).toEqual([[], whole.writes.length > 0]);
    expect(plan.objects.toSorted(byName)).toEqual(after.objects.toSorted(byName));
    if (increment) expect(scene.warnings).toEqual([]);
    scene.settle();
    // The spy would otherwise keep every assessment alive.
    assess.mockClear();
  }
  return increments;
}

const sceneOf = (service, pods, settings?) =>
  range(pods)
    .reduce((scene, n) => scene.pod(`p${n}`, { ips: ipsOf(n) }), new Scene(settings).service(service))
    .settle();

test('after any increments of the slices, the whole planner agrees', () => {
  let increments = 0;
  const batches = fc.array(fc.array(change(fc.nat(20)), { minLength: 1, maxLength: 5 }), {
    maxLength: 25,
    size: 'max',
  });
  const property = fc.property(fc.constantFrom(...SERVICES), batches, (service, history) => {
    increments += play(sceneOf(service, 12, { maxEndpointsPerSlice: 3 }), history, SLICE_KIND);
  });
  fc.assert(property, { seed: 3, numRuns: 300 });
  expect(increments).toBeGreaterThan(1500);
});

test('after any increments of a truncated Endpoints, the whole planner agrees', () => {
  let increments = 0;
  const pods = fc.oneof(fc.nat(5), fc.integer({ min: 995, max: 1015 }));
  const batches = fc.array(fc.array(change(pods), { minLength: 1, maxLength: 3 }), {
    maxLength: 12,
    size: 'max',
  });
  const property = fc.property(fc.constantFrom(...SERVICES.slice(0, 4)), batches, (service, history) => {
    increments += play(sceneOf(service, 1008), history, ENDPOINTS_KIND);
  });
  fc.assert(property, { seed: 3, numRuns: 40 });
  expect(increments).toBeGreaterThan(100);
}, 60_000);

test.each([
  ['fail-open', { ours: { 'fail-open': 'true' } }],
  ['fallback', { ours: { fallback: 'app=other' } }],
  ['active', { ours: { active: 'sticky' } }],
  ['a bad value', { ours: { 'ready-containers': '?' } }],
  ['Auto hints', { metadata: { annotations: { 'service.kubernetes.io/topology-mode': 'Auto' } } }],
])('with %s, one pod can affect the others, so every plan is whole', (_, options) => {
  const scene = sceneOf({ spec: FAMILIES, ours: {} }, 12, { maxEndpointsPerSlice: 3 });
  expect(planSlices(scene.assess()).continuable).toBe(true);
  expect(
    planSlices(
      scene
        .service({ spec: FAMILIES, ours: {}, ...options })
        .settle()
        .assess(),
    ).continuable,
  ).toBeFalsy();
});

async function publishing(pods, settings) {
  const api = new FakeApi();
  const pod = (n, state = 'ready') =>
    api.put(
      objects.pod('ns', `p${n}`, { ips: ipsOf(n), ...STATES[state] }),
      STATES[state] ? undefined : 'DELETED',
    );
  api.put(objects.node('node-a', 'a'));
  api.put(objects.service('ns', 'web', { spec: FAMILIES }));
  for (const n of range(pods)) api.put(objects.pod('ns', `p${n}`, { ips: ipsOf(n) }), 'ADDED');
  const { cluster, stop } = await startController(api, 'ns', settings);
  await api.clock.advance(1000);
  return { api, clock: api.clock, cluster, pod, stop };
}

test('a change in a Service of 3,000 assesses one slice of pods, and the next change does not wait', async () => {
  const { api, clock, pod } = await publishing(3000);
  assess.mockClear();
  api.calls.length = 0;
  for (const n of [2500, 2400]) {
    pod(n, 'unready');
    await clock.advance();
  }
  expect(api.calls).toEqual(['update EndpointSlice', 'update EndpointSlice']);
  expect(Math.max(...assess.mock.results.map(({ value }) => value.verdicts.length))).toBe(100);
});

test.each([true, false])(
  "a huge Service's Endpoints has its cooldown, with maintainsSlices: %s",
  async (maintainsSlices) => {
    const { api, clock, pod, stop } = await publishing(1500);
    await stop();
    await startController(api, 'ns', { maintainsSlices });
    await clock.advance(1000);
    api.calls.length = 0;
    const writes = () => api.calls.filter((call) => call === 'update Endpoints').length;
    for (const n of range(10)) {
      pod(n, 'unready');
      await clock.advance(10);
    }
    expect(writes()).toBe(1);
    await clock.advance(50);
    expect(writes()).toBe(2);
  },
);

test('with missed events, failing writes and changes of every other kind, the controller comes to rest on the whole plan', async () => {
  const OTHERS = {
    nothing: () => undefined,
    lag: (api) => (api.lagging = true),
    relist: (api) => ((api.lagging = false), api.breakWatches(refusal(410))),
    zone: (api, n) => api.put(objects.node('node-a', `zone-${n}`)),
    node: (api, n) => api.put(objects.node('node-b'), n % 2 ? undefined : 'DELETED'),
    service: (api, n) => api.put(objects.service('ns', 'web', SERVICES[n % 4])),
    tamper: (api, n) =>
      api
        .objects('EndpointSlice')
        .slice(n % 3, (n % 3) + 1)
        .forEach((slice) => api.put({ ...slice, endpoints: [] })),
  };
  const step = fc.record({
    pod: change(fc.nat(15)),
    other: fc.oneof(
      { weight: 4, arbitrary: fc.constant('nothing') },
      fc.constantFrom(...Object.keys(OTHERS)),
    ),
    wait: fc.constantFrom(0, 10, 300),
    delay: fc.constantFrom(0, 20),
    fails: fc.constantFrom(false, false, false, false, true),
  });
  assess.mockClear();
  const property = fc.asyncProperty(fc.array(step, { maxLength: 25, size: 'max' }), async (steps) => {
    const settings = { maxEndpointsPerSlice: 3 };
    const { api, clock, cluster, pod, stop } = await publishing(12, settings);
    for (const {
      pod: [n, state],
      other,
      wait,
      delay,
      fails,
    } of steps) {
      api.fault = async (call) => {
        if (!/^(create|update|delete) Endpoint/.test(call)) return;
        await sleep(clock, delay);
        if (fails) throw refusal(500);
      };
      pod(n, state);
      OTHERS[other](api, n);
      await clock.advance(wait);
    }
    api.fault = () => undefined;
    if (api.lagging) OTHERS.relist(api);
    await clock.advance(15_000);
    expect(pendingWrites(assess(WEB, cluster, new Scene(settings).settings))).toEqual([]);
    await stop();
  });
  await fc.assert(property, { seed: 7, numRuns: 120 });
  expect(assess.mock.calls.filter(([, , , only]) => only).length).toBeGreaterThan(500);
}, 60_000);
