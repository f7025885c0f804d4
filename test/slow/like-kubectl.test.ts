import { randomUUID } from 'node:crypto';
import { copyFileSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually, Process } from '../../hack/lab/process.ts';
import { both, environment, folder, PROGRAMS, RIGHT, witness, write } from '../support/beside-kubectl.ts';
import { makeCertificate } from '../support/certificates.ts';
import { PROXY_SCHEMES, startProxy } from '../support/tunnels.ts';

const FOR_LOCALHOST = await makeCertificate(folder, 'localhost', { names: 'DNS:localhost' });
const CLIENT = await makeCertificate(folder, 'client');
const API_VERSION = 'client.authentication.k8s.io/v1';

const printing = (status) =>
  `cat <<END\n${JSON.stringify({ apiVersion: API_VERSION, kind: 'ExecCredential', status })}\nEND`;
const plugin = (script, more) => ({
  exec: {
    apiVersion: API_VERSION,
    interactiveMode: 'IfAvailable',
    command: write(`#!/bin/sh\n${script}`),
    ...more,
  },
});
/** Reads a file and removes it. */
const taking = (path) => () => {
  const text = existsSync(path) ? readFileSync(path, 'utf8') : undefined;
  rmSync(path, { force: true });
  return text;
};

test.concurrent.for(Object.keys(PROGRAMS))(
  "%s shows a plugin's prompt while the plugin waits",
  async (name, context) => {
    const approved = join(folder, randomUUID());
    const user = plugin(
      `printf 'Enter code 1234' >&2\nuntil [ -e ${approved} ]; do sleep 0.1; done\n${printing({ token: 'secret' })}`,
    );
    const [file, ...args] = PROGRAMS[name];
    const login = new Process(file, [...args, 'version'], {
      env: environment((await witness(context)).kubeconfig({ user })),
    });
    await eventually(() => expect(login.stderr).toContain('Enter code 1234'));
    writeFileSync(approved, '');
    expect(await login.exited).toBe(0);
  },
);

test.concurrent.for([
  ['Never', true, 'read-'],
  ['Never', false, 'read-'],
  ['IfAvailable', true, 'read-typed'],
  ['IfAvailable', false, 'read-'],
  ['Always', true, 'read-typed'],
  ['Always', false, undefined],
])('interactiveMode %s, with a terminal: %s', async ([interactiveMode, onTerminal, token], context) => {
  const info = join(folder, randomUUID());
  const user = plugin(
    `read -r line\necho "$KUBERNETES_EXEC_INFO" >${info}\n${printing({ token: 'read-$line' })}`,
    { interactiveMode },
  );
  const observe = () => JSON.parse(taking(info)() ?? 'null')?.spec.interactive;
  const { sent, observed, output } = await both(await witness(context), { user, onTerminal, observe });
  expect([sent?.authorization[0], observed]).toEqual([
    token && `Bearer ${token}`,
    token && token === 'read-typed',
  ]);
  expect(output).toContain(token ? 'Server Version: v1.34.0' : 'standard input is not a terminal');
});

test.concurrent.for([true, false])('provideClusterInfo: %s', async (provideClusterInfo, context) => {
  const [server, info] = [await witness(context), join(folder, randomUUID())];
  const cluster = {
    'tls-server-name': 'api.test',
    'proxy-url': (await startProxy('http', server.port, context)).url,
    'disable-compression': true,
    extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'shop' } }],
  };
  const user = plugin(`printf %s "$KUBERNETES_EXEC_INFO" >${info}\n${printing({ token: 'secret' })}`, {
    provideClusterInfo,
  });
  const { observed } = await both(server, { cluster, user, observe: () => JSON.parse(taking(info)()) });
  expect(observed.spec.cluster?.config).toEqual(provideClusterInfo ? { audience: 'shop' } : undefined);
});

test.concurrent.for([
  ['a token', { token: 'secret' }],
  ['a token file', { tokenFile: write('secret') }],
  ['a certificate', { 'client-certificate': CLIENT.certificate, 'client-key': CLIENT.key }],
  ['a password', { username: 'u', password: 'secret' }],
])('a plugin does not run beside %s', async ([, other], context) => {
  const ran = join(folder, randomUUID());
  const user = { ...plugin(`touch ${ran}; exit 1`), ...other };
  expect(await both(await witness(context), { user, observe: taking(ran) })).toMatchObject({
    works: true,
    observed: undefined,
  });
});

