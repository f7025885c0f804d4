// Two Patroni members and their etcd, in containers outside the cluster.
import { expect } from 'vitest';
import { patroniConfig } from '../../../hack/databases/postgres.ts';
import { imageWith } from '../../../hack/databases/systems.ts';
import { service } from '../../../hack/lab/objects.ts';
import { eventually, sleep, succeed } from '../../../hack/lab/process.ts';
import { CONTROL_PLANE } from '../cluster.ts';

const [ETCD, ...MEMBERS] = ['etcd', 'one', 'two'].map((name) => `${CONTROL_PLANE}-patroni-${name}`);
const ips = new Map();
const docker = async (...args) => (await succeed('docker', args)).trim();
const inContainer = (name, ...command) => docker('exec', '--user=postgres', name, ...command);
const serve = (name, script) => docker('exec', '--detach', '--user=postgres', name, 'bash', '-c', script);
const startMember = (name) => serve(name, 'exec patroni /tmp/patroni.yml &>>/tmp/log');
const patronictl = (...args) =>
  inContainer(MEMBERS[0], 'patronictl', '--config-file=/tmp/patroni.yml', ...args);

export const patroniService = (name, ours) =>
  service('default', name, {
    ours: { selector: null, addresses: String(MEMBERS.map((one) => ips.get(one))), ...ours },
    spec: { ports: [{ port: 5432 }] },
  });

export const patroni = {
  /** Returns the members' addresses. Each container keeps its address while the servers inside it die and return. */
  async start() {
    for (const name of [ETCD, ...MEMBERS]) {
      await docker(
        'run',
        '--detach',
        '--network=kind',
        `--name=${name}`,
        imageWith('databases'),
        'bash',
        '-c',
        'while :; do sleep 1; done',
      );
      ips.set(name, await docker('inspect', '--format={{.NetworkSettings.Networks.kind.IPAddress}}', name));
    }
    const etcd = `${ips.get(ETCD)}:2379`;
    await serve(
      ETCD,
      `exec etcd --data-dir=/tmp/etcd --listen-client-urls=http://${etcd} --advertise-client-urls=http://${etcd}`,
    );
    for (const name of MEMBERS) {
      await inContainer(
        name,
        'bash',
        '-c',
        'printf %s "$0" >/tmp/patroni.yml',
        patroniConfig(ips.get(name), etcd, '/tmp'),
      );
      await startMember(name);
    }
    const leader = await this.leader();
    await inContainer(
      MEMBERS.find((name) => ips.get(name) === leader),
      'psql',
      '--host=/tmp',
      '--command=CREATE TABLE writes (run text, n int)',
    );
    return MEMBERS.map((name) => ips.get(name));
  },

  stop: () => docker('rm', '--force', ETCD, ...MEMBERS),

  /** Waits until the leader is at another address than `former`, and `replicas` members stream from it. */
  leader: (former = '', replicas = 1) =>
    eventually(
      async () => {
        const members = JSON.parse(await patronictl('list', '--format=json'));
        const { Host } = members.find(({ Role, State }) => Role === 'Leader' && State === 'running');
        expect([Host === former, members.filter(({ State }) => State === 'streaming').length]).toEqual([
          false,
          replicas,
        ]);
        return Host;
      },
      120_000,
      3000,
    ),

  async switchOver() {
    const former = await this.leader();
    await patronictl('switchover', '--force');
    return this.leader(former);
  },

  /** Kills Patroni and PostgreSQL. They are started again once the other member has taken over. */
  async kill() {
    const former = await this.leader();
    const victim = MEMBERS.find((name) => ips.get(name) === former);
    await inContainer(victim, 'bash', '-c', 'kill -KILL -1');
    await sleep(24_000);
    await this.leader(former, 0);
    await startMember(victim);
    return this.leader(former);
  },
};
