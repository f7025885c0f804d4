import { mkdirSync, mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { node, pod, service } from '../../hack/lab/objects.ts';
import { range } from '../../hack/lab/process.ts';
import { Inventory } from '../../src/inventory/inventory.ts';
import { MAX_INPUT_BYTES } from '../../src/manifests/files.ts';
import { loadManifests } from '../../src/manifests/load.ts';
import { workload } from '../support/manifests.ts';
import { NOTHING_ALLOWED } from '../support/scene.ts';

const folder = mkdtempSync(join(tmpdir(), 'endpointer-'));
afterAll(() => rmSync(folder, { recursive: true }));

async function loadPath(path, recursive = false) {
  const inventory = new Inventory({ ...NOTHING_ALLOWED, maxEndpointsPerSlice: 100 });
  await loadManifests(inventory, { paths: [path], recursive, namespace: 'fallback', standIns: true });
  return inventory.stores;
}

function load(content) {
  writeFileSync(
    join(folder, 'in.yaml'),
    Array.isArray(content) ? content.map((one) => JSON.stringify(one)).join('') : content,
  );
  return loadPath(join(folder, 'in.yaml'));
}

const block = (name, more = '') => `apiVersion: v1\nkind: Service\nmetadata:\n  name: ${name}\n${more}`;
const json = (name) =>
  JSON.stringify(
    service('fallback', name, { metadata: { annotations: { tricky: '"}{' } } }),
    undefined,
    '\t',
  );
const TWO = `${block('a')}---\n${block('b')}`;

test.each([
  ['many documents', `---\n# only a comment\n--- # another\n${TWO}...\n---\nnull\n`],
  ['a List', `kind: List\napiVersion: v1\nitems: [${json('a')}, ${json('b')}]`.replaceAll('\t', ' ')],
  [
    'a typed list',
    'kind: ServiceList\napiVersion: v1\nitems: [{metadata: {name: a}}, {metadata: {name: b}}]',
  ],
  ['concatenated JSON', json('a') + json('b')],
  [
    'JSON, and then YAML with JSON lines in a string',
    `${json('a')}\n---\n${block('b', '  annotations:\n    log: |\n      {"a": 1}\n      {"b": 2}\n')}`,
  ],
  ['JSON between separators', `${json('a')}\n---\n${json('b')}\n`],
  [
    'flow style',
    `{"kind": Service, apiVersion: v1, metadata: {name: a}}\n--- {kind: Service, apiVersion: v1, metadata: {name: b}}`,
  ],
  [
    'anchors and merge keys',
    'kind: List\nitems:\n- &s {kind: Service, apiVersion: v1, metadata: {name: a}}\n- <<: *s\n  metadata: {name: b}',
  ],
  [
    'null fields',
    `${block('a', '  annotations: {endpointer.dev/selector: }\nspec:\n  ports: [null]\n  selector:\nstatus:\n')}---\n${block('b')}`,
  ],
  [
    'YAML 1.1',
    `${block('a', '  creationTimestamp: 2026-01-01T00:00:00Z\nspec: {publishNotReadyAddresses: yes}\n')}---\n${block('!!str b')}`,
  ],
  ['a repeated key and a repeated object', `${block('x', '  name: a\n')}---\n${TWO}`],
  [
    'unknown kinds',
    `${TWO}---\napiVersion: serving.knative.dev/v1\nkind: Service\nmetadata: {name: c}\nspec: {ports: !odd 5}`,
  ],
  [
    'templates and JSON inside text',
    `${TWO}  annotations:\n    a: '{{ x }}'\n    b: |\n      {{ y }}\n      {"a": 1}\n      {"b": 2}\n    '[object Object]': c`,
  ],
  ['a BOM and CRLF', `\ufeff${TWO.replaceAll('\n', '\r\n')}`],
  ['UTF-16LE', Buffer.from(`\ufeff${TWO}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\ufeff${TWO}`, 'utf16le').swap16()],
])('reads %s', async (_, content) => {
  expect((await load(content)).services.list().map(({ namespace, name }) => `${namespace}/${name}`)).toEqual([
    'fallback/a',
    'fallback/b',
  ]);
});

const bomb = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &k${n + 1} [${Array(9).fill(`*k${n}`)}]`).join(
  '\n',
);
const SECRET = 'apiVersion: v1\nkind: Secret\nstringData:\n  password: ';
const deployment = (replicas) =>
  `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: d}\nspec: {replicas: ${replicas}}`;

test.each([
  [
    `${block('a')}---\n${block('b', '   bad: indent\n')}`,
    /in.yaml:10: not valid YAML or JSON: bad indentation/,
  ],
  [
    block('a', 'spec:\n  ports:\n    - port: 1\n    - name: x\n      port: "80"\n'),
    /in.yaml:9: Service spec.ports\[1\].port: expected a number, found a string/,
  ],
  [
    block('a', 'spec:\n  selector:\n    version: 1.0\n'),
    /in.yaml:7: .*selector.version: expected a string, found a number; put it in quotes/,
  ],
  [
    `${json('a')}\n{"kind": "Service", "apiVersion": "v1",\n "spec": []}`,
    new RegExp(`in.yaml:${json('a').split('\n').length + 2}: Service spec: expected a mapping, found a list`),
  ],
  [block('{{ .Release.Name }}'), /in.yaml:4: this is an unrendered template; render it first/],
  [block('"{{ .Release.Name }}-web"'), /in.yaml:4: this is an unrendered template/],
  [`{{- if .Values.enabled }}\n${block('a')}{{- end }}`, /in.yaml:1: this is an unrendered template/],
  [
    block('a', '  labels:\n    a: b\n    {{- if .x }}\n    c: d\n'),
    /in.yaml:7: this is an unrendered template/,
  ],
  [block('a', '  labels:\n    a: "b"\n      {% if x %}\n'), /in.yaml:7: this is an unrendered template/],
  [`---\n---\n${TWO}spec: {ports: [{port: 1},\n  {port: x}]}`, /in.yaml:13: Service spec.ports\[1\].port/],
  [`${TWO}spec: 5`.replaceAll('\n', '\r\n'), /in.yaml:10: Service spec: expected a mapping/],
  ['replicaCount: 2', /in.yaml:1: this is no Kubernetes object/],
  [block('a').replace('Service', 'service'), /in.yaml:2: expected kind Service in apiVersion v1/],
  [block('a').replace('v1', 'apps/v1'), /in.yaml:1: expected kind Service in apiVersion v1/],
  ['just words', /expected a Kubernetes object/],
  ['apiVersion: v1\nkind: Service', /has no metadata.name/],
  [`k0: &k0 [x]\n${bomb}`, /aliases expand to over/],
  ['a: &a [*a]', /nested over/],
  ['{"a":'.repeat(50_000) + '1' + '}'.repeat(50_000), /nesting exceeded/],
  [deployment(2_000_000_000), /replicas in all; the limit is/],
  [
    [workload('web', { app: 'web' }, { replicas: 7000 }), ...range(30).map((n) => service('ns', `s${n}`))],
    /would have over 200000 endpoints in all/,
  ],
  [
    `${SECRET}*hunter2`,
    /in.yaml:4: not valid YAML or JSON: an alias or tag cannot be used; put text .* in quotes/,
  ],
  [`${SECRET}!hunter2!x`, /in.yaml:4: .*put text .* in quotes/],
  [`${SECRET}[&a !hunter2!x]`, /in.yaml:4: .*put text .* in quotes/],
  [`${SECRET}\n    *hunter2`, /in.yaml:5: .*put text .* in quotes/],
  [`${SECRET}"hunter2`, /in.yaml:\d: not valid YAML/],
  [`${SECRET}!!int hunter2`, /in.yaml:4: not valid YAML/],
])('refuses input %#, and quotes no Secret', async (content, message) => {
  const error = await load(content).then(
    () => new Error('it was accepted'),
    (thrown) => thrown,
  );
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain('hunter2');
});

