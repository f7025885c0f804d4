import { expect, test } from 'vitest';
import { listedIn } from '../../hack/lab/audit.ts';
import { Guard } from '../../hack/lab/guards.ts';
import { eventually, sleep } from '../../hack/lab/process.ts';
import { kubernetesMinor } from '../../hack/programs.ts';
import { useLab } from '../support/lab.ts';

const lab = useLab();
const now = () => new Date().toISOString().replace('Z', '000Z');

test.concurrent(
  'sticky fails over across slices without overlap, and its choice survives a restart',
  async (context) => {
    const box = await lab.sandbox(context);
    const [a] = [
      await box.pod('a', { ips: ['10.1.0.1', 'fd01::1'] }),
      await box.pod('b', { ips: ['10.1.0.2', 'fd01::2'] }),
      await box.service('web', { ours: { active: 'sticky' }, spec: { ipFamilyPolicy: 'RequireDualStack' } }),
    ];
    const isActive = (pod) =>
      eventually(async () => expect(await box.published()).toEqual({ slices: [pod, pod], endpoints: [pod] }));
    const controller = await box.start();
    await isActive('a');
    const overlap = (_, __, listed) => (listed.length > 1 ? `${listed} are listed` : undefined);
    const guard = await Guard.start(box.kube, box.namespace, overlap, undefined, listedIn);
    context.onTestFinished(() => guard.stop());
    box.proxy.inject(({ verb, name }) => verb === 'update' && name.endsWith('ipv4-0') && { delayMs: 500 });
    await box.setReady(a, false);
    await isActive('b');
    await controller.stop();
    await box.setReady(a, true);
    await box.start();
    await isActive('b');
    expect([guard.violations, guard.seen.has('EndpointSlice web b')]).toEqual([[], true]);
    expect((await box.cli(['explain', 'web'])).stdout).toMatch(/a .*withheld +standby: b was chosen earlier/);
    expect((await box.cli(['diff'])).code).toBe(0);
  },
);

test.concurrent(
  "a Lease's holder is active until it is released or expires, and only that Lease is watched",
  async (context) => {
    const box = await lab.sandbox(context);
    await Promise.all([box.pod('a'), box.pod('b')]);
    const service = await box.service('web', { ours: { active: 'lease/lock' } });
    await box.start();
    await box.publishes([]);
    const lease = await box.create('Lease', 'lock', {
      spec: { holderIdentity: 'b_1', leaseDurationSeconds: 3600, renewTime: now() },
    });
    await box.publishes(['b']);
    expect((await box.cli(['explain', 'web'])).stdout).toContain('active: Lease lock is held by b_1');
    await box.kube.patch(lease, { spec: { holderIdentity: '' } });
    await box.publishes([]);
    await box.kube.patch(lease, { spec: { holderIdentity: 'a', leaseDurationSeconds: 5, renewTime: now() } });
    await box.publishes(['a']);

    const end = box.proxy.lag(/^leases$/, Infinity);
    const versions = await box.versions();
    for (let second = 0; second < 7; second++)
      await Promise.all([box.kube.patch(lease, { spec: { renewTime: now() } }), sleep(1000)]);
    expect(await box.versions()).toEqual(versions);
    end();
    await box.publishes([]);
    const selectors = box.proxy.calls
      .filter(({ resource, name }) => resource === 'leases' && !name)
      .map(({ query }) => query.get('fieldSelector') ?? query.get('labelSelector'));
    // The second is how the read-only commands look for the controller's own Lease.
    expect(new Set(selectors)).toEqual(new Set(['metadata.name=lock', 'endpointer.dev/scope']));
    await box.annotate(service, 'active', null);
    await box.publishes(['a', 'b']);
  },
);

