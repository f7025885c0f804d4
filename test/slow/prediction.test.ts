// What `--live` predicts must be what kubectl and Helm then do.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { service } from '../../hack/lab/objects.ts';
import { run } from '../../hack/lab/process.ts';
import { program } from '../../hack/programs.ts';
import { DryRun } from '../../src/inventory/apply/dry-run.ts';
import { connect } from '../../src/cli/connect.ts';
import { useLab } from '../support/lab.ts';
import { asList, kindsOf, object, workload } from '../support/manifests.ts';

const lab = useLab();
const root = mkdtempSync(join(tmpdir(), 'endpointer-'));
afterAll(() => rmSync(root, { recursive: true }));

/** Returns whether the tool has succeeded. */
async function applyWith(tool, { namespace, plane }, objects) {
  const common = [`--kubeconfig=${plane.kubeconfig}`, `--namespace=${namespace}`];
  if (!tool.startsWith('helm')) {
    const args = ['apply', '-f', '-', `--server-side=${tool === 'server-side'}`, ...common];
    return (await run(await program('kubectl'), args, { input: asList(objects) })).code === 0;
  }
  const chart = join(root, namespace);
  mkdirSync(join(chart, 'templates'), { recursive: true });
  writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
  writeFileSync(
    join(chart, 'templates/all.yaml'),
    objects.map((one) => JSON.stringify(one, null, 1)).join('\n---\n'),
  );
  return (await run(await program(tool), ['upgrade', '--install', 'shop', chart, ...common])).code === 0;
}

const web = (options) => service(undefined, 'web', options);
const deployment = (options, labels = { app: 'web' }) => {
  const manifest = workload('web', labels, options);
  return { ...manifest, metadata: { name: 'web' } };
};
const port = (name, number, protocol = 'TCP') => ({ name, port: number, targetPort: 'http', protocol });
const env = (...names) => ({ container: { env: names.map((name) => ({ name, value: 'on' })) } });
const FIRST = [
  web({
    metadata: { annotations: { 'endpointer.dev/fallback': 'app=sorry' } },
    spec: { ports: [port('http', 80), port('old', 81)] },
  }),
  deployment({ replicas: 2, ...env('A', 'B') }),
];
const DNS = { spec: { selector: undefined, ports: [port('tcp', 53), port('udp', 53, 'UDP')] } };

/** Each step has a patch by a third party, or none, and then the manifests. */
const STEPS = [
  [undefined, FIRST],
  [
    undefined,
    [
      web({ spec: { ports: [port('http', 80), port('new', 82)] } }),
      deployment({ ...env('B', 'C'), ports: [] }),
    ],
  ],
  [{ spec: { selector: { track: 'blue' } } }, [web(), deployment()]],
  [undefined, [web({ spec: { selector: { app: 'shop' } } }), deployment({}, { app: 'shop' })]],
  [undefined, [web({ spec: { selector: undefined } }), deployment({ strategy: { type: 'Recreate' } })]],
];

const essenceOf = ({ metadata, spec }) => ({
  fallback: metadata.annotations?.['endpointer.dev/fallback'],
  spec: { ...spec, clusterIP: undefined, clusterIPs: undefined },
});

test.concurrent.for(['client-side', 'server-side', 'helm3', 'helm'])(
  'the prediction equals what %s does',
  async (tool, context) => {
    const box = await lab.sandbox(context);
    const { namespace, kube, plane } = box;
    const { api } = connect({ kubeconfig: plane.kubeconfig }).connection;
    const stored = (kind) => kube.get(kind, namespace, 'web');
    const outcomes = [];
    for (const [index, [patch, objects]] of STEPS.entries()) {
      if (patch) await kube.patch(await stored('Service'), patch);
      const predictions = await Promise.all(objects.map((one) => new DryRun(api).predict(one, namespace)));
      const expected = await Promise.all(
        predictions.map(async (one, at) => one.object ?? (await stored(objects[at].kind))),
      );
      const succeeds = predictions.every(({ is }) => is === 'stored');
      expect(
        await applyWith(tool, box, objects),
        `step ${index}: ${JSON.stringify(predictions.map(({ cause }) => cause))}`,
      ).toBe(succeeds);
      const actual = await Promise.all(objects.map(({ kind }) => stored(kind)));
      expect(actual.map(essenceOf), `step ${index}`).toEqual(expected.map(essenceOf));
      outcomes.push(succeeds);
    }
    expect([outcomes[1], outcomes[3]]).toEqual([true, false]);
  },
);