test('folders are read flat unless recursive, and oversized input is refused unread', async () => {
  const root = join(folder, 'tree');
  mkdirSync(join(root, 'sub'), { recursive: true });
  for (const [path, text] of [
    ['a.yml', block('a')],
    ['notes.txt', '{{'],
    ['sub/b.json', json('b')],
  ])
    writeFileSync(join(root, path), text);
  expect((await loadPath(root)).services.list()).toHaveLength(1);
  expect((await loadPath(root, true)).services.list()).toHaveLength(2);
  truncateSync(join(root, 'a.yml'), MAX_INPUT_BYTES + 1);
  await expect(loadPath(root)).rejects.toThrow('over the limit');
});

const template = { metadata: { labels: { app: 'web' } }, spec: { containers: [{ name: 'app' }] } };
const owner = (apiVersion, kind, spec) => ({
  apiVersion,
  kind,
  metadata: { name: 'web' },
  spec: { template, ...spec },
});

test.each([
  [[owner('extensions/v1beta1', 'Deployment', { replicas: 2 })], ['web-deployment-0', 'web-deployment-1']],
  [[owner('apps/v1', 'StatefulSet', { replicas: 2, ordinals: { start: 4 } })], ['web-4', 'web-5']],
  [
    [owner('apps/v1', 'DaemonSet'), node('n1'), node('n2')],
    ['web-daemonset-0', 'web-daemonset-1'],
  ],
  [
    [owner('batch/v1beta1', 'CronJob', { template: null, jobTemplate: { spec: { template } } })],
    ['web-cronjob-0'],
  ],
  [[owner('argoproj.io/v1alpha1', 'Rollout')], ['web-rollout-0']],
  [[owner('apps/v1', 'Deployment', { replicas: 0 })], []],
  [[owner('apps/v1', 'Deployment'), pod('fallback', 'real', { ips: ['10.0.0.1'] })], []],
  [[{ ...pod('fallback', 'plain'), status: {} }], ['plain']],
])('makes stand-ins, case %#', async (objects, expected) => {
  const standIns = (await load(objects)).pods.list().filter(({ standIn }) => standIn);
  expect(standIns.map(({ name }) => name)).toEqual(expected);
  expect(standIns.map(({ ipv4 }) => ipv4)).toEqual(expected.map((_, index) => `192.0.2.${index + 1}`));
});

test("a StatefulSet's stand-ins have hostnames and its per-pod labels", async () => {
  const [first] = (await load([owner('apps/v1', 'StatefulSet', { serviceName: 'peers' })])).pods.list();
  expect([first.hostname, first.subdomain, ...first.labels.values()]).toEqual([
    'web-0',
    'peers',
    'web',
    'web-0',
    '0',
  ]);
});
