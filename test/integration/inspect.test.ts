import { expect, test } from 'vitest';
import { BIN } from '../../hack/lab/endpointer.ts';
import { addresses, node, readiness } from '../../hack/lab/objects.ts';
import { eventually, Process } from '../../hack/lab/process.ts';
import { useLab } from '../support/lab.ts';

const lab = useLab();
const labWithStock = useLab('with-stock');
const names = (items) => items.map(({ name }) => name);
const template = (image) => ({
  metadata: { labels: { app: 'web' } },
  spec: { nodeName: 'node-a', containers: [{ name: 'app', image }] },
});
const deployment = (replicas) => ({
  spec: { replicas, selector: { matchLabels: { app: 'web' } }, template: template('v1') },
});
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
});

test.concurrent('the API server accepts what plan prints, and diff then finds nothing', async (context) => {
  const box = await lab.sandbox(context);
  const [a] = await Promise.all([box.pod('a'), box.service()]);
  for (const object of (await box.cli(['plan', '-o', 'json'])).json.items) await box.kube.create(object);
  expect(await box.cli(['diff', 'svc/web'])).toMatchObject({
    code: 0,
    stdout: '1 Service compared, 0 with drift.\n',
  });

  const withoutNodes = await box.cli(['diff'], {
    kubeconfig: await box.account('list pods,services,endpoints,endpointslices'),
  });
  expect(withoutNodes).toMatchObject({ code: 0, stderr: expect.stringContaining('forbidden to read nodes') });
  await box.setReady(a, false);
  const { code, stdout } = await box.cli(['diff']);
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/- EndpointSlice .* ready\n\+ EndpointSlice .* unready +its Ready condition/),
  ]);
  expect(box.proxy.calls.filter(({ verb }) => verb !== 'list' && verb !== 'get')).toEqual([]);
});

test.concurrent(
  'diff and the dry run agree on drift: labels are none, and what is left behind is',
  async (context) => {
    const box = await lab.sandbox(context);
    const [, relabelled, gone] = await Promise.all([
      box.pod('a'),
      box.service('relabelled'),
      box.service('gone'),
    ]);
    await (await box.start()).stop();
    await box.kube.patch(relabelled, { metadata: { labels: { team: 'x' } } });
    await box.kube.delete(gone);
    await box.service('unpublished', { spec: { selector: { app: 'none' } } });

    const { services } = (await box.cli(['diff', '-o', 'json'])).json;
    expect(services.map(({ name, changes }) => [name, changes[0]?.action, changes[0]?.reason])).toEqual([
      ['gone', 'remove', 'the Service is gone'],
      ['relabelled', undefined, undefined],
      ['unpublished', 'add', 'the object is missing; it would be empty'],
    ]);
    const dryRun = box.launch(['--scope', 'all', '--dry-run']);
    await eventually(() => expect(dryRun.stdout).toContain('unpublished'));
    await eventually(async () => expect(await dryRun.metric('endpointer_drift_services')).toBe(2));
  },
);

test.concurrent('diff lets a difference pass that is gone at the second look', async (context) => {
  const box = await lab.sandbox(context);
  const [a] = await Promise.all([box.pod('a'), box.service()]);
  await (await box.start()).stop();
  await box.setReady(a, false);
  let looks = 0;
  box.proxy.inject(
    ({ resource }) => resource === 'version' && ++looks === 2 && { until: box.setReady(a, true) },
  );
  expect([(await box.cli(['diff'])).code, looks]).toEqual([0, 2]);
});

test.concurrent(
  'explain looks into other namespaces, knows a scale to zero, and finds left-over slices',
  async (context) => {
    const [box, other] = [await lab.sandbox(context), await lab.sandbox(context)];
    const [a, old] = await Promise.all([
      box.pod('a', { labels: { app: 'old' } }),
      box.service('old', { spec: { selector: { app: 'old' } } }),
    ]);
    await (await box.start()).stop();
    await Promise.all([box.kube.patch(old, { spec: { selector: null } }), box.kube.delete(a)]);
    await Promise.all([box.service(), box.create('Deployment', 'web', deployment(0))]);
    await Promise.all([
      box.service('lost', { spec: { selector: { id: other.namespace } } }),
      other.pod('far', { labels: { id: other.namespace } }),
    ]);
    const { code, json } = await box.cli(['explain', '-o', 'json']);
    const found = json.services.map(
      ({ name, findings: [first] }) => `${name} ${first.severity} ${first.code}`,
    );
    expect([code, found]).toEqual([
      1,
      ['lost error no-matching-pods', 'old error stale-endpoint', 'web note no-matching-pods'],
    ]);
    expect(json.services[0].findings[0].message).toContain(`in namespace ${other.namespace}`);
  },
);

