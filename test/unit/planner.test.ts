import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { range } from '../../hack/lab/process.ts';
import { identityOf, projectEndpoints } from '../../src/model/published.ts';
import { portSet } from '../../src/plan/ports.ts';
import { planSlices } from '../../src/plan/slices/plan.ts';
import { Scene, WEB } from '../support/scene.ts';

const names = (list) => list.map(identityOf).join(' ');
const port = (name, containerPort) => ({ name, containerPort });
const TWO_PORTS = [
  { name: 'a', port: 1, targetPort: 'http' },
  { name: 'b', port: 9090 },
];
const withPods = (scene, count, options = () => ({})) =>
  range(count).reduce((s, n) => s.pod(`p${String(n).padStart(4, '0')}`, options(n)), scene);

describe('whose Service it is', () => {
  const handWritten = (metadata) =>
    projectEndpoints({ metadata: { ...WEB, ...metadata }, subsets: [{ addresses: [{ ip: '10.9.9.9' }] }] });
  const writtenBy = (manager) => ({ managedFields: [{ manager, fieldsV1: { 'f:subsets': {} } }] });
  test.each([
    ['a selector in scope all', 'all', {}, undefined, 'manage', []],
    ['a selector in scope annotated', 'annotated', {}, undefined, 'give-back', []],
    ['the annotation', 'annotated', { ours: {} }, undefined, 'manage', []],
    [
      'both',
      'annotated',
      { ours: {}, spec: { selector: { app: 'x' } } },
      undefined,
      'give-back',
      ['AnnotationIgnored'],
    ],
    ['an empty annotation', 'all', { ours: { selector: '' } }, undefined, 'manage', ['InvalidAnnotation']],
    [
      'a misspelt key',
      'all',
      { ours: { activ: 'sticky' } },
      undefined,
      'manage',
      ['UnknownAnnotation', 'InvalidAnnotation', 'NoActivePod'],
    ],
    ['ExternalName', 'all', { spec: { type: 'ExternalName' } }, undefined, 'clean-up', []],
    ['neither', 'all', { spec: { selector: {} } }, undefined, 'clean-up', []],
    ['hand-written Endpoints', 'all', { ours: {} }, writtenBy('kubectl'), 'keep-off', ['ForeignEndpoints']],
    ["an old stock's Endpoints", 'all', { ours: {} }, writtenBy('kube-controller-manager'), 'manage', []],
  ])('%s', (_, scope, service, endpoints, action, reasons) => {
    const scene = new Scene({ scope }).service(service);
    if (endpoints) scene.cluster.stores.endpoints.put(handWritten(endpoints));
    const assessment = scene.assess();
    expect([assessment.action, assessment.warnings.map(({ reason }) => reason)]).toEqual([action, reasons]);
  });

  test('Endpoints with no field manager are taken over only if each address names a pod by UID', () => {
    const actionFor = (targetRef) => {
      const scene = new Scene().service({ ours: {} });
      const subsets = [{ addresses: [{ ip: '10.9.9.9', targetRef }] }];
      scene.cluster.stores.endpoints.put(projectEndpoints({ metadata: WEB, subsets }));
      return scene.assess().action;
    };
    const pod = { kind: 'Pod', name: 'a' };
    expect([{ ...pod, uid: '1' }, pod, undefined].map(actionFor)).toEqual(['manage', 'keep-off', 'keep-off']);
  });

  test("stock's slices go only after ours exist and the Endpoints is ours", () => {
    const scene = new Scene().service().pod('a').settle().service({ ours: {} });
    expect(scene.sync()).toEqual(['update Endpoints', 'create EndpointSlice']);
    expect(scene.sync()).toEqual(['delete EndpointSlice']);
  });

  test('a deleted Service takes only labelled Endpoints with it', () => {
    for (const stockLabelsEndpoints of [true, false]) {
      const scene = new Scene({ stockLabelsEndpoints }).service().settle();
      scene.cluster.stores.services.delete(WEB);
      expect(scene.sync().includes('delete Endpoints')).toBe(stockLabelsEndpoints);
    }
  });

  test('no slice is created for a Service that is being deleted', () => {
    expect(
      new Scene()
        .service({ metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } })
        .pod('a')
        .settle().slices,
    ).toEqual([]);
  });
});

