// Runs real database servers in a sealed network, where each has an address that a controller may publish and dial.
import { mkdirSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isSealed, runSealed } from '../e2e/offline/seal.ts';
import { cleanUpOnSignals, succeed } from '../lab/process.ts';
import { program } from '../programs.ts';
import { systemWith } from './systems.ts';

export const SERVER_RANGE = '10.70.0.0/16';
/** A writable copy of the Debian system. Both sides of the chroot see the same /run, where the servers keep their files. */
export const ROOT = '/run/debian';

/** Outside the seal, this gathers what needs the network, starts the program again inside, and exits as that does. */
export async function enterSeal() {
  if (process.getuid?.() !== 0) throw new Error('This needs root, to make a network of its own.');
  const system = await systemWith('databases');
  for (const name of ['etcd', 'kube-apiserver', 'mysqld'] as const) await program(name);
  if (!isSealed()) process.exit(await runSealed());
  cleanUpOnSignals();
  await succeed('ip', ['address', 'add', SERVER_RANGE.replace('0/', '1/'), 'dev', 'lo']);
  const scratch = mkdtempSync(join(tmpdir(), 'debian-'));
  for (const folder of [ROOT, `${scratch}/upper`, `${scratch}/work`]) mkdirSync(folder);
  const layers = `lowerdir=${system},upperdir=${scratch}/upper,workdir=${scratch}/work`;
  await succeed('mount', ['-t', 'overlay', '-o', layers, 'overlay', ROOT]);
  await succeed('mount', ['--make-private', ROOT]);
  for (const folder of ['/run', '/dev', '/proc'])
    await succeed('mount', ['--bind', '--make-private', folder, ROOT + folder]);
  await succeed('mount', ['-t', 'tmpfs', 'tmpfs', `${ROOT}/dev/shm`]);
}
