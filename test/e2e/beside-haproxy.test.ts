// `npm run bench:haproxy`: endpointer and HAProxy in front of the same databases, through the same fail-overs.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { quantile } from '../../hack/bench/gauges.ts';
import { printTable } from '../../hack/bench/report.ts';
import { imageWith } from '../../hack/databases/systems.ts';
import { service } from '../../hack/lab/objects.ts';
import { apply, kubectl, noDrift } from './cluster.ts';
import { patroni, patroniService } from './databases/patroni.ts';
import { redis, redisService } from './databases/redis.ts';
import { setUpCluster, underWrites } from './databases/writes.ts';

const ROUNDS = 5;
/** Both check every second. The first has HAProxy's default thresholds, and the second its quickest. */
const THRESHOLDS = { default: '', quickest: 'rise 1 fall 1' };
const CHECKS = {
  redis: {
    port: 6379,
    lines: ['option tcp-check', 'tcp-check send "ROLE\\r\\n"', 'tcp-check expect string master'],
  },
  postgres: {
    port: 5432,
    checkPort: 8008,
    lines: ['option httpchk GET /primary', 'http-check expect status 200'],
  },
};

async function startHaproxy(ips) {
  const listeners = Object.entries(CHECKS).flatMap(([protocol, { port, checkPort = port, lines }]) =>
    Object.entries(THRESHOLDS).map(([kind, thresholds]) => ({
      name: `${protocol}-haproxy-${kind}`,
      lines: [
        ...lines,
        ...ips[protocol].map(
          (ip) =>
            `server ${ip} ${ip}:${port} check port ${checkPort} inter 1s ${thresholds} on-marked-down shutdown-sessions`,
        ),
      ],
    })),
  );
  const config = [
    ...[
      'global',
      'maxconn 1000',
      'defaults',
      'mode tcp',
      'timeout connect 1s',
      'timeout client 1m',
      'timeout server 1m',
    ],
    ...listeners.flatMap(({ name, lines }, n) => [`listen ${name}`, `bind :${7000 + n}`, ...lines]),
  ];
  const command = ['bash', '-c', 'echo "$0" >/tmp/conf; exec haproxy -f /tmp/conf', config.join('\n')];
  const selector = { app: 'haproxy' };
  await apply(
    {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'haproxy', labels: selector },
      spec: { containers: [{ name: 'haproxy', image: imageWith('redis'), command }] },
    },
    ...listeners.map(({ name }, n) =>
      service('default', name, { spec: { selector, ports: [{ port: 7000 + n }] } }),
    ),
  );
  await kubectl('wait', 'pod/haproxy', '--for=condition=Ready', '--timeout=2m');
}

beforeAll(async () => {
  const postgres = await patroni.start();
  await setUpCluster(`allowAddresses={${postgres.map((ip) => `default=${ip}/32`)}}`);
  await startHaproxy({ postgres, redis: await redis.start() });
  await apply(
    redisService('redis-by-role', { active: 'redis:6379' }),
    redisService('redis-by-sentinels', { active: 'sentinel:26379/main' }),
    patroniService('postgres-by-patroni', { active: 'http:8008/primary' }),
  );
  await noDrift();
});

afterAll(() => patroni.stop());

test.for([
  ['redis', 'switchOver', redis, ['by-role', 'by-sentinels']],
  ['redis', 'kill', redis, ['by-role', 'by-sentinels']],
  ['postgres', 'switchOver', patroni, ['by-patroni']],
  ['postgres', 'kill', patroni, ['by-patroni']],
])('%s, %s', async ([protocol, event, database, ours]) => {
  const services = [...ours, 'haproxy-default', 'haproxy-quickest'].map((name) => `${protocol}-${name}`);
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await underWrites(protocol, services, () => database[event]()));
  const spread = (name, field) => {
    const [least, median, most] = [0, 0.5, 1].map((q) =>
      quantile(
        rounds.map((round) => round[name][field]),
        q,
      ),
    );
    return `${median} (${least} to ${most})`;
  };
  printTable(
    [`${protocol}, ${event}`, 'failed writes', 'ms without a writer', 'accepted and lost'],
    services.map((name) => [
      name,
      ...['failed', 'withoutWriterMs', 'lost'].map((field) => spread(name, field)),
    ]),
  );
  expect(rounds.flatMap((round) => services.filter((name) => !round[name].endsWell))).toEqual([]);
});
