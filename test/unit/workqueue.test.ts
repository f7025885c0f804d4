import { expect, test } from 'vitest';
import { Dispute } from '../../src/controller/contention.ts';
import { SLICE_KIND } from '../../src/controller/kinds.ts';
import { RecentChanges } from '../../src/controller/recent-changes.ts';
import { ServiceState } from '../../src/controller/service-state.ts';
import { sleep, systemClock } from '../../src/runtime/clock.ts';
import { Priority } from '../../src/runtime/fair-queue.ts';
import { RateLimiter } from '../../src/runtime/rate-limiter.ts';
import { Workqueue } from '../../src/runtime/workqueue.ts';
import { FakeClock } from '../support/fake-clock.ts';

const DONE = { failed: false, cooldownMs: 0 };
const FAILED = { failed: true, cooldownMs: 0 };
const tenantOf = (key) => key.split('/').slice(0, -1).join();

function setUp({ workers = 1, takesMs = () => 10, outcome = () => DONE, ...more } = {}) {
  const clock = new FakeClock();
  const runs = [];
  const work = async (key) => {
    runs.push([key, clock.now()]);
    await sleep(clock, takesMs(key));
    return outcome(key);
  };
  return {
    clock,
    runs,
    queue: new Workqueue({ clock, workers, backoff: { firstMs: 100, maxMs: 1000 }, work, tenantOf, ...more }),
  };
}

test('a key waits once, never runs twice at a time, and runs again if added meanwhile', async () => {
  const { clock, runs, queue } = setUp({ workers: 4 });
  queue.add('a');
  queue.add('a');
  await clock.advance(5);
  queue.add('a');
  queue.add('a');
  await clock.advance(100);
  expect(runs).toEqual([
    ['a', 0],
    ['a', 10],
  ]);
});

test('changes go ahead of background work, also for a key that already waits', async () => {
  const { clock, runs, queue } = setUp();
  for (const key of 'abcd') queue.add(key, Priority.background);
  await clock.advance(1);
  queue.add('d');
  queue.add('e');
  await clock.advance(100);
  expect(runs.map(([key]) => key).join('')).toBe('adebc');
});

test('a resync that writes nothing lets a change in from the event loop', async () => {
  const runs = [];
  const work = async (key) => (runs.push(key), DONE);
  const queue = new Workqueue({
    clock: systemClock,
    workers: 2,
    backoff: { firstMs: 1, maxMs: 1 },
    work,
    tenantOf,
  });
  for (let index = 0; index < 1000; index++) queue.add(`idle-${index}`, Priority.background);
  await new Promise(setImmediate);
  queue.add('change');
  await expect.poll(() => runs.length).toBe(1001);
  expect(runs.indexOf('change')).toBeLessThan(10);
});

test('a standby remembers the last 1,000 Services that changed, newest first', () => {
  const recent = new RecentChanges();
  for (let index = 0; index < 1500; index++) recent.podChanged(String(index));
  recent.serviceChanged('700');
  const keys = recent.take();
  expect([keys.length, keys[0], keys[1], keys.at(-1)]).toEqual([1000, '700', '1499', '500']);
  expect(recent.take()).toEqual([]);
});

test('a key that fails for ten minutes backs off to the cap, and is never given up', async () => {
  const { clock, runs, queue } = setUp({ outcome: () => (clock.now() < 600_000 ? FAILED : DONE) });
  queue.add('a');
  await clock.advance(700_000);
  const gaps = runs.slice(1).map(([, at], index) => at - runs[index][1]);
  expect(gaps[0]).toBeLessThanOrEqual(100);
  expect(Math.min(...gaps.slice(5))).toBeGreaterThanOrEqual(799);
  expect(Math.max(...gaps)).toBeLessThanOrEqual(1001);
  expect(runs.at(-1)[1]).toBeGreaterThan(599_000);
  expect(clock.pending).toBe(0);
});

