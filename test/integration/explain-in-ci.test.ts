// What people pipe into `explain`, and what their CI reads from it.
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import sarifSchema from '@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json' with { type: 'json' };
import Ajv from 'ajv-draft-04';
import { dump } from 'js-yaml';
import { afterAll, expect, test } from 'vitest';
import { BIN } from '../../hack/lab/endpointer.ts';
import { service } from '../../hack/lab/objects.ts';
import { range, run, succeed } from '../../hack/lab/process.ts';
import { program } from '../../hack/programs.ts';
import { cli } from '../support/cli.ts';
import { useLab } from '../support/lab.ts';
import { asList, ingress, kindsOf, object, workload } from '../support/manifests.ts';

const lab = useLab();
const [HELM, KUBECTL] = [await program('helm'), await program('kubectl')];
const root = mkdtempSync(join(tmpdir(), 'endpointer-'));
afterAll(() => rmSync(root, { recursive: true }));
const isSarif = new Ajv({ strict: false, validateFormats: false, unicodeRegExp: false }).compile(sarifSchema);
const violations = (log) => (isSarif(log) ? [] : isSarif.errors);

function folderOf(files) {
  const folder = mkdtempSync(join(root, 'input-'));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(
      join(folder, path),
      typeof content === 'string'
        ? content
        : content.map((one) => dump(one, { skipInvalid: true, noRefs: true })).join('---\n'),
    );
  }
  return folder;
}

async function newChart() {
  const chart = join(folderOf({}), 'shop');
  await succeed(HELM, ['create', chart]);
  return chart;
}

const piped = (input, ...args) => cli(['explain', '-f', '-', ...args], { input });
const HEALTHY = [service('ns', 'web'), workload('web', { app: 'web' })];
const MISCALLED = [...HEALTHY, ingress('ns', 'shop', 'webs')];
const FINE = { code: 0, stdout: expect.stringMatching(/^1 Service checked: 0 errors, 0 warnings/m) };

test.concurrent('a new chart passes --strict, however Helm prints it', async (context) => {
  const [box, chart] = [await lab.sandbox(context), await newChart()];
  const cluster = [`--kubeconfig=${lab.plane.kubeconfig}`, `--namespace=${box.namespace}`];
  for (const command of [
    ['template'],
    ['install', '--dry-run=client', ...cluster],
    ['install', '--dry-run=server', '--debug', ...cluster],
  ]) {
    const output = await succeed(HELM, [...command, 'r', chart, '--set=ingress.enabled=true']);
    expect(await piped(output, '--strict'), command.join(' ')).toMatchObject(FINE);
  }
  expect(await cli(['explain', '-R', '-f', chart])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('helm template'),
  });
});

test.concurrent("a finding names Helm's template, and GitHub's annotation goes there", async () => {
  const rendered = (await succeed(HELM, ['template', 'r', await newChart()])).replace(
    'targetPort: http',
    'targetPort: www',
  );
  const [finding] = (await piped(rendered, '-o', 'json')).json.findings;
  expect(finding).toMatchObject({
    code: 'port-not-found',
    file: 'standard input',
    template: 'shop/templates/service.yaml',
  });
  expect(rendered.split('\n').slice(finding.line - 1, finding.line + 1)).toEqual([
    'apiVersion: v1',
    'kind: Service',
  ]);
  expect((await piped(rendered, '-o', 'github')).stdout).toMatch(
    /^::error file=shop\/templates\/service.yaml,title=port-not-found::Service/,
  );
});

