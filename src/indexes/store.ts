import type { Meta, Named } from '../model/objects.ts';
import { isSameVersion } from '../model/version.ts';

/** One of the two may be undefined. They differ in UID when an object was replaced under its name. */
export type Listener<T> = (before: T | undefined, after: T | undefined) => void;

/** What comes from a manifest, or is derived, has no version. */
export type Storable = Named & Partial<Meta>;

const NOTHING: ReadonlyMap<string, never> = new Map<string, never>();

/** The objects of one kind. A change reaches every index before any subscriber, however they were added. */
export class Store<T extends Storable> {
  readonly #namespaces = new Map<string, Map<string, T>>();
  readonly #indexes: Listener<T>[] = [];
  readonly #subscribers = new Set<Listener<T>>();

  /** An index changes only itself, and reads no other. It is told of the objects that are there already. */
  addIndex(update: Listener<T>): void {
    for (const object of this.list()) update(undefined, object);
    this.#indexes.push(update);
  }

  /** Returns what ends the subscription. */
  subscribe(listener: Listener<T>): () => void {
    this.#subscribers.add(listener);
    return () => void this.#subscribers.delete(listener);
  }

  get({ namespace, name }: Named): T | undefined {
    return this.#namespaces.get(namespace)?.get(name);
  }

  /** Those that have an object. */
  get namespaces(): string[] {
    return [...this.#namespaces.keys()];
  }

  /** By name. */
  inNamespace(namespace: string): ReadonlyMap<string, T> {
    return this.#namespaces.get(namespace) ?? NOTHING;
  }

  /** Of every namespace, unless one is named. */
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
