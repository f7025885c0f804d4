import type { Meta, Named } from '../model/objects.ts';
import { isSameVersion } from '../model/version.ts';

/** `before` is undefined for a new object, and `after` for a deleted one. Their UIDs differ if it was recreated. */
export type Listener<T> = (before: T | undefined, after: T | undefined) => void;

/** An object that comes from a manifest, or is derived from others, has no resourceVersion. */
export type Storable = Named & Partial<Meta>;

const NOTHING: ReadonlyMap<string, never> = new Map<string, never>();

/** The objects of one kind. A change reaches every index before any subscriber, in whatever order they were added. */
export class Store<T extends Storable> {
  readonly #namespaces = new Map<string, Map<string, T>>();
  readonly #indexes: Listener<T>[] = [];
  readonly #subscribers = new Set<Listener<T>>();

  /** An index must change only itself and read no other index. `update` is first called for each existing object. */
  addIndex(update: Listener<T>): void {
    for (const object of this.list()) update(undefined, object);
    this.#indexes.push(update);
  }

  /** Returns a function that unsubscribes. */
  subscribe(listener: Listener<T>): () => void {
    this.#subscribers.add(listener);
    return () => void this.#subscribers.delete(listener);
  }

  get({ namespace, name }: Named): T | undefined {
    return this.#namespaces.get(namespace)?.get(name);
  }

  /** The namespaces that have an object. */
  get namespaces(): string[] {
    return [...this.#namespaces.keys()];
  }

  /** The namespace's objects by name. */
  inNamespace(namespace: string): ReadonlyMap<string, T> {
    return this.#namespaces.get(namespace) ?? NOTHING;
  }

  /** The objects of one namespace, or of all. */
  list(namespace?: string): T[] {
    if (namespace !== undefined) return [...this.inNamespace(namespace).values()];
    return [...this.#namespaces.values()].flatMap((objects) => [...objects.values()]);
  }

  put(object: T): void {
    let objects = this.#namespaces.get(object.namespace);
    if (!objects) this.#namespaces.set(object.namespace, (objects = new Map<string, T>()));
    const before = objects.get(object.name);
    if (before === object || (before && object.resourceVersion && isSameVersion(before, object))) return;
    objects.set(object.name, object);
    this.#announce(before, object);
  }

  delete({ namespace, name }: Named): void {
    const objects = this.#namespaces.get(namespace);
    const before = objects?.get(name);
    if (!objects || !before) return;
    objects.delete(name);
    if (objects.size === 0) this.#namespaces.delete(namespace);
    this.#announce(before, undefined);
  }

  /** Swaps in a complete list. Deletions that a watch missed reach the listeners like any other. */
  replace(objects: readonly T[], namespace?: string): void {
    const missing = new Set(this.list(namespace));
    for (const object of objects) {
      const before = this.get(object);
      if (before) missing.delete(before);
      this.put(object);
    }
    for (const object of missing) this.delete(object);
  }

  #announce(before: T | undefined, after: T | undefined): void {
    for (const update of this.#indexes) update(before, after);
    for (const listener of this.#subscribers) listener(before, after);
  }
}