async function deployed(context, objects) {
  const box = await lab.sandbox(context);
  expect(await applyWith('client-side', box, objects)).toBe(true);
  await box.pod('a');
  await box.start();
  await box.publishes(['a']);
  const preview = (command, manifests, options) =>
    box.cli([...command.split(' '), '--live', '-f', '-'], { input: asList(manifests), ...options });
  return { box, preview };
}

test.concurrent('a label that is renamed in both objects is an outage', async (context) => {
  const { preview } = await deployed(context, [web(), deployment()]);
  const renamed = [web({ spec: { selector: { name: 'web' } } }), deployment({}, { name: 'web' })];
  const { code, json } = await preview('explain -o json', renamed);
  expect([code, kindsOf(json.findings)]).toEqual([1, ['error no-matching-pods', 'error apply-refused']]);
  expect(json.findings[1].message).toMatch(/Deployment .*spec.selector.*immutable/);
  expect(await preview('diff', renamed)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('No ready endpoint would be left'),
    stderr: expect.stringContaining('would refuse Deployment'),
  });
});

test.concurrent('a selector that the manifest never had stays, and one that it had goes', async (context) => {
  const bare = web({ spec: { selector: undefined } });
  const { box, preview } = await deployed(context, [web()]);
  expect(kindsOf((await preview('explain -o json', [bare])).json.findings)).toEqual([
    'warning foreign-slice',
  ]);
  await applyWith('client-side', box, [bare]);
  await box.kube.patch(await box.kube.get('Service', box.namespace, 'web'), {
    spec: { selector: { app: 'web' } },
  });
  await box.publishes(['a']);
  expect((await preview('explain -o json', [bare])).json.findings).toEqual([]);
});

test.concurrent('an apply that drops a rule fails --strict', async (context) => {
  const ruled = web({ ours: { active: 'sticky' } });
  const { preview } = await deployed(context, [ruled]);
  expect((await preview('explain --strict', [ruled])).code).toBe(0);
  for (const manifest of [web({ ours: {} }), web()])
    expect(await preview('explain --strict', [manifest])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/routing-dropped.*\n.*active: sticky.*every standby/),
    });
});

test.concurrent('two ports of one number, and kinds that explain does not read', async (context) => {
  const dns = service(undefined, 'dns', DNS);
  const settings = (value) =>
    object('v1', 'ConfigMap', undefined, 'settings', { immutable: true, data: { value } });
  const { preview } = await deployed(context, [web(), dns, settings('old')]);
  const rank = object('scheduling.k8s.io/v1', 'PriorityClass', undefined, 'rank', { value: 2e9 });
  const retired = object('extensions/v1beta1', 'Ingress', undefined, 'old');
  const { findings } = (
    await preview('explain --ignore no-endpoints -o json', [dns, settings('new'), retired, rank])
  ).json;
  expect(findings.map(({ message }) => message)).toEqual([
    expect.stringMatching(/ConfigMap.*immutable/),
    expect.stringMatching(/no kind Ingress in extensions\/v1beta1/),
    expect.stringMatching(/refuse PriorityClass rank: .*maximum/),
  ]);
});

test.concurrent('a refusal quotes no credential, and no Secret is sent', async (context) => {
  const job = (value) =>
    workload(
      'once',
      { app: 'once' },
      {
        kind: 'Job',
        namespace: '',
        selector: undefined,
        pod: { restartPolicy: 'Never' },
        container: { env: [{ name: 'KEY', value }] },
      },
    );
  const { box, preview } = await deployed(context, [web(), job('hunter1')]);
  const unknownField = deployment({
    surprise: true,
    container: { env: [{ name: 'KEY', value: 'hunter3' }] },
  });
  await applyWith('client-side', box, [deployment()]);
  const secret = object('v1', 'Secret', undefined, 'key', { stringData: { key: 'hunter4' } });
  const { stdout, stderr } = await preview('explain', [job('hunter2'), unknownField, secret]);
  expect(stdout).toMatch(/field is immutable/);
  expect(stdout).toMatch(/unknown field "spec.surprise"/);
  expect(stdout + stderr).not.toContain('hunter');
  expect(box.proxy.calls.filter(({ resource }) => resource === 'secrets')).toEqual([]);
});

test.concurrent('without the right to apply, the answer says what it lacks', async (context) => {
  const { box, preview } = await deployed(context, [web(), deployment()]);
  const kubeconfig = await box.account('get,list *');
  expect(await preview('explain web', [web(), deployment()], { kubeconfig })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('No findings in what could be checked.'),
    stderr: expect.stringMatching(
      /not checked the manifests of Deployment, Service, because you are forbidden.*without defaults or admission/,
    ),
  });
});
