// Some consumers send traffic to every listed pod that is Ready, so what a rule withholds must not be listed.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pod, service } from '../../hack/lab/objects.ts';
import { addressesOf } from '../../src/model/published.ts';
import { onFiles } from '../support/in-process.ts';
import { Scene, WEB } from '../support/scene.ts';

const SORRY = { labels: { app: 'sorry' } };
const UNREADY = { ready: false };

test.each([
  ['a standby, ready or starting', { active: 'sticky' }, { a: {}, b: {}, c: UNREADY }, ['a']],
  ['any pod while none is active', { active: 'sticky' }, { a: UNREADY, b: UNREADY }, []],
  ['any pod but the pinned one', { active: 'pod/b' }, { a: {}, b: UNREADY, c: UNREADY }, ['!b']],
  ["any pod but the Lease's holder", { active: 'lease/lock' }, { a: {}, b: UNREADY }, ['!b']],
  [
    'an idle fallback, ready or starting',
    { fallback: 'app=sorry' },
    { a: {}, b: UNREADY, c: SORRY, d: { ...SORRY, ...UNREADY } },
    ['!b', 'a'],
  ],
  [
    'a later fallback',
    { fallback: 'app=sorry;app=last' },
    { a: UNREADY, c: SORRY, d: { labels: { app: 'last' } } },
    ['!a', 'c'],
  ],
  ['a pod that lacks a container', { 'ready-containers': 'absent' }, { a: {}, b: UNREADY }, []],
])('neither kind lists %s', (_, ours, pods, expected) => {
  const scene = new Scene().service({ ours }).lease({ status: 'held', holder: 'b' });
  for (const [name, options] of Object.entries(pods)) scene.pod(name, options);
  expect(scene.published()).toEqual(expected);
  const inEndpoints = addressesOf(scene.cluster.endpoints(WEB)).map(({ target }) => target.name);
  expect(inEndpoints.sort()).toEqual(expected.map((name) => name.replace('!', '')).sort());
});

test('after any history, a pod that is listed and Ready is one that we publish as getting traffic', () => {
  const sometimes = (...values) => fc.constantFrom(null, ...values);
  const ours = fc.record({
    active: sometimes('sticky', 'pod/p1', 'lease/lock', '?'),
    fallback: sometimes('app=sorry', 'app=sorry;app=last', '?'),
    'fail-open': sometimes('true'),
    'ready-containers': sometimes('app', 'absent'),
  });
  const step = fc.oneof(
    fc.tuple(ours, fc.boolean()).map(
      ([values, publishNotReadyAddresses]) =>
        (scene) =>
          scene.service({ ours: values, spec: { publishNotReadyAddresses } }),
    ),
    fc.tuple(fc.nat(4), fc.constantFrom('web', 'web', 'sorry', 'last'), fc.boolean(), fc.nat(5)).map(
      ([n, app, ready, roll]) =>
        (scene) =>
          scene.pod(`p${n}`, {
            labels: { app },
            ready,
            metadata: roll === 0 ? { deletionTimestamp: '2026-01-01T00:00:00Z' } : {},
            status: { containerStatuses: [{ name: 'app', ready }] },
          }),
    ),
    fc.nat(4).map((n) => (scene) => scene.lease({ status: 'held', holder: `p${n}` })),
  );
  const property = fc.property(fc.array(step, { maxLength: 25, size: 'max' }), (changes) => {
    const scene = new Scene({ maxEndpointsPerSlice: 2 }).service({ ours: {} });
    for (const change of changes) {
      change(scene).settle();
      const idle = [
        ...scene.endpoints.filter(({ ready, serving }) => !ready && !serving),
        ...scene.subsets.flatMap(({ notReady }) => notReady),
      ];
      expect(idle.filter(({ target }) => scene.cluster.pod(target).ready)).toEqual([]);
    }
  });
  fc.assert(property, { seed: 23, numRuns: 400 });
});

test('in no order of writes are two pods listed at once, even if the pinned one is not ready', () => {
  const step = fc.tuple(fc.nat(2), fc.boolean(), fc.boolean());
  const property = fc.property(fc.array(step, { maxLength: 15, size: 'max' }), (steps) => {
    const scene = new Scene();
    for (const [n, ready, reversed] of steps) {
      scene.service({ ours: { active: `pod/p${n}` }, spec: { ipFamilies: ['IPv4', 'IPv6'] } });
      scene.pod(`p${n}`, { ready, ips: [`10.0.0.${n + 1}`, `fd00::${n + 1}`] });
      for (let writes; (writes = scene.writes()).length > 0;) {
        for (const write of reversed ? writes.reverse() : writes) {
          scene.apply(write);
          expect(new Set(scene.endpoints.map(({ target }) => target.name)).size).toBeLessThanOrEqual(1);
        }
      }
      expect(scene.endpoints).toMatchObject([0, 1].map(() => ({ ready, target: { name: `p${n}` } })));
    }
  });
  fc.assert(property, { seed: 23 });
});

test('plan, explain and the lookups still show what is withheld, and why', async () => {
  const ours = { active: 'pod/a', addresses: '192.0.2.9' };
  const objects = [
    service('default', 'web', { ours, spec: { ports: [{ port: 80, targetPort: 8080 }] } }),
    ...['a', 'b'].map((name, n) => pod('default', name, { ips: [`10.0.0.${n + 1}`] })),
  ];
  const printed = async (...words) => (await onFiles(objects, ...words)).stdout;
  const reason = 'standby: the Service is pinned to a';
  expect(await printed('plan')).toMatch(
    new RegExp(`\\(not listed\\) +192.0.2.9 .* withheld .*${reason}\n +10.0.0.2 .* withheld +b .*${reason}`),
  );
  expect(await printed('plan', '-o', 'json')).not.toMatch(/10\.0\.0\.2|192\.0\.2\.9/);
  expect(await printed('explain', 'web')).toMatch(new RegExp(`b +10.0.0.2 .*${reason}`));
  expect(await printed('whois', '10.0.0.2', '-o', 'json')).toContain(reason);
  expect(await printed('whois', '192.0.2.9')).toContain(`withheld address (${reason})`);
});
