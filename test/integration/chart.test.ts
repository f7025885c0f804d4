import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { dump, load, loadAll } from 'js-yaml';
import { afterAll, expect, test } from 'vitest';
import { controllers } from '../../hack/e2e/provider.ts';
import { Controller } from '../../hack/lab/endpointer.ts';
import { eventually, run, succeed } from '../../hack/lab/process.ts';
import { kubernetesVersion, program } from '../../hack/programs.ts';
import { useLab } from '../support/lab.ts';

const CHART = 'charts/endpointer';
const MONITORING = ['serviceMonitor', 'prometheusRule', 'dashboard'].map((key) => `monitoring.${key}=true`);
const lab = useLab({ apiServerArgs: ['--enable-admission-plugins=OwnerReferencesPermissionEnforcement'] });
const folder = mkdtempSync(join(tmpdir(), 'endpointer-'));
afterAll(() => rmSync(folder, { recursive: true }));

const set = (values) => values.map((value) => `--set=${value}`);
const helm = async (name, ...args) =>
  succeed(await program(name), [...args, `--kubeconfig=${lab.plane.kubeconfig}`]);
const render = async (...values) =>
  loadAll(await helm('helm', 'template', 'endpointer', CHART, ...set(values))).filter(Boolean);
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
      'allowNetworks={a/b=10.0.0.0/8}',
    ],
  ],
])(
  "%s lints and installs the chart, and its arguments work under the chart's service account",
  async ([name, valuesFor], context) => {
    const box = await lab.sandbox(context);
    await helm(name, 'lint', '--strict', CHART, ...set([...valuesFor(box), ...MONITORING]));
    await helm(name, 'install', 'endpointer', CHART, '-n', box.namespace, ...set(valuesFor(box)));
    const { spec } = (await box.kube.get('Deployment', box.namespace, 'endpointer')).spec.template;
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

test('scope all needs the acknowledgement, and can start without any Service', async () => {
  await expect(render('scope=all')).rejects.toThrow('stockControllersAreOff=true');
  await expect(render('scop=all')).rejects.toThrow('scop');
  const objects = await render('scope=all', 'stockControllersAreOff=true', 'apiServer.host=10.0.0.1');
  const { spec } = objects.find(({ kind }) => kind === 'Deployment').spec.template;
  expect(spec).toMatchObject({
    hostNetwork: true,
    dnsPolicy: 'Default',
    priorityClassName: 'system-cluster-critical',
  });
  expect(spec.tolerations.map(({ key }) => key)).toContain('node-role.kubernetes.io/control-plane');
  expect(spec.containers[0].env).toContainEqual({ name: 'KUBERNETES_SERVICE_HOST', value: '10.0.0.1' });
});

test('the alerts, the dashboard and the docs use only metrics that exist', async (context) => {
  const controller = await (await lab.sandbox(context)).start();
  const served = await (await controller.fetch('/metrics')).text();
  const text =
    JSON.stringify([await render(...MONITORING), await render(...MONITORING, 'dryRun=true')]) +
    readFileSync('docs/operations.md', 'utf8');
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

test("the kind configs pass kind's rules, and their patch passes kubeadm's", async () => {
  // kind checks a config after asking Docker two questions, and before it looks for its image.
  writeFileSync(
    join(folder, 'docker'),
    '#!/bin/sh\ncase $1 in -v) echo Docker version 28;; info) echo {};; ps) ;; *) kill $PPID;; esac',
    { mode: 0o755 },
  );
  const create = async (config) =>
    (
      await run(await program('kind'), ['create', 'cluster', '--config=-'], {
        input: config,
        env: { PATH: folder, HOME: folder },
      })
    ).stderr;
  const [plain, withoutStock] = ['kind', 'kind-without-stock'].map((name) =>
    readFileSync(`hack/e2e/${name}.yaml`, 'utf8'),
  );
  for (const config of [plain, withoutStock]) expect(await create(config)).toContain('Creating cluster');
  expect(await create(plain.replace('control-plane', 'worker'))).toContain('at least one control-plane');

  const patch = load(load(withoutStock).kubeadmConfigPatches[0]);
  expect(patch.controllerManager.extraArgs.controllers).toBe(controllers(false));
  const validate = async (fields) => {
    // The version that kind generates. A stated address keeps kubeadm from looking for a default route.
    const apiVersion = 'kubeadm.k8s.io/v1beta3';
    const init = {
      apiVersion,
      kind: 'InitConfiguration',
      localAPIEndpoint: { advertiseAddress: '192.0.2.1' },
      nodeRegistration: { name: 'node', criSocket: 'unix:///none' },
    };
    writeFileSync(
      join(folder, 'kubeadm.yaml'),
      `${dump(init)}---\n${dump({ apiVersion, kubernetesVersion: kubernetesVersion(), ...fields })}`,
    );
    return (
      await run(await program('kubeadm'), [
        'config',
        'validate',
        '--config',
        join(folder, 'kubeadm.yaml'),
        '--allow-experimental-api',
      ])
    ).code;
  };
  expect([await validate(patch), await validate({ ...patch, controllerManagr: {} })]).toEqual([0, 1]);
});