test('a new change skips the backoff, but not a Retry-After', async () => {
  const { clock, runs, queue } = setUp({
    workers: 4,
    outcome: (key) => ({ failed: true, cooldownMs: key === 'told' ? 3000 : 0 }),
  });
  for (const wait of [20, 3000]) {
    queue.add('plain');
    queue.add('told');
    await clock.advance(wait);
  }
  expect(runs).toContainEqual(['plain', 20]);
  expect(runs.filter(([key]) => key === 'told')).toEqual([
    ['told', 0],
    ['told', 3010],
  ]);
});

test('the changes during a cooldown share one run, and a cooldown alone causes none', async () => {
  const { clock, runs, queue } = setUp({ outcome: () => ({ failed: false, cooldownMs: 50 }) });
  for (const wait of [20, 20, 1000]) {
    queue.add('a');
    await clock.advance(wait);
  }
  expect([runs.map(([, at]) => at), clock.pending]).toEqual([[0, 60], 0]);
});

test('keys that keep hanging do not hold up a healthy one', async () => {
  const { clock, runs, queue } = setUp({
    workers: 2,
    takesMs: () => 8000,
    outcome: (key) => (key === 'ok' ? DONE : FAILED),
  });
  for (const key of 'abcd') queue.add(key);
  await clock.advance(30_000);
  queue.add('ok');
  await clock.advance();
  expect(runs.at(-1)).toEqual(['ok', 30_000]);
});

test.each([
  [1, 0],
  [5, 2000],
])(
  'with first attempts hanging in %d tenants, a bystander and its retry wait %d ms at most',
  async (tenants, ms) => {
    let conflicts = 1;
    const { clock, runs, queue } = setUp({
      workers: 16,
      takesMs: (key) => (key === 'bystander/web' ? 1 : 8000),
      outcome: (key) => (key === 'bystander/web' && conflicts-- === 0 ? DONE : FAILED),
    });
    for (let index = 0; index < 48 * tenants; index++) queue.add(`${index % tenants}/${index}`);
    await clock.advance(10);
    queue.add('bystander/web');
    await clock.advance(ms + 101);
    expect(runs.filter(([key]) => key === 'bystander/web')).toHaveLength(2);
  },
);

test('tenants take turns, and background work is not starved by changes', async () => {
  const { clock, runs, queue } = setUp();
  for (let index = 0; index < 50; index++) queue.add(`busy/${index}`);
  queue.add('quiet/change');
  queue.add('quiet/resync', Priority.background);
  await clock.advance(1000);
  const order = runs.map(([key]) => key);
  expect([order.indexOf('quiet/change'), order.indexOf('quiet/resync'), order.length]).toEqual([1, 7, 52]);
});

test('withdrawals go first, and other changes still get a turn in eight', async () => {
  const { clock, runs, queue } = setUp();
  for (let index = 0; index < 20; index++) queue.add(`a/change-${index}`);
  for (let index = 0; index < 14; index++) queue.add(`a/withdrawal-${index}`, Priority.withdrawal);
  await clock.advance(1000);
  expect(runs.map(([key]) => key[2]).join('')).toBe(`${'wwwcwwww'.repeat(2)}${'c'.repeat(18)}`);
});

test('a delayed key keeps the highest priority that it was given', async () => {
  const { clock, runs, queue } = setUp({ takesMs: () => 100 });
  for (const key of 'ab') queue.add(key);
  queue.addAfter('c', 10);
  queue.addAfter('c', 20, Priority.withdrawal);
  await clock.advance(1000);
  expect(runs.map(([key]) => key).join('')).toBe('acb');
});

test.each([
  ['has a backlog', 10, 20],
  ['hangs', 8000, 64],
])('while the queue that it yields to %s, a queue starts so many of 64 keys', async (_, ms, started) => {
  const first = setUp({ workers: 16, takesMs: () => ms });
  const { clock } = first;
  const { runs, queue } = setUp({
    workers: 16,
    clock,
    yieldsTo: first.queue,
    work: async (key) => (runs.push(key), await sleep(clock, 100), DONE),
  });
  for (let index = 0; index < 2000; index++) first.queue.add(`a/${index}`);
  await clock.advance();
  for (let index = 0; index < 64; index++) queue.add(`b/${index}`);
  await clock.advance(999);
  expect(runs).toHaveLength(started);
  await clock.advance(2000);
  expect(runs).toHaveLength(64);
});

