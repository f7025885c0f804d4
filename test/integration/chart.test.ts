import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { Controller } from '../../hack/lab/endpointer.ts';
import { service } from '../../hack/lab/objects.ts';
import { eventually, run, succeed } from '../../hack/lab/process.ts';
import { program } from '../../hack/programs.ts';
import { CHART, podOf, REPLACE_STOCK, render, set } from '../support/chart.ts';
import { useLab } from '../support/lab.ts';

const MONITORING = ['serviceMonitor', 'prometheusRule', 'dashboard'].map((key) => `monitoring.${key}=true`);
/** A policy would judge the Services of the other tests too. test/long/admission.test.ts has a control plane of its own. */
const NO_POLICIES = 'admissionPolicies=false';
const lab = useLab();

const helm = async (name, ...args) =>
  succeed(await program(name), [...args, `--kubeconfig=${lab.plane.kubeconfig}`]);
const install = (box, ...values) =>
  helm(
    'helm',
    'upgrade',
    '--install',
    'endpointer',
    CHART,
    '-n',
    box.namespace,
    ...set([NO_POLICIES, ...values]),
  );
const podIn = async (box) => podOf([await box.kube.get('Deployment', box.namespace, 'endpointer')]);
const rights = (objects) =>
  objects
    .flatMap(({ rules }) => rules ?? [])
    .flatMap(({ verbs, resources }) =>
      resources.flatMap((resource) => verbs.map((verb) => `${verb} ${resource}`)),
    );

test.concurrent.for([
  ['helm', () => []],
  [
    'helm3',
    (box) => [
      `namespaces={${box.namespace}}`,
      'watchNodes=false',
      'readLeases=true',
      `allowSecrets={${box.namespace}/db}`,
      'allowNetworks={a/b=10.0.0.0/8}',
      'allowAddresses={*=10.9.0.0/16,a=fd09::/64}',
    ],
  ],
])(
  "%s lints and installs the chart, and its arguments work under the chart's service account",
  async ([name, valuesFor], context) => {
    const box = await lab.sandbox(context);
    await helm(name, 'lint', '--strict', CHART, ...set([...valuesFor(box), ...MONITORING]));
    await helm(
      name,
      'install',
      'endpointer',
      CHART,
      '-n',
      box.namespace,
      ...set([NO_POLICIES, ...valuesFor(box)]),
    );
    const spec = await podIn(box);
    await box.kube.patch(
      { kind: 'Namespace', metadata: { name: box.namespace } },
      { metadata: { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } } },
    );
    await box.create('Pod', 'admitted', { spec });
    await expect(box.pod('refused')).rejects.toThrow('violates PodSecurity');
    await box.kube.patch(
      { kind: 'Namespace', metadata: { name: box.namespace } },
      { metadata: { labels: null } },
    );

    const [command, ...args] = spec.containers[0].args;
    const extra = ['--listen=127.0.0.1:0', `--namespace=${box.namespace}`];
    const controller = new Controller(await box.kubeconfigOf(spec.serviceAccountName), [...args, ...extra]);
    context.onTestFinished(() => controller.stop());
    const service = await box.service('web', { ours: { misspelt: '' } });
    await box.publishes([]);
    await eventually(() => box.pod('a'));
    await box.publishes(['a']);
    await box.warned('UnknownAnnotation');
    await box.annotate(service, 'selector', null);
    await box.publishes(undefined);
    expect([
      command,
      await controller.metric('endpointer_api_requests_total{method="GET",code="403"'),
    ]).toEqual(['run', 0]);
    expect(await controller.stop('SIGTERM')).toBe(0);
    expect(controller.stderr).not.toContain('forbidden');
  },
);

test('the rights follow the values', async () => {
  const forbidden = /secrets|\*|^(?!get|list|watch)\w+ (pods|services|nodes)$/;
  expect(rights(await render('readLeases=true')).filter((right) => forbidden.test(right))).toEqual([]);
  expect(
    rights(await render('dryRun=true', 'scope=all')).filter((right) => !/^(get|list|watch) /.test(right)),
  ).toEqual([]);
  expect(rights(await render('maintain={endpointslices}'))).not.toContain('update endpoints');
  const kinds = (await render('namespaces={a,b}', 'watchNodes=false')).map(({ kind }) => kind);
  expect([
    kinds.filter((kind) => kind === 'Role').length,
    kinds.some((kind) => kind.startsWith('Cluster')),
  ]).toEqual([3, false]);
});

