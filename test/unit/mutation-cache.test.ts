import { expect, test } from 'vitest';
import { MutationCache } from '../../src/cluster/view/mutation-cache.ts';
import { Store } from '../../src/indexes/store.ts';

const ID = { namespace: 'ns', name: 'web' };
const at = (version, uid = 'u1', deleting = false) => ({
  ...ID,
  uid,
  resourceVersion: String(version),
  deleting,
});

function setUp() {
  const feed = new MutationCache(new Store());
  feed.put(at(1));
  const foreign = [];
  feed.subscribeToOthers((_, after) => foreign.push(after?.resourceVersion));
  const write = (result, meanwhile = () => undefined) =>
    feed.track(ID, 'write', async () => (meanwhile(), result));
  return { feed, foreign, write, version: () => feed.get(ID)?.resourceVersion };
}

test('a lagging watch cannot undo our writes, and its echoes are not foreign', async () => {
  const { feed, foreign, write, version } = setUp();
  await write(at(2));
  await write(at(3));
  feed.put(at(2));
  expect(version()).toBe('3');
  feed.put(at(3));
  feed.put(at(4));
  expect([version(), foreign]).toEqual(['4', ['4']]);
});

test.each([
  ['its echo', (feed) => feed.put(at(2)), '2', []],
  ['a later change', (feed) => feed.put(at(3)), '3', ['3']],
  ['a later deletion', (feed) => feed.delete(at(3)), undefined, [undefined]],
  ['a list without the object', (feed) => feed.replace([], undefined, '5'), undefined, [undefined]],
])('%s may beat the reply', async (_, event, expected, reported) => {
  const { feed, foreign, write, version } = setUp();
  await write(at(2), () => event(feed));
  expect([version(), foreign]).toEqual([expected, reported]);
});

test('versions that no number tells apart are told apart', async () => {
  const { feed, write, version } = setUp();
  await write(at(2n ** 60n + 1n));
  feed.put(at(2n ** 60n));
  expect(version()).toBe(String(2n ** 60n + 1n));
});

test('old events neither bring back what we deleted nor delete what we made anew', async () => {
  const { feed, write, version } = setUp();
  await write(undefined);
  feed.put(at(2));
  expect(version()).toBeUndefined();
  await write(at(4, 'u2'));
  feed.delete(at(3));
  expect(version()).toBe('4');
});

test('an object that a finalizer holds comes back as being deleted', async () => {
  const { feed, write } = setUp();
  await write(undefined);
  feed.put(at(2, 'u1', true));
  expect(feed.get(ID).deleting).toBe(true);
});

test('a list overrules the writes before it, even with lower versions, but not those during it', async () => {
  const { feed, write, version } = setUp();
  await write(at(50));
  feed.relisting(undefined);
  feed.replace([at(7)], undefined, '8');
  expect(version()).toBe('7');
  feed.relisting(undefined);
  await write(at(10));
  feed.replace([at(7)], undefined, '9');
  expect(version()).toBe('10');
});
