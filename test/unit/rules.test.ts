import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseCidr } from '../../src/model/ip.ts';
import { wordsFor } from '../../src/plan/reason.ts';
import { Scene } from '../support/scene.ts';

const born = (minute, more = {}) => ({
  ...more,
  metadata: { creationTimestamp: `2026-01-01T00:0${minute}:00Z`, ...more.metadata },
});

describe('active', () => {
  const pair = (active, spec) =>
    new Scene().service({ ours: { active }, spec }).pod('young', born(2)).pod('old', born(1));

  test('sticky picks the oldest ready pod, and does not fail back', () => {
    const scene = pair('sticky', { publishNotReadyAddresses: true });
    expect(scene.published()).toEqual(['old']);
    expect(scene.pod('old', born(1, { ready: false })).published()).toEqual(['young']);
    expect(scene.pod('old', born(1)).published()).toEqual(['young']);
    expect(scene.pod('young', born(3, { metadata: { uid: 'reborn' } })).published()).toEqual(['old']);
  });

  test.each([
    [{ status: 'held', holder: 'young' }, ['young']],
    [{ status: 'held', holder: 'young_1234' }, ['young']],
    [{ status: 'held', holder: 'younger' }, []],
    [{ status: 'expired' }, []],
    [{ status: 'released' }, []],
    [{ status: 'missing' }, []],
    [{ status: 'unknown' }, ['old']],
  ])('a Lease that becomes %j', (state, expected) => {
    const scene = pair('lease/lock').lease({ status: 'held', holder: 'old' }).settle();
    expect(scene.lease(state).published()).toEqual(expected);
  });

  const http = { name: 'http', port: 80, targetPort: 'http' };
  test.each([
    ['its only port', [http]],
    ['one of its ports', [http, { name: 'admin', port: 81 }]],
  ])('sticky passes over an older pod that lacks %s, even one that was active', (_, ports) => {
    const scene = new Scene().service({ ours: { active: 'sticky' }, spec: { ports } });
    scene.pod('old', born(1, { ports: [] })).settle();
    expect(scene.pod('young', born(2)).published()).toEqual(['young']);
    expect(scene.subsets.flatMap(({ ready }) => ready).map(({ target }) => target.name)).toEqual(['young']);
  });

  const leaving = (minute, more) =>
    born(minute, { ...more, metadata: { deletionTimestamp: '2026-01-02T00:00:00Z' } });

  test('a terminating active pod serves until it has a successor, and never comes back', () => {
    const scene = pair('sticky')
      .pod('young', born(2, { ready: false }))
      .settle();
    expect(scene.pod('old', leaving(1)).published()).toEqual(['~old']);
    expect(scene.pod('young', born(2)).published()).toEqual(['young']);
    expect(scene.pod('young', born(2, { ready: false })).published()).toEqual([]);
  });

  test.each([
    ['a terminating standby never serves', (scene) => scene.pod('young', leaving(2)).remove('old'), []],
    [
      'nor does an active pod that fails',
      (scene) => scene.remove('young').pod('old', leaving(1, { ready: false })),
      [],
    ],
    [
      'a bad value keeps it serving',
      (scene) => scene.pod('old', leaving(1)).service({ ours: { active: '?' } }),
      ['~old'],
    ],
  ])('while pods terminate, %s', (_, change, expected) => {
    expect(change(pair('sticky').settle()).published()).toEqual(expected);
  });

  test.each([
    [{ status: 'held', holder: 'old' }, ['~old']],
    [{ status: 'unknown' }, ['~old']],
    [{ status: 'held', holder: 'young' }, ['young']],
    [{ status: 'released' }, []],
  ])('a terminating holder, and a Lease that becomes %j', (state, expected) => {
    const scene = pair('lease/lock').lease({ status: 'held', holder: 'old' }).settle();
    expect(scene.pod('old', leaving(1)).settle().lease(state).published()).toEqual(expected);
  });

  test('in no order of writes do two pods serve at once, across slices and families', () => {
    const property = fc.property(
      fc.array(fc.tuple(fc.nat(4), fc.boolean(), fc.boolean(), fc.boolean()), { maxLength: 30, size: 'max' }),
      (changes) => {
        const scene = new Scene({ maxEndpointsPerSlice: 2 }).service({
          ours: { active: 'sticky' },
          spec: { ipFamilies: ['IPv4', 'IPv6'] },
        });
        for (const [n, ready, reversed, terminating] of changes) {
          scene.pod(
            `p${n}`,
            (terminating ? leaving : born)(n, { ready, ips: [`10.0.0.${n + 1}`, `fd00::${n + 1}`] }),
          );
          for (let writes; (writes = scene.writes()).length > 0;) {
            for (const write of reversed ? writes.reverse() : writes) {
              scene.apply(write);
              expect(
                new Set(scene.endpoints.filter((e) => e.serving).map((e) => e.target.name)).size,
              ).toBeLessThanOrEqual(1);
            }
          }
          const active = scene.endpoints.find((e) => e.ready)?.target.name;
          expect(active !== undefined).toBe(
            scene.cluster.stores.pods.list().some((pod) => pod.ready && !pod.terminating),
          );
          expect(scene.subsets[0]?.ready[0]?.target.name).toBe(active);
        }
      },
    );
    fc.assert(property, { seed: 6 });
  });
});

