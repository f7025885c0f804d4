import type { Connection } from '../../kube/connection.ts';
import type { Checkpoint } from '../../kube/cursor.ts';
import type { Feed } from '../../kube/feed.ts';
import { Informer } from '../../kube/informer.ts';
import type { ListWatch } from '../../kube/list-watch.ts';
import type { Meta } from '../../model/objects.ts';

/** How long a catch-up waits for the watch before it lists. A busy watch catches up in less, and costs far less. */
const PATIENCE_MS = 500;

/** A running informer, and whether Services may be planned from what it holds. */
export class Cache {
  readonly resource: string;
  readonly informer: Omit<Informer, 'run'>;
  readonly #stopper = new AbortController();
  readonly #subscribers = new Set<() => void>();
  /** The number of catch-ups that are still pending. */
  #pendingCatchUps = 0;

  constructor(listWatch: ListWatch<Meta>, feed: Feed<Meta>, connection: Connection) {
    const informer = new Informer(listWatch, feed, connection, () => this.#announce());
    this.resource = listWatch.plural;
    this.informer = informer;
    void informer.run(this.#stopper.signal);
  }

  get stopped(): AbortSignal {
    return this.#stopper.signal;
  }

  get isComplete(): boolean {
    return this.informer.hasSynced && this.#pendingCatchUps === 0;
  }

  /** The listener is called when `isComplete` or the informer's health may have changed. */
  subscribe(listener: () => void): void {
    this.#subscribers.add(listener);
  }

  /** Resolves once the cache is complete. Rejects if rights are missing, although the informer keeps trying. */
  completion(): Promise<void> {
    return new Promise((resolve, reject) =>
      this.subscribe(() => {
        if (this.isComplete) resolve();
        else if (this.informer.refusal) reject(this.informer.refusal);
      }),
    );
  }

  /** Makes the cache incomplete until it has reached the checkpoint or, without one, the server's present state. */
  catchUp(checkpoint: Checkpoint | undefined): void {
    this.#pendingCatchUps++;
    void this.informer.catchUp(PATIENCE_MS, checkpoint).then(() => {
      this.#pendingCatchUps--;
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