test.concurrent(
  'whois puts the live holder first, and knows Services, Nodes and bare addresses',
  async (context) => {
    const box = await lab.sandbox(context);
    const [old, service] = await Promise.all([
      box.pod('old', { ips: ['10.7.0.1'] }),
      box.service('web', { spec: { externalIPs: ['10.7.0.4'] } }),
    ]);
    await (await box.start('--resources', 'endpointslices')).stop();
    await box.kube.patch(old, { status: { phase: 'Succeeded' } });
    const job = await box.create('Job', 'report', {
      spec: { template: { spec: { restartPolicy: 'Never', ...template('x').spec } } },
      metadata: ownedBy({
        apiVersion: 'batch/v1',
        kind: 'CronJob',
        metadata: { name: 'nightly', uid: 'c1' },
      }),
    });
    await box.pod('new', { ips: ['10.7.0.1', 'fd00:7::1'], metadata: ownedBy(job) });
    await box.node({
      status: { addresses: [{ type: 'InternalIP', address: '10.7.0.2' }] },
    });
    await box.pod('agent', {
      ips: ['10.7.0.2'],
      node: box.namespace,
      ports: [],
      spec: { hostNetwork: true },
    });
    await box.create('Endpoints', 'external', {
      subsets: [{ addresses: [{ ip: '10.7.0.3' }], ports: [{ port: 1 }] }],
    });

    const input = `[::ffff:10.7.0.1]:443\n[FD00:7:0::1] 10.7.0.2:22,10.7.0.3\n10.7.0.4 ${service.spec.clusterIP}`;
    const { code, json } = await box.cli(['whois', '-', '-o', 'json'], { input });
    expect([code, json.matches.map(({ kind, status, owner }) => `${kind} ${status} ${owner.name}`)]).toEqual([
      0,
      [
        'Pod live nightly',
        'Pod finished old',
        'EndpointSlice stale web',
        'Pod live nightly',
        `Node live ${box.namespace}`,
        'Pod live agent',
        'Endpoints live external',
        'Service live web',
        'Service live web',
      ],
    ]);
    expect(json.matches[0]).toMatchObject({ node: 'node-a', services: ['web'] });
    expect((await box.cli(['whois', '10.7.9.9'])).code).toBe(1);
    expect((await box.cli(['whois', 'web'])).code).toBe(2);
    const partial = await box.cli(['whois', '10.7.0.1', '-o', 'json'], {
      kubeconfig: await box.account('list pods'),
    });
    expect([partial.json.matches[0].owner.kind, partial.json.missing]).toEqual([
      'Job',
      expect.arrayContaining(['jobs', 'services']),
    ]);
  },
);

test.concurrent(
  'node tells what a drain would do and what the Node refers to, without reading a Secret',
  async (context) => {
    const box = await lab.sandbox(context);
    const name = box.namespace;
    await box.node();
    const volumes = [
      { name: 'data', persistentVolumeClaim: { claimName: 'data' } },
      { name: 'tls', secret: { secretName: 'tls' } },
    ];
    await Promise.all([
      box.pod('db', { node: name, labels: { app: 'db' }, spec: { volumes } }),
      box.pod('here', { node: name }),
      box.pod('there'),
    ]);
    await Promise.all([box.service('web'), box.service('zdb', { spec: { selector: { app: 'db' } } })]);
    const csi = {
      driver: 'disk.test',
      volumeHandle: 'h',
      nodePublishSecretRef: { namespace: 'infra', name: 'disk-key' },
    };
    const spec = {
      csi,
      capacity: { storage: '1Gi' },
      accessModes: ['ReadWriteOnce'],
      claimRef: { namespace: name, name: 'data' },
    };
    await box.kube.create({ kind: 'PersistentVolume', metadata: { name: 'disk' }, spec });
    await box.kube.create({
      kind: 'VolumeAttachment',
      metadata: { name: 'attached' },
      spec: { attacher: 'disk.test', nodeName: name, source: { persistentVolumeName: 'disk' } },
    });

    const { json } = await box.cli(['node', name, '-o', 'json']);
    expect(json.services).toMatchObject([
      { name: 'zdb', ready: 1, readyElsewhere: 0 },
      { name: 'web', ready: 1, readyElsewhere: 1 },
    ]);
    expect([names(json.pods), names(json.references)]).toEqual([
      ['db', 'here'],
      ['disk', 'data', 'disk-key', 'tls', 'attached'],
    ]);
    expect((await box.cli(['node', name, '-o', 'dot'])).stdout).toContain(
      '"PersistentVolume disk" -> "Secret infra/disk-key";',
    );
    expect((await box.cli(['node', name, '-o', 'mermaid'])).stdout).toMatch(/^graph LR\n[^]*n0 --> n1/);
    expect(box.proxy.calls.filter(({ resource }) => /secrets|configmaps/.test(resource))).toEqual([]);
    await box.kube.delete(node(name));
    expect((await box.cli(['node', name])).stdout).toMatch(/\(deleted\)[^]*Secret infra\/disk-key/);
    expect((await box.cli(['node', 'nowhere'])).code).toBe(1);
  },
);

