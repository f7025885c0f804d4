import { expect, test } from 'vitest';
import { eventually, range, sleep } from '../../hack/lab/process.ts';
import { useLab } from '../support/lab.ts';

const MANAGER = 'endpointslice.kubernetes.io/managed-by';
const STOCK = 'endpointslice-controller.k8s.io';
const lab = useLab('with-stock');

const beside = (box) => box.start('--scope', 'annotated');
const managedBy = (box, expected) =>
  eventually(async () =>
    expect((await box.slices()).map(({ metadata }) => metadata.labels[MANAGER])).toEqual(expected),
  );
const OPT_IN = {
  spec: { selector: null },
  metadata: { annotations: { 'endpointer.dev/selector': 'app in (web,api)' } },
};

test.concurrent(
  "an annotated Service is ours and is not mirrored; stock's Services are left alone",
  async (context) => {
    const box = await lab.sandbox(context);
    await beside(box);
    await Promise.all([
      box.pod('a'),
      box.pod('b', { labels: { app: 'api' } }),
      box.pod('c', { labels: { app: 'web', canary: '' } }),
    ]);
    await box.service('web', { ours: { selector: 'app in (web, api),!canary' } });
    await box.service('plain');
    await box.publishes(['a', 'b']);
    await box.publishes(['a', 'c'], 'plain');
    await sleep(1000);
    await managedBy(box, ['endpointer.dev']);
    expect(box.proxy.writes.filter(({ body }) => body.includes('plain'))).toEqual([]);
    expect(await box.events()).toEqual([]);
  },
);

test.concurrent.for(['running', 'down'])(
  'selector to annotation and back, while the controller is %s',
  async (state, context) => {
    const box = await lab.sandbox(context);
    await Promise.all([box.pod('a'), box.pod('b', { labels: { app: 'api' } })]);
    const service = await box.service();
    await box.publishes(['a']);
    const routable = new Set();
    const gaps = [];
    const stopWatching = await box.kube.watch(
      'EndpointSlice',
      box.namespace,
      (type, { metadata, endpoints }) => {
        routable[type !== 'DELETED' && endpoints?.length ? 'add' : 'delete'](metadata.name);
        if (routable.size === 0) gaps.push(metadata.name);
      },
    );
    let controller = await beside(box);
    const change = async (patch) => {
      if (state === 'down') await controller.stop();
      await box.kube.patch(service, patch);
      if (state === 'down') controller = await beside(box);
    };
    await change(OPT_IN);
    await box.publishes(['a', 'b']);
    await managedBy(box, ['endpointer.dev']);
    await change({ spec: { selector: { app: 'web' } } });
    await box.publishes(['a']);
    await managedBy(box, [STOCK]);
    expect(await box.warned('AnnotationIgnored')).toContain('spec.selector is set and wins');
    stopWatching();
    expect(gaps).toEqual([]);

    await change(OPT_IN);
    await managedBy(box, ['endpointer.dev']);
    await change({ metadata: { annotations: null } });
    await box.publishes(undefined);
  },
);

test.concurrent(
  'a malformed annotation adds nobody, keeps pruning, and raises one Event',
  async (context) => {
    const box = await lab.sandbox(context);
    const controller = await beside(box);
    const [a, b] = await Promise.all([box.pod('a'), box.pod('b')]);
    const service = await box.service('web', { ours: {} });
    await box.publishes(['a', 'b']);
    await box.annotate(service, 'selector', 'app in (web');
    expect(await box.warned('InvalidAnnotation')).toContain('found the end at column 12');
    await controller.stop();
    await box.pod('c');
    await beside(box);
    await box.kube.delete(b);
    for (const flip of range(21)) await box.setReady(a, flip % 2 === 1);
    await box.publishes(['!a']);
    const warnings = (await box.events()).filter(({ reason }) => reason === 'InvalidAnnotation');
    expect(warnings.length).toBeLessThanOrEqual(2);
  },
);

test.concurrent("hand-written Endpoints and other managers' slices are never touched", async (context) => {
  const box = await lab.sandbox(context);
  await box.pod('a');
  // The Service comes first: as it starts, stock deletes every Endpoints that has none.
  await box.service('web', { ours: {} });
  const subsets = [{ addresses: [{ ip: '10.9.9.9' }], ports: [{ port: 1 }] }];
  const kept = [
    await box.create('Endpoints', 'web', { subsets }),
    await box.create('Endpoints', 'database-state'),
    await box.create('EndpointSlice', 'mesh', {
      addressType: 'IPv4',
      metadata: { labels: { 'kubernetes.io/service-name': 'gone', [MANAGER]: 'mesh' } },
    }),
  ];
  await box.service('alias', { spec: { type: 'ExternalName', externalName: 'example.test' } });
  await box.start();
  expect(await box.warned('ForeignEndpoints')).toContain('no controller wrote');
  expect(box.proxy.writes).toEqual([]);
  await box.kube.delete(kept[0]);
  await box.publishes(['a']);
});

test.concurrent(
  'a Service that was deleted or recreated while the controller was down loses its old slices',
  async (context) => {
    const box = await lab.sandbox(context);
    const controller = await beside(box);
    await box.pod('a');
    const services = [await box.service('web', { ours: {} }), await box.service('gone', { ours: {} })];
    await Promise.all([box.publishes(['a']), box.publishes(['a'], 'gone')]);
    await controller.stop();
    for (const service of services) await box.kube.delete(service);
    const { metadata } = await box.service('web', { ours: {} });
    await beside(box);
    await Promise.all([box.publishes(['a']), box.publishes(undefined, 'gone')]);
    expect((await box.slices())[0].metadata.ownerReferences).toMatchObject([
      { uid: metadata.uid, controller: true, blockOwnerDeletion: true },
    ]);
  },
);

test.concurrent('release lists our objects, asks, and deletes only those', async (context) => {
  const box = await lab.sandbox(context);
  const controller = await beside(box);
  await Promise.all([
    box.pod('a'),
    box.service('web', { ours: {} }),
    box.service('other', { ours: {} }),
    box.service('plain'),
  ]);
  for (const name of ['web', 'other', 'plain']) await box.publishes(['a'], name);
  await controller.stop();
  expect(await box.cli(['release'], { input: 'n\n' })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Endpoints +test-\w+ +web +1/),
  });
  expect(await box.cli(['release'])).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });
  expect((await box.cli(['release', 'svc/web'], { input: 'y\n' })).code).toBe(0);
  await Promise.all([box.publishes(undefined), box.publishes(['a'], 'other')]);
  await box.cli(['release', '--yes']);
  await Promise.all([box.publishes(undefined, 'other'), box.publishes(['a'], 'plain')]);
});
