// Takes programs from the packages of Debian 13, and installs nothing in the system.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { runToItsEnd, succeed } from './lab/process.ts';

export const DEBIAN = 'trixie';
const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';

/** Takes one program out of a package, without root. Returns false unless this machine's apt has a mirror of Debian that serves it. */
export function extractFromDebian(name: string, target: string, env: NodeJS.ProcessEnv) {
  const query = ['indextargets', '--no-release-info', '--format=$(REPO_URI)', 'Component: main'];
  const mirror = spawnSync('apt-get', query, { env, encoding: 'utf8' }).stdout?.match(/^.*\/debian\/$/m)?.[0];
  if (!mirror) return false;

  mkdirSync(dirname(target), { recursive: true });
  const cwd = mkdtempSync(`${target}-`);
  const succeeds = (file: string, ...args: string[]) =>
    spawnSync(file, args, { cwd, env, stdio: ['ignore', 'ignore', 'inherit'] }).status === 0;
  const options = [
    `Dir::Etc::SourceList=${cwd}/sources.list`,
    'Dir::Etc::SourceParts=-',
    `Dir::State::Lists=${cwd}/lists`,
    `Dir::Cache=${cwd}`,
    'APT::Sandbox::User=root',
  ].flatMap((option) => ['-o', option]);
  try {
    mkdirSync(join(cwd, 'lists', 'partial'), { recursive: true });
    writeFileSync(join(cwd, 'sources.list'), `deb [signed-by=${KEYRING}] ${mirror} ${DEBIAN} main\n`);
    const isFetched =
      succeeds('apt-get', ...options, 'update') &&
      succeeds('apt-get', ...options, 'download', `${name}/${DEBIAN}`);
    const archive = readdirSync(cwd).find((file) => file.endsWith('.deb'));
    if (!isFetched || !archive || !succeeds('dpkg-deb', '--extract', archive, 'root')) return false;
    renameSync(join(cwd, 'root/usr/bin', basename(target)), target);
    return true;
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/** Makes a root file system with these packages, as a folder or a tar archive. */
export async function bootstrap(variant: string, packages: string, target: string) {
  const mirrors = await succeed('apt-get', ['indextargets', '--format=$(REPO_URI)', 'Label: Debian']);
  const mirror = mirrors.split('\n', 1).filter(Boolean);
  // In this mode its mounts are in a namespace of their own.
  const options = ['--quiet', '--mode=unshare', `--variant=${variant}`, `--include=${packages}`];
  const code = await runToItsEnd('mmdebstrap', [...options, DEBIAN, target, ...mirror]);
  if (code !== 0) throw new Error(`mmdebstrap exited with ${code}`);
}
