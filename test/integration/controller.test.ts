import { expect, test } from 'vitest';
import { node } from '../../hack/lab/objects.ts';
import { eventually, sleep } from '../../hack/lab/process.ts';
import { useLab } from '../support/lab.ts';

const TRIGGER = 'endpoints.kubernetes.io/last-change-trigger-time';
const lab = useLab();

async function running(context, ...args) {
  const box = await lab.sandbox(context);
  const controller = await box.start(...args);
  const [service, a] = [await box.service(), await box.pod('a')];
  await box.publishes(['a']);
  return { box, controller, service, a };
}

test.concurrent("topology-mode Auto sends stock's Events", async (context) => {
  const box = await lab.sandbox(context);
  const pods = await Promise.all(['a', 'b', 'c', 'd'].map((name) => box.pod(name)));
  await box.service('web', { metadata: { annotations: { 'service.kubernetes.io/topology-mode': 'Auto' } } });
  await box.start();
  await eventually(async () =>
    expect(await box.events()).toMatchObject([
      {
        type: 'Normal',
        reason: 'TopologyAwareHintsEnabled',
        involvedObject: { kind: 'Service', name: 'web' },
      },
    ]),
  );
  for (const pod of pods.slice(1)) await box.kube.delete(pod);
  expect(await box.warned('TopologyAwareHintsDisabled')).toContain('for IPv4 are withheld');
});

test.concurrent('an unready pod whose phase becomes Failed leaves both kinds', async (context) => {
  const { box, a } = await running(context);
  await box.setReady(a, false);
  await box.publishes(['!a']);
  await box.kube.patch(a, { status: { phase: 'Failed' } });
  await box.publishes([]);
});

test.concurrent(
  'a pod appears when its Node does, and gets its zone and hint when the Node is labelled',
  async (context) => {
    const { box, service } = await running(context);
    await box.kube.patch(service, { spec: { trafficDistribution: 'PreferClose' } });
    await box.pod('late', { node: box.namespace });
    await eventually(async () =>
      expect(await box.published()).toEqual({ slices: ['a'], endpoints: ['a', 'late'] }),
    );
    const created = await box.node();
    await box.publishes(['a', 'late']);
    await box.kube.patch(created, { metadata: node(box.namespace, 'z').metadata });
    await eventually(async () =>
      expect((await box.slices())[0].endpoints[1]).toMatchObject({
        zone: 'z',
        hints: { forZones: [{ name: 'z' }] },
      }),
    );
  },
);

test.concurrent('a loopback address costs only its own pod', async (context) => {
  const { box } = await running(context);
  await box.pod('bad', { ips: ['127.0.0.1'] });
  await box.pod('b');
  await box.publishes(['a', 'b']);
  expect(await box.warned('UnpublishableAddress')).toContain('pod bad: 127.0.0.1');
});

test.concurrent("emptied or deleted objects are repaired, and others' metadata is kept", async (context) => {
  const { box } = await running(context);
  const metadata = { annotations: { note: 'mine' }, finalizers: ['example.test/hold'] };
  await box.kube.patch(await box.endpoints(), { subsets: null, metadata });
  await box.kube.delete((await box.slices())[0]);
  await box.publishes(['a']);
  expect((await box.endpoints()).metadata).toMatchObject(metadata);
  expect((await box.endpoints()).metadata.managedFields.map(({ manager }) => manager)).toContain('lab');
  expect(await box.events()).toEqual([]);
});

test.concurrent('touching a headless Service without ports writes nothing', async (context) => {
  const { box, controller, a } = await running(context);
  const service = await box.service('peers', { spec: { clusterIP: 'None', ports: [] } });
  await box.publishes(['a'], 'peers');
  const before = box.proxy.writes.length;
  const syncs = await controller.metric('workqueue_adds_total');
  await box.kube.patch(a, { metadata: { annotations: { touched: 'yes' } } });
  await box.kube.patch(service, {
    metadata: { annotations: { 'service.kubernetes.io/topology-mode': 'Disabled' } },
  });
  await eventually(async () => (await controller.metric('workqueue_adds_total')) > syncs);
  await controller.idle();
  expect(box.proxy.writes.length).toBe(before);
});

test.concurrent('a slice that a finalizer holds in deletion is replaced', async (context) => {
  const { box } = await running(context);
  const [slice] = await box.slices();
  await box.kube.patch(slice, { metadata: { finalizers: ['example.test/hold'] } });
  await box.kube.delete(slice);
  await box.pod('b');
  await box.publishes(['a', 'b']);
  expect(await box.slices()).toHaveLength(1);
});

test.concurrent(
  "the trigger time is the Service's creation, then a Ready transition, then absent",
  async (context) => {
    const { box, a } = await running(context);
    const { metadata } = await box.service('second');
    const triggers = (expected) =>
      eventually(async () => {
        const objects = [await box.endpoints('second'), ...(await box.slices('second'))];
        expect(objects.map((object) => object.metadata.annotations?.[TRIGGER])).toEqual([expected, expected]);
      });
    await triggers(metadata.creationTimestamp);
    const at = '2031-01-01T00:00:00Z';
    await box.kube.patch(a, {
      status: { conditions: [{ type: 'Ready', status: 'False', lastTransitionTime: at }] },
    });
    await triggers(at);
    await box.kube.delete(a);
    await triggers(undefined);
  },
);

test.concurrent('--resources and --no-nodes narrow what is written and read', async (context) => {
  const box = await lab.sandbox(context);
  await Promise.all([box.service(), box.pod('a', { node: 'unknown' })]);
  await box.start('--resources', 'endpointslices', '--no-nodes');
  expect(await box.published()).toEqual({ slices: ['a'], endpoints: undefined });
  expect(box.proxy.calls.filter(({ resource }) => resource === 'nodes')).toEqual([]);
});

