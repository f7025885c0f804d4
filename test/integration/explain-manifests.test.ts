import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { node, pod, service } from '../../hack/lab/objects.ts';
import { range } from '../../hack/lab/process.ts';
import { FINDING_CODES } from '../../src/diagnose/checks/index.ts';
import { cli } from '../support/cli.ts';

const onFiles = (objects, ...args) =>
  cli([...args, '-f', '-'], { input: JSON.stringify({ kind: 'List', items: objects }) });
const web = (options) => service('ns', 'web', options);
const selecting = (selector) => web({ spec: { selector } });
const running = (name, options) => pod('ns', name, { ips: ['10.0.0.1'], ...options });
const HTTP = [{ name: 'http', containerPort: 8080 }];

function workload(name, labels, { kind = 'Deployment', namespace = 'ns', ports = HTTP, ...spec } = {}) {
  const template = { metadata: { labels }, spec: { containers: [{ name: 'app', ports }] } };
  return {
    apiVersion: kind === 'Job' ? 'batch/v1' : 'apps/v1',
    kind,
    metadata: { namespace, name },
    spec: { template, ...spec },
  };
}

function slice(manager, podName) {
  const labels = { 'kubernetes.io/service-name': 'web', 'endpointslice.kubernetes.io/managed-by': manager };
  const endpoints = [{ addresses: ['10.0.0.9'], targetRef: podName && { kind: 'Pod', name: podName } }];
  return {
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { namespace: 'ns', name: 'web-x', labels },
    endpoints,
  };
}

const app = workload('app', { app: 'web' });
const crashing = {
  ready: false,
  status: { containerStatuses: [{ name: 'app', state: { waiting: { reason: 'CrashLoopBackOff' } } }] },
};
const gated = { ready: false, spec: { readinessGates: [{ conditionType: 'lb.test/ok' }] } };
const lostNode = { ...node('node-a'), status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } };

const CASES = [
  ['two Deployments', [web(), app, workload('canary', { app: 'web', track: 'canary' })], undefined],
  ['no selector', [selecting(undefined), slice('by-hand')], undefined],
  ['ExternalName', [web({ spec: { type: 'ExternalName' } })], undefined],
  ['a Job alone', [web(), workload('batch', { app: 'web' }, { kind: 'Job' })], undefined],
  ['an IPv6 Service', [web({ spec: { ipFamilies: ['IPv6'] } }), app, node('node-a')], undefined],
  [
    'scaled to zero',
    [web(), workload('app', { app: 'web' }, { replicas: 0 })],
    'note no-matching-pods',
    /Deployment app is scaled to zero/,
  ],
  [
    'a typo',
    [web(), workload('app', { app: 'wbe' })],
    'error no-matching-pods',
    /Deployment app has app=wbe where the selector wants app=web/,
  ],
  [
    'one wrong value',
    [selecting({ app: 'web', tier: 'front' }), workload('app', { app: 'web', tier: 'back' })],
    'error no-matching-pods',
    /tier=back/,
  ],
  [
    'another namespace',
    [web(), workload('app', { app: 'web' }, { namespace: 'prod' })],
    'error no-matching-pods',
    /in namespace prod/,
  ],
  [
    'a run-time label',
    [selecting({ app: 'web', role: 'primary' }), app],
    'warning no-matching-pods',
    /has no label role/,
  ],
  [
    'nothing near',
    [web(), workload('db', { app: 'postgres' })],
    'warning no-matching-pods',
    /Nothing .* comes near/,
  ],
  [
    'a wrong protocol',
    [web(), workload('app', { app: 'web' }, { ports: [{ ...HTTP[0], protocol: 'UDP' }] })],
    'error port-not-found',
    /http 8080\/UDP/,
  ],
  [
    'one pod without the port',
    [web(), running('a'), running('b', { ports: [] })],
    'warning port-not-found',
    /1 of 2 pods \(b\)/,
  ],
  [
    'an undeclared number',
    [web({ spec: { ports: [{ port: 81 }] } }), app],
    'note undeclared-port',
    /81\/TCP/,
  ],
  [
    'a migration hook',
    [web(), app, workload('migrate', { app: 'web' }, { kind: 'Job' })],
    'error selects-job',
    /Job migrate/,
  ],
  [
    'a crash',
    [web(), running('a', crashing)],
    'error no-ready-pods',
    /container app is waiting: CrashLoopBackOff/,
  ],
  ['a gate', [web(), running('a', gated)], 'error no-ready-pods', /readiness gate lb.test\/ok is not set/],
  [
    'a Lease in manifests',
    [web({ ours: { active: 'lease/lock' } }), app],
    'note no-ready-pods',
    /Lease lock/,
  ],
  [
    'a family',
    [web({ spec: { ipFamilies: ['IPv6'] } }), running('a')],
    'error ip-family-mismatch',
    /no IPv6 address/,
  ],
  ['a bad selector', [web({ ours: { selector: 'a in b' } })], 'error invalid-annotation', /column 6/],
  [
    'a misspelt key',
    [web({ ours: { activ: 'sticky' } }), app],
    'warning invalid-annotation',
    /Did you mean endpointer.dev\/active/,
  ],
  [
    'a left-over slice',
    [selecting(undefined), running('a'), slice('endpointslice-controller.k8s.io', 'old')],
    'error stale-endpoint',
    /10.0.0.9 \(pod old is gone\)/,
  ],
  ["another manager's slice", [web(), app, slice('mesh')], 'warning foreign-slice', /by mesh/],
  [
    'a missing Node',
    [web(), running('a'), running('b', { node: 'gone' }), node('node-a')],
    'warning node-missing',
    /Node gone/,
  ],
  ['a lost Node', [web(), running('a'), lostNode], 'warning node-not-ready', /still gets traffic/],
  [
    'a wrong serviceName',
    [
      web({ spec: { clusterIP: 'None' } }),
      workload('db', { app: 'web' }, { kind: 'StatefulSet', serviceName: 'db' }),
    ],
    'warning hostname-not-published',
    /db-0/,
  ],
  [
    'no zone',
    [web({ spec: { trafficDistribution: 'PreferClose' } }), running('a'), node('node-a')],
    'warning hints-withheld',
    /without a zone/,
  ],
  ['too many', [web(), ...range(1001).map((n) => running(`p${n}`))], 'warning truncated', /1000 of 1001/],
  [
    'loopback',
    [web(), running('a'), running('b', { ips: ['127.0.0.1'] })],
    'warning unpublishable-address',
    /127.0.0.1/,
  ],
];

