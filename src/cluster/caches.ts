import type { Connection } from '../kube/connection.ts';
import { type Feed, Informer } from '../kube/informer.ts';
import { listWatchOf } from '../kube/list-watch.ts';
import type { Resource, Scope } from '../kube/resource.ts';
import type { Meta } from '../model/objects.ts';

/** Which Services are planned from a cache: all, those that name its object, or none. */
export type Dependents = 'all' | 'some' | 'none';

export interface Cache {
  /** Rejects if rights are missing. The cache keeps trying all the same. */
  readonly synced: Promise<void>;
  readonly stopped: AbortSignal;
  stop(): void;
}

export interface CacheHealth {
  readonly resource: string;
  readonly dependents: Dependents;
  readonly failingForMs: number;
}

interface Entry {
  readonly informer: Pick<Informer, 'synced' | 'hasListed' | 'failingForMs' | 'catchUp'>;
  readonly resource: string;
  readonly dependents: Dependents;
  readonly stopper: AbortController;
  wasRefused: boolean;
}

/** The one owner of a process's informers. It starts and stops them, and knows their health. */
export class Caches {
  readonly #connection: Connection;
  readonly #entries = new Set<Entry>();

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  start<T extends Meta>(resource: Resource<T>, scope: Scope, feed: Feed<T>, dependents: Dependents): Cache {
    const informer = new Informer(listWatchOf(this.#connection.api, resource, scope), feed, this.#connection);
    const stopper = new AbortController();
    const entry = { informer, resource: resource.plural, dependents, stopper, wasRefused: false };
    this.#entries.add(entry);
    stopper.signal.addEventListener('abort', () => this.#entries.delete(entry));
    informer.synced.catch(() => (entry.wasRefused = true));
    void informer.run(stopper.signal);
    return { synced: informer.synced, stopped: stopper.signal, stop: () => stopper.abort() };
  }

  health(): CacheHealth[] {
    return [...this.#entries].map(({ resource, dependents, informer }) => ({
      resource,
      dependents,
      failingForMs: informer.failingForMs,
    }));
  }

  /** Of the worst cache that every Service depends on. */
  get failingForMs(): number {
    return this.health().reduce(
      (worst, { dependents, failingForMs }) => Math.max(worst, dependents === 'all' ? failingForMs : 0),
      0,
    );
  }

  /** Resolves once every cache that all Services depend on is complete. */
  async synced(): Promise<void> {
    const required = [...this.#entries].filter(({ dependents }) => dependents === 'all');
    await Promise.all(required.map(({ informer }) => informer.synced));
  }

  /** A cache of only some Services is not waited for if it has never worked: they keep what is published. */
  async catchUp(): Promise<void> {
    const isWorking = ({ informer, wasRefused }: Entry): boolean =>
      informer.hasListed && (!wasRefused || informer.failingForMs === 0);
    const read = [...this.#entries].filter(
      (entry) => entry.dependents === 'all' || (entry.dependents === 'some' && isWorking(entry)),
    );
    await Promise.all(read.map(({ informer }) => informer.catchUp()));
  }

  stop(): void {
    for (const { stopper } of this.#entries) stopper.abort();
  }
}
