import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { succeed } from '../../hack/lab/process.ts';
import { program } from '../../hack/programs.ts';

const SCRIPT = '#!/bin/sh\necho downloaded';
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/** A machine without conda, and a mirror of the makers' releases on loopback. */
async function machine(serve) {
  const folder = mkdtempSync(join(tmpdir(), 'endpointer-'));
  const server = createServer(({ url }, response) => response.end(serve(url)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void [server.close(), rmSync(folder, { recursive: true })]);
  return {
    folder,
    env: {
      PATH: folder,
      ENDPOINTER_CACHE: join(folder, 'cache'),
      ENDPOINTER_MIRROR: `http://127.0.0.1:${server.address().port}`,
    },
  };
}

test('a release is downloaded once, past a copy on PATH of another version', async () => {
  const requests = [];
  const { folder, env } = await machine(
    (url) => (requests.push(url), url.endsWith('.sha256') ? sha256(SCRIPT) : SCRIPT),
  );
  writeFileSync(join(folder, 'kube-apiserver'), '#!/bin/sh\necho Kubernetes v1.20.0', { mode: 0o755 });
  await program('kube-apiserver', env);
  expect(await succeed(await program('kube-apiserver', env), [])).toBe('downloaded\n');
  expect(requests).toEqual([
    expect.stringMatching(/v1.34.3.*sha256$/),
    expect.stringMatching(/kube-apiserver$/),
  ]);
  expect(await program('kube-apiserver', { ...env, ENDPOINTER_BIN: folder })).toBe(
    join(folder, 'kube-apiserver'),
  );
});

test('an archive is checked against its own line of the checksums, and unpacked', async () => {
  const name = `etcd-v3.5.16-${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;
  const archive = () => readFileSync(join(folder, 'etcd.tar.gz'));
  const { folder, env } = await machine((url) =>
    basename(url) === 'SHA256SUMS' ? `00  other.zip\n${sha256(archive())}  ${name}.tar.gz\n` : archive(),
  );
  mkdirSync(join(folder, name));
  writeFileSync(join(folder, name, 'etcd'), SCRIPT);
  await succeed('tar', ['-czf', 'etcd.tar.gz', name], { cwd: folder });
  expect(await succeed(await program('etcd', env), [])).toBe('downloaded\n');
});

test('a wrong checksum installs nothing', async () => {
  const { folder, env } = await machine((url) => (url.endsWith('.sha256') ? sha256('other') : SCRIPT));
  await expect(program('kubectl', env)).rejects.toThrow('has checksum');
  expect(readdirSync(folder)).toEqual([]);
});
