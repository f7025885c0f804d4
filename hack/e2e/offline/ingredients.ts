// All that the offline run takes from the network. It is gathered before the seal, and found in the cache inside.
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { bootstrap, DEBIAN } from '../../debian.ts';
import { succeed } from '../../lab/process.ts';
import { program } from '../../programs.ts';
import { cached } from './cache.ts';

const HOST_PROGRAMS = ['mmdebstrap', 'containerd', 'runc', 'iptables', 'ip', 'sysctl'];
const HOST_PACKAGES = 'mmdebstrap debian-archive-keyring containerd runc iptables iproute2 procps';
const NODE_PACKAGES =
  'containerd,runc,containernetworking-plugins,iptables,iproute2,mount,procps,etcd-server';
/** Debian 12's Docker cannot start a privileged container on a machine that lacks any capability. */
const ENGINE_PROGRAMS = ['usr/sbin/dockerd', 'usr/sbin/docker-proxy', 'usr/bin/docker'];
const KUBERNETES = [
  'kubeadm',
  'kubelet',
  'kubectl',
  'kube-proxy',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'coredns',
] as const;

export type Ingredients = Awaited<ReturnType<typeof gatherIngredients>>;

export async function gatherIngredients() {
  checkHost();
  const programs: Record<string, string> = {};
  for (const name of KUBERNETES) programs[name] = await program(name);
  const debian = await cached('debian', [DEBIAN, NODE_PACKAGES], (folder) =>
    bootstrap('essential', NODE_PACKAGES, join(folder, 'root.tar')),
  );
  const registry = (await succeed('npm', ['config', 'get', 'registry'])).trim();
  return {
    programs,
    nodeJs: await program('node24'),
    debian: join(debian, 'root.tar'),
    engine: await cached('engine', [DEBIAN, ENGINE_PROGRAMS], extractEngine),
    npmHome: await cached('npm', [registry, readFileSync('package-lock.json', 'utf8')], (folder) =>
      fillNpmHome(folder, registry),
    ),
  };
}

function checkHost() {
  if (process.getuid?.() !== 0) throw new Error('--offline needs root');
  const missing = HOST_PROGRAMS.filter(
    (name) => !['/usr/bin', '/usr/sbin'].some((bin) => existsSync(join(bin, name))),
  );
  if (missing.length > 0)
    throw new Error(`--offline needs ${missing.join(', ')}. On Debian: apt-get install ${HOST_PACKAGES}`);
}

async function extractEngine(folder: string) {
  const root = join(folder, 'root');
  await bootstrap('extract', 'docker.io,docker-cli', root);
  for (const path of ENGINE_PROGRAMS) cpSync(join(root, path), join(folder, basename(path)));
  rmSync(root, { recursive: true });
}

/** A home folder in which `npm ci` needs no network. npm finds cached packages by the registry that they came from. */
async function fillNpmHome(folder: string, registry: string) {
  const project = join(folder, 'project');
  mkdirSync(project);
  for (const file of ['package.json', 'package-lock.json']) cpSync(file, join(project, file));
  await succeed('npm', ['ci', '--ignore-scripts', '--no-audit', `--cache=${folder}/.npm`], { cwd: project });
  rmSync(project, { recursive: true });
  writeFileSync(join(folder, '.npmrc'), `offline=true\nregistry=${registry}\n`);
}