const pem = (path) => readFileSync(path, 'utf8');

test.concurrent("a plugin's certificate is used", async (context) => {
  const user = plugin(
    printing({ clientCertificateData: pem(CLIENT.certificate), clientKeyData: pem(CLIENT.key) }),
  );
  expect((await both(await witness(context), { user })).sent.client).toBe('client');
});

const idToken = (seconds) =>
  `e30.${Buffer.from(JSON.stringify({ exp: Math.floor(Date.now() / 1000) + seconds })).toString('base64url')}.secret`;
const oidc = (token) => ({
  'auth-provider': {
    name: 'oidc',
    config: { 'id-token': token, 'client-id': 'c', 'idp-issuer-url': 'https://127.0.0.1:1' },
  },
});

test.concurrent.for([
  [
    plugin('', { command: 'no-such-plugin', installHint: 'Get it\nfrom IT.' }),
    /no-such-plugin was not found\. Get it from IT\./,
  ],
  [plugin(printing(undefined)), /without a status/],
  [plugin(printing({})), /neither a token nor a certificate/],
  [plugin(printing({ clientKeyData: 'secret' })), /a certificate or a key, and not both/],
  [plugin('echo Session over >&2; echo secret; exit 3'), /Session over\n.*exit code 3/],
  [plugin('', { interactiveMode: 'Often' }), /interactiveMode is "Often"/],
  [oidc(idToken(-60)), /id-token in the kubeconfig has expired\. Run `kubectl version`/],
  [{ token: 'secret', 'as-groups': ['admins'] }, /needs a user too/],
])('bad credentials %# send nothing, and the error names the cause', async ([user, cause], context) => {
  expect(await both(await witness(context), { user })).toEqual({
    works: false,
    output: expect.stringMatching(cause),
  });
});

test.concurrent('an OIDC token that has not expired is sent', async (context) => {
  const token = idToken(3600);
  expect((await both(await witness(context), { user: oidc(token) })).sent.authorization).toEqual([
    `Bearer ${token}`,
  ]);
});

test.concurrent.for([
  [[], 'zoë', ['a', 'b,c']],
  [['--as', 'bob'], 'bob', ['a', 'b,c']],
  [['--as=bob', '--as-group', 'x', '--as-group=y', '--as-uid=7'], 'bob', ['x', 'y']],
])("the kubeconfig's impersonation, with the flags %j", async ([args, name, groups], context) => {
  const user = {
    token: 'secret',
    as: 'zoë',
    'as-uid': '42',
    'as-groups': ['a', 'b,c'],
    'as-user-extra': { 'acme.com/(ü)': ['1', '2'] },
  };
  expect((await both(await witness(context), { user, args })).sent).toMatchObject({
    'impersonate-user': [name],
    'impersonate-group': groups,
    'impersonate-extra-acme.com/(ü)': ['1', '2'],
  });
});

test.concurrent.for(
  PROXY_SCHEMES.flatMap((scheme) => [
    [scheme, '127.0.0.1', 'right', RIGHT],
    [scheme, 'api.test', 'right', RIGHT],
    [scheme, '[::1]', 'right', RIGHT],
    [scheme, '127.0.0.1', 'wrong', FOR_LOCALHOST],
  ]),
)('a %s proxy to %s, which has the %s certificate', async ([scheme, host, kind, certificate], context) => {
  const server = await witness(context, certificate);
  const proxy = await startProxy(scheme, server.port, context);
  const result = await both(server, {
    host,
    cluster: { 'proxy-url': proxy.url },
    observe: () => proxy.hosts.splice(0)[0],
  });
  expect([result.works, result.sent !== undefined]).toEqual([kind === 'right', kind === 'right']);
  expect(result.observed).toBeDefined();
});

