import type { Cache } from './cache.ts';
import { type Collection, WIDE } from './collection.ts';

type Watched = Pick<Collection, 'namespaces' | 'cacheFor'>;

export interface Watches {
  readonly pods: Watched;
  readonly nodes: Watched;
  readonly others: readonly Watched[];
  /** A sync in any other namespace writes nothing, so it needs no cache. */
  readonly needs: (namespace: string) => boolean;
}

/** The caches of one namespace, or of all of them. Until a namespace needs more, it has only its Services'. */
interface Unit {
  readonly pods: Cache | undefined;
  readonly others: readonly Cache[];
  readonly nodes: Cache | undefined;
}

/** Shorter failures are not reported. */
export const LASTING_MS = 2_500;
/** With a watch dead for this long, another replica may be the better leader. */
const BLIND_MS = 20_000;

/** Which namespaces the caches allow us to write for. A namespace whose caches fail holds up no other. */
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

  /** The listener is called when any answer may have changed. Returns what ends the subscription. */
  subscribe(listener: () => void): () => void {
    this.#subscribers.add(listener);
    return () => void this.#subscribers.delete(listener);
  }

  /** Its pods and published objects are known. */
  serves(namespace: string): boolean {
    const unit = this.#unitOf(namespace);
    return unit.pods !== undefined && isServed(unit);
  }

  /** Its Services must wait. */
  holdsUp(namespace: string): boolean {
    return (this.#watches?.needs(namespace) ?? true) && !this.serves(namespace);
  }

  get servesAny(): boolean {
    return this.#all.some(isServed);
  }

  /** Something can be served, and whatever cannot is failing rather than loading. */
  get hasStarted(): boolean {
    const isFailing = (unit: Unit): boolean =>
      cachesOf(unit).some(({ informer }) => informer.failingForMs !== undefined);
    return this.servesAny && this.#all.every((unit) => isServed(unit) || isFailing(unit));
  }

  /** Set if every namespace lacks a right. */
  get refusal(): Error | undefined {
    const refusals = this.#all.map(
      (unit) => cachesOf(unit).find(({ informer }) => informer.refusal)?.informer.refusal,
    );
    return refusals.every(Boolean) ? refusals[0] : undefined;
  }

  /** Every namespace has a dead watch. A missing right counts only where it stops us: replicas share theirs. */
  get isBlind(): boolean {
    const all = this.#all;
    const working = all.filter(({ pods }) => pods);
    return (working.length > 0 ? working : all).every((unit) =>
      failingIn(unit, BLIND_MS).some(({ informer }) => !informer.refusal || !isServed(unit)),
    );
  }

  get failingNamespaces(): number {
    return this.#all.filter((unit) => failingIn(unit, LASTING_MS).length > 0).length;
  }

  get failingResources(): string[] {
    const failing = this.#all.flatMap((unit) => failingIn(unit, LASTING_MS));
    return [...new Set(failing.map(({ resource }) => resource))];
  }

  /** Of the worst cache. */
  get failingForMs(): number {
    const caches = this.#all.flatMap((unit) => cachesOf(unit));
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

  get #all(): Unit[] {
    const { pods, others = [] } = this.#watches ?? {};
    const namespaces = new Set([pods, ...others].flatMap((watched) => watched?.namespaces ?? []));
    // The wide watch of Services is part of each namespace's unit.
    if (namespaces.size > 1 && !pods?.cacheFor(WIDE)) namespaces.delete(WIDE);
    return [...namespaces].map((namespace) => this.#unitOf(namespace));
  }

  #unitOf(namespace: string): Unit {
    const { pods, nodes, others = [] } = this.#watches ?? {};
    return {
      pods: pods?.cacheFor(namespace),
      others: others.map((watched) => watched.cacheFor(namespace)).filter((cache) => cache !== undefined),
      nodes: nodes?.cacheFor(WIDE),
    };
  }
}

/**
 * Addresses come from pods, so nothing is written while their watch is down. With any other down, dead
 * addresses can still be withdrawn. Forbidden Nodes are done without.
 */
function isServed({ pods, others, nodes }: Unit): boolean {
  return (
    (!pods || (pods.isComplete && pods.informer.isConnected)) &&
    others.every(({ isComplete }) => isComplete) &&
    (!nodes || nodes.isComplete || nodes.informer.refusal !== undefined)
  );
}

function cachesOf({ pods, others, nodes }: Unit): Cache[] {
  return [pods, ...others, nodes].filter((cache) => cache !== undefined);
}

function failingIn(unit: Unit, forMs: number): Cache[] {
  return cachesOf(unit).filter(({ informer }) => (informer.failingForMs ?? 0) >= forMs);
}
