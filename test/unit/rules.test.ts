import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseCidr } from '../../src/model/ip.ts';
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
    expect(scene.published()).toEqual(['!young', 'old']);
    expect(scene.endpoints.find(({ podName }) => podName === 'young').serving).toBe(false);
    expect(scene.pod('old', born(1, { ready: false })).published()).toEqual(['!old', 'young']);
    expect(scene.pod('old', born(1)).published()).toEqual(['!old', 'young']);
    expect(scene.pod('young', born(3, { metadata: { uid: 'reborn' } })).published()).toEqual([
      '!young',
      'old',
    ]);
  });

  test.each([
    [{ status: 'held', holder: 'young' }, ['!old', 'young']],
    [{ status: 'held', holder: 'young_1234' }, ['!old', 'young']],
    [{ status: 'held', holder: 'younger' }, ['!old', '!young']],
    [{ status: 'expired' }, ['!old', '!young']],
    [{ status: 'released' }, ['!old', '!young']],
    [{ status: 'missing' }, ['!old', '!young']],
    [{ status: 'unknown' }, ['!young', 'old']],
  ])('a Lease that becomes %j', (state, expected) => {
    const scene = pair('lease/lock');
    scene.cluster.leases.set('ns/lock', { status: 'held', holder: 'old' });
    scene.settle().cluster.leases.set('ns/lock', state);
    expect(scene.published()).toEqual(expected);
  });

  test('in no order of writes are two pods ready at once, across slices and families', () => {
    const property = fc.property(
      fc.array(fc.tuple(fc.nat(4), fc.boolean(), fc.boolean()), { maxLength: 30, size: 'max' }),
      (changes) => {
        const scene = new Scene({ maxEndpointsPerSlice: 2 }).service({
          ours: { active: 'sticky' },
          spec: { ipFamilies: ['IPv4', 'IPv6'] },
        });
        for (const [n, ready, reversed] of changes) {
          scene.pod(`p${n}`, born(n, { ready, ips: [`10.0.0.${n + 1}`, `fd00::${n + 1}`] }));
          for (let writes; (writes = scene.writes()).length > 0;) {
            for (const write of reversed ? writes.reverse() : writes) {
              scene.apply(write);
              expect(
                new Set(scene.endpoints.filter((e) => e.ready).map((e) => e.podName)).size,
              ).toBeLessThanOrEqual(1);
            }
          }
          const active = scene.endpoints.find((e) => e.ready)?.podName;
          expect(active !== undefined).toBe(scene.cluster.stores.pods.list().some((pod) => pod.ready));
          expect(scene.subsets[0].ready[0]?.podName).toBe(active);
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
  ['missing', containers(true, true), '!a'],
  ['setup', containers(true, true), '!a'],
  ['app', containers(true, false, { node: 'lost' }), '!a'],
  ['app', containers(true, true, { ready: false }), '!a'],
])('ready-containers %s, case %#', (value, pod, expected) => {
  const scene = new Scene().node('lost', 'a', '4', { conditions: [{ type: 'Ready', status: 'Unknown' }] });
  expect(
    scene
      .service({ ours: { 'ready-containers': value } })
      .pod('a', pod)
      .published(),
  ).toEqual([expected]);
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
  expect(scene.assess().members[0].leftOut).toContain(reason);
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
    expect(scene.published()).toEqual(['!b', 'a']);
    expect(scene.endpoints.map(({ ip }) => ip)).toEqual(['192.168.0.1', '192.168.0.2']);
    expect(scene.assess().warnings).toEqual([
      { reason: 'InvalidAnnotation', message: expect.stringContaining(key) },
    ]);
  },
);
