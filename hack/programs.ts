// Finds or installs the programs that the demo, the tests and the benchmark run.
// As a script: `tsx hack/programs.ts kubectl helm` prints their paths.
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { extractFromDebian } from './debian.ts';

interface Release {
  url: string;
  checksums: string;
  /** The program's path inside the archive, if the download is one. */
  member?: string;
}

interface Program {
  file: string;
  version: string;
  conda?: string;
  debian?: string;
  release?: Release;
  /** A copy on PATH is used only if it answers these arguments with this text. */
  accepts?: [string[], string];
}

type Env = NodeJS.ProcessEnv;

export const kubernetesVersion = (env: Env = process.env) => env.ENDPOINTER_K8S_VERSION ?? '1.34.3';

export const kubernetesMinor = () => Number(kubernetesVersion().split('.')[1]);

export const cacheFolder = (env: Env = process.env) =>
  env.ENDPOINTER_CACHE ?? join(env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'endpointer');

function catalogue(env: Env) {
  const [os, arch] = [process.platform, process.arch === 'x64' ? 'amd64' : process.arch];
  const version = kubernetesVersion(env);
  const github = (repository: string, tag: string, file: string) =>
    `https://github.com/${repository}/releases/download/v${tag}/${file}`;
  const kubernetes = (file: string, conda: string): Program => {
    const url = `https://dl.k8s.io/release/v${version}/bin/${os}/${arch}/${file}`;
    const query =
      file === 'kubectl' ? ['version', '--client'] : file === 'kubeadm' ? ['version'] : ['--version'];
    const minor = `v${version.split('.', 2).join('.')}.`;
    return { file, version, conda, release: { url, checksums: `${url}.sha256` }, accepts: [query, minor] };
  };
  const helm = (version: string): Program => {
    const url = `https://get.helm.sh/helm-v${version}-${os}-${arch}.tar.gz`;
    const release = { url, checksums: `${url}.sha256sum`, member: `${os}-${arch}/helm` };
    return {
      file: 'helm',
      version,
      conda: 'kubernetes-helm',
      release,
      accepts: [['version'], `"v${version[0]}.`],
    };
  };
  const etcd = `etcd-v3.5.16-${os}-${arch}`;
  const prometheus = `prometheus-2.42.0.${os}-${arch}`;
  const kind = github('kubernetes-sigs/kind', '0.31.0', `kind-${os}-${arch}`);
  return {
    'kube-apiserver': kubernetes('kube-apiserver', 'kubernetes-server'),
    'kube-controller-manager': kubernetes('kube-controller-manager', 'kubernetes-server'),
    'kube-scheduler': kubernetes('kube-scheduler', 'kubernetes-server'),
    kubelet: kubernetes('kubelet', 'kubernetes-node'),
    'kube-proxy': kubernetes('kube-proxy', 'kubernetes-node'),
    kubeadm: kubernetes('kubeadm', 'kubernetes-node'),
    kubectl: kubernetes('kubectl', 'kubernetes-client'),
    helm: helm('4.2.0'),
    helm3: helm('3.19.0'),
    etcd: {
      file: 'etcd',
      version: '3.5.16',
      // conda-forge has only 3.4, on which the API server reads every consistent list from etcd itself.
      debian: 'etcd-server',
      accepts: [['--version'], 'Version: 3.5.'],
      release: {
        url: github('etcd-io/etcd', '3.5.16', `${etcd}.tar.gz`),
        checksums: github('etcd-io/etcd', '3.5.16', 'SHA256SUMS'),
        member: `${etcd}/etcd`,
      },
    },
    kind: {
      file: 'kind',
      version: '0.31.0',
      conda: 'kubernetes-kind',
      release: { url: kind, checksums: `${kind}.sha256sum` },
    },
    actionlint: {
      file: 'actionlint',
      version: '1.7.12',
      conda: 'actionlint',
      release: {
        url: github('rhysd/actionlint', '1.7.12', `actionlint_1.7.12_${os}_${arch}.tar.gz`),
        checksums: github('rhysd/actionlint', '1.7.12', 'actionlint_1.7.12_checksums.txt'),
        member: 'actionlint',
      },
    },
    promtool: {
      file: 'promtool',
      version: '2.42.0',
      release: {
        url: github('prometheus/prometheus', '2.42.0', `${prometheus}.tar.gz`),
        checksums: github('prometheus/prometheus', '2.42.0', 'sha256sums.txt'),
        member: `${prometheus}/promtool`,
      },
    },
    traefik: {
      file: 'traefik',
      version: '3.7.1',
      conda: 'traefik',
      accepts: [['version'], ' 3.7.'],
      release: {
        url: github('traefik/traefik', '3.7.1', `traefik_v3.7.1_linux_${arch}.tar.gz`),
        checksums: github('traefik/traefik', '3.7.1', 'traefik_v3.7.1_checksums.txt'),
        member: 'traefik',
      },
    },
    // Only the offline end-to-end run needs these two.
    busybox: { file: 'busybox', version: '1.37', debian: 'busybox-static', accepts: [['--help'], 'v1.37.'] },
    coredns: { file: 'coredns', version: '1.8.4', conda: 'coredns' },
    // Only the database tests need it. Debian has MariaDB, but not MySQL.
    mysqld: { file: 'mysqld', version: '9.6.0', conda: 'mysql-server', accepts: [['--version'], ' 9.6.'] },
    // What the image runs, and so the benchmarks too.
    node24: { file: 'node', version: '24.16.0', conda: 'nodejs', accepts: [['--version'], 'v24.'] },
  } satisfies Record<string, Program>;
}

