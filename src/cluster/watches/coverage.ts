import type { Cache } from './cache.ts';
import { type WatchSwitch, WIDE } from './watch-switch.ts';

export interface Watches {
  readonly pods: WatchSwitch;
  readonly nodes: WatchSwitch;
  readonly others: readonly WatchSwitch[];
  /** Whether a sync in the namespace could write anything. If not, the namespace needs no cache. */
  readonly needs: (namespace: string) => boolean;
}

/** The caches of one namespace, or of all namespaces. Pods and published objects are watched only where needed. */
interface CacheGroup {
  readonly pods: Cache | undefined;
  readonly others: readonly Cache[];
  readonly nodes: Cache | undefined;
}

/** A watch failure is reported only once it has lasted this long. */
export const LASTING_MS = 2_500;
/** With a watch dead for this long, another replica may be the better leader. */
const LOST_AFTER_MS = 20_000;

/** Tracks in which namespaces the caches are good enough to write from. A failing namespace blocks no other. */
export class Coverage {
  readonly #subscribers = new Set<() => void>();
  #watches: Watches | undefined;

  follow(watches: Watches): void {
    this.#watches = watches;
  }

  /** To be called when a cache has changed its state, or has been started or stopped. */
  announce(): void {
    for (const listener of this.#subscribers) listener();
  }

  /** Calls the listener whenever any of the answers below may have changed. Returns a function that unsubscribes. */
  subscribe(listener: () => void): () => void {
    this.#subscribers.add(listener);
    return () => void this.#subscribers.delete(listener);
  }

  /** Whether the namespace's pods and published objects are known. */
  serves(namespace: string): boolean {
    const group = this.#groupOf(namespace);
    return group.pods !== undefined && isServed(group);
  }

  /** Whether the namespace's Services must wait for its caches. */
  blocks(namespace: string): boolean {
    return (this.#watches?.needs(namespace) ?? true) && !this.serves(namespace);
  }

  get servesAny(): boolean {
    return this.#groups.some(isServed);
  }

  /** Whether start-up is over: some namespace is served, and every other is served or failing, not still loading. */
  get hasStarted(): boolean {
    const isFailing = (group: CacheGroup): boolean =>
      cachesOf(group).some(({ informer }) => informer.failingForMs !== undefined);
    return this.servesAny && this.#groups.every((group) => isServed(group) || isFailing(group));
  }

  /** The 401 or 403 that stops us, if every namespace has one. */
  get refusal(): Error | undefined {
    const refusals = this.#groups.map(
      (group) => cachesOf(group).find(({ informer }) => informer.refusal)?.informer.refusal,
    );
    return refusals.every(Boolean) ? refusals[0] : undefined;
  }

  /** Whether every namespace has a dead watch. A 403 counts only if it stops writes, as other replicas would get it too. */
  get hasLostWatches(): boolean {
    const groups = this.#groups;
    const working = groups.filter(({ pods }) => pods);
    return (working.length > 0 ? working : groups).every((group) =>
      failingIn(group, LOST_AFTER_MS).some(({ informer }) => !informer.refusal || !isServed(group)),
    );
  }

  get failingNamespaces(): number {
    return this.#groups.filter((group) => failingIn(group, LASTING_MS).length > 0).length;
  }

  get failingResources(): string[] {
    const failing = this.#groups.flatMap((group) => failingIn(group, LASTING_MS));
    return [...new Set(failing.map(({ resource }) => resource))];
  }

  /** For how long the longest-failing cache has been failing. */
  get failingForMs(): number {
    const caches = this.#groups.flatMap((group) => cachesOf(group));
    return caches.reduce((worst, { informer }) => Math.max(worst, informer.failingForMs ?? 0), 0);
  }

  /** Resolves once the condition holds, or the signal aborts. */
  until(holds: () => boolean, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const check = (): void => {
        if (!signal.aborted && !holds()) return;
        unsubscribe();
        signal.removeEventListener('abort', check);
        resolve();
      };
      const unsubscribe = this.subscribe(check);
      signal.addEventListener('abort', check);
      check();
    });
  }

  get #groups(): CacheGroup[] {
    const { pods, others = [] } = this.#watches ?? {};
    const namespaces = new Set([pods, ...others].flatMap((watched) => watched?.keys ?? []));
    // A cluster-wide watch of Services belongs to each namespace's group, and is no group of its own.
    if (namespaces.size > 1 && !pods?.cacheFor(WIDE)) namespaces.delete(WIDE);
    return [...namespaces].map((namespace) => this.#groupOf(namespace));
  }

  #groupOf(namespace: string): CacheGroup {
    const { pods, nodes, others = [] } = this.#watches ?? {};
    return {
      pods: pods?.cacheFor(namespace),
      others: others.map((watched) => watched.cacheFor(namespace)).filter((cache) => cache !== undefined),
      nodes: nodes?.cacheFor(WIDE),
    };
  }
}

/**
 * Nothing is written while the pod watch is down, because addresses come from pods. While any other watch is down, dead
 * addresses can still be withdrawn. If Nodes are forbidden, the controller works without them.
 */
function isServed({ pods, others, nodes }: CacheGroup): boolean {
  return (
    (!pods || (pods.isComplete && pods.informer.isConnected)) &&
    others.every(({ isComplete }) => isComplete) &&
    (!nodes || nodes.isComplete || nodes.informer.refusal !== undefined)
  );
}

function cachesOf({ pods, others, nodes }: CacheGroup): Cache[] {
  return [pods, ...others, nodes].filter((cache) => cache !== undefined);
}

function failingIn(group: CacheGroup, forMs: number): Cache[] {
  return cachesOf(group).filter(({ informer }) => (informer.failingForMs ?? 0) >= forMs);
}