test('each allowed Secret is granted by its name alone, and none in a dry run', async () => {
  const grants = async (...values) =>
    (await render('allowSecrets={a/one,b/two,a/three.x}', ...values))
      .filter(({ rules }) => rules?.some(({ resources }) => resources.includes('secrets')))
      .map(({ kind, metadata, rules }) => [
        kind,
        metadata.namespace,
        ...rules.map((rule) => `${rule.verbs} ${rule.resourceNames}`),
      ]);
  expect(await grants()).toEqual([
    ['Role', 'a', 'get one,three.x'],
    ['Role', 'b', 'get two'],
  ]);
  expect(await grants('dryRun=true')).toEqual([]);
});

test('in scope all it can start without any Service', async () => {
  const spec = podOf(await render(...REPLACE_STOCK, 'apiServer.host=10.0.0.1'));
  expect(spec).toMatchObject({
    hostNetwork: true,
    priorityClassName: 'system-cluster-critical',
  });
  expect(spec.tolerations.map(({ key }) => key)).toContain('node-role.kubernetes.io/control-plane');
  expect(spec.containers[0].env).toContainEqual({ name: 'KUBERNETES_SERVICE_HOST', value: '10.0.0.1' });
});

const NAMES = 'allowAddresses={a=10.0.0.0/8}';
const BY_NAME = [...REPLACE_STOCK, 'apiServer.host=api.example.com'];

test.for([
  [[NAMES], undefined, undefined],
  [[NAMES, 'hostNetwork=true'], 'ClusterFirstWithHostNet', undefined],
  [[NAMES, ...REPLACE_STOCK], 'ClusterFirstWithHostNet', undefined],
  [[NAMES, ...REPLACE_STOCK, 'hostNetwork=false'], undefined, undefined],
  [[NAMES, ...REPLACE_STOCK, 'apiServer.host=fd00::1'], 'ClusterFirstWithHostNet', undefined],
  [BY_NAME, 'Default', undefined],
  [[NAMES, ...BY_NAME, 'dnsServer=10.96.0.10:53'], 'Default', '--dns-server=10.96.0.10:53'],
  [[NAMES, ...BY_NAME, 'extraArgs={--dns-server=10.0.0.2:53}'], 'Default', '--dns-server=10.0.0.2:53'],
])("with %j, names go to cluster DNS, and the API server's does not", async ([values, policy, flag]) => {
  const { dnsPolicy, containers } = podOf(await render(...values));
  expect([dnsPolicy, containers[0].args.find((arg) => arg.startsWith('--dns-server'))]).toEqual([
    policy,
    flag,
  ]);
});

test("where the API server has a name, the chart finds cluster DNS's address, or asks for it", async (context) => {
  await expect(render(NAMES, ...BY_NAME)).rejects.toThrow('Set dnsServer');
  const box = await lab.sandbox(context);
  const dns = await box.kube.create(service('kube-system', 'kube-dns'));
  context.onTestFinished(() => box.kube.delete(dns));
  const values = set([NAMES, ...BY_NAME, `fullnameOverride=${box.namespace}`]);
  const manifests = await helm(
    'helm',
    'install',
    'endpointer',
    CHART,
    '-n',
    box.namespace,
    '--dry-run=server',
    ...values,
  );
  expect(manifests).toContain(`--dns-server=${dns.spec.clusterIP}:53`);
});