test.concurrent('kubectl cluster-info dump is read, piped or as a folder', async (context) => {
  const box = await lab.sandbox(context);
  // Unscheduled, so that the API server asks no kubelet for its log.
  await Promise.all([box.service(), box.pod('a', { ready: false, node: '', ips: [] })]);
  const involvedObject = { kind: 'Pod', namespace: box.namespace, name: 'a' };
  await box.create('Event', 'a.1', {
    involvedObject,
    type: 'Warning',
    reason: 'FailedMount',
    message: 'no such volume',
  });
  const dumping = [
    'cluster-info',
    'dump',
    `--kubeconfig=${lab.plane.kubeconfig}`,
    `--namespaces=${box.namespace}`,
  ];
  const folder = folderOf({});
  await succeed(KUBECTL, [...dumping, `--output-directory=${folder}`]);
  for (const { json } of [
    await piped(await succeed(KUBECTL, dumping), '-o', 'json'),
    await piped(await succeed(KUBECTL, [...dumping, '-o', 'yaml']), '-o', 'json'),
    await cli(['explain', '-R', '-f', folder, '-o', 'json']),
  ])
    expect(json.findings).toMatchObject([
      { code: 'no-ready-pods', message: expect.stringContaining('no such volume') },
    ]);
});

test.concurrent('-k reads what kustomize makes, and -f on a patching overlay points there', async () => {
  const folder = folderOf({
    'base/app.yaml': HEALTHY,
    'base/kustomization.yaml': 'resources: [app.yaml]\n',
    'prod/kustomization.yaml': 'resources: [../base]\npatches: [{path: patch.yaml}]\n',
    'prod/patch.yaml': [object('v1', 'Service', 'ns', 'web', { spec: { selector: { app: 'wbe' } } })],
  });
  const env = { PATH: dirname(KUBECTL) };
  expect(await cli(['explain', '-f', join(folder, 'base')])).toMatchObject(FINE);
  expect(await cli(['explain', '-R', '-f', folder])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`-k ${folder}/prod`),
  });
  expect(kindsOf((await cli(['explain', `-k=${folder}/prod`, '-o', 'json'], { env })).json.findings)).toEqual(
    ['error no-matching-pods'],
  );
  expect(await cli(['explain', '-k', root], { env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('kustomization'),
  });
  expect(await cli(['explain', '-k', root], { env: { PATH: root } })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('needs kubectl'),
  });
});

test.concurrent('-k --enable-helm renders the charts of a kustomization', async () => {
  const folder = folderOf({ 'kustomization.yaml': [{ helmCharts: [{ name: 'shop', releaseName: 'r' }] }] });
  cpSync(dirname(await newChart()), join(folder, 'charts'), { recursive: true });
  // Kustomize before 5.8 runs only Helm 3.
  const env = { PATH: [KUBECTL, await program('helm3')].map(dirname).join(delimiter) };
  expect(await cli(['explain', '-k', folder], { env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--enable-helm'),
  });
  expect(await cli(['explain', '-k', folder, '--enable-helm'], { env })).toMatchObject(FINE);
});

test.concurrent('kubectl get all shows a workload that cannot create its pods', async (context) => {
  const box = await lab.sandbox(context);
  const [deployment] = await Promise.all([
    box.kube.create(workload('web', { app: 'web' }, { namespace: box.namespace })),
    box.service(),
  ]);
  const conditions = [
    { type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate', message: 'over quota' },
  ];
  await box.kube.patch(deployment, { status: { observedGeneration: 1, conditions } });
  const text = await succeed(KUBECTL, [
    'get',
    'all',
    '-o',
    'yaml',
    '-n',
    box.namespace,
    `--kubeconfig=${lab.plane.kubeconfig}`,
  ]);
  expect(await piped(text)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/no-matching-pods.*\n.*over quota/),
  });
});

test.concurrent('every SARIF result has a file, also for piped input', async () => {
  const log = (await piped(asList(MISCALLED), '-o', 'sarif')).json;
  expect(violations(log)).toEqual([]);
  expect(log.runs[0].results.map(({ locations }) => locations[0].physicalLocation)).toEqual([
    { artifactLocation: { uri: 'kubernetes/ns/Ingress/shop' }, region: { startLine: 1 } },
  ]);
});

test.concurrent("a folder's other files are skipped, each with a line", async () => {
  const folder = folderOf({ 'app.yaml': HEALTHY, 'package.json': '{"name":"shop"}', 'ci.yml': 'jobs: {}\n' });
  const result = await cli(['explain', '-f', folder]);
  expect(result).toMatchObject(FINE);
  expect(result.stderr).toMatch(/^Skipped .*ci.yml.*\nSkipped .*package.json.*\n$/);
  expect((await cli(['explain', '-f', join(folder, 'package.json')])).code).toBe(2);
});