// 0.0.0.0 reaches a server on loopback, and is the one such address that Go would send through a proxy.
test.concurrent.for([
  ['api.test', 'HTTPS_PROXY', '', true],
  ['0.0.0.0', 'https_proxy', 'example.com,10.0.0.0/8,0.0.0.0:1', true],
  ['0.0.0.0', 'HTTP_PROXY', '', false],
  ['0.0.0.0', 'HTTPS_PROXY', 'example.com, 0.0.0.0', false],
  ['0.0.0.0', 'HTTPS_PROXY', '0.0.0.0/8', false],
  ['0.0.0.0', 'HTTPS_PROXY', '*', false],
  ['127.0.0.1', 'HTTPS_PROXY', '', false],
])(
  'to %s with %s and NO_PROXY=%j, the proxy is used: %s',
  async ([host, variable, NO_PROXY, isUsed], context) => {
    const server = await witness(context);
    const proxy = await startProxy('http', server.port, context);
    const env = { [variable]: proxy.url.replace('http://', ''), NO_PROXY };
    expect(await both(server, { host, env, observe: () => proxy.hosts.splice(0).length > 0 })).toMatchObject({
      works: true,
      observed: isUsed,
    });
  },
);

test.concurrent.for([false, true])(
  'gzip is asked for, unless disable-compression: %s',
  async (disabled, context) => {
    const { sent } = await both(await witness(context), { cluster: { 'disable-compression': disabled } });
    expect(sent['accept-encoding']).toEqual(disabled ? undefined : ['gzip']);
  },
);

test.concurrent.for([
  ['a token', { token: 'secret' }],
  ['a password', { username: 'me', password: 'secret' }],
  ["a plugin's token", plugin(printing({ token: 'secret' }))],
])('%s is not sent to an http:// server', async ([, user], context) => {
  const { works, sent } = await both(await witness(context, null), { user, args: ['--as=alice'] });
  expect([works, sent.authorization, sent['impersonate-user']]).toEqual([true, undefined, ['alice']]);
});

const ROOT = await makeCertificate(folder, 'root');
const INTERMEDIATE = await makeCertificate(folder, 'intermediate', { issuer: ROOT });
const LEAF = await makeCertificate(folder, 'leaf', { names: 'IP:127.0.0.1', issuer: INTERMEDIATE });
const CERTIFICATES = mkdtempSync(join(folder, 'certificates-'));
copyFileSync(INTERMEDIATE.certificate, join(CERTIFICATES, 'company.pem'));

test.concurrent.for([
  ['an intermediate CA in the kubeconfig', INTERMEDIATE.certificate, {}, true],
  ["the server's own certificate in the kubeconfig", LEAF.certificate, {}, true],
  ['a CA in SSL_CERT_FILE', undefined, { SSL_CERT_FILE: INTERMEDIATE.certificate }, true],
  ['a CA in SSL_CERT_DIR', undefined, { SSL_CERT_DIR: `/nowhere:${CERTIFICATES}` }, true],
  ['another CA in SSL_CERT_FILE', undefined, { SSL_CERT_FILE: RIGHT.certificate }, false],
  [
    'another CA in the kubeconfig, which wins',
    RIGHT.certificate,
    { SSL_CERT_FILE: INTERMEDIATE.certificate },
    false,
  ],
  ['no CA', undefined, {}, false],
])('with %s', async ([, ca, env, works], context) => {
  const result = await both(await witness(context, LEAF), { cluster: { 'certificate-authority': ca }, env });
  expect(result.works).toBe(works);
});

test.concurrent.for([429, 503])('a %i with Retry-After is waited out', async (status, context) => {
  const times = [];
  const server = await witness(context, RIGHT, (response, body) =>
    times.push(performance.now()) % 2
      ? response.writeHead(status, { 'retry-after': '2' }).end()
      : response.end(body),
  );
  const { works, observed } = await both(server, { observe: () => times.at(-1) - times.at(-2) > 1900 });
  expect([works, observed]).toEqual([true, true]);
});

test.concurrent('a kubeconfig that PowerShell saved as UTF-16 works', async (context) => {
  const encode = (text) => Buffer.from(`\ufeff${text}\r\n`, 'utf16le');
  expect((await both(await witness(context), { encode })).works).toBe(true);
});

test.concurrent.for([
  [
    '3',
    'drips',
    (response) =>
      response.on(
        'close',
        clearInterval.bind(
          null,
          setInterval(() => response.write(' '), 100),
        ),
      ),
    /did not answer for 3 s/,
  ],
  [
    '1m',
    'takes longer than the default allows',
    (response, body) => setTimeout(() => response.end(body), 9_000),
    /Server Version/,
  ],
])('--request-timeout=%s, with a server that %s', async ([timeout, , answer, expected], context) => {
  const { output } = await both(await witness(context, RIGHT, answer), {
    args: [`--request-timeout=${timeout}`],
  });
  expect(output).toMatch(expected);
});
