import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { pod } from '../../hack/lab/objects.ts';
import { PODS } from '../../src/cluster/resources.ts';
import { Store } from '../../src/indexes/store.ts';
import { ApiError, ConnectionError, DecodeError } from '../../src/kube/errors.ts';
import { Informer } from '../../src/kube/informer.ts';
import { listWatchOf } from '../../src/kube/list-watch.ts';
import { FakeApi, refusal, refusing } from '../support/fake-api.ts';

function setUp() {
  const api = new FakeApi();
  const store = new Store();
  const stop = new AbortController();
  api.put(pod('ns', 'a'));
  const informer = new Informer(listWatchOf(api, PODS, {}), store, api, () => undefined);
  const start = async () => (void informer.run(stop.signal), api.clock.advance());
  const verbs = () =>
    api.calls
      .splice(0)
      .map((call) => call.split(' ')[0])
      .join(' ');
  return {
    api,
    clock: api.clock,
    informer,
    store,
    stop,
    start,
    verbs,
    names: () =>
      store
        .list()
        .map(({ name }) => name)
        .join(),
  };
}

function settled(promise) {
  const outcome = { done: false };
  void promise.then(() => (outcome.done = true));
  return outcome;
}

test('it does nothing until it is run, and leaves nothing behind once stopped', async () => {
  const { api, clock, informer, stop, start, verbs, names } = setUp();
  await clock.advance(1000);
  expect(verbs()).toBe('');
  await start();
  expect([verbs(), names(), informer.hasSynced]).toEqual(['list watch', 'a', true]);
  stop.abort();
  await clock.advance();
  expect([verbs(), api.openWatches, clock.pending]).toEqual(['', 0, 0]);
});

test('a list that is slow to index gives the event loop its turns, and counts as synced only when all is in', async () => {
  const { api, clock, informer, store, start } = setUp();
  for (let n = 1; n < 100; n++) api.put(pod('ns', `p${n}`));
  const turns = [];
  clock.now = () => store.list().length * 10;
  clock.nextTurn = async () => void turns.push([store.list().length, informer.hasListed]);
  await start();
  expect([turns.slice(0, 2), turns.at(-1), informer.hasSynced]).toEqual([
    [
      [3, false],
      [6, false],
    ],
    [99, false],
    true,
  ]);
});

test('a watch that the server ends is resumed where it stopped, with no list', async () => {
  const { api, clock, start, verbs, names } = setUp();
  await start();
  api.put(pod('ns', 'b'));
  api.remove(pod('ns', 'a'));
  await clock.advance(60_000);
  expect([verbs(), names()]).toEqual(['list watch watch', 'b']);
});

test.each([
  ['a reset', new ConnectionError('reset'), 'peek watch watch'],
  ['an error of the server', refusal(500), 'peek watch watch'],
  ['410 Gone', refusal(410), 'list watch watch'],
  ['a version that the server has not reached', refusal(504), 'list watch watch'],
  ['a frame that makes no sense', new DecodeError('garbage'), 'list watch watch'],
])(
  'after %s it misses no deletion, and proves the path before it counts as healthy',
  async (_, error, calls) => {
    const { api, clock, informer, start, verbs, names } = setUp();
    await start();
    api.put(pod('ns', 'b'));
    verbs();
    api.breakWatches(error);
    api.remove(pod('ns', 'a'));
    await clock.advance(500);
    expect([names(), informer.failingForMs]).toEqual(['b', 500]);
    await clock.advance(1000);
    expect([verbs(), informer.failingForMs, api.logs]).toEqual([calls, undefined, []]);
  },
);

describe('after a restore of etcd, the lost history is dropped', () => {
  const overtake = (api) => (api.version += 100n);

  test.each([
    ['a create', (api) => api.put(pod('ns', 'lost'))],
    ['an update', (api) => api.put(pod('ns', 'a', { ready: false }))],
    ['a delete', (api) => api.remove(pod('ns', 'a'))],
  ])('if it ended with %s, however soon the server is back', async (_, change) => {
    for (const afterwards of [() => undefined, overtake]) {
      const { api, clock, store, start } = setUp();
      await start();
      change(api);
      api.rewind(1);
      afterwards(api);
      api.breakWatches();
      await clock.advance(1000);
      expect(store.list()).toMatchObject([{ name: 'a', ready: true }]);
    }
  });

  test('if its last object has changed again, once the gap is over three seconds', async () => {
    const { api, clock, informer, start, names } = setUp();
    await start();
    api.put(pod('ns', 'lost'));
    api.put(pod('ns', 'a'));
    api.fault = refusing(/./, new ConnectionError('refused'));
    api.breakWatches();
    await clock.advance(3100);
    api.rewind(2);
    overtake(api);
    api.put(pod('ns', 'a'));
    const connectedWith = [];
    api.fault = () => void (informer.isConnected && connectedWith.push(names()));
    await clock.advance(60_000);
    expect([names(), new Set(connectedWith)]).toEqual(['a', new Set(['a'])]);
  });
});