test('work that waits for the rate limiter keeps its worker', async () => {
  const { clock, runs, queue } = setUp({ takesMs: () => 3000, isThrottled: () => clock.now() < 2000 });
  queue.add('a/1');
  queue.add('b/1');
  await clock.advance(10_000);
  expect(runs.map(([, at]) => at)).toEqual([0, 2000]);
});

test("a paused tenant's keys wait, and hold up no other", async () => {
  let paused = 'a';
  const { clock, runs, queue } = setUp({ isPaused: (tenant) => tenant === paused });
  queue.add('a/1');
  queue.add('b/1');
  await clock.advance(100);
  paused = '';
  queue.resume();
  await clock.advance(100);
  expect(runs).toEqual([
    ['b/1', 0],
    ['a/1', 100],
  ]);
});

test('delayed adds gather into one run, and closing waits for it and drops the rest', async () => {
  const { clock, runs, queue } = setUp();
  for (const ms of [500, 100, 300]) queue.addAfter('a', ms);
  queue.addAfter('b', 101);
  queue.addAfter('c', 900);
  await clock.advance(105);
  const closedAt = queue.close().then(() => clock.now());
  await clock.advance(1000);
  expect([runs, await closedAt]).toEqual([[['a', 100]], 110]);
});

test('the rate limiter allows its burst, and then its rate', async () => {
  const clock = new FakeClock();
  const limiter = new RateLimiter(clock, 10, 2);
  await clock.advance(60_000);
  const times = Promise.all([1, 2, 3, 4].map(() => limiter.take('').then(() => clock.now() - 60_000)));
  await clock.advance(1000);
  expect(await times).toEqual([0, 0, 100, 200]);
});

test('tenants share the rate, a refund serves the next at once, and giving up leaves no timer', async () => {
  const clock = new FakeClock();
  const limiter = new RateLimiter(clock, 10, 1);
  const stop = new AbortController();
  const served = [];
  for (const tenant of 'aaaaaab')
    void limiter.take(tenant, stop.signal).then(() => served.push(`${tenant}@${clock.now()}`));
  await clock.advance(250);
  limiter.refund();
  await clock.advance();
  expect([served, limiter.waitingIn('a')]).toEqual([['a@0', 'a@100', 'b@200', 'a@250'], 3]);
  stop.abort();
  expect([limiter.waitingIn('a'), clock.pending]).toEqual([0, 0]);
});

test('a pending change keeps the earliest trigger time and age across a failed sync', () => {
  const state = new ServiceState();
  const begin = (now) => state.beginSync('ns/web', SLICE_KIND, now);
  const end = (task, ...errors) => state.endSync({ task, errors, staleObjects: [] }, 70);
  const unsyncedMs = () => state.statusOf(SLICE_KIND, 70).unsyncedMs;
  for (const triggerTime of [0, 50, 40, 0]) state.queued(SLICE_KIND, { since: 0, triggerTime });
  const failing = begin(0);
  state.queued(SLICE_KIND, { since: 70, triggerTime: 60 });
  end(failing, new Error('refused'));
  const [waited, retry] = [unsyncedMs(), begin(70)];
  expect([waited, retry.triggerTime]).toEqual([70, 40]);
  end(retry);
  expect([unsyncedMs(), begin(70).triggerTime]).toEqual([0, 0]);
});

test.each([
  ['stock', [2000, 5000, 5000, 5000, 5000, 5000], [2000, 8000, 32_000, 128_000, 300_000, 300_000]],
  ['other', [0, 0, 0, 500, 1000, 2000, 4000, 5000], [0, 0, 0, 0, 0, 0, 0, 0]],
])('repairs after writes by %s slow down, and the dispute is forgotten', (writer, delays, yields) => {
  const dispute = new Dispute();
  const rounds = delays.map(() => [
    dispute.disturbed(writer, 0),
    dispute.yieldsForMs(0),
    dispute.synced(true),
  ]);
  expect([0, 1].map((column) => rounds.map((round) => round[column]))).toEqual([delays, yields]);
  expect(dispute.isContended(0)).toBe(true);
  expect([dispute.isContended(400_000), dispute.disturbed('other', 400_000)]).toEqual([false, 0]);
});