test.concurrent(
  'a recreated Deployment inherits no pods, and an orphaned ReplicaSet is inferred',
  async (context) => {
    const box = await lab.sandbox(context);
    const selector = { matchExpressions: [{ key: 'app', operator: 'In', values: ['web', 'api'] }] };
    const paused = { spec: { ...deployment(0).spec, selector, paused: true } };
    const first = await box.create('Deployment', 'web', paused);
    const replicaSet = await box.create('ReplicaSet', 'web-1', {
      ...deployment(0),
      metadata: ownedBy(first),
    });
    await Promise.all([
      box.pod('owned', { metadata: ownedBy(replicaSet) }),
      box.pod('bare', { node: 'node-b' }),
    ]);
    const pods = async (...args) => (await box.cli(['pods', ...args, '-o', 'json'])).json.pods;
    expect(await pods('deploy/web')).toMatchObject([
      { name: 'owned', owner: { kind: 'Deployment', name: 'web' } },
    ]);
    expect(await pods('deployments.apps/web', '--by-selector')).toMatchObject([
      { name: 'bare', owned: false },
      { name: 'owned', owned: true },
    ]);
    expect(await pods('-l', 'app in (web)', '--node', 'node-b')).toMatchObject([
      { owner: { kind: 'Pod', name: 'bare' } },
    ]);
    await box.kube.delete(first);
    await box.create('Deployment', 'web', paused);
    expect(await box.cli(['pods', 'deploy/web'])).toMatchObject({ code: 1, stdout: '' });
    await box.kube.patch(replicaSet, { metadata: { ownerReferences: null } });
    expect(await pods('deploy/web')).toMatchObject([
      { name: 'owned', owner: { name: 'web', inferred: true } },
    ]);
  },
);

test('pods --watch follows a real rollout, and keeps the pods of a deleted ReplicaSet', async (context) => {
  const box = await labWithStock.sandbox(context);
  const watch = new Process(process.execPath, [
    BIN,
    'pods',
    'deploy/web',
    '--watch',
    '-o',
    'json',
    '--kubeconfig',
    box.proxy.kubeconfig,
  ]);
  context.onTestFinished(() => watch.stop());
  const shown = () =>
    JSON.parse(watch.stdout.trim().split('\n').at(-1))
      .pods.map(({ status }) => status)
      .sort();
  const playKubelet = (expected) =>
    eventually(async () => {
      for (const pod of await box.kube.list('Pod', box.namespace)) {
        if (!pod.status.podIP)
          await box.kube.patch(pod, {
            status: { phase: 'Running', ...addresses('10.8.0.1'), ...readiness(true) },
          });
      }
      expect(shown()).toEqual(expected);
    });
  const web = await box.create('Deployment', 'web', {
    spec: { ...deployment(2).spec, revisionHistoryLimit: 0 },
  });
  await playKubelet(['ready', 'ready']);
  await box.kube.patch(web, { spec: { template: template('v2') } });
  await playKubelet(['ready', 'ready', 'terminating', 'terminating']);
  await eventually(async () => (await box.kube.list('ReplicaSet', box.namespace)).length === 1);
  await box.kube.delete(
    (await box.kube.list('Pod', box.namespace)).find(({ metadata }) => metadata.deletionTimestamp),
  );
  await playKubelet(['ready', 'ready', 'terminating']);
});

test.for([
  [['whois', '10.6.0.1'], /\n- 10.6.0.1 .* live .*\n\+ 10.6.0.1 .* finished /],
  [['node', 'node-c'], /\n- Service \S+ +1 ready here +none left\n/],
])('%j --watch prints what changes', async ([args, change], context) => {
  const box = await lab.sandbox(context);
  const [pod] = await Promise.all([box.pod('watched', { ips: ['10.6.0.1'], node: 'node-c' }), box.service()]);
  const watch = new Process(process.execPath, [
    BIN,
    ...args,
    '--watch',
    '--kubeconfig',
    box.proxy.kubeconfig,
  ]);
  context.onTestFinished(() => watch.stop());
  await eventually(() => watch.stdout.includes(box.namespace));
  await box.kube.patch(pod, { status: { phase: 'Failed' } });
  await eventually(() => expect(watch.stdout).toMatch(change));
  expect(await watch.stop('SIGINT')).toBe(0);
});
