import { Store } from '../../indexes/store.ts';
import type { Feed } from '../../kube/feed.ts';
import { groupBy } from '../../model/group.ts';
import type { Meta, Named } from '../../model/objects.ts';
import { isSameVersion } from '../../model/version.ts';

/**
 * One watch's way into a store that it shares with others. During a switch, two watches cover a namespace and only one
 * serves it. What the other one delivers is held back here until it takes over, because it may be older.
 */
export class GatedFeed<T extends Meta> implements Feed<T> {
  readonly #store: Store<T>;
  readonly #feed: Feed<T>;
  readonly #servedByOthers: () => readonly string[];
  readonly #held = new Store<T>();
  readonly #heldNamespaces = new Set<string>();

  /** `servedByOthers` returns the namespaces in this watch's scope that another watch serves. */
  constructor(store: Store<T>, feed: Feed<T>, servedByOthers: () => readonly string[]) {
    this.#store = store;
    this.#feed = feed;
    this.#servedByOthers = servedByOthers;
    for (const namespace of servedByOthers()) this.#heldNamespaces.add(namespace);
  }

  /** To be called when the watches have changed. Passes on what was held back for the namespaces that this one now serves. */
  update(resourceVersion: string | undefined): void {
    const others = new Set(this.#servedByOthers());
    for (const namespace of others) this.#heldNamespaces.add(namespace);
    for (const namespace of this.#heldNamespaces) {
      if (others.has(namespace)) continue;
      const objects = this.#held.list(namespace);
      this.#heldNamespaces.delete(namespace);
      this.#held.replace([], namespace);
      if (resourceVersion) this.#feed.replace(objects, namespace, resourceVersion);
    }
  }

  /** Whether what is held back for the namespace equals what the store has. */
  agreesOn(namespace: string): boolean {
    const [held, stored] = [this.#held.inNamespace(namespace), this.#store.inNamespace(namespace)];
    return (
      held.size === stored.size &&
      [...held.values()].every((object) => {
        const other = stored.get(object.name);
        return other !== undefined && isSameVersion(object, other);
      })
    );
  }

  get(id: Named): T | undefined {
    return this.#feed.get(id);
  }

  put(object: T): void {
    (this.#heldNamespaces.has(object.namespace) ? this.#held : this.#feed).put(object);
  }

  delete(object: T): void {
    (this.#heldNamespaces.has(object.namespace) ? this.#held : this.#feed).delete(object);
  }

  relisting(scope: string | undefined): void {
    if (this.#heldNamespaces.size === 0) return this.#feed.relisting?.(scope);
    for (const namespace of scope ? [scope] : this.#store.namespaces)
      if (!this.#heldNamespaces.has(namespace)) this.#feed.relisting?.(namespace);
  }

  replace(objects: readonly T[], scope: string | undefined, resourceVersion: string): void {
    if (this.#heldNamespaces.size === 0) return this.#feed.replace(objects, scope, resourceVersion);
    const listed = groupBy(objects, ({ namespace }) => namespace);
    const namespaces = scope
      ? [scope]
      : [...listed.keys(), ...this.#store.namespaces, ...this.#heldNamespaces];
    for (const namespace of new Set(namespaces)) {
      const own = listed.get(namespace) ?? [];
      if (this.#heldNamespaces.has(namespace)) this.#held.replace(own, namespace);
      else this.#feed.replace(own, namespace, resourceVersion);
    }
  }

  /** The store may be ahead of a watch that is held back, so that watch must leave no checkpoint for the next leader. */
  isAhead(scope: string | undefined): boolean {
    return this.#heldNamespaces.size > 0 || (this.#feed.isAhead?.(scope) ?? false);
  }
}