test.concurrent.each(CASES)('explain: %s', async (_, objects, expected, message) => {
  const { code, json } = await onFiles(objects, 'explain', '-o', 'json');
  const { findings } = json.services[0];
  if (!expected) return expect([code, findings]).toEqual([0, []]);
  const finding = findings.find((one) => `${one.severity} ${one.code}` === expected);
  expect(finding, JSON.stringify(findings)).toMatchObject({
    message: expect.stringMatching(message),
    fix: expect.any(String),
  });
  expect(code).toBe(expected.startsWith('error') ? 1 : 0);
});

test.each(FINDING_CODES)('%s has a test and a section in the docs', (code) => {
  expect(CASES.some(([, , expected]) => expected?.endsWith(code))).toBe(true);
  expect(readFileSync('docs/diagnosis.md', 'utf8')).toContain(`### ${code}`);
});

test('--strict, --ignore, an unknown Service and input without one set the exit code', async () => {
  const codeOf = async (objects, ...args) => (await onFiles(objects, 'explain', ...args)).code;
  expect(await codeOf([web()], '--strict')).toBe(1);
  expect(await codeOf([web()], '--strict', '--ignore', 'no-matching-pods')).toBe(0);
  expect(await codeOf([web()], '--ignore', 'no-such-code')).toBe(2);
  expect(await codeOf([web()], 'svc/other')).toBe(1);
  expect(await onFiles([app], 'explain')).toMatchObject({
    code: 2,
    stderr: 'endpointer: the input has no Service\n',
  });
});

test.concurrent.each([
  ['explain'],
  ['explain', 'w\u001b[2J\u009b'],
  ['plan'],
  ['plan', '-o', 'json'],
  ['diff'],
  ['pods'],
  ['node', 'node-a'],
])('control characters never reach the terminal: %s %#', async (...args) => {
  const objects = [service('ns', 'w\u001b[2J\u009b'), running('p\u001b]0;x\u0007', { ready: false })];
  const { stdout, stderr } = await onFiles(objects, ...args);
  expect(stdout).toContain('\\u001b');
  expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
});

test('in files, an empty object that is missing is no drift', async () => {
  expect(await onFiles([web()], 'diff')).toMatchObject({
    code: 0,
    stdout: '1 Service compared, 0 with drift.\n',
  });
});

test('plan does not depend on the order of its input', async () => {
  const objects = [
    web({
      spec: {
        ports: [
          { name: 'a', port: 1, targetPort: 'http' },
          { name: 'b', port: 2 },
        ],
      },
    }),
    ...range(7).map((n) => running(`p${n}`, { ports: [{ name: 'http', containerPort: 1 + (n % 3) }] })),
  ];
  const [forwards, backwards] = await Promise.all(
    [objects, objects.toReversed()].map((input) => onFiles(input, 'plan', '-o', 'yaml')),
  );
  expect(forwards.stdout).toContain('kind: EndpointSlice');
  expect(backwards.stdout).toBe(forwards.stdout);
});

test.concurrent.each(readdirSync('examples').filter((file) => file.endsWith('.yaml')))(
  'only the broken example has errors: %s',
  async (file) => {
    const { code } = await cli([
      'explain',
      '-f',
      `examples/${file}`,
      '--allow-network',
      'default/storage=10.10.0.0/16',
    ]);
    expect(code).toBe(file === 'broken-app.yaml' ? 1 : 0);
  },
);

test.concurrent.each(
  ['README.md', ...readdirSync('docs').map((file) => `docs/${file}`)].flatMap((page) => {
    return [...readFileSync(page, 'utf8').matchAll(/^\$ endpointer (.* -f examples\/.*)\n([^`$]*)/gm)].map(
      ([, command, output]) => [command, output],
    );
  }),
)('the docs show the real output of: %s', async (command, output) => {
  expect((await cli(command.split(' '))).stdout.trim()).toBe(output.trim());
});
