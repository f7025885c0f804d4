// Runs `version` of both kubectl and endpointer with one kubeconfig, and compares what they send.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect } from 'vitest';
import { BIN } from '../../hack/lab/endpointer.ts';
import { run } from '../../hack/lab/process.ts';
import { program } from '../../hack/programs.ts';
import { makeCertificate } from './certificates.ts';

export const folder = mkdtempSync(join(tmpdir(), 'endpointer-'));
afterAll(() => rmSync(folder, { recursive: true }));
export function write(content) {
  const path = join(folder, randomUUID());
  writeFileSync(path, content, { mode: 0o700 });
  return path;
}
export const PROGRAMS = { kubectl: [await program('kubectl')], endpointer: [process.execPath, BIN] };
export const RIGHT = await makeCertificate(folder, 'right', {
  names: 'IP:127.0.0.1,IP:0.0.0.0,IP:::1,DNS:api.test',
});

/** An API server that knows only its version, and notes the credentials of each request. Null stands for no TLS. */
export async function witness(
  { onTestFinished },
  identity = RIGHT,
  answer = (response, body) => response.end(body),
) {
  const requests = [];
  const { certificate, key } = identity ?? RIGHT;
  const tls = {
    cert: readFileSync(certificate),
    key: readFileSync(key),
    requestCert: true,
    rejectUnauthorized: false,
  };
  const server = (identity ? https : http).createServer(tls, ({ headersDistinct, socket }, response) => {
    const headers = Object.entries(headersDistinct)
      .filter(([name]) => /^(authorization|impersonate-.*|accept-encoding)$/.test(name))
      .map(([name, values]) => [
        decodeURIComponent(name),
        values.map((value) => Buffer.from(value, 'latin1').toString()),
      ]);
    requests.push({ ...Object.fromEntries(headers), client: socket.getPeerCertificate?.().subject?.CN });
    answer(
      response.setHeader('content-type', 'application/json'),
      '{"major":"1","minor":"34","gitVersion":"v1.34.0"}',
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => (server.closeAllConnections(), void server.close()));
  const { port } = server.address();
  const kubeconfig = ({ host = '127.0.0.1', cluster = {}, user = { token: 'secret' } }) =>
    JSON.stringify({
      clusters: [
        {
          name: 'c',
          cluster: {
            server: `${identity ? 'https' : 'http'}://${host}:${port}`,
            'certificate-authority': certificate,
            ...cluster,
          },
        },
      ],
      users: [{ name: 'u', user }],
      contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
      'current-context': 'c',
    });
  return { port, requests, kubeconfig };
}

export const environment = (kubeconfig, more) => ({
  PATH: process.env.PATH,
  HOME: folder,
  KUBECONFIG: write(kubeconfig),
  ...more,
});

/** Checks that both succeed or both fail, and send the same. Returns endpointer's result. */
export async function both(
  server,
  { args = [], env = {}, encode = (text) => text, observe = () => undefined, onTerminal, ...config },
) {
  const results = [];
  for (const command of Object.values(PROGRAMS)) {
    const words = [...command, 'version', ...args];
    const [file, ...rest] = onTerminal ? ['script', '-qec', words.join(' '), '/dev/null'] : words;
    const input = 'typed\n';
    const { code, stdout, stderr } = await run(file, rest, {
      input,
      env: environment(encode(server.kubeconfig(config)), env),
    });
    const alike = { works: code === 0, sent: server.requests.splice(0)[0], observed: observe() };
    results.push({ alike, output: stdout + stderr });
  }
  const [theirs, ours] = results;
  expect(ours.alike, `kubectl: ${theirs.output}\nendpointer: ${ours.output}`).toEqual(theirs.alike);
  expect(ours.output).not.toContain('secret');
  return { ...ours.alike, output: ours.output };
}
