// Three Redis pods, each with a Sentinel beside it.
import { expect } from 'vitest';
import { imageWith } from '../../../hack/databases/systems.ts';
import { service } from '../../../hack/lab/objects.ts';
import { eventually, range, sleep } from '../../../hack/lab/process.ts';
import { apply, kubectl, podsOf, rolledOut } from '../cluster.ts';

const PODS = range(3).map((n) => `redis-${n}`);
const hostOf = (pod) => `${pod}.redis.default.svc.cluster.local`;
const FIRST = hostOf('redis-0');

/** A killed server returns after 10 s, in the role that it had. Its pod stays Ready, as it does until a probe has failed. */
const SERVER = `printf '%s\\n' 'protected-mode no' 'dir /tmp' 'save ""' 'repl-diskless-sync-delay 0' "replica-announce-ip ${hostOf('$HOSTNAME')}" >/tmp/conf
  [ "$HOSTNAME" = redis-0 ] || echo 'replicaof ${FIRST} 6379' >>/tmp/conf
  while :; do redis-server /tmp/conf & echo $! >/tmp/pid; wait; sleep 10; done`;
const SENTINEL = `until getent hosts ${FIRST}; do sleep 1; done
  printf 'sentinel %s\\n' 'resolve-hostnames yes' 'announce-hostnames yes' 'monitor main ${FIRST} 6379 2' \\
    'down-after-milliseconds main 3000' 'failover-timeout main 5000' >/tmp/conf
  exec redis-server /tmp/conf --sentinel --dir /tmp`;

const redisCli = (pod, ...args) => kubectl('exec', pod, '--container=redis', '--', 'redis-cli', ...args);
const sentinel = (pod, ...args) => redisCli(pod, '-p', '26379', 'sentinel', ...args);

export const redisService = (name, ours) =>
  service('default', name, { ours: { selector: 'app=redis', ...ours }, spec: { ports: [{ port: 6379 }] } });

export const redis = {
  async start() {
    const container = (name, script, containerPort) => ({
      name,
      image: imageWith('redis'),
      command: ['bash', '-c', script],
      ports: [{ name, containerPort }],
    });
    const labels = { app: 'redis' };
    const template = {
      metadata: { labels },
      spec: { containers: [container('redis', SERVER, 6379), container('sentinel', SENTINEL, 26379)] },
    };
    await apply(
      service('default', 'redis', { spec: { clusterIP: 'None', selector: labels, ports: [{ port: 6379 }] } }),
      {
        apiVersion: 'apps/v1',
        kind: 'StatefulSet',
        metadata: { name: 'redis' },
        spec: { serviceName: 'redis', replicas: 3, selector: { matchLabels: labels }, template },
      },
    );
    await rolledOut('statefulset/redis');
    await this.master();
    return (await podsOf('app=redis')).map(({ status }) => status.podIP);
  },

  /** Waits until the master is another than `former`, the others replicate from it, and all Sentinels know that. */
  master: (former = '') =>
    eventually(
      async () => {
        const views = await Promise.all(PODS.map((pod) => sentinel(pod, 'master', 'main')));
        const master = /^ip\n([^.]+)/m.exec(views[0])[1];
        expect(master).not.toBe(former);
        for (const view of views)
          expect(view).toMatch(
            new RegExp(`ip\\n${master}\\.[^]*flags\\nmaster\\n[^]*num-other-sentinels\\n2\\n`),
          );
        expect(await redisCli(master, 'info', 'replication')).toContain('connected_slaves:2');
        // A Sentinel that still takes a replica for a master would undo that replica's next promotion.
        for (const replicas of await Promise.all(PODS.map((pod) => sentinel(pod, 'replicas', 'main'))))
          expect(replicas.match(/^(?:flags|role-reported)\nslave$/gm)).toHaveLength(4);
        return master;
      },
      120_000,
      2000,
    ),

  // Each pause keeps our own `kubectl exec` from taking the cores while the traffic moves.
  async switchOver() {
    const former = await this.master();
    await eventually(
      async () => expect(await sentinel(PODS[0], 'failover', 'main')).toBe('OK\n'),
      30_000,
      1000,
    );
    await sleep(8000);
    return this.master(former);
  },

  async kill() {
    const former = await this.master();
    await kubectl('exec', former, '--container=redis', '--', 'bash', '-c', 'kill -KILL $(</tmp/pid)');
    await sleep(10_000);
    return this.master(former);
  },
};
