// A mistake in a Service's annotations withdraws nothing and promotes nobody.
import { describe, expect, test } from 'vitest';
import * as objects from '../../hack/lab/objects.ts';
import { RoutingKey } from '../../src/model/keys.ts';
import { projectService } from '../../src/model/project.ts';
import { RULES } from '../../src/plan/rules/index.ts';
import { SOURCES } from '../../src/plan/sources/index.ts';
import { startController } from '../support/controller.ts';
import { FakeApi, refusal, refusing } from '../support/fake-api.ts';
import { Scene } from '../support/scene.ts';

const annotated = (annotations) => ({ ours: { selector: null }, metadata: { annotations } });
const RIGHT = { 'endpointer.dev/selector': 'app=web', 'endpointer.dev/active': 'sticky' };

test('a Service keeps exactly the annotations that a source or a rule owns', () => {
  expect([...SOURCES, ...RULES].map(({ key }) => key)).toEqual(Object.values(RoutingKey));
});

test.each([{ selector: '?' }, { 'fail-opn': 'true' }])(
  'under %j, the active pod comes back after a failed probe',
  (typo) => {
    const scene = new Scene()
      .service({ ours: { active: 'sticky' } })
      .pod('a')
      .pod('b')
      .settle();
    scene.service({ ours: { active: 'sticky', ...typo } });
    expect([scene.pod('a', { ready: false }).published(), scene.pod('a').published()]).toEqual([
      ['!a'],
      ['a'],
    ]);
  },
);

describe('a misspelt key', () => {
  test.each([
    ['active', 'endpointer.dev/activ'],
    ['active', 'endpointer.dev/actvie'],
    ['active', 'endpointer.dev/Active'],
    ['active', 'endpointer.io/active'],
    ['active', 'endpoiner.dev/active'],
    ['active', 'endpointer/active'],
    ['active', 'endpointer.dev.active'],
    ['selector', 'endpointer.dev/selectors'],
  ])('counts as a bad value of %s: %s', (name, typo) => {
    const key = `endpointer.dev/${name}`;
    const { [key]: value, ...others } = RIGHT;
    const scene = new Scene().service(annotated(RIGHT)).pod('a').pod('b').settle();
    expect(
      scene
        .service(annotated({ ...others, [typo]: value }))
        .pod('c')
        .published(),
    ).toEqual(['a']);
    expect(scene.warnings).toEqual([
      `UnknownAnnotation: ${typo} is not an annotation of endpointer. Did you mean ${key}?`,
      `InvalidAnnotation: ${key}: the key is misspelt as ${typo}. Nothing is added until this is fixed.`,
    ]);
    expect(scene.remove('a').published()).toEqual([]);
  });

  test.each([
    ['endpointer.dev/address', 'addresses'],
    ['endpointer.dev/node', 'nodes'],
    ['endpointer.dev/standbys', 'standbys-of'],
    ['endpointer.dev/standby_of', 'standbys-of'],
    ['endpointer.dev/readyContainers', 'ready-containers'],
    ['endpointer.dev/fall-back', 'fallback'],
    ['endpointer.dev/failopen', 'fail-open'],
    ['endpointer.dev/porbe', 'probe'],
    ['endpointer.dev/networks', 'network'],
    ['endpointer.dev/ignored', undefined],
    ['endpointer.dev/weight', undefined],
    ['example.com/active', undefined],
    ['active', undefined],
  ])('%s stands for %s', (typo, name) => {
    const { unusable } = projectService({ metadata: { annotations: { [typo]: 'x' } } });
    expect([...unusable.keys()]).toEqual(name ? [`endpointer.dev/${name}`] : []);
  });

  test.each([
    ['endpointer.dev/activ', ' Did you mean endpointer.dev/active?'],
    ['endpointer.dev/weight', ''],
  ])('beside the right keys, %s only gets a warning', (key, hint) => {
    const scene = new Scene()
      .service(annotated({ ...RIGHT, [key]: 'pod/b' }))
      .pod('a')
      .pod('b');
    expect([scene.published(), scene.warnings]).toEqual([
      ['a'],
      [`UnknownAnnotation: ${key} is not an annotation of endpointer.${hint}`],
    ]);
  });

  test('is found behind any number of unknown ones', () => {
    const unknown = Object.fromEntries(
      Array.from({ length: 50 }, (_, n) => [`endpointer.dev/aaaaaa-${n}`, '']),
    );
    const { unusable } = projectService({
      metadata: { annotations: { ...unknown, 'endpointer.dev/activ': '' } },
    });
    expect([...unusable.keys()]).toEqual(['endpointer.dev/active']);
  });
});

test.each([
  [
    { active: 'sticky', 'fail-open': 'true' },
    'fail-open is ignored, because endpointer.dev/active is set and wins',
  ],
  [{ active: 'sticky', 'fail-open': 'false' }, undefined],
  [{ selector: null, nodes: 'pool', 'ready-containers': 'app' }, 'ready-containers is ignored'],
  [{ selector: null, nodes: 'pool', network: 'a/b' }, 'network is ignored'],
])('a rule that has no effect is reported: %j', (ours, message) => {
  const { warnings } = new Scene({ allowedNodes: 'any', allowedNetworks: 'any' }).service({ ours }).pod('a');
  expect(warnings).toEqual(
    message ? [expect.stringContaining(`AnnotationIgnored: endpointer.dev/${message}`)] : [],
  );
});

test.each([
  ['a bad value', { active: 'stickyy' }],
  ['a misspelt key', { activ: 'sticky' }],
  ['a Lease that may not be read', { active: 'lease/lock' }],
])('when two Services opt in at once, and %s stops `active`, both keep what they have', async (_, ours) => {
  const api = new FakeApi();
  api.fault = refusing(/Lease/, refusal(403));
  api.put(objects.node('node-a'));
  const pod = (n) => api.put(objects.pod('ns', `p${n}`, { ips: [`10.0.0.${n}`] }));
  const service = (name, options) => api.put(objects.service('ns', name, options));
  const ready = (name) =>
    api
      .objects('EndpointSlice')
      .filter(({ metadata }) => metadata.labels['kubernetes.io/service-name'] === name)
      .flatMap(({ endpoints }) => endpoints.map(({ targetRef }) => targetRef.name))
      .join();
  [1, 2].forEach(pod);
  for (const name of ['writes', 'reads']) service(name);
  const { stop } = await startController(api, 'ns');
  await api.clock.advance(100);

  service('writes', { ours });
  service('reads', { ours: { 'standbys-of': 'writes' } });
  await api.clock.advance(100);
  pod(3);
  await api.clock.advance(5000);
  expect([ready('writes'), ready('reads')]).toEqual(['p1,p2', 'p1,p2']);
  service('writes', { ours: { active: 'sticky' } });
  await api.clock.advance(100);
  expect([ready('writes'), ready('reads')]).toEqual(['p1', 'p2,p3']);
  await stop();
});
