import type { Cache } from './cache.ts';

/** The caches of one namespace, or of all of them. */
export interface Unit {
  readonly pods: Cache;
  readonly others: readonly Cache[];
}

/** Shorter failures are not reported. */
export const LASTING_MS = 2_500;
/** With a watch dead for this long, another replica may be the better leader. */
const BLIND_MS = 20_000;

/** Which namespaces the caches allow us to write for. A namespace whose caches fail holds up no other. */
export class Coverage {
  /** By namespace; under '' if all are watched as one. */
  readonly #units = new Map<string, Unit>();
  readonly #subscribers = new Set<() => void>();
  #nodes: Cache | undefined;

  addUnit(namespace: string, unit: Unit): void {
    this.#units.set(namespace, unit);
    for (const cache of [unit.pods, ...unit.others]) cache.subscribe(() => this.#announce());
  }

  addNodes(nodes: Cache): void {
    this.#nodes = nodes;
    nodes.subscribe(() => this.#announce());
  }

  /** The listener is called when any answer may have changed. Returns what ends the subscription. */
  subscribe(listener: () => void): () => void {
    this.#subscribers.add(listener);
    return () => void this.#subscribers.delete(listener);
  }

  serves(namespace: string): boolean {
    const unit = this.#units.get(namespace) ?? this.#units.get('');
    return unit !== undefined && this.#isServed(unit);
  }

  get servesAny(): boolean {
    return this.#all.some((unit) => this.#isServed(unit));
  }

  /** Something can be served, and whatever cannot is failing rather than loading. */
  get hasStarted(): boolean {
    const isFailing = (unit: Unit): boolean =>
      this.#cachesOf(unit).some(({ informer }) => informer.failingForMs !== undefined);
    return this.servesAny && this.#all.every((unit) => this.#isServed(unit) || isFailing(unit));
  }

  /** Set if every namespace lacks a right. */
  get refusal(): Error | undefined {
    const refusals = this.#all.map(
      (unit) => this.#cachesOf(unit).find(({ informer }) => informer.refusal)?.informer.refusal,
    );
    return refusals.every(Boolean) ? refusals[0] : undefined;
  }

  /** Every namespace has a dead watch. A missing right counts only where it stops us: replicas share theirs. */
  get isBlind(): boolean {
    return this.#all.every((unit) =>
      this.#failingIn(unit, BLIND_MS).some(({ informer }) => !informer.refusal || !this.#isServed(unit)),
    );
  }

  get failingNamespaces(): number {
    return this.#all.filter((unit) => this.#failingIn(unit, LASTING_MS).length > 0).length;
  }

  get failingResources(): string[] {
    const failing = this.#all.flatMap((unit) => this.#failingIn(unit, LASTING_MS));
    return [...new Set(failing.map(({ resource }) => resource))];
  }

  /** Of the worst cache. */
  get failingForMs(): number {
    const caches = this.#all.flatMap((unit) => this.#cachesOf(unit));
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
    return [...this.#units.values()];
  }

  /**
   * Addresses come from pods, so nothing is written while their watch is down. With any other down, dead
   * addresses can still be withdrawn. Forbidden Nodes are done without.
   */
  #isServed({ pods, others }: Unit): boolean {
    const nodes = this.#nodes;
    return (
      pods.isComplete &&
      pods.informer.isConnected &&
      others.every(({ isComplete }) => isComplete) &&
      (!nodes || nodes.isComplete || nodes.informer.refusal !== undefined)
    );
  }

  #cachesOf({ pods, others }: Unit): Cache[] {
    return [pods, ...others, ...(this.#nodes ? [this.#nodes] : [])];
  }

  #failingIn(unit: Unit, forMs: number): Cache[] {
    return this.#cachesOf(unit).filter(({ informer }) => (informer.failingForMs ?? 0) >= forMs);
  }

  #announce(): void {
    for (const listener of this.#subscribers) listener();
  }
}
