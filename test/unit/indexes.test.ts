import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pod as wirePod } from '../../hack/lab/objects.ts';
import { affectedServices } from '../../src/controller/pod-diff.ts';
import { LabelIndex } from '../../src/indexes/label-index.ts';
import { SelectorCache } from '../../src/indexes/selector-cache.ts';
import { Store } from '../../src/indexes/store.ts';
import { indexAddresses } from '../../src/inventory/addresses.ts';
import { Inventory } from '../../src/inventory/inventory.ts';
import { podDetail, projectPersistentVolume } from '../../src/inventory/model/details.ts';
import { projectWorkload } from '../../src/inventory/model/workload.ts';
import { Owners } from '../../src/inventory/owners.ts';
import { edgesOf } from '../../src/lookups/node-graph.ts';
import { projectPod } from '../../src/model/project.ts';
import { matches } from '../../src/model/selector.ts';
import { parseSelector } from '../../src/model/selector-parser.ts';

const SELECTORS = ['a=1', 'a in (1,2),b=1', 'a!=1', 'b', '!a', 'a>1', 'constructor=1,a', 'a=1,a=2'].map(
  parseSelector,
);
const labels = fc.dictionary(fc.constantFrom('a', 'b', 'constructor'), fc.constantFrom('1', '2'));
const namespace = fc.constantFrom('x', 'y');
const sorted = (items) => [...items].map(({ namespace, name }) => `${namespace}/${name}`).sort();
const ownedBy = (kind, uid) =>
  uid ? { ownerReferences: [{ kind, name: uid.slice(0, 3), uid, controller: true }] } : {};

const pods = fc
  .record({
    namespace,
    name: fc.constantFrom(...'pqrs'),
    labels,
    node: fc.constantFrom('n1', 'n2', ''),
    ip: fc.constantFrom('10.0.0.1', '10.0.0.2'),
    secrets: fc.subarray(['s1', 's2']),
    owner: fc.constantFrom('rs1-old', 'rs1-new', 'rs2', undefined),
  })
  .map(({ namespace, name, ip, secrets, owner, ...options }) => {
    const spec = { imagePullSecrets: secrets.map((secret) => ({ name: secret })) };
    return podDetail(
      wirePod(namespace, name, { ...options, ips: [ip], spec, metadata: ownedBy('ReplicaSet', owner) }),
    );
  });

/** Puts, deletions, and relists that drop objects without a word. */
const eventsOf = (objects) =>
  fc.oneof(
    { weight: 6, arbitrary: objects.map((object) => (store) => store.put(object)) },
    { weight: 2, arbitrary: objects.map((object) => (store) => store.delete(object)) },
    { weight: 1, arbitrary: fc.nat(3).map((keep) => (store) => store.replace(store.list().slice(0, keep))) },
  );
const sequences = (events) => fc.array(events, { maxLength: 40, size: 'max' });

test('the label, address and Node indexes agree with a scan, and end up empty', () => {
  const property = fc.property(sequences(eventsOf(pods)), (events) => {
    const inventory = new Inventory({ maxEndpointsPerSlice: 100 });
    const { stores, cluster } = inventory;
    const [byLabel, byIp] = [new LabelIndex(stores.pods), indexAddresses(stores)];
    for (const event of events) {
      event(stores.pods);
      const all = stores.pods.list();
      for (const selector of SELECTORS) {
        expect(sorted(byLabel.matching('x', selector))).toEqual(
          sorted(all.filter((pod) => pod.namespace === 'x' && matches(selector, pod.labels))),
        );
      }
      expect(sorted(byIp.pods.get('10.0.0.1'))).toEqual(
        sorted(all.filter(({ ipv4 }) => ipv4 === '10.0.0.1')),
      );
      const onNode = all.filter(({ nodeName }) => nodeName === 'n1');
      expect(sorted(edgesOf(inventory, 'n1').map(({ to }) => to))).toEqual(
        sorted(onNode.flatMap((pod) => [pod, ...pod.references])),
      );
    }
    stores.pods.replace([]);
    expect([byLabel.size, byIp.pods.size, cluster.podsByNode.size]).toEqual([0, 0, 0]);
  });
  fc.assert(property, { seed: 7 });
});

test('an index is complete before any subscriber hears of a change, whenever it was added', () => {
  const store = new Store();
  const put = (name) => store.put(projectPod(wirePod('x', name)));
  const seen = [];
  put('early');
  const unsubscribe = store.subscribe(() => seen.push(sorted(index.matching('x', parseSelector('app=web')))));
  const index = new LabelIndex(store);
  put('late');
  unsubscribe();
  put('unheard');
  expect(seen).toEqual([['x/early', 'x/late']]);
});

