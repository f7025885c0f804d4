import type { Store } from '../indexes/store.ts';
import type { Feed } from '../kube/informer.ts';
import type { Resource } from '../kube/resource.ts';
import type { Meta } from '../model/objects.ts';
import { isOlder, NO_VERSION } from '../model/version.ts';
import type { Cache } from './cache.ts';
import type { Caches } from './caches.ts';

/** In place of a namespace: one wide watch of them all. */
export const WIDE = '';

export interface CollectionOptions<T extends Meta> {
  readonly resource: Resource<T>;
  readonly labelSelector?: string;
  readonly store: Store<T>;
  /** By default, the store itself. */
  readonly feed?: Feed<T>;
}

/** The caches that fill one store: one for each of some namespaces, or a wide one. No two feed the same namespace. */
export class Collection<T extends Meta = Meta> {
  readonly #registry: Caches;
  readonly #options: CollectionOptions<T>;
  readonly #feed: Feed<T>;
  readonly #onChange: () => void;
  readonly #caches = new Map<string, Cache>();
  #hasWideList = false;

  constructor(registry: Caches, options: CollectionOptions<T>, onChange: () => void) {
    this.#registry = registry;
    this.#options = options;
    this.#feed = options.feed ?? options.store;
    this.#onChange = onChange;
  }

  get namespaces(): string[] {
    return [...this.#caches.keys()];
  }

  cacheFor(namespace: string): Cache | undefined {
    return this.#caches.get(namespace) ?? this.#caches.get(WIDE);
  }

  /** Watches these, and forgets all others. Beside `WIDE`, the others are served until its list is in. */
  cover(namespaces: ReadonlySet<string>): void {
    const isWide = namespaces.has(WIDE);
    for (const namespace of isWide ? [] : this.namespaces)
      if (!namespaces.has(namespace)) this.#stop(namespace);
    this.#hasWideList &&= isWide;
    for (const namespace of this.#hasWideList ? [] : namespaces)
      if (!this.#caches.has(namespace)) this.#start(namespace);
    const { store } = this.#options;
    for (const namespace of store.namespaces) if (!this.cacheFor(namespace)) store.replace([], namespace);
  }

  #start(namespace: string): void {
    const { resource, labelSelector } = this.#options;
    const scope = { namespace: namespace || undefined, labelSelector };
    const cache = this.#registry.start(resource, scope, namespace ? this.#feed : this.#wideFeed(), 'all');
    cache.subscribe(this.#onChange);
    this.#caches.set(namespace, cache);
  }

  #stop(namespace: string): void {
    this.#caches.get(namespace)?.stop();
    this.#caches.delete(namespace);
  }

  #wideFeed(): Feed<T> {
    const feed = this.#feed;
    return {
      get: (id) => feed.get(id),
      put: (object) => feed.put(object),
      delete: (object) => feed.delete(object),
      isAhead: (namespace) => feed.isAhead?.(namespace) ?? false,
      listing: (namespace) => (this.#caches.size === 1 ? feed.listing?.(namespace) : undefined),
      replace: (objects, namespace, resourceVersion) => {
        this.#retireNarrow();
        feed.replace(objects, namespace, resourceVersion);
      },
    };
  }

  /** The narrow watches have gone on since the wide list began, so the wide one must catch up with them. */
  #retireNarrow(): void {
    this.#hasWideList = true;
    let version = NO_VERSION;
    for (const [namespace, { informer }] of this.#caches) {
      if (namespace === WIDE) continue;
      if (isOlder(version, informer.version)) version = informer.version;
      this.#stop(namespace);
    }
    if (version !== NO_VERSION) this.#caches.get(WIDE)?.prove({ version });
  }
}