const containers = (app, sidecar, more = {}) => ({
  ready: app && sidecar,
  spec: { initContainers: [{ name: 'sidecar', restartPolicy: 'Always' }, { name: 'setup' }] },
  status: {
    containerStatuses: [{ name: 'app', ready: app }],
    initContainerStatuses: [
      { name: 'sidecar', ready: sidecar },
      { name: 'setup', ready: true },
    ],
  },
  ...more,
});

test.each([
  ['app', containers(true, false), 'a'],
  ['sidecar', containers(false, true), 'a'],
  ['app, sidecar', containers(true, false), '!a'],
  ['missing', containers(true, true), undefined],
  ['setup', containers(true, true), undefined],
  ['app', containers(true, false, { node: 'lost' }), '!a'],
  ['app', containers(true, true, { ready: false }), '!a'],
])('ready-containers %s, case %#', (value, pod, expected) => {
  const scene = new Scene().node('lost', 'a', '4', { conditions: [{ type: 'Ready', status: 'Unknown' }] });
  expect(
    scene
      .service({ ours: { 'ready-containers': value } })
      .pod('a', pod)
      .published(),
  ).toEqual(expected ? [expected] : []);
});

const allowedNetworks = new Map([['ns/fast', [parseCidr('192.168.0.0/24')]]]);
const attached = (status) => ({
  metadata: {
    annotations: {
      'k8s.v1.cni.cncf.io/network-status': typeof status === 'string' ? status : JSON.stringify(status),
    },
  },
});

test.each([
  [attached([{ name: 'ns/fast', ips: ['192.168.0.5'] }]), ['192.168.0.5'], ''],
  [attached([{ name: 'fast', ips: ['10.0.0.9', '192.168.0.5'] }]), ['192.168.0.5'], ''],
  [attached([{ name: 'ns/fast', ips: ['10.96.0.1'] }]), [], 'outside the ranges'],
  [attached([{ name: 'other/fast', ips: ['192.168.0.5'] }]), [], 'no address on network'],
  [attached('{'), [], 'malformed'],
  [attached([null]), [], 'malformed'],
  [attached([{ name: 'ns/fast', ips: [5] }]), [], 'malformed'],
  [{}, [], 'absent'],
])('network, case %#', (pod, ips, reason) => {
  const scene = new Scene({ allowedNetworks })
    .service({ ours: { network: 'ns/fast' } })
    .pod('a', pod)
    .settle();
  expect(scene.endpoints.map(({ ip }) => ip)).toEqual(ips);
  expect(scene.assess().verdicts[0].reasons.map(wordsFor).join()).toContain(reason);
});

test('secondary addresses leave once their network is no longer allowed', () => {
  const scene = new Scene({ allowedNetworks: new Map(allowedNetworks) }).service({
    ours: { network: 'ns/fast' },
  });
  scene
    .pod('a', attached([{ name: 'ns/fast', ips: ['192.168.0.5'] }]))
    .settle()
    .settings.allowedNetworks.clear();
  expect(scene.published()).toEqual([]);
});

test.each(['selector', 'active', 'ready-containers', 'network'])(
  'under a bad %s nobody is added or promoted, and dead pods leave',
  (key) => {
    const ours = { active: 'sticky', 'ready-containers': 'app', network: 'ns/fast' };
    const pod = (n) => ({
      ...containers(true, false),
      ...attached([{ name: 'ns/fast', ips: [`192.168.0.${n}`] }]),
    });
    const scene = new Scene({ allowedNetworks })
      .service({ ours })
      .pod('a', pod(1))
      .pod('b', pod(2))
      .pod('c', pod(3))
      .settle();
    scene
      .service({ ours: { ...ours, [key]: 'Not valid!' } })
      .pod('new', pod(4))
      .remove('c');
    expect(scene.published()).toEqual(['a']);
    expect(scene.endpoints.map(({ ip }) => ip)).toEqual(['192.168.0.1']);
    expect(scene.assess().warnings).toEqual([
      { reason: 'InvalidAnnotation', message: expect.stringContaining(key) },
    ]);
  },
);
