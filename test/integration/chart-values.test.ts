import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { CHART, podOf, REPLACE_STOCK, render, renderWith } from '../support/chart.ts';

const folder = mkdtempSync(join(tmpdir(), 'endpointer-'));
afterAll(() => rmSync(folder, { recursive: true }));

const DIGEST = `sha256:${'a'.repeat(64)}`;
const ofKind = (objects, wanted) => objects.filter(({ kind }) => kind === wanted);

test.concurrent.for([
  [[], 'endpointer', 'endpointer'],
  [['nameOverride=router'], 'endpointer-router', 'router'],
  [['nameOverride=router', 'fullnameOverride=edge'], 'edge', 'router'],
])('with %j, the Deployment, its account and its Lease are named %s', async ([values, name, label]) => {
  const objects = await render(...values);
  const [{ metadata, spec }] = ofKind(objects, 'Deployment');
  const { serviceAccountName, containers } = podOf(objects);
  expect([metadata.name, serviceAccountName, spec.selector.matchLabels['app.kubernetes.io/name']]).toEqual([
    name,
    name,
    label,
  ]);
  expect(containers[0].args).toContain(`--leader-elect-resource-name=${name}`);
  expect(ofKind(objects, 'Role')[0].rules.at(-1).resourceNames).toEqual([name]);
});

test.concurrent.for([true, false])(
  'every right and FlowSchema goes to the named account, with create: %s',
  async (create) => {
    const values = [`create=${create}`, 'name=mine', 'annotations.role=reader'].map(
      (value) => `serviceAccount.${value}`,
    );
    const objects = await render(...REPLACE_STOCK, ...values);
    const subjects = objects.flatMap(({ subjects, spec }) => subjects ?? spec?.rules?.[0].subjects ?? []);
    expect(subjects.map((subject) => (subject.serviceAccount ?? subject).name)).toEqual(
      Array(5).fill('mine'),
    );
    expect(podOf(objects).serviceAccountName).toBe('mine');
    expect(ofKind(objects, 'ServiceAccount')).toMatchObject(
      create ? [{ metadata: { name: 'mine', annotations: { role: 'reader' } } }] : [],
    );
  },
);

test.concurrent('the values of a platform team reach the pod, and the rest stays restricted', async () => {
  const pod = podOf(
    await render(
      `image.digest=${DIGEST}`,
      'extraEnv[0].name=TZ,extraEnv[0].value=UTC',
      'podSecurityContext.fsGroup=7,podSecurityContext.runAsUser=1000680000',
      'securityContext.readOnlyRootFilesystem=false',
      'topologySpreadConstraints[0].topologyKey=zone,topologySpreadConstraints[1].labelSelector.matchLabels.a=b',
    ),
  );
  expect(pod).toMatchObject({
    securityContext: { fsGroup: 7, runAsUser: 1000680000, runAsNonRoot: true },
    containers: [
      {
        image: `endpointer:0.2.0@${DIGEST}`,
        env: [{ name: 'POD_NAME' }, { name: 'TZ', value: 'UTC' }],
        securityContext: { readOnlyRootFilesystem: false, allowPrivilegeEscalation: false },
      },
    ],
  });
  const ours = { 'app.kubernetes.io/name': 'endpointer', 'app.kubernetes.io/instance': 'endpointer' };
  expect(pod.topologySpreadConstraints).toEqual([
    { topologyKey: 'zone', labelSelector: { matchLabels: ours } },
    { labelSelector: { matchLabels: { a: 'b' } } },
  ]);
});

