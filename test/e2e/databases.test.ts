// Real databases behind one annotation, through a switch-over and a kill, under a client that writes all the time.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually } from '../../hack/lab/process.ts';
import { apply, endpointer, noDrift, slicesOf } from './cluster.ts';
import { patroni, patroniService } from './databases/patroni.ts';
import { redis, redisService } from './databases/redis.ts';
import { setUpCluster, underWrites } from './databases/writes.ts';

const lists = (name, expected) =>
  eventually(async () => {
    const endpoints = (await slicesOf(name)).flatMap((slice) => slice.endpoints ?? []);
    const ready = endpoints.filter(({ conditions }) => conditions.ready);
    expect(ready.map(({ targetRef, addresses }) => targetRef?.name ?? addresses[0]).sort()).toEqual(expected);
  }, 60_000);
let members;

beforeAll(async () => {
  members = await patroni.start();
  await setUpCluster(`allowAddresses={${members.map((ip) => `default=${ip}/32`)}}`);
  await redis.start();
  await apply(
    redisService('by-role', { active: 'redis:redis' }),
    redisService('by-sentinels', { active: 'sentinel:sentinel/main' }),
    redisService('cache-reads', { 'standbys-of': 'by-sentinels' }),
    patroniService('by-patroni', { active: 'http:8008/primary' }),
    patroniService('by-postgres', { active: 'postgres:5432' }),
    patroniService('orders-reads', { 'standbys-of': 'by-patroni', probe: 'http:8008/replica?lag=1MB' }),
  );
  await noDrift();
});

afterAll(() => patroni.stop());

// `endsWell` says that the last writes were accepted, and are on the server that is the primary in the end.
const WELL = { endsWell: true };

test.concurrent('Redis with Sentinel in pods', async () => {
  for (const event of ['switchOver', 'kill']) {
    const writes = await underWrites('redis', ['by-role', 'by-sentinels'], async () => {
      const master = await redis[event]();
      await lists('by-role', [master]);
      await lists('by-sentinels', [master]);
      await lists(
        'cache-reads',
        ['redis-0', 'redis-1', 'redis-2'].filter((pod) => pod !== master),
      );
    });
    expect(writes, event).toMatchObject({ 'by-role': WELL, 'by-sentinels': WELL });
    if (event === 'kill') expect(writes['by-role'].failed).toBeGreaterThan(0);
  }
  expect((await endpointer('explain', 'by-sentinels')).stdout).toMatch(
    /active: 3 of 3 Sentinels name redis-\d\.redis\./,
  );
});

test.concurrent('Patroni outside the cluster', async () => {
  for (const event of ['switchOver', 'kill']) {
    const writes = await underWrites('postgres', ['by-patroni', 'by-postgres'], async () => {
      const leader = await patroni[event]();
      await lists('by-patroni', [leader]);
      await lists('by-postgres', [leader]);
      await lists(
        'orders-reads',
        members.filter((ip) => ip !== leader),
      );
    });
    expect(writes, event).toMatchObject({ 'by-patroni': WELL, 'by-postgres': WELL });
    if (event === 'kill') expect(writes['by-patroni'].failed).toBeGreaterThan(0);
  }
  expect((await endpointer('explain', 'by-postgres')).stdout).toContain(
    'it answers as the primary, on timeline 3',
  );
});
