import type { Meta } from '../model/objects.ts';
import { MultiMap } from './multimap.ts';
import type { Store } from './store.ts';

export type KeyedIndex<T> = Pick<MultiMap<string, T>, 'get' | 'keys' | 'size'>;

/** Keeps a store's objects under the keys that each one yields: pods by Node, slices by Service, and so on. */
export function indexBy<T extends Meta>(
  store: Pick<Store<T>, 'addIndex'>,
  keysOf: (object: T) => Iterable<string>,
): KeyedIndex<T> {
  const index = new MultiMap<string, T>();
  store.addIndex((before, after) => {
    if (before) for (const key of keysOf(before)) index.delete(key, before);
    if (after) for (const key of keysOf(after)) index.add(key, after);
  });
  return index;
}