export type ProgramName = keyof ReturnType<typeof catalogue>;

/** The program's path: from $ENDPOINTER_BIN, the cache or PATH; else from conda-forge, Debian or its makers. */
export async function program(name: ProgramName, env: Env = process.env): Promise<string> {
  const wanted: Program | undefined = catalogue(env)[name];
  if (!wanted) throw new Error(`unknown program "${name}"`);
  const prefix = join(cacheFolder(env), `${wanted.conda ?? wanted.file}-${wanted.version}`);
  const cached = join(prefix, 'bin', wanted.file);
  const given = env.ENDPOINTER_BIN && join(env.ENDPOINTER_BIN, name);
  if (given && existsSync(given)) return given;
  if (existsSync(cached)) return cached;
  const found = onPath(wanted.file, env).find((path) => isAcceptable(path, wanted));
  if (found) return found;

  console.error(`Installing ${wanted.file} ${wanted.version} into ${prefix}`);
  const isInstalled = wanted.debian
    ? extractFromDebian(wanted.debian, cached, env)
    : installWithConda(wanted, prefix, env);
  if (!isInstalled || !existsSync(cached)) await download(wanted, cached, env);
  return cached;
}

function onPath(file: string, env: Env) {
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, file)).filter((path) => existsSync(path));
}

function isAcceptable(path: string, { accepts }: Program) {
  return (
    !accepts || (spawnSync(path, accepts[0], { encoding: 'utf8' }).stdout?.includes(accepts[1]) ?? false)
  );
}

function installWithConda({ conda, version }: Program, prefix: string, env: Env) {
  const [tool] = ['micromamba', 'mamba', 'conda'].flatMap((name) => onPath(name, env));
  if (!tool || !conda) return false;
  const args = [
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    prefix,
    '--override-channels',
    '--channel',
    'conda-forge',
  ];
  rmSync(prefix, { recursive: true, force: true });
  const { status, stderr } = spawnSync(tool, [...args, `${conda}=${version}`], { env, encoding: 'utf8' });
  if (status === 0) return true;
  console.error(`${basename(tool)} could not install ${conda}=${version}:\n${stderr}`);
  rmSync(prefix, { recursive: true, force: true });
  return false;
}

async function download({ file, conda, release }: Program, target: string, env: Env) {
  const advice = `Install ${conda ? 'micromamba' : file}, or put ${file} in a folder and set ENDPOINTER_BIN to it.`;
  if (!release) throw new Error(`${file} has no release to download. ${advice}`);
  const get = async (url: string) => {
    const source = env.ENDPOINTER_MIRROR ? url.replace('https:/', env.ENDPOINTER_MIRROR) : url;
    const response = await fetch(source).catch((error) => ({
      ok: false,
      status: error.cause?.code ?? error.message,
    }));
    if (!response.ok) throw new Error(`cannot download ${source} (${response.status}). ${advice}`);
    return Buffer.from(await (response as Response).arrayBuffer());
  };
  const sums = (await get(release.checksums))
    .toString()
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+\*?/));
  const expected = sums.find(
    ([, name]) => name === undefined || basename(name) === basename(release.url),
  )?.[0];
  const bytes = await get(release.url);
  const actual = createHash('sha256').update(bytes).digest('hex');
  if (actual !== expected)
    throw new Error(`${release.url} has checksum ${actual}, but ${expected} is published`);

  mkdirSync(dirname(target), { recursive: true });
  const scratch = mkdtempSync(`${target}-`);
  try {
    const unpacked = join(scratch, release.member ?? file);
    if (release.member) execFileSync('tar', ['-xz', '-C', scratch, release.member], { input: bytes });
    else writeFileSync(unpacked, bytes);
    chmodSync(unpacked, 0o755);
    renameSync(unpacked, target);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const name of process.argv.slice(2)) console.log(await program(name as ProgramName));
}