test.concurrent('a terminating namespace drops creates quietly', async (context) => {
  const box = await lab.sandbox(context);
  await box.service();
  await box.kube.delete({ kind: 'Namespace', metadata: { name: box.namespace } });
  await eventually(() =>
    box.pod(`p${Date.now()}`).then(
      () => false,
      () => true,
    ),
  );
  const controller = await box.start();
  expect(box.proxy.writes.map(({ status }) => status)).toEqual([403, 403]);
  expect(controller.logs.filter(({ level }) => level !== 'info')).toEqual([]);
});

test.concurrent('it serves health and metrics, and exits 0 on SIGTERM', async (context) => {
  const { controller } = await running(context);
  await controller.idle();
  const statuses = await Promise.all(
    ['/healthz', '/readyz', '/pods'].map(async (path) => (await controller.fetch(path)).status),
  );
  expect(statuses).toEqual([200, 200, 404]);
  const expected = {
    endpoint_slice_controller_endpoints_desired: 1,
    endpoint_slice_controller_endpoints_added_per_sync_sum: 1,
    'endpoint_slice_controller_changes{operation="create"': 1,
    'workqueue_depth{name="endpoint_slice"': 0,
    'endpointer_api_requests_total{method="POST",code="201"': 2,
    endpointer_leader: 1,
  };
  for (const [name, value] of Object.entries(expected))
    expect(await controller.metric(name), name).toBe(value);
  expect(await controller.metric('endpointer_change_to_write_seconds_count')).toBeGreaterThanOrEqual(2);
  expect(await controller.stop('SIGTERM')).toBe(0);
});

test.concurrent('a dry run under a read-only account streams changes and counts drift', async (context) => {
  const box = await lab.sandbox(context);
  const kubeconfig = await box.account('list,watch pods,services,nodes,endpoints,endpointslices');
  await Promise.all([box.service(), box.service('bad', { ours: { selector: '(' } })]);
  const dryRun = box.launch(['--scope', 'all', '--dry-run', '-o', 'json'], kubeconfig);
  await eventually(async () => (await dryRun.metric('endpointer_drift_services')) === 2);
  await box.pod('a');
  await eventually(() =>
    expect(JSON.parse(dryRun.stdout.trim().split('\n').at(-1)).items[1].endpoints).toHaveLength(1),
  );
  expect([await box.versions(), await box.events()]).toEqual([[], []]);
  await box.start();
  await eventually(async () => (await dryRun.metric('endpointer_drift_services')) === 0);
  expect(await dryRun.metric('endpointer_api_requests_total')).toBe(
    await dryRun.metric('endpointer_api_requests_total{method="GET",code="200"'),
  );
});

test.concurrent('a dry run warns about a Service that gets no objects', async (context) => {
  const box = await lab.sandbox(context);
  await box.service('web', { ours: {} });
  await box.create('Endpoints', 'web', {
    subsets: [{ addresses: [{ ip: '10.9.9.9' }], ports: [{ port: 1 }] }],
  });
  const dryRun = box.launch(['--dry-run']);
  expect((await dryRun.logged('endpointer.dev/selector is ignored')).reason).toBe('ForeignEndpoints');
  expect(dryRun.stdout).toBe('');
});

test.concurrent('a dry run that may not read Nodes says so, and takes no zone for drift', async (context) => {
  const { box, controller, a } = await running(context);
  await controller.stop();
  const dryRun = box.launch(
    ['--scope', 'all', '--dry-run'],
    await box.account('list,watch pods,services,endpoints,endpointslices'),
  );
  await dryRun.logged('Nodes are forbidden');
  await eventually(() => dryRun.stdout.includes('EndpointSlice/web'));
  expect(await dryRun.metric('endpointer_drift_services')).toBe(0);
  await box.setReady(a, false);
  await eventually(async () => (await dryRun.metric('endpointer_drift_services')) === 1);
});

test.concurrent('one pod change on an annotated Service costs two syncs', async (context) => {
  const box = await lab.sandbox(context);
  const [a] = [
    await box.pod('a'),
    await box.pod('b'),
    await box.service('web', { ours: { active: 'sticky' } }),
  ];
  const controller = await box.start();
  const syncs = () => controller.metric('workqueue_work_duration_seconds_count');
  const before = await syncs();
  await box.setReady(a, false);
  await box.publishes(['b']);
  await controller.idle();
  expect((await syncs()) - before).toBe(2);
});

test.concurrent(
  'an annotated Service that a finalizer holds in a terminating namespace comes to rest',
  async (context) => {
    const box = await lab.sandbox(context);
    await box.pod('a');
    const service = await box.service('web', {
      ours: { active: 'sticky' },
      metadata: { finalizers: ['example.com/held'] },
    });
    const controller = await box.start();
    // What the namespace controller does. Admission learns of the deletion through a watch.
    await box.kube.delete({ kind: 'Namespace', metadata: { name: box.namespace } });
    const create = () => box.create('ConfigMap', undefined, { metadata: { generateName: 'probe-' } });
    await eventually(() => expect(create()).rejects.toThrow('being terminated'));
    for (const object of [service, await box.endpoints(), ...(await box.slices())])
      await box.kube.delete(object);

    await controller.logged('the namespace is being deleted');
    await controller.idle();
    await sleep(1000);
    expect(box.proxy.writes.filter(({ status }) => status === 403).length).toBeLessThanOrEqual(4);
    expect(controller.logs.filter(({ service }) => service).map(({ message }) => message)).toEqual([
      expect.stringContaining('Now pod a is active'),
      expect.stringContaining('the namespace is being deleted'),
    ]);
  },
);