test.concurrent.each([
  [
    "Helm's lines on a pulled chart",
    `Pulled: charts.test/shop:1.0.0\nDigest: sha256:00\n---\n${asList(HEALTHY)}`,
    FINE,
  ],
  [
    'a long list with a null',
    dump(
      {
        kind: 'List',
        items: [...HEALTHY, ...range(3000).map((n) => object('v1', 'ConfigMap', 'ns', `c${n}`)), null],
      },
      { skipInvalid: true },
    ),
    { code: expect.toBeOneOf([0, 2]), stderr: expect.not.stringContaining('internal error') },
  ],
  [
    'an OpenShift Template',
    dump(object('template.openshift.io/v1', 'Template', 'ns', 'shop', { objects: [] })),
    { code: 2, stderr: expect.stringContaining('oc process') },
  ],
])('%s is read, or refused with the remedy', async (_, input, expected) => {
  expect(await piped(input)).toMatchObject(expected);
});

test.concurrent('SARIF fits the published schema, and points at file and line', async () => {
  const cwd = folderOf({ 'my app, 100%.yaml': MISCALLED });
  const { code, json } = await cli(['explain', '-f', '.', '-o', 'sarif'], { cwd });
  expect(violations(json)).toEqual([]);
  expect(violations({ ...json, runs: [{ ...json.runs[0], results: [{ level: 'fatal' }] }] })).not.toEqual([]);
  const { findings } = (await cli(['explain', '-f', '.', '-o', 'json'], { cwd })).json;
  expect(findings).toMatchObject([
    { subject: { kind: 'Ingress', namespace: 'ns', name: 'shop' }, file: 'my app, 100%.yaml' },
  ]);
  const [{ line }] = findings;
  const physicalLocation = {
    artifactLocation: { uri: 'my%20app%2C%20100%25.yaml' },
    region: { startLine: line },
  };
  expect([code, json.runs[0].results]).toMatchObject([
    1,
    [{ ruleId: 'missing-service', level: 'error', locations: [{ physicalLocation }] }],
  ]);
  expect((await cli(['explain', '-f', '.', '-o', 'github'], { cwd })).stdout).toContain(
    `::error file=my app%2C 100%25.yaml,line=${line},title=missing-service::Ingress ns/shop: `,
  );
  for (const objects of [HEALTHY, MISCALLED])
    expect(violations((await piped(asList(objects), '-o', 'sarif')).json)).toEqual([]);
});

test.concurrent('no name can start a workflow command of its own', async () => {
  const { stdout } = await piped(
    asList([...HEALTHY, ingress('ns', 'a%0A\n::add-mask::x', 'webs')]),
    '-o',
    'github',
  );
  expect(stdout.match(/^::.*?title=[a-z-]+|^::/gm)).toEqual([
    expect.stringMatching(/apply-refused$/),
    expect.stringMatching(/title=/),
  ]);
  expect(stdout).not.toContain('a%0A');
});

test.concurrent.each(['explain', 'explain -o json', 'explain -o github', 'explain -l team=shop'])(
  'a closed pipe keeps the exit code of %s',
  async (command) => {
    const broken = range(2000).map((n) =>
      service('ns', `web-${n}`, {
        metadata: { labels: { team: 'shop' } },
        spec: { ports: [{ port: 80, targetPort: 'none' }] },
      }),
    );
    const file = join(folderOf({ 'all.json': asList([...broken, HEALTHY[1]]) }), 'all.json');
    const { code, stdout, stderr } = await run('bash', [
      '-o',
      'pipefail',
      '-c',
      `"$0" "$1" ${command} -f "$2" | head -1`,
      process.execPath,
      BIN,
      file,
    ]);
    expect([code, stdout.split('\n').length, stderr]).toEqual([1, 2, '']);
  },
);
