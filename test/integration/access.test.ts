import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, inject, test } from 'vitest';
import { eventually, freePort } from '../../hack/lab/process.ts';
import { NODES } from '../../src/cluster/resources.ts';
import { Api } from '../../src/kube/client/api.ts';
import { findContext } from '../../src/kube/client/kubeconfig.ts';
import { Transport } from '../../src/kube/client/transport.ts';
import { cli } from '../support/cli.ts';
import { useLab } from '../support/lab.ts';
import { PROXY_SCHEMES, startProxy } from '../support/tunnels.ts';

const folder = mkdtempSync(join(tmpdir(), 'endpointer-'));
afterAll(() => rmSync(folder, { recursive: true }));
const write = (name, text) => (writeFileSync(join(folder, name), text, { mode: 0o700 }), join(folder, name));
const { certificate, key } = inject('clientCertificate');
const lab = useLab();

const explain = (options) => cli(['explain', '--kubeconfig', lab.plane.writeKubeconfig(options)]);
const WORKS = { code: 0, stdout: expect.stringContaining('1 Service checked') };
const plugin = (name, script) => ({
  exec: { apiVersion: 'client.authentication.k8s.io/v1', command: write(name, `#!/bin/sh\n${script}`) },
});

test('a client certificate works', async () => {
  expect(await explain({ user: { 'client-certificate': certificate, 'client-key': key } })).toMatchObject(
    WORKS,
  );
});

test('an exec plugin runs once for many concurrent requests', async () => {
  const script = `echo "$KUBERNETES_EXEC_INFO" >> ${folder}/calls\necho '{"status":{"token":"${lab.plane.token}"}}'`;
  expect(await explain({ user: plugin('plugin', script) })).toMatchObject(WORKS);
  expect(JSON.parse(readFileSync(join(folder, 'calls'), 'utf8')).kind).toBe('ExecCredential');
});

test("under `run`, a plugin's standard error goes to the log, line by line", async (context) => {
  const script = `printf 'Renewing\\n\\033[2J' >&2\necho '{"status":{"token":"${lab.plane.token}"}}'`;
  const controller = (await lab.sandbox(context)).launch(
    ['--leader-elect=false'],
    lab.plane.writeKubeconfig({ user: plugin('talker', script) }),
  );
  await eventually(() => expect(controller.stderr).toContain('caches synced'));
  const entries = controller.stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(entries.flatMap(({ line }) => line ?? [])).toEqual(['Renewing', '\u001b[2J']);
});

test.for(PROXY_SCHEMES)(
  'a %s proxy is used, also for writes, over connections that are kept',
  async (scheme, context) => {
    const box = await lab.sandbox(context);
    const proxy = await startProxy(scheme, new URL(lab.plane.url).port, context);
    const [pod] = await Promise.all([box.pod('a'), box.service()]);
    box.launch(
      ['--scope', 'all', '--leader-elect=false'],
      lab.plane.writeKubeconfig({
        cluster: { 'proxy-url': proxy.url },
      }),
    );
    await box.publishes(['a']);
    const atFirst = proxy.hosts.length;
    for (const ready of [false, true, false, true]) {
      await box.setReady(pod, ready);
      await box.publishes([ready ? 'a' : '!a']);
    }
    expect(atFirst).toBeGreaterThan(0);
    expect(proxy.hosts.length - atFirst).toBeLessThan(4);
  },
);

test.concurrent.for([
  ['its CA', {}, true],
  ['no CA', { 'certificate-authority': undefined, 'certificate-authority-data': undefined }, false],
  [
    'no CA, and no check',
    {
      'certificate-authority': undefined,
      'certificate-authority-data': undefined,
      'insecure-skip-tls-verify': true,
    },
    true,
  ],
  ['another name', { 'tls-server-name': 'other.example' }, false],
])("the server's certificate is checked, given %s", async ([, cluster, works]) => {
  expect(await explain({ cluster })).toMatchObject(
    works ? WORKS : { code: 2, stderr: expect.stringMatching(/certificate/) },
  );
});

