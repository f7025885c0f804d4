import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { service } from '../../hack/lab/objects.ts';
import { range } from '../../hack/lab/process.ts';
import { app, running, web } from '../support/findings/scene.ts';
import { inProcess, onFiles } from '../support/in-process.ts';
import { endpoints, ingress, policy, webhook, workload } from '../support/manifests.ts';

test('--strict, --ignore, an unknown Service and input without one set the exit code', async () => {
  const codeOf = async (objects, ...args) => (await onFiles(objects, 'explain', ...args)).code;
  const lost = [web(), workload('db', { app: 'postgres' })];
  expect(await codeOf(lost)).toBe(0);
  expect(await codeOf(lost, '--strict')).toBe(1);
  expect(await codeOf(lost, '--strict', '--ignore', 'no-matching-pods')).toBe(0);
  expect(await codeOf([web()], '--ignore', 'no-such-code')).toBe(2);
  expect(await codeOf([web()], 'svc/other')).toBe(1);
  expect(await onFiles([app], 'explain')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^0 Services checked/),
  });
  expect(await codeOf([])).toBe(2);
});

test("advice keeps Endpoints that hold a program's state, and routes to no Job", async () => {
  const address = { ip: '10.0.0.9', targetRef: { kind: 'Pod', name: 'a' } };
  const lock = endpoints('ns', 'web', address, { name: 'http', port: 80 }, { annotations: { leader: 'a' } });
  const fixes = async (objects) =>
    (await onFiles(objects, 'explain', '-o', 'json')).json.findings.map(({ fix }) => fix).join(' ');
  for (const owner of [web({ spec: { selector: undefined } }), web({ ours: {} })]) {
    const advice = await fixes([owner, running('a'), lock]);
    expect(advice).toContain('Have its owner update it');
    expect(advice).not.toMatch(/delete/i);
  }
  const portless = ['Deployment', 'Job'].map((kind) =>
    workload(kind.toLowerCase(), { app: 'web' }, { kind, ports: [] }),
  );
  expect(await fixes([web(), ...portless])).toContain('add that port to Deployment deployment.');
});

test('the tree begins with the callers, and names the policies', async () => {
  const objects = [
    web(),
    app,
    ingress('ns', 'shop', 'web'),
    policy('ns', 'edge', [{ from: [{ podSelector: { matchLabels: { app: 'edge' } } }] }]),
  ];
  expect((await onFiles(objects, 'explain', 'web')).stdout).toBe(`Service ns/web  selects app=web
├─ callers
│  └─ Ingress ns/shop  shop.test/  → 80
├─ ports
│  └─ http  80/TCP → http  1 ready
├─ network policies
│  └─ edge  admits any port from pods with app=edge in its namespace
└─ pods
   └─ app-deployment-0 (stand-in)  192.0.2.1  ready

No findings. Objects do not show a closed port or a broken network: on a cluster, --connect tries them.
`);
});

test.each([
  [
    [
      web({ spec: { selector: undefined } }),
      endpoints('ns', 'web', { ip: '10.0.0.9' }, { name: 'http', port: 81 }),
    ],
    /published\n.*10.0.0.9 +http:81\/TCP +ready +Endpoints\/web/,
  ],
  [[web({ spec: { type: 'ExternalName', externalName: 'db.example.test' } })], /alias of db.example.test/],
  [[web(), running('a')], /No findings in what could be checked.*\nThe input holds no published endpoints/],
])('the tree shows where traffic goes, or that it cannot tell %#', async (objects, text) => {
  expect((await onFiles(objects, 'explain', 'web')).stdout).toMatch(text);
});

const TOWN = [
  web({ metadata: { labels: { team: 'shop' } } }),
  app,
  service('ns', 'cart', { spec: { selector: { app: 'carts' } } }),
  workload('basket', { app: 'cart' }),
  service('other', 'web'),
  workload('lonely', { app: 'nobody' }),
  ingress('ns', 'shop', 'web'),
  ingress('ns', 'broken', 'webs'),
  webhook('check', { namespace: 'ns', name: 'web', port: 80 }),
];