test('while only the watch fails, the list is not repeated', async () => {
  const { api, clock, start } = setUp();
  api.fault = refusing(/watch/, refusal(503));
  await start();
  await clock.advance(60_000);
  expect(api.calls.filter((call) => call.startsWith('list'))).toHaveLength(1);
});

test('a lasting failure backs off to three seconds, and is logged once, as is its end', async () => {
  const { api, clock, informer, start } = setUp();
  api.fault = refusing(/./, refusal(503));
  await start();
  await clock.advance(60_000);
  expect(api.calls.length).toBeGreaterThan(20);
  expect(api.calls.length).toBeLessThan(32);
  expect(informer.failingForMs).toBe(60_000);
  api.fault = () => undefined;
  await clock.advance(4000);
  expect([informer.failingForMs, api.logs]).toEqual([
    undefined,
    ['warn cannot list or watch; retrying', 'info watch restored'],
  ]);
});

test('Retry-After is waited out', async () => {
  const { api, clock, start, verbs } = setUp();
  api.fault = refusing(/./, new ApiError({ code: 429 }, 10));
  await start();
  await clock.advance(19_999);
  expect(verbs()).toBe('list list');
});

test('a refusal is known until the right is back, and the retries go on', async () => {
  const { api, clock, informer, start, names } = setUp();
  api.fault = refusing(/list/, refusal(403));
  await start();
  expect([informer.refusal.message, informer.hasSynced]).toEqual(['refused with 403', false]);
  api.fault = () => undefined;
  await clock.advance(1000);
  expect([informer.refusal, names()]).toEqual([undefined, 'a']);
});

test('catching up ends once the watch has reached the head, with no list', async () => {
  const { api, clock, informer, start, verbs, names } = setUp();
  await start();
  api.lagging = true;
  api.put(pod('ns', 'b'));
  const caughtUp = settled(informer.catchUp(500));
  await clock.advance(400);
  expect(caughtUp.done).toBe(false);
  api.lagging = false;
  api.deliver();
  await clock.advance(1000);
  expect([caughtUp.done, names(), verbs()]).toEqual([true, 'a,b', 'list watch peek']);
});

test("over any history, a view that has reached another's mark is no older, and one as new needs no list", async () => {
  const changes = fc.array(
    fc.tuple(fc.constantFrom('put', 'remove', 'other'), fc.constantFrom('a', 'b', 'c')),
    {
      maxLength: 4,
    },
  );
  const property = fc.asyncProperty(changes, changes, async (before, between) => {
    const { api, clock, informer, store, start, verbs } = setUp();
    const play = (steps) => {
      for (const [verb, name] of steps) {
        const exists = api.objects('Pod').some(({ metadata }) => metadata.name === name);
        if (verb === 'other') api.version++;
        else if (verb === 'put' || exists) api[verb](pod('ns', name));
      }
    };
    play(before);
    await start();
    api.lagging = true;
    play(between);
    const leaders = new Store();
    const leader = new Informer(listWatchOf(api, PODS, {}), leaders, api, () => undefined);
    void leader.run(new AbortController().signal);
    await clock.advance();
    const versions = (one) =>
      one
        .list()
        .map(({ resourceVersion }) => resourceVersion)
        .sort()
        .join();
    const wasSame = versions(store) === versions(leaders);
    verbs();
    let seen;
    void informer.catchUp(500, leader.checkpoint).then(() => (seen = versions(store)));
    await clock.advance(1000);
    expect([seen, verbs()]).toEqual([versions(leaders), wasSame ? '' : 'list watch']);
  });
  await fc.assert(property, { seed: 12, numRuns: 300 });
});

test('catching up does not end while the server is out of reach, but does when the informer stops', async () => {
  const { api, clock, informer, stop, start } = setUp();
  await start();
  api.fault = refusing(/./, refusal(503));
  const caughtUp = settled(informer.catchUp(500));
  await clock.advance(30_000);
  expect(caughtUp.done).toBe(false);
  stop.abort();
  await clock.advance();
  expect(caughtUp.done).toBe(true);
});