test.concurrent("sticky passes over an older pod that lacks the Service's port", async (context) => {
  const box = await lab.sandbox(context);
  await Promise.all([box.pod('a', { ports: [] }), box.service('web', { ours: { active: 'sticky' } })]);
  await box.start();
  expect(await box.cli(['explain', 'web'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('error: port-not-found'),
  });
  await box.pod('b');
  await box.publishes(['b']);
});

test.concurrent(
  'a terminating active pod serves until its successor is ready, across a restart too',
  async (context) => {
    const box = await lab.sandbox(context);
    const [a, b] = [await box.pod('a'), await box.pod('b', { ready: false })];
    await box.service('web', { ours: { active: 'sticky' } });
    const first = await box.start();
    const conditions = async () =>
      Object.fromEntries(
        (await box.slices())[0].endpoints.map(({ targetRef, conditions }) => [targetRef.name, conditions]),
      );
    await box.kube.call('DELETE', `/api/v1/namespaces/${box.namespace}/pods/${a.metadata.name}`, {
      gracePeriodSeconds: 600,
    });
    const draining = { ready: false, serving: true, terminating: true };
    await eventually(async () => expect((await conditions()).a).toEqual(draining));
    await first.stop();
    await box.start();
    expect((await conditions()).a).toEqual(draining);
    expect((await box.cli(['explain', 'web'])).stdout).toMatch(
      /a .* serving +active: a serves until it has a successor/,
    );

    await box.setReady(b, true);
    await box.publishes(['b']);
  },
);

test.concurrent('a misspelt key withdraws nothing and promotes nobody', async (context) => {
  const box = await lab.sandbox(context);
  await Promise.all([box.pod('a'), box.pod('b')]);
  const service = await box.service('web', { ours: { active: 'pod/a' } });
  const controller = await box.start();
  const annotations = { active: null, selector: null, activ: 'pod/a', selectors: 'app=web' };
  const prefixed = Object.entries(annotations).map(([key, value]) => [`endpointer.dev/${key}`, value]);
  const versions = await box.versions();
  await box.kube.patch(service, { metadata: { annotations: Object.fromEntries(prefixed) } });
  expect(await box.warned('InvalidAnnotation')).toContain('the key is misspelt as endpointer.dev/');
  await controller.idle();
  expect([await box.versions(), (await box.cli(['explain', 'web'])).code]).toEqual([versions, 1]);
  await box.publishes(['a']);
});

test.concurrent(
  "a Lease's holder is found by its hostnameOverride, where the server has that field",
  async (context) => {
    const box = await lab.sandbox(context);
    await Promise.all([box.pod('a'), box.pod('b', { spec: { hostnameOverride: 'primary.example.com' } })]);
    await box.create('Lease', 'lock', { spec: { holderIdentity: 'primary.example.com_1' } });
    await box.service('web', { ours: { active: 'lease/lock' } });
    await box.start();
    await box.publishes(kubernetesMinor() < 34 ? [] : ['b']);
    expect((await box.cli(['diff'])).code).toBe(0);
  },
);

test.concurrent('the lookups mark a standby, and go by the published choice', async (context) => {
  const box = await lab.sandbox(context);
  const [a] = [await box.pod('a', { ready: false }), await box.pod('b')];
  await Promise.all([box.service('web', { ours: { active: 'sticky' } }), box.service('all')]);
  await box.start();
  await box.setReady(a, true);
  const { stdout } = await box.cli(['pods']);
  expect(stdout).toMatch(/ a +ready .* all,web \(standby\)\n.* b +ready .* all,web\n$/);
  expect((await box.cli(['whois', a.status.podIP, '-n', box.namespace])).stdout).toContain(
    'all,web (standby)',
  );
  expect((await box.cli(['pods', '-o', 'json'])).json.pods[0]).toMatchObject({
    services: ['all', 'web'],
    traffic: [
      { service: 'all', state: 'ready', reason: '' },
      { service: 'web', state: 'standby', reason: 'standby: b was chosen earlier and is still ready' },
    ],
  });
});

test.concurrent('a Lease that may not be read is reported, and holds up nothing else', async (context) => {
  const box = await lab.sandbox(context);
  await Promise.all([box.pod('a'), box.service('web', { ours: { active: 'lease/lock' } })]);
  box.launch(
    ['--leader-elect=false'],
    await box.account('* pods,services,nodes,endpoints,endpointslices,events,services/finalizers'),
  );
  expect(await box.warned('LeaseUnreadable')).toContain('cannot list resource "leases"');
  await box.publishes([]);
});

test.concurrent('ready-containers follows the named container, until its Node is lost', async (context) => {
  const box = await lab.sandbox(context);
  const host = await box.node();
  const statuses = (app) =>
    [
      { name: 'app', ready: app },
      { name: 'logs', ready: false },
    ].map((one) => ({ ...one, image: 'x', imageID: '', restartCount: 0 }));
  const containers = [
    { name: 'app', image: 'x', ports: [{ name: 'http', containerPort: 1 }] },
    { name: 'logs', image: 'x' },
  ];
  const pod = await box.pod('a', {
    ready: false,
    node: box.namespace,
    spec: { containers },
    status: { containerStatuses: statuses(false) },
  });
  await box.service('web', { ours: { 'ready-containers': 'app' } });
  await box.start();
  await box.publishes(['!a']);
  await box.kube.patch(pod, { status: { containerStatuses: statuses(true) } });
  await box.publishes(['a']);
  await box.kube.patch(host, { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } });
  await box.publishes(['!a']);
});

test.concurrent(
  'a secondary network is off until allowed, follows the status, and stays inside its ranges',
  async (context) => {
    const box = await lab.sandbox(context);
    const status = (ip) => ({
      annotations: {
        'k8s.v1.cni.cncf.io/network-status': JSON.stringify([{ name: 'infra/fast', ips: [ip] }]),
      },
    });
    const pod = await box.pod('a', { metadata: status('192.168.0.5') });
    await box.service('web', { ours: { network: 'infra/fast' } });
    const refusing = await box.start();
    expect(await box.warned('InvalidAnnotation')).toContain('--allow-network infra/fast=CIDR');
    await box.publishes([]);
    await refusing.stop();

    const allow = ['--allow-network', 'infra/fast=192.168.0.0/24'];
    await box.start(...allow);
    await box.kube.patch(pod, { metadata: status('192.168.0.6') });
    await eventually(async () =>
      expect((await box.slices())[0].endpoints[0].addresses).toEqual(['192.168.0.6']),
    );
    await box.kube.patch(pod, { metadata: status('10.96.0.1') });
    await box.publishes([]);
    expect((await box.cli(['explain', 'web', ...allow])).stdout).toContain('10.96.0.1 is outside the ranges');
  },
);