describe('Endpoints', () => {
  test('subsets group ports by their addresses', () => {
    const scene = new Scene().service({ spec: { ports: TWO_PORTS } });
    scene
      .pod('A')
      .pod('B', { ports: [port('http', 8081)] })
      .pod('C', { ports: [] })
      .settle();
    expect(
      scene.subsets.map(({ ports, ready }) => `${ports.map((one) => one.port)}: ${names(ready)}`),
    ).toEqual(['8080: A', '8081: B', '9090: A B C']);
  });

  test('truncation keeps ready addresses first, in proportion, and then holds still', () => {
    const options = (n) => ({ ready: n >= 100, ports: [port('http', n % 4 === 0 ? 1 : 2)] });
    const scene = withPods(new Scene().service(), 1300, options).settle();
    expect(scene.subsets.map(({ ready, notReady }) => [ready.length, notReady.length])).toEqual([
      [250, 0],
      [750, 0],
    ]);

    const kept = new Set(scene.subsets.flatMap(({ ready }) => ready).map(identityOf));
    const outside = scene.endpoints.filter(({ target, ready }) => ready && !kept.has(target.name));
    for (const { target } of outside.slice(0, 20)) scene.remove(target.name);
    scene.pod('first', { ips: ['1.1.1.1'], ports: [port('http', 1)] });
    expect(scene.sync()).not.toContain('update Endpoints');

    for (const podName of [...kept].slice(0, 400)) scene.remove(podName);
    expect(
      scene.settle().cluster.endpoints(WEB).annotations.has('endpoints.kubernetes.io/over-capacity'),
    ).toBe(false);
  });
});

describe('slices', () => {
  const sizes = (scene) => scene.slices.map(({ endpoints }) => endpoints.length);
  const sliceWrites = (scene) =>
    scene
      .sync()
      .filter((write) => write.endsWith('Slice'))
      .map((write) => write.split(' ')[0]);

  test('the port-map key ignores order and nothing else', () => {
    const [a, b] = [80, 81].map((number) => ({
      name: `p${number}`,
      port: number,
      protocol: 'TCP',
      appProtocol: '',
    }));
    expect(portSet([a, b]).key).toBe(portSet([b, a]).key);
    expect(portSet([a, b]).key).not.toBe(portSet([a, { ...b, appProtocol: 'h2' }]).key);
  });

  test('packing prefers few writes to few slices', () => {
    const scene = withPods(new Scene({ maxEndpointsPerSlice: 4 }).service(), 10).settle();
    expect(sizes(scene)).toEqual([4, 4, 2]);
    expect([sliceWrites(scene.remove('p0000').pod('x')), sizes(scene)]).toEqual([['update'], [4, 4, 2]]);
    expect([sliceWrites(scene.pod('y1').pod('y2').pod('y3')), sizes(scene)]).toEqual([
      ['create'],
      [4, 4, 2, 3],
    ]);
    expect([sliceWrites(scene.pod('z')), sizes(scene)]).toEqual([['update'], [4, 4, 2, 4]]);
    const swapped = scene
      .remove('p0008')
      .remove('p0009')
      .pod('other', { ports: [port('http', 1)] });
    expect([sliceWrites(swapped), sizes(scene)]).toEqual([['update'], [4, 4, 1, 4]]);
  });

  test('a port change repacks ten slices of 30 into three, and deletes the rest only once those are written', () => {
    const scene = withPods(new Scene({ maxEndpointsPerSlice: 30 }).service(), 300).settle();
    Object.assign(scene.settings, { maxEndpointsPerSlice: 100 });
    expect([scene.writes(), sizes(scene)]).toEqual([[], Array(10).fill(30)]);

    const { writes } = planSlices(
      scene.service({ spec: { ports: [{ port: 80, targetPort: 81 }] } }).assess(),
    );
    expect(writes.map(({ verb, needsEarlierStages }) => [verb, needsEarlierStages])).toEqual([
      ...Array(3).fill(['update', false]),
      ...Array(7).fill(['delete', true]),
    ]);
    expect(sizes(scene.settle())).toEqual([100, 100, 100]);
  });

  test('the trigger time is written with a change, and is never the reason for one', () => {
    const scene = new Scene().service().pod('a').settle();
    expect(planSlices(scene.assess(), 60).writes).toEqual([]);
    const [{ object }] = planSlices(scene.pod('b').assess(), 60).writes;
    expect([...object.annotations.values()]).toEqual(['1970-01-01T00:01:00Z']);
  });

  test.each([
    [2, {}],
    [3, {}],
    [4, { a: 2, b: 1, c: 1 }],
    [6, {}],
    [12, { a: 6, b: 3, c: 3 }],
  ])('Auto deals %d endpoints over zones of 8, 4 and 4 CPUs', (count, expected) => {
    const scene = new Scene().node('node-a', 'a', '8').node('node-b', 'b').node('node-c', 'c');
    scene.service({ metadata: { annotations: { 'service.kubernetes.io/topology-mode': 'Auto' } } });
    const hints = withPods(scene, count, () => ({ node: 'node-c' }))
      .settle()
      .endpoints.map(({ forZone }) => forZone)
      .filter(Boolean);
    expect(hints.reduce((counts, zone) => ({ ...counts, [zone]: (counts[zone] ?? 0) + 1 }), {})).toEqual(
      expected,
    );
  });
});