test.each([
  ['web', 0, 'ns/web other/web'],
  ['web.ns', 0, 'ns/web'],
  ['web.other.svc', 0, 'other/web'],
  ['web-0.web.ns.svc.cluster.local.', 0, 'ns/web'],
  ['http://web.ns.svc.cluster.local:80/cart', 0, 'ns/web'],
  ['ing/shop', 0, 'ns/web'],
  ['ingress.networking.k8s.io/broken', 1, ''],
  ['validatingwebhookconfiguration/check', 0, 'ns/web'],
  ['deploy/app', 0, 'ns/web'],
  ['deploy/basket', 1, 'ns/cart'],
  ['-l team=shop', 0, 'ns/web'],
  ['webs', 1, '', /Did you mean "web"/],
  ['ing/shpo', 1, '', /Did you mean "shop"/],
  ['deploy/lonely', 1, '', /No Service selects/],
  ['ingressroute/shop', 1, '', /"ingressroute" is not supported/],
  ['deploy/none', 1, '', /There is no deploy\/none/],
  ['-l team=none', 1, '', /No Service .* has the labels/],
])('explain %s', async (target, exit, services, remark = /^$/) => {
  const { code, json, stderr } = await onFiles(TOWN, 'explain', ...target.split(' '), '-o', 'json');
  expect([code, json.services.map(({ namespace, name }) => `${namespace}/${name}`).join(' ')]).toEqual([
    exit,
    services,
  ]);
  expect(stderr).toMatch(remark);
});

test.each([
  ['10.0.0.1', /use whois/],
  ['https://[::1]/', /use whois/],
  ['https://me:hunter2@10.0.0.1/', /got "10.0.0.1"/],
  ['web --enable-helm', /needs -k/],
  ['web -l a=b', /not both/],
])('explain %s is refused', async (target, message) => {
  expect(await onFiles(TOWN, 'explain', ...target.split(' '))).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
});

test.each([
  ['explain'],
  ['explain', 'w\u001b[2J\u009b'],
  ['explain', '-o', 'github'],
  ['explain', '-o', 'sarif'],
  ['plan'],
  ['plan', '-o', 'json'],
  ['diff'],
  ['pods'],
  ['node', 'node-a'],
])('control characters never reach the terminal: %s %#', async (...args) => {
  const objects = [
    service('ns', 'w\u001b[2J\u009b'),
    running('p\u001b]0;x\u0007', { ready: false }),
    endpoints('ns', 'db', { ip: '10.0.0.9' }, { port: 1 }),
  ];
  const { stdout, stderr } = await onFiles(objects, ...args);
  expect(stdout).toContain('\\u001b');
  expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
});

test('in files, an empty object that is missing is no drift', async () => {
  expect(
    await onFiles([web(), endpoints('ns', 'db', { ip: '10.0.0.9' }, { port: 1 })], 'diff'),
  ).toMatchObject({
    code: 0,
    stdout: '1 Service compared, 0 with drift.\n',
  });
});

test('diff on manifests alone points at --live', async () => {
  expect(await onFiles([web(), app], 'diff')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/nothing to compare.*--live/),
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
  const forwards = await onFiles(objects, 'plan', '-o', 'yaml');
  const backwards = await onFiles(objects.toReversed(), 'plan', '-o', 'yaml');
  expect(forwards.stdout).toContain('kind: EndpointSlice');
  expect(backwards.stdout).toBe(forwards.stdout);
});

test.each(readdirSync('examples').filter((file) => file.endsWith('.yaml')))(
  'only the broken example has errors: %s',
  async (file) => {
    const { code } = await inProcess('explain', '-f', `examples/${file}`);
    expect(code).toBe(file === 'broken-app.yaml' ? 1 : 0);
  },
);
