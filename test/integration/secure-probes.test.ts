// The HTTPS probe against Node's server, and the gRPC probe against etcd, which has Go's health service.
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually, freePort, Process } from '../../hack/lab/process.ts';
import { program } from '../../hack/programs.ts';
import { asker } from '../support/asking.ts';
import { makeCertificate } from '../support/certificates.ts';

const folder = mkdtempSync(join(tmpdir(), 'endpointer-'));
const [ours, other] = [await makeCertificate(folder, 'ours'), await makeCertificate(folder, 'other')];
const leaf = await makeCertificate(folder, 'leaf', { names: 'DNS:db.test', issuer: ours });
const [ca, otherCa] = [ours, other].map(({ certificate }) => readFileSync(certificate, 'utf8'));
const [plain, secure] = [await freePort(), await freePort()];
let etcd;

beforeAll(async () => {
  const urls = `http://127.0.0.1:${plain},https://127.0.0.1:${secure}`;
  etcd = new Process(await program('etcd'), [
    ...[`--data-dir=${folder}/etcd`, `--listen-peer-urls=http://127.0.0.1:${await freePort()}`],
    ...[
      `--listen-client-urls=${urls}`,
      `--advertise-client-urls=${urls}`,
      `--cert-file=${leaf.certificate}`,
      `--key-file=${leaf.key}`,
    ],
  ]);
  await eventually(async () => (await fetch(`http://127.0.0.1:${plain}/health`)).ok);
});

afterAll(async () => {
  await etcd.stop();
  rmSync(folder, { recursive: true });
});

test.concurrent.for([
  ['no authority', {}, 'passes'],
  ['its authority and its name', { ca, host: 'db.test' }, 'passes'],
  ['its authority, and only its IP', { ca }, 'unreachable: the certificate is for another host'],
  [
    'another authority',
    { ca: otherCa, host: 'db.test' },
    'unreachable: the certificate is not signed by the ca',
  ],
  [
    'an authority that is no certificate',
    { ca: 'text', host: 'db.test' },
    'unreachable: the certificate is not signed by the ca',
  ],
])('an HTTPS probe with %s', async ([, options, expected], context) => {
  const requests = [];
  const server = createServer(
    { cert: readFileSync(leaf.certificate), key: readFileSync(leaf.key) },
    (request, response) => {
      requests.push([request.url, request.headers.host, request.socket.servername]);
      response.end();
    },
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  context.onTestFinished(() => void server.close());
  const { port } = server.address();
  expect(await asker(context, 'health', { protocol: 'https', port }, options).ask()).toBe(expected);
  const { host } = options;
  expect(requests).toEqual(
    expected === 'passes' ? [['/', `${host ?? '127.0.0.1'}:${port}`, host ?? false]] : [],
  );
});

test.concurrent.for([
  ['the whole server', { port: plain }, {}, 'passes'],
  ['an unknown service', { port: plain, subject: 'shop.Cart' }, {}, 'fails: status NOT_FOUND'],
  ['TLS without an authority', { port: secure }, { tls: true }, 'passes'],
  ['TLS with its authority and its name', { port: secure }, { ca, host: 'db.test' }, 'passes'],
  [
    'TLS with its authority, and only its IP',
    { port: secure },
    { ca },
    'unreachable: the certificate is not trusted',
  ],
  [
    'TLS with another authority',
    { port: secure },
    { ca: otherCa, host: 'db.test' },
    'unreachable: the certificate is not trusted',
  ],
  ['a closed port', { port: 1 }, {}, 'unreachable: connection refused'],
])('a gRPC probe of %s', async ([, query, options, expected], context) => {
  expect(
    await asker(context, 'health', { protocol: 'grpc', ...query }, { timeoutMs: 10_000, ...options }).ask(),
  ).toBe(expected);
});

test.concurrent.for([
  ['is not serving', Buffer.of(8, 2), 'fails: status NOT_SERVING'],
  ['sends an empty reply', Buffer.of(), 'fails: status UNKNOWN'],
  ['sends a megabyte', Buffer.alloc(2 ** 20), 'fails: status RESOURCE_EXHAUSTED'],
  ['never answers', undefined, 'unreachable: no answer in 2 s'],
])('a gRPC server that %s', async ([, reply, expected], context) => {
  const [server, same] = [new Server(), (bytes) => bytes];
  server.register(
    '/grpc.health.v1.Health/Check',
    (_, answer) => reply && answer(null, reply),
    same,
    same,
    'unary',
  );
  const port = await new Promise((resolve) =>
    server.bindAsync('127.0.0.1:0', ServerCredentials.createInsecure(), (_, port) => resolve(port)),
  );
  context.onTestFinished(() => server.forceShutdown());
  expect(await asker(context, 'health', { protocol: 'grpc', port }).ask()).toBe(expected);
});