test('in-cluster credentials work, and a rotated token is picked up at the first 401', async () => {
  const account = join(folder, 'account');
  mkdirSync(account);
  copyFileSync(lab.plane.certificate, join(account, 'ca.crt'));
  write('account/namespace', 'mine');
  write('account/token', 'expired');
  const env = {
    KUBECONFIG: '',
    HOME: folder,
    KUBERNETES_SERVICE_HOST: '127.0.0.1',
    KUBERNETES_SERVICE_PORT: new URL(lab.plane.url).port,
  };
  const context = findContext({}, env, account);
  const transport = new Transport(context);
  const getNode = () => new Api(transport).get(NODES, { namespace: '', name: 'node-a' });
  await expect(getNode()).rejects.toThrow('401');
  write('account/token', `${lab.plane.token}\n`);
  expect([context.namespace, (await getNode()).zone]).toEqual(['mine', 'a']);
  transport.close();
});

test('KUBECONFIG files merge with the first winning, and paths are relative to their file', async () => {
  write('token', lab.plane.token);
  const first = write('first', 'users: [{name: lab, user: {tokenFile: token}}]');
  const env = {
    KUBECONFIG: [first, join(folder, 'absent'), lab.plane.writeKubeconfig({ user: { token: 'wrong' } })].join(
      ':',
    ),
  };
  expect(await cli(['-n', 'default', 'explain'], { env })).toMatchObject(WORKS);
});

const run = (kubeconfig, ...args) => [
  'run',
  '--listen',
  '127.0.0.1:0',
  '--log-level',
  'error',
  '--kubeconfig',
  kubeconfig,
  ...args,
];
const READ = 'list,watch pods,services,nodes,endpoints,endpointslices';

test.concurrent.for([
  [() => ['run'], /no kubeconfig/],
  [() => run('/no/such/file'), /kubeconfig \/no\/such\/file does not exist/],
  [() => run(write('broken', 'users:\n- token: "hunter2')), /not valid YAML at line/],
  [() => run(lab.plane.kubeconfig, '--context', 'prod'), /no context "prod" \(it has: lab\)/],
  [() => run(lab.plane.kubeconfig, '--scope', 'some'), /--scope.*annotated, all/],
  [() => run(lab.plane.kubeconfig, '--workers', '0'), /--workers.*whole number/],
  [() => run(lab.plane.kubeconfig, '--allow-network', 'a/b=10.0.0.0'), /NAMESPACE\/NAME=CIDR/],
  [() => run(lab.plane.kubeconfig, '--leader-elect-renew-deadline', '20s'), /must exceed the renew deadline/],
  [() => run(lab.plane.kubeconfig, '--listen', new URL(lab.plane.url).host), /--listen.*in use/],
  [
    async () =>
      run(lab.plane.writeKubeconfig({ cluster: { server: `https://127.0.0.1:${await freePort()}` } })),
    /cannot reach .*ECONNREFUSED/,
  ],
  [() => run(lab.plane.writeKubeconfig({ user: { token: 'hunter2' } })), /rejected the credentials/],
  [
    () => run(lab.plane.writeKubeconfig({ user: plugin('babbler', 'echo hunter2') })),
    /printed no valid JSON/,
  ],
  [async (box) => run(await box.account(READ.replace('nodes,', ''))), /cannot list resource "nodes"/],
  [async (box) => run(await box.account(READ.replace(',watch', ''))), /cannot watch resource/],
  [async (box) => run(await box.account(READ)), /cannot get resource "leases"/],
  [() => run(lab.plane.writeKubeconfig({ user: { token: 'hunter2\nx' } })), /cannot use the credentials/],
  [
    () =>
      run(
        lab.plane.writeKubeconfig({
          user: { 'client-certificate': certificate, 'client-key-data': btoa('hunter2') },
        }),
      ),
    /cannot use the credentials/,
  ],
  [() => ['explian'], /unknown command 'explian'/],
])('mistake %# gets a short message with its cause, and exit 2', async ([argsFor, cause], context) => {
  const { code, stdout, stderr } = await cli(await argsFor(await lab.sandbox(context)));
  expect({ code, stdout, stderr }).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(cause) });
  expect(stderr.trim().split('\n').length).toBeLessThanOrEqual(2);
  expect(stderr).not.toContain('hunter2');
});
