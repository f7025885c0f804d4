// Debian 13 with real database servers. The database tests run them by chroot, and the end-to-end tests as images.
import { join } from 'node:path';
import { bootstrap, DEBIAN } from '../debian.ts';
import { cached } from '../e2e/offline/cache.ts';
import { succeed } from '../lab/process.ts';

const PACKAGES = {
  databases: 'redis-server,valkey-server,postgresql,mariadb-server,patroni,python3-etcd,etcd-server,procps',
  /** This one is small, because every node of a kind cluster has to unpack it. */
  redis: 'redis-server,haproxy',
};

type SystemName = keyof typeof PACKAGES;
export const SYSTEM_NAMES = Object.keys(PACKAGES) as SystemName[];
export const imageWith = (name: SystemName) => `localhost/${name}:e2e`;

/** The folder of the root file system. */
export async function systemWith(name: SystemName) {
  const folder = await cached(name, [DEBIAN, PACKAGES[name]], (folder) =>
    bootstrap('essential', PACKAGES[name], join(folder, 'root')),
  );
  return join(folder, 'root');
}

/** Offline, the image is that root file system. Otherwise the packages are installed on Debian's official image. */
export async function buildImageWith(name: SystemName, offline: boolean) {
  if (offline) {
    const script = 'set -o pipefail; tar -C "$0" -c . | docker import - "$1"';
    return succeed('bash', ['-c', script, await systemWith(name), imageWith(name)]);
  }
  const install = `apt-get install -y --no-install-recommends ${PACKAGES[name].replaceAll(',', ' ')}`;
  const input = `FROM debian:${DEBIAN}-slim\nRUN apt-get update && DEBIAN_FRONTEND=noninteractive ${install}\n`;
  return succeed('docker', ['build', `--tag=${imageWith(name)}`, '-'], { input });
}
