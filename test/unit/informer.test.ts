import { expect, test } from 'vitest';
import { pod } from '../../hack/lab/objects.ts';
import { Caches } from '../../src/cluster/caches.ts';
import { NODES, PODS } from '../../src/cluster/resources.ts';
import { Store } from '../../src/indexes/store.ts';
import { ApiError, ConnectionError, DecodeError } from '../../src/kube/errors.ts';
import { Informer } from '../../src/kube/informer.ts';
import { listWatchOf } from '../../src/kube/list-watch.ts';
import { LEASES } from '../../src/kube/resource.ts';
import { FakeApi, refusal, refusing } from '../support/fake-api.ts';

function setUp() {
  const api = new FakeApi();
  const store = new Store();
  const stop = new AbortController();
  api.put(pod('ns', 'a'));
  const informer = new Informer(listWatchOf(api, PODS, {}), store, api);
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
  await informer.synced;
  expect([verbs(), names()]).toEqual(['list watch', 'a']);
  stop.abort();
  await clock.advance();
  expect([verbs(), api.openWatches, clock.pending]).toEqual(['', 0, 0]);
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
  ['a reset', new ConnectionError('reset'), 'head watch watch'],
  ['an error of the server', refusal(500), 'head watch watch'],
  ['410 Gone', refusal(410), 'list head watch watch'],
  ['a version that the server has not reached', refusal(504), 'list head watch watch'],
  ['a frame that makes no sense', new DecodeError('garbage'), 'list head watch watch'],
])(
  'after %s it misses no deletion, and proves the path before it counts as healthy',
  async (_, error, calls) => {
    const { api, clock, informer, start, verbs, names } = setUp();
    await start();
    verbs();
    api.breakWatches(error);
    api.remove(pod('ns', 'a'));
    await clock.advance(500);
    expect([names(), informer.failingForMs]).toEqual(['', 500]);
    await clock.advance(1000);
    expect([verbs(), informer.failingForMs, api.logs]).toEqual([calls, 0, []]);
  },
);

test('a server that has gone back by one version is listed again', async () => {
  const { api, clock, start, names } = setUp();
  await start();
  api.put(pod('ns', 'lost'));
  api.rewind(1);
  api.breakWatches();
  await clock.advance(1000);
  expect(names()).toBe('a');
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
    0,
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

test('missing rights reject `synced`, and the retries go on', async () => {
  const { api, clock, informer, start, names } = setUp();
  api.fault = refusing(/list/, refusal(403));
  await Promise.all([expect(informer.synced).rejects.toThrow('403'), start()]);
  api.fault = () => undefined;
  await clock.advance(1000);
  expect(names()).toBe('a');
});

test('catching up ends once the watch has reached the head', async () => {
  const { api, clock, informer, start, names } = setUp();
  await start();
  api.lagging = true;
  api.put(pod('ns', 'b'));
  const caughtUp = settled(informer.catchUp());
  await clock.advance(500);
  expect(caughtUp.done).toBe(false);
  api.lagging = false;
  api.deliver();
  await clock.advance();
  expect([caughtUp.done, names()]).toEqual([true, 'a,b']);
});

test('catching up does not end while the server is out of reach, but does when the informer stops', async () => {
  const { api, clock, informer, stop, start } = setUp();
  await start();
  api.fault = refusing(/./, refusal(503));
  const caughtUp = settled(informer.catchUp());
  await clock.advance(30_000);
  expect(caughtUp.done).toBe(false);
  stop.abort();
  await clock.advance();
  expect(caughtUp.done).toBe(true);
});

test('the registry knows the health of every cache, and is held up only by those that all Services need', async () => {
  const api = new FakeApi();
  const caches = new Caches(api.connection);
  api.fault = refusing(/Lease|Node/, refusal(403));
  caches.start(PODS, {}, new Store(), 'all');
  caches.start(LEASES, {}, new Store(), 'some');
  const nodes = caches.start(NODES, {}, new Store(), 'all');
  await expect(caches.synced()).rejects.toThrow('403');
  await api.clock.advance(5000);
  expect(caches.failingForMs).toBe(5000);

  nodes.stop();
  await Promise.all([caches.synced(), caches.catchUp(), api.clock.advance()]);
  expect([caches.failingForMs, caches.health()]).toEqual([
    0,
    [
      { resource: 'pods', dependents: 'all', failingForMs: 0 },
      { resource: 'leases', dependents: 'some', failingForMs: 5000 },
    ],
  ]);
  caches.stop();
  await api.clock.advance();
  expect([caches.health(), api.clock.pending]).toEqual([[], 0]);
});
