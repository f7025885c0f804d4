import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  addressesOf,
  identityOf,
  projectEndpoints,
  projectSlice,
  servingAddressesOf,
  toWire,
} from '../../src/model/published.ts';
import { driftOf } from '../../src/plan/drift.ts';
import { endpointsUpkeep } from '../../src/plan/endpoints/plan.ts';
import { sliceUpkeep } from '../../src/plan/slices/plan.ts';
import { Scene, WEB } from '../support/scene.ts';

const HAND_WRITTEN = projectEndpoints({ metadata: WEB, subsets: [{ addresses: [{ ip: '10.9.9.9' }] }] });
const routed = (objects) => [...new Set(objects.flatMap(servingAddressesOf).map(identityOf))].sort();

test('over any history, upkeep adds nobody, keeps exactly the live ones, and never lets two be active', () => {
  const change = fc.record({
    name: fc.constantFrom(...'abcde'),
    gone: fc.integer({ min: 0, max: 4 }).map((roll) => roll === 0),
    ready: fc.boolean(),
    isStuck: fc.integer({ min: 0, max: 3 }).map((roll) => roll > 0),
  });
  const property = fc.property(
    fc.boolean(),
    fc.array(change, { maxLength: 30, size: 'max' }),
    (isSticky, changes) => {
      const scene = new Scene({ maxEndpointsPerSlice: 2 })
        .service({ ours: isSticky ? { active: 'sticky' } : {} })
        .settle();
      for (const { name, gone, ready, isStuck } of changes) {
        void (gone ? scene.remove(name) : scene.pod(name, { ready }));
        if (!isStuck) scene.settle();
        const kinds = () => [scene.slices, [scene.cluster.endpoints(WEB)]];
        const listed = kinds().map((objects) => objects.flatMap(addressesOf).map(identityOf));
        for (let round = 0; round < 2; round++) {
          const assessment = scene.assess();
          for (const write of [
            ...sliceUpkeep(assessment, true),
            ...endpointsUpkeep(assessment, true),
          ].reverse()) {
            scene.apply(write);
            if (isSticky) expect(routed(scene.slices).length).toBeLessThanOrEqual(1);
          }
        }
        const wanted = scene
          .assess()
          .verdicts.filter((verdict) => verdict.ready)
          .map(({ backend }) => backend.id);
        expect(kinds().map(routed)).toEqual(
          listed.map((names) => wanted.filter((id) => names.includes(id)).sort()),
        );
        expect(sliceUpkeep(scene.assess(), true)).toEqual([]);
      }
    },
  );
  fc.assert(property, { seed: 12, numRuns: 200 });
});

test.each([
  ['another pod of its name', { metadata: { uid: 'reborn' } }, []],
  ['another IP', { ips: ['10.7.7.7'] }, []],
  ['other labels', { labels: { app: 'other' } }, []],
  ['another port', { ports: [{ name: 'http', containerPort: 1 }] }, ['a']],
])('behind hand-written Endpoints, an address whose pod now has %s', (_, change, expected) => {
  const scene = new Scene().service({ ours: {} }).pod('a').settle();
  scene.cluster.stores.endpoints.put(HAND_WRITTEN);
  expect(driftOf(scene.pod('a', change).assess())).toHaveLength(1 - expected.length);
  expect([scene.published(), scene.cluster.endpoints(WEB)]).toEqual([expected, HAND_WRITTEN]);
});

test('a pod is not promoted in a slice whose ports are not its own', () => {
  const scene = new Scene().service({ ours: {} }).pod('a', { ready: false }).settle();
  scene.pod('a', { ports: [{ name: 'http', containerPort: 1 }] });
  expect([sliceUpkeep(scene.assess(), true), endpointsUpkeep(scene.assess(), true)]).toEqual([[], []]);
});

test('in a hand-over, both kinds follow the selector until stock takes them', () => {
  const scene = new Scene({ scope: 'annotated' }).service({ ours: {} }).pod('a').pod('b').settle();
  expect(scene.service().remove('a').pod('c').published()).toEqual(['b']);
  expect(routed([scene.cluster.endpoints(WEB)])).toEqual(['b']);
});

test('an object with a finalizer is emptied before it is deleted', () => {
  const scene = new Scene().service({ ours: {} }).pod('a').settle();
  for (const object of [...scene.slices, scene.cluster.endpoints(WEB)])
    scene.apply({ verb: 'update', object: { ...object, finalizers: ['hold'] } });
  scene.cluster.stores.services.delete(WEB);
  expect([scene.sync(), routed(scene.slices), scene.sync()]).toEqual([
    ['update Endpoints', 'update EndpointSlice'],
    [],
    ['delete Endpoints', 'delete EndpointSlice'],
  ]);
});

test.each([
  ['no manager', [], []],
  ['a manager', ['extra'], ['update EndpointSlice']],
])('a label that has %s', (_, managed, writes) => {
  const scene = new Scene().service().pod('a').settle();
  const { metadata, ...slice } = toWire(scene.slices[0]);
  const keys = [...Object.keys(metadata.labels), ...managed];
  const raw = JSON.stringify({
    'f:metadata': { 'f:labels': Object.fromEntries(keys.map((key) => [`f:${key}`, {}])) },
  });
  const labels = { ...metadata.labels, extra: '' };
  scene.cluster.stores.slices.put(
    projectSlice({ ...slice, metadata: { ...metadata, labels, managedFields: [{ fieldsV1: { raw } }] } }),
  );
  expect(scene.sync()).toEqual(writes);
  expect(scene.pod('b').settle().slices[0].labels.has('extra')).toBe(writes.length === 0);
});
