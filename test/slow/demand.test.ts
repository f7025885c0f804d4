// The default install, which watches the whole cluster. So the tests of this file go one at a time.
import { expect, test } from 'vitest';
import { Controller } from '../../hack/lab/endpointer.ts';
import { errorFrame } from '../../hack/lab/fault-proxy.ts';
import { guardSentinels } from '../../hack/lab/guards.ts';
import { namespace, pod, service } from '../../hack/lab/objects.ts';
import { eventually, inParallel, range, sleep } from '../../hack/lab/process.ts';
import { MAX_NARROW } from '../../src/cluster/watches/demand.ts';
import { useOwnLab } from '../support/lab.ts';

const lab = useOwnLab();
const IDLE = ['endpoints labelled', 'endpointslices labelled', 'services'];

async function setUp(context) {
  const box = await lab.sandbox(context);
  context.onTestFinished(async () => {
    const services = await box.kube.list('Service');
    await inParallel(
      services.filter(({ metadata }) => metadata.namespace !== 'default'),
      8,
      (one) => box.kube.delete(one),
    );
    for (const kind of ['Endpoints', 'EndpointSlice'])
      await inParallel(await box.kube.list(kind), 8, (one) => box.kube.delete(one));
  });
  const launch = (kubeconfig = box.proxy.kubeconfig) => {
    const controller = new Controller(kubeconfig, []);
    context.onTestFinished(() => controller.stop());
    return controller;
  };
  const watched = () =>
    box.proxy.openWatches
      .filter(({ resource }) => resource !== 'leases')
      .map(({ resource, path, query }) =>
        [
          resource,
          path.includes(box.namespace) ? 'here' : path.includes('namespaces') && 'elsewhere',
          query.has('labelSelector') && 'labelled',
        ]
          .filter(Boolean)
          .join(' '),
      )
      .sort();
  const watches = (titles) => eventually(() => expect(watched()).toEqual(titles.toSorted()));
  return { box, launch, watched, watches };
}

test('pods and Nodes are watched from an opt-in until an opt-out, and only where it is', async (context) => {
  const { box, launch, watches } = await setUp(context);
  const other = await lab.sandbox(context);
  await Promise.all([box.pod('a'), other.pod('a'), other.service()]);
  await launch().idle();
  await watches(IDLE);
  expect(
    box.proxy.calls.filter(
      ({ resource, query }) => /pods|nodes/.test(resource) && query.get('limit') !== '1',
    ),
  ).toEqual([]);

  const release = box.proxy.inject(({ resource }) => resource === 'pods' && { delayMs: 1000 });
  const web = await box.service('web', { ours: {} });
  await sleep(700);
  expect(box.proxy.writes).toEqual([]);
  release();
  await box.publishes(['a']);
  await watches([...IDLE, 'endpoints here', 'endpointslices here', 'nodes', 'pods here']);

  await box.annotate(web, 'selector', null);
  await box.publishes(undefined);
  await watches(IDLE);
});

test('what a Service left behind during downtime goes, and so does what a backup brings back', async (context) => {
  const { box, launch, watches } = await setUp(context);
  await box.pod('a');
  const web = await box.service('web', { ours: {} });
  const first = launch();
  await box.publishes(['a']);
  const [slice] = await box.slices();
  await first.stop('SIGTERM');
  await box.kube.delete(web);
  launch();
  await box.publishes(undefined);
  await watches(IDLE);
  await box.kube.create({
    ...slice,
    metadata: { ...slice.metadata, resourceVersion: undefined, uid: undefined },
  });
  await box.publishes(undefined);
});

test.for(['pods', 'nodes'])(
  'without the right to %s it exits at once, though nothing has opted in',
  async (missing, context) => {
    const { box, launch } = await setUp(context);
    const kinds = ['pods', 'nodes', 'services', 'endpoints', 'endpointslices', 'leases'].filter(
      (kind) => kind !== missing,
    );
    const controller = launch(await box.account(`get,list,watch ${kinds}`));
    expect([await controller.exited, controller.stderr]).toEqual([
      2,
      expect.stringContaining(`${missing} is forbidden`),
    ]);
  },
);

test('it goes over to wide watches and back, through a change of leader and a relist, and withdraws nothing', async (context) => {
  const { box, launch, watched, watches } = await setUp(context);
  const { kube } = box;
  const guard = await guardSentinels(kube, box.namespace);
  await Promise.all([box.pod('sentinel-1'), box.service('guarded', { ours: {} })]);
  const leader = launch();
  await leader.idle();
  await launch().logged('standing by');

  const slow = box.proxy.inject(
    ({ verb, path }) => verb === 'list' && !path.includes('namespaces') && { delayMs: 500 },
  );
  const services = [];
  for (const n of range(MAX_NARROW + 2)) {
    const name = `${box.namespace}-${n}`;
    await kube.create(namespace(name));
    await kube.create(pod(name, 'a', { ips: [`10.2.0.${n + 1}`] }));
    services.push(await kube.create(service(name, 'web', { ours: {} })));
    if (n >= MAX_NARROW - 2) await box.pod(`sentinel-${n}`);
  }
  await leader.stop('SIGTERM');
  slow();
  await eventually(async () => expect(await kube.list('EndpointSlice')).toHaveLength(MAX_NARROW + 3));
  await watches([...IDLE, 'endpoints', 'endpointslices', 'nodes', 'pods']);

  await inParallel(services, 8, (one) => kube.delete(one));
  box.proxy.endWatches(/pods/, errorFrame(410));
  await eventually(() =>
    expect(watched().filter((title) => title.startsWith('pods'))).toEqual(['pods here']),
  );
  await box.pod('sentinel-2');
  await box.publishes(
    [1, 2, ...range(4).map((n) => MAX_NARROW - 2 + n)].map((n) => `sentinel-${n}`),
    'guarded',
  );
  guard.stop();
  expect([guard.violations, (await kube.list('EndpointSlice')).length]).toEqual([[], 1]);
});
