import type { Listener, Store } from '../../indexes/store.ts';
import type { Feed } from '../../kube/feed.ts';
import { fromKey, keyOf, type Named, type Published } from '../../model/objects.ts';
import { isOlder, isSameVersion, NO_VERSION } from '../../model/version.ts';

/** What the reply to a write has shown but the watch has not reported yet: a new version, or a deletion. */
type PendingVersion = { readonly version: string } | { readonly deletedUid: string };

/**
 * Sits between an informer and its store, so that the store reflects our own writes at once. The reply to a write is
 * stored immediately, and older watch events for that object are dropped. It also tells our changes from others'.
 */
export class MutationCache<T extends Published> implements Feed<T> {
  readonly #store: Store<T>;
  readonly #subscribers = new Set<Listener<T>>();
  readonly #pending = new Map<string, PendingVersion>();
  /** For each request in flight: the newest version that the watch has reported since it began. */
  readonly #inFlight = new Map<string, { heard: string }>();

  constructor(store: Store<T>) {
    this.#store = store;
    store.subscribe((before, after) => {
      const changed = after ?? before;
      if (changed && !this.#inFlight.has(keyOf(changed))) this.#announce(before, after);
    });
  }

  /** The listener hears of every change but our own writes. */
  subscribeToOthers(listener: Listener<T>): void {
    this.#subscribers.add(listener);
  }

  /** Stores the result of `request`: the object, or undefined if it is gone. Only one request per object may run. */
  async track<R extends T | undefined>(
    id: Named,
    kind: 'write' | 'read',
    request: () => Promise<R>,
  ): Promise<R> {
    const key = keyOf(id);
    const before = this.#store.get(id);
    const flight = { heard: NO_VERSION };
    let expected = before;
    this.#inFlight.set(key, flight);
    try {
      const result = await request();
      this.#applyReply(id, before, result, flight.heard);
      if (kind === 'write') expected = result;
      return result;
    } finally {
      this.#inFlight.delete(key);
      // A watch event can arrive before the reply, so only now is it known whether the change was ours.
      const after = this.#store.get(id);
      const asExpected = after && expected ? isSameVersion(after, expected) : after === expected;
      if (!asExpected) this.#announce(expected, after);
    }
  }

  get(id: Named): T | undefined {
    return this.#store.get(id);
  }

  put(object: T): void {
    if (this.#isNews(object, object.deleting)) this.#store.put(object);
  }

  delete(object: T): void {
    if (this.#isNews(object, true)) this.#store.delete(object);
  }

  /** A consistent list includes every write that was answered before it began, so those are no longer pending. */
  relisting(namespace: string | undefined): void {
    for (const key of this.#pending.keys()) if (isIn(namespace, key)) this.#pending.delete(key);
  }

  isAhead(namespace: string | undefined): boolean {
    return [...this.#pending.keys()].some((key) => isIn(namespace, key));
  }

  replace(objects: readonly T[], namespace: string | undefined, resourceVersion: string): void {
    const listed = new Map(objects.map((object) => [keyOf(object), object]));
    for (const [key, flight] of this.#inFlight) if (isIn(namespace, key)) flight.heard = resourceVersion;
    for (const [key, pending] of this.#pending) {
      if (!isIn(namespace, key)) continue;
      const item = listed.get(key);
      const written = this.#store.get(fromKey(key));
      if ('version' in pending && isOlder(resourceVersion, pending.version) && written)
        listed.set(key, written);
      else if ('deletedUid' in pending && item?.uid === pending.deletedUid && !item.deleting)
        listed.delete(key);
      else this.#pending.delete(key);
    }
    this.#store.replace([...listed.values()], namespace);
  }

  #announce(before: T | undefined, after: T | undefined): void {
    for (const listener of this.#subscribers) listener(before, after);
  }

  #applyReply(id: Named, before: T | undefined, result: T | undefined, heard: string): void {
    const stored = this.#store.get(id);
    if (result) {
      const version = result.resourceVersion;
      // A write that changed nothing has no event to wait for.
      if (!isOlder(heard, version) || (stored && isSameVersion(stored, result))) return;
      this.#pending.set(keyOf(id), { version });
      this.#store.put(result);
    } else if (stored && stored.uid === before?.uid) {
      this.#pending.set(keyOf(id), { deletedUid: stored.uid });
      this.#store.delete(id);
    }
  }

  #isNews(object: T, isEnding: boolean): boolean {
    const key = keyOf(object);
    const version = object.resourceVersion;
    const flight = this.#inFlight.get(key);
    if (flight) flight.heard = version;
    const pending = this.#pending.get(key);
    if (!pending) return true;
    const caughtUp =
      'version' in pending
        ? !isOlder(version, pending.version)
        : object.uid === pending.deletedUid && isEnding;
    if (caughtUp) this.#pending.delete(key);
    return caughtUp;
  }
}

function isIn(namespace: string | undefined, key: string): boolean {
  return namespace === undefined || key.startsWith(`${namespace}/`);
}
