import type { Connection } from '../kube/connection.ts';
import type { Mark } from '../kube/cursor.ts';
import { type Feed, Informer } from '../kube/informer.ts';
import type { ListWatch } from '../kube/list-watch.ts';
import type { Meta } from '../model/objects.ts';

/** A watch that is merely busy gets there sooner, and far more cheaply than a list would. */
const PATIENCE_MS = 500;

/** A running informer, and whether Services may be planned from what it holds. */
export class Cache {
  readonly resource: string;
  readonly informer: Omit<Informer, 'run'>;
  readonly #stopper = new AbortController();
  readonly #subscribers = new Set<() => void>();
  /** How many earlier views it has yet to show itself no older than. */
  #proofsDue = 0;

  constructor(source: ListWatch<Meta>, feed: Feed<Meta>, connection: Connection) {
    const informer = new Informer(source, feed, connection, () => this.#announce());
    this.resource = source.plural;
    this.informer = informer;
    void informer.run(this.#stopper.signal);
  }

  get stopped(): AbortSignal {
    return this.#stopper.signal;
  }

  get isComplete(): boolean {
    return this.informer.hasSynced && this.#proofsDue === 0;
  }

  /** The listener is called when `isComplete` or the informer's health may have changed. */
  subscribe(listener: () => void): void {
    this.#subscribers.add(listener);
  }

  /** Resolves once it is complete. Rejects if rights are missing; it keeps trying all the same. */
  completion(): Promise<void> {
    return new Promise((resolve, reject) =>
      this.subscribe(() => {
        if (this.isComplete) resolve();
        else if (this.informer.refusal) reject(this.informer.refusal);
      }),
    );
  }

  /** Makes it incomplete until it has reached the mark, or without one the server's present state. */
  prove(mark: Mark | undefined): void {
    this.#proofsDue++;
    void this.informer.catchUp(PATIENCE_MS, mark).then(() => {
      this.#proofsDue--;
      this.#announce();
    });
    this.#announce();
  }

  stop(): void {
    this.#subscribers.clear();
    this.#stopper.abort();
  }

  #announce(): void {
    for (const listener of this.#subscribers) listener();
  }
}