test('over any history: one round of writes is enough, no pod stands twice, and no write opens a gap', () => {
  const podChange = fc.record({
    name: fc.constantFrom(...'abcdefghijkl'),
    gone: fc.integer({ min: 0, max: 4 }).map((roll) => roll === 0),
    ready: fc.boolean(),
    node: fc.constantFrom('node-a', 'node-b'),
    ports: fc.constantFrom([], [port('http', 1)], [port('http', 2)]),
  });
  const serviceChange = fc.record({
    spec: fc.record({
      ports: fc.subarray(TWO_PORTS, { minLength: 1 }),
      publishNotReadyAddresses: fc.boolean(),
    }),
    metadata: fc.record({
      annotations: fc.constantFrom({}, { 'service.kubernetes.io/topology-mode': 'Auto' }),
    }),
  });
  const property = fc.property(
    fc.array(fc.tuple(serviceChange, fc.array(podChange)), { size: 'medium', maxLength: 15 }),
    (rounds) => {
      const scene = new Scene({ maxEndpointsPerSlice: 3 }).node('node-b', 'b');
      for (const [service, changes] of rounds) {
        scene.service(service);
        for (const { name, gone, ...options } of changes)
          void (gone ? scene.remove(name) : scene.pod(name, options));
        const pods = scene.cluster.stores.pods
          .list()
          .map(({ name }) => name)
          .sort();
        const listed = () => scene.endpoints.map(identityOf).sort();
        const staying = listed().filter((name) => pods.includes(name));
        // Within a stage, writes may land in any order.
        for (const write of scene
          .writes()
          .reverse()
          .sort((a, b) => a.stage - b.stage)) {
          scene.apply(write);
          expect(listed()).toEqual(expect.arrayContaining(staying));
        }
        expect(scene.writes()).toEqual([]);
        expect(listed()).toEqual(pods);
        expect(
          scene.slices.every(
            ({ endpoints }) => endpoints.length <= 3 && (endpoints.length > 0 || scene.slices.length === 1),
          ),
        ).toBe(true);
      }
    },
  );
  fc.assert(property, { seed: 5, numRuns: 300 });
});
