// No image can be pulled into the sealed node, so its base images are put together from local programs.
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { succeed } from '../lab/process.ts';
import { cacheFolder, program } from '../programs.ts';
import { IMAGE } from './provider.ts';

export const PAUSE_IMAGE = 'localhost/pause:e2e';
const BASE_IMAGE = 'localhost/node:e2e';
const NPM_CACHE = join(cacheFolder(), 'npm');

/** Before sealing: the build inside has no network. */
export async function fillNpmCache() {
  const folder = mkdtempSync(join(tmpdir(), 'endpointer-'));
  for (const file of ['package.json', 'package-lock.json']) cpSync(file, join(folder, file));
  await succeed('npm', ['ci', '--ignore-scripts', '--no-audit', '--cache', NPM_CACHE], { cwd: folder });
  rmSync(folder, { recursive: true });
}

function busyboxRoot(root: string) {
  for (const folder of ['bin', 'usr/bin', 'tmp', 'etc', 'root'])
    mkdirSync(join(root, folder), { recursive: true });
  cpSync('/bin/busybox', join(root, 'bin/busybox'));
  for (const applet of ['bin/sh', 'bin/sleep', 'usr/bin/env'])
    symlinkSync('/bin/busybox', join(root, applet));
  writeFileSync(join(root, 'etc/passwd'), 'root:x:0:0::/root:/bin/sh\n');
}

async function addNode(root: string) {
  const node = realpathSync(await program('node24'));
  const prefix = dirname(dirname(node));
  cpSync(node, join(root, 'usr/local/bin/node'));
  for (const [library] of (await succeed('ldd', [node])).matchAll(/\/\S+/g)) {
    const target = library.startsWith(prefix) ? `usr/local/lib/${basename(library)}` : library;
    cpSync(realpathSync(library), join(root, target));
  }
  cpSync(join(prefix, 'lib/node_modules/npm'), join(root, 'usr/local/lib/node_modules/npm'), {
    recursive: true,
  });
  writeFileSync(
    join(root, 'usr/local/bin/npm'),
    '#!/bin/sh\nexec node /usr/local/lib/node_modules/npm/bin/npm-cli.js "$@"\n',
    { mode: 0o755 },
  );
}

/** Builds the real Dockerfile, and hands it and the pause image to containerd. */
export async function buildImages(folder: string) {
  const build = (tag: string, ...args: string[]) =>
    succeed('buildah', ['build', '--pull-never', '--tag', tag, ...args]);
  const fromRoot = (tag: string, ...lines: string[]) => {
    writeFileSync(
      join(folder, 'Dockerfile'),
      ['FROM scratch', 'COPY root /', 'ENV PATH=/usr/local/bin:/usr/bin:/bin', ...lines].join('\n'),
    );
    return build(tag, folder);
  };
  busyboxRoot(join(folder, 'root'));
  await fromRoot(PAUSE_IMAGE, 'USER 65535', 'ENTRYPOINT ["sleep", "2147483647"]');
  await addNode(join(folder, 'root'));
  await fromRoot(BASE_IMAGE);

  // npm finds its cached packages by the registry that they came from.
  const registry = (await succeed('npm', ['config', 'get', 'registry'])).trim();
  writeFileSync(join(folder, 'npmrc'), `offline=true\ncache=/tmp/npm\nregistry=${registry}\n`);
  const mounts = [`--volume=${NPM_CACHE}:/tmp/npm`, `--volume=${join(folder, 'npmrc')}:/root/.npmrc`];
  await build(IMAGE, `--build-arg=BASE=${BASE_IMAGE}`, '--network=host', ...mounts, '.');

  for (const [index, image] of [PAUSE_IMAGE, IMAGE].entries()) {
    const archive = join(folder, `${index}.tar`);
    await succeed('buildah', ['push', image, `docker-archive:${archive}:${image}`]);
    await succeed('ctr', ['--namespace=k8s.io', 'images', 'import', archive]);
  }
}
