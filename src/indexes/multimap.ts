const EMPTY: ReadonlySet<never> = new Set();

/** Sets by key. An emptied set is dropped, so an index never outgrows what it holds. */
export class MultiMap<K, V> {
  readonly #sets = new Map<K, Set<V>>();

  get size(): number {
    return this.#sets.size;
  }

  get(key: K): ReadonlySet<V> {
    return this.#sets.get(key) ?? EMPTY;
  }

  add(key: K, value: V): void {
    const set = this.#sets.get(key);
    if (set) set.add(value);
    else this.#sets.set(key, new Set<V>().add(value));
  }

  delete(key: K, value: V): void {
    const set = this.#sets.get(key);
    if (set?.delete(value) && set.size === 0) this.#sets.delete(key);
  }

  keys(): Iterable<K> {
    return this.#sets.keys();
  }

  sets(): Iterable<ReadonlySet<V>> {
    return this.#sets.values();
  }
}