test('the alerts, the dashboard and the docs use only metrics that exist', async (context) => {
  const controller = await (await lab.sandbox(context)).start();
  const served = await (await controller.fetch('/metrics')).text();
  const text =
    JSON.stringify([await render(...MONITORING), await render(...MONITORING, 'dryRun=true')]) +
    readFileSync('docs/reference/metrics.md', 'utf8');
  const used = new Set(text.match(/\bendpointer_\w+/g).map((name) => name.replace(/_bucket$/, '')));
  expect([...used].sort()).toEqual(
    [...served.matchAll(/^# TYPE (endpointer_\w+)/gm)].map(([, name]) => name).sort(),
  );
});

test('the workflow passes actionlint', async () => {
  expect(await run(await program('actionlint'), ['.github/workflows/ci.yaml'])).toMatchObject({
    code: 0,
    stdout: '',
  });
});

test("in stock's place, its requests run at stock's priority levels", async (context) => {
  const box = await lab.sandbox(context);
  await install(box);
  const [levels, token] = [
    await box.kube.call('GET', '/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations'),
    await box.tokenOf('endpointer'),
  ];
  const options = { ca: readFileSync(lab.plane.certificate), headers: { authorization: `Bearer ${token}` } };
  const levelOf = async (path) => {
    const { headers } = await new Promise((resolve) =>
      get(lab.plane.url + path, options, (reply) => resolve(reply.resume())),
    );
    return levels.items.find(({ metadata }) => metadata.uid === headers['x-kubernetes-pf-prioritylevel-uid'])
      .metadata.name;
  };
  const paths = [
    `/apis/coordination.k8s.io/v1/namespaces/${box.namespace}/leases/endpointer`,
    '/apis/coordination.k8s.io/v1/namespaces/tenant/leases/primary',
    '/apis/discovery.k8s.io/v1/namespaces/tenant/endpointslices',
    '/api/v1/nodes',
  ];
  const runAt = (expected) =>
    eventually(async () => expect(await Promise.all(paths.map(levelOf))).toEqual(expected));
  await runAt(Array(4).fill('workload-low'));
  await install(box, ...REPLACE_STOCK);
  await runAt(['leader-election', 'workload-high', 'workload-high', 'workload-high']);
});

test('the leader can release the Lease after an upgrade to a dry run', async (context) => {
  const box = await lab.sandbox(context);
  await install(box);
  const [, ...args] = (await podIn(box)).containers[0].args;
  const controller = box.launch([...args, '--listen=127.0.0.1:0'], await box.kubeconfigOf('endpointer'));
  await controller.idle();
  await install(box, 'dryRun=true');
  expect(await controller.stop('SIGTERM')).toBe(0);
  expect((await box.kube.get('Lease', box.namespace, 'endpointer')).spec.holderIdentity).toBe('');
});

test.for(['helm', 'helm3'])(
  '%s upgrades with --reuse-values from a chart that lacked the newer values',
  async (name, context) => {
    const box = await lab.sandbox(context);
    const old = join(lab.plane.folder, box.namespace);
    cpSync(join(CHART, 'Chart.yaml'), join(old, 'Chart.yaml'));
    const released = load(readFileSync('test/releases/6bc928d/offered.yaml', 'utf8')).chart;
    const keys = released.flatMap((line) => /^\S*\.(\w+): /.exec(line)?.[1] ?? []);
    writeFileSync(
      join(old, 'values.yaml'),
      JSON.stringify(load(readFileSync(join(CHART, 'values.yaml'), 'utf8')), keys),
    );
    await helm(name, 'install', 'endpointer', old, '-n', box.namespace);
    await helm(
      name,
      'upgrade',
      'endpointer',
      CHART,
      '-n',
      box.namespace,
      '--reuse-values',
      ...set([...REPLACE_STOCK, `namespaces={${box.namespace}}`]),
    );
    expect(await podIn(box)).toMatchObject({
      serviceAccountName: 'endpointer',
      securityContext: { runAsNonRoot: true },
      containers: [{ securityContext: { readOnlyRootFilesystem: true } }],
      topologySpreadConstraints: [{ topologyKey: 'kubernetes.io/hostname' }],
    });
    expect(await helm(name, 'get', 'manifest', 'endpointer', '-n', box.namespace)).toMatch(
      /^kind: ServiceAccount$.*^kind: FlowSchema$.*^kind: ValidatingAdmissionPolicy$/ms,
    );
  },
);

test.concurrent.for([
  [[...REPLACE_STOCK, 'maintain={endpointslices}'], true],
  [REPLACE_STOCK, false],
  [['maintain={endpointslices}'], false],
])('with %j, the notes warn that Endpoints go stale: %s', async ([values, warns], context) => {
  expect(/WARNING.*admission webhooks/s.test(await install(await lab.sandbox(context), ...values))).toBe(
    warns,
  );
});