test.concurrent.for(['helm', 'helm3'])(
  '%s takes it as a subchart, without a fixed UID or not at all',
  async (helm) => {
    const parent = join(folder, helm);
    cpSync(CHART, join(parent, 'charts/endpointer'), { recursive: true });
    const dependencies = [{ name: 'endpointer', version: '*' }];
    writeFileSync(
      join(parent, 'Chart.yaml'),
      JSON.stringify({ apiVersion: 'v2', name: 'platform', version: '1.0.0', dependencies }),
    );
    const endpointer = {
      enabled: true,
      podSecurityContext: { runAsUser: '', runAsGroup: '' },
      monitoring: { dashboard: true },
    };
    writeFileSync(join(parent, 'values.yaml'), JSON.stringify({ global: { team: 'net' }, endpointer }));
    const withoutUid = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
    expect(podOf(await renderWith(helm, parent, [])).securityContext).toEqual(withoutUid);
    const alone = await renderWith(helm, CHART, [
      'podSecurityContext.runAsUser=null',
      'podSecurityContext.runAsGroup=null',
    ]);
    expect(podOf(alone).securityContext).toEqual(withoutUid);
    expect(
      await renderWith(
        helm,
        parent,
        ['enabled=false', ...REPLACE_STOCK].map((value) => `endpointer.${value}`),
      ),
    ).toEqual([]);
  },
);

test.concurrent.for([
  [[], 0],
  [['flowSchemas=true'], 2],
  [REPLACE_STOCK, 2],
  [[...REPLACE_STOCK, 'dryRun=true'], 0],
  [[...REPLACE_STOCK, 'flowSchemas=false'], 0],
  [[...REPLACE_STOCK, 'namespaces={a}', 'watchNodes=false'], 0],
])('%j gives %i FlowSchemas', async ([values, count]) => {
  expect(ofKind(await render(...values), 'FlowSchema')).toHaveLength(count);
});

test.concurrent.for([
  ['scop=all', 'scop'],
  ['serviceAccount.nam=a', 'nam'],
  ['serviceAccount.create=false', 'needs serviceAccount.name'],
  ['image.digest=latest', 'digest'],
  ['fullnameOverride=My App', 'fullnameOverride'],
  ['extraEnv[0].value=1', 'name'],
  ['scope=all', 'stockControllersAreOff=true'],
  ['allowNodes={a},watchNodes=false', 'allowNodes needs watchNodes'],
  ['allowAddresses={10.0.0.0/8}', 'allowAddresses'],
  ['allowSecrets={a/*}', 'allowSecrets'],
])('%s is refused', async ([value, cause]) => {
  await expect(render(value)).rejects.toThrow(new RegExp(`Error: .*${cause}`, 's'));
});

const SERVES = (version) => [
  `--api-versions=v1/Service,admissionregistration.k8s.io/${version}/MutatingAdmissionPolicy`,
];
const ROLES_ONLY = ['namespaces={a}', 'watchNodes=false'];

test.concurrent.for([
  [[], [], 'Validating v1'],
  [[], ['--kube-version=1.29.0'], ''],
  [[], SERVES('v1beta1'), 'Mutating v1beta1, Validating v1'],
  [[], SERVES('v1'), 'Mutating v1, Validating v1'],
  [ROLES_ONLY, SERVES('v1'), ''],
  [[...ROLES_ONLY, 'admissionPolicies=true'], ['--api-versions=v1/Service'], 'Validating v1'],
  [['admissionPolicies=true'], ['--kube-version=1.34.0'], 'Mutating v1beta1, Validating v1'],
  [['admissionPolicies=false'], SERVES('v1'), ''],
  [['admissionPolicies=true', 'dryRun=true'], SERVES('v1'), ''],
])('with %j on a cluster of %j, the admission policies are %j', async ([values, flags, expected]) => {
  const policies = (await renderWith('helm', CHART, values, flags)).filter(({ kind }) =>
    kind.endsWith('AdmissionPolicy'),
  );
  const titles = policies.map(
    ({ kind, apiVersion }) => `${kind.replace('AdmissionPolicy', '')} ${apiVersion.split('/')[1]}`,
  );
  expect(titles.sort().join(', ')).toBe(expected);
});

test.concurrent.for([
  [
    ['namespaces={a,b}'],
    [['--scope=annotated', '--helm-release=default/endpointer', '--namespace=a', '--namespace=b']],
  ],
  [['uninstallGuard=false'], []],
  [['dryRun=true'], []],
])('with %j, the uninstall guard gets %j', async ([values, expected]) => {
  const jobs = ofKind(await render(...values), 'Job');
  expect(jobs.map(({ spec }) => spec.template.spec.containers[0].args.slice(1))).toEqual(expected);
});