test('the selector cache agrees with a scan, and ends up empty', () => {
  const changes = fc.record({
    namespace,
    name: fc.constantFrom(...'uvw'),
    selectors: fc.subarray(SELECTORS, { maxLength: 2 }),
  });
  const property = fc.property(sequences(fc.tuple(changes, pods)), (steps) => {
    const [cache, plain] = [new SelectorCache(), new Map()];
    for (const [service, pod] of steps) {
      cache.set(service, service.selectors);
      plain.set(service.namespace + service.name, service);
      const expected = [...plain.values()].filter(
        (one) =>
          one.namespace === pod.namespace && one.selectors.some((selector) => matches(selector, pod.labels)),
      );
      expect(cache.selecting(pod).sort()).toEqual(sorted(expected));
    }
    for (const service of plain.values()) cache.set(service, []);
    expect(cache.size).toBe(0);
  });
  fc.assert(property, { seed: 8 });
});

const workload = (kind, uid, owner, spec) =>
  projectWorkload(kind, {
    metadata: { namespace: 'x', name: uid.slice(0, 3), uid, ...ownedBy('Deployment', owner) },
    spec,
  });

test('the owner index agrees with a scan in any order of arrival, and ends up empty', () => {
  const replicaSets = fc
    .tuple(fc.constantFrom('rs1-old', 'rs1-new', 'rs2'), fc.constantFrom('web-old', 'web-new'))
    .map((ids) => workload('ReplicaSet', ...ids));
  const property = fc.property(
    sequences(
      fc.oneof(fc.tuple(fc.constant(0), eventsOf(pods)), fc.tuple(fc.constant(1), eventsOf(replicaSets))),
    ),
    (events) => {
      const stores = [new Store(), new Store()];
      const owners = new Owners(stores[0]);
      owners.follow(stores[1]);
      const known = new Map();
      for (const [which, event] of events) {
        event(stores[which]);
        const [allPods, present] = stores.map((store) => store.list());
        for (const replicaSet of present) known.set(replicaSet.uid, replicaSet);
        for (const [uid, replicaSet] of known) {
          if (!present.includes(replicaSet) && !allPods.some(({ controller }) => controller?.uid === uid))
            known.delete(uid);
        }
        const expected = allPods.filter(
          ({ controller }) => known.get(controller?.uid)?.controller.uid === 'web-new',
        );
        expect(sorted(owners.podsOf(workload('Deployment', 'web-new')))).toEqual(sorted(expected));
        expect(sorted(allPods.filter((pod) => owners.topOwnerOf(pod).uid === 'web-new'))).toEqual(
          sorted(expected),
        );
      }
      for (const store of stores.toReversed()) store.replace([]);
      expect(owners.size).toBe(0);
    },
  );
  fc.assert(property, { seed: 9, numRuns: 300 });
});

test('every way of naming a Secret, ConfigMap or claim is a reference', () => {
  const ref = (name) => ({ name });
  const { references } = podDetail({
    metadata: { namespace: 'x', name: 'p' },
    spec: {
      serviceAccountName: 'account',
      imagePullSecrets: [ref('s-pull')],
      containers: [
        {
          env: [
            { valueFrom: { secretKeyRef: ref('s-env') } },
            { valueFrom: { configMapKeyRef: ref('c-env') } },
          ],
        },
      ],
      initContainers: [{ envFrom: [{ secretRef: ref('s-init') }] }],
      ephemeralContainers: [{ envFrom: [{ configMapRef: ref('c-debug') }] }],
      volumes: [
        { secret: { secretName: 's-volume' } },
        { configMap: ref('c-volume') },
        { projected: { sources: [{ secret: ref('s-projected') }, { configMap: ref('c-projected') }] } },
        { csi: { nodePublishSecretRef: ref('s-csi') } },
        { persistentVolumeClaim: { claimName: 'data' } },
        { name: 'tmp', ephemeral: {} },
      ],
    },
  });
  expect(references.map(({ name }) => name).join(' ')).toBe(
    'c-debug c-env c-projected c-volume data p-tmp s-csi s-env s-init s-projected s-pull s-volume account',
  );
  const volume = projectPersistentVolume({
    spec: {
      claimRef: { namespace: 'x', name: 'data' },
      rbd: { secretRef: ref('own') },
      csi: { nodeStageSecretRef: { namespace: 'y', name: 'far' } },
    },
  });
  expect(sorted(volume.secrets)).toEqual(['x/own', 'y/far']);
});

test.each([
  ['nothing but the version', { metadata: { resourceVersion: '2' } }, []],
  ['only labels', { labels: { a: '2', b: '1' } }, ['x/one', 'x/two']],
  ['labels and readiness', { labels: { a: '2', b: '1' }, ready: false }, ['x/both', 'x/one', 'x/two']],
  ['the phase', { status: { phase: 'Failed', conditions: [] } }, ['x/both', 'x/one']],
  ['the UID', { metadata: { uid: 'other' } }, ['x/both', 'x/one']],
])('a pod change to %s', (_, change, expected) => {
  const cache = new SelectorCache();
  for (const [name, text] of Object.entries({ one: 'a=1', two: 'a=2', both: 'b=1' }))
    cache.set({ namespace: 'x', name }, [parseSelector(text)]);
  const base = { labels: { a: '1', b: '1' }, status: change.ready === false ? {} : { conditions: [] } };
  const [before, after] = [base, { ...base, ...change }].map((options) =>
    projectPod(wirePod('x', 'p', options)),
  );
  expect(affectedServices(before, after, cache).sort()).toEqual(expected);
});
