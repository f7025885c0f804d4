import type { Store } from '../../indexes/store.ts';
import type { Connection } from '../../kube/connection.ts';
import type { Checkpoint } from '../../kube/cursor.ts';
import type { Feed } from '../../kube/feed.ts';
import { listWatchOf } from '../../kube/list-watch.ts';
import { type Pace, paced } from '../../kube/paced.ts';
import type { Resource, Scope } from '../../kube/resource.ts';
import type { Meta } from '../../model/objects.ts';
import { RateLimiter } from '../../runtime/rate-limiter.ts';
import { Cache } from './cache.ts';

/** Which Services are planned from a cache: all in its scope, those that name its objects, or none. */
export type Dependents = 'all' | 'some' | 'none';

/** A store, and the objects that fill it. */
export interface WatchedStore<T extends Meta> {
  readonly resource: Resource<T>;
  readonly labelSelector?: string;
  readonly store: Store<T>;
  /** Where the informer delivers, if not to the store itself. */
  readonly feed?: Feed<T>;
}

interface Entry {
  /** Names the cache in a hand-over, so it is the same in every replica. A star marks a filtered cache. */
  readonly key: string;
  readonly dependents: Dependents;
}

/** Owns all informers of the process: it starts, rate-limits and stops them, and records how far they have read. */
export class Caches {
  readonly #connection: Connection;
  readonly #entries = new Map<Cache, Entry>();
  readonly #stopper = new AbortController();
  readonly #paces: Record<Dependents, Pace>;

  constructor(connection: Connection) {
    const limiter = (perSecond: number): RateLimiter =>
      new RateLimiter(connection.clock, perSecond, perSecond);
    this.#connection = connection;
    // Lease watches get limiters of their own, because tenants can create many and must not delay the other watches.
    this.#paces = {
      all: { refusals: limiter(5) },
      some: { refusals: limiter(2), lists: limiter(50) },
      none: { refusals: limiter(1) },
    };
  }

  get stopped(): AbortSignal {
    return this.#stopper.signal;
  }

  start<T extends Meta>(resource: Resource<T>, scope: Scope, feed: Feed<T>, dependents: Dependents): Cache {
    const listWatch = paced(listWatchOf(this.#connection.api, resource, scope), this.#paces[dependents]);
    const cache = new Cache(listWatch, feed, this.#connection);
    const key = `${listWatch.plural}${scope.labelSelector ? '*' : ''}/${listWatch.namespace ?? ''}`;
    this.#entries.set(cache, { key, dependents });
    cache.stopped.addEventListener('abort', () => this.#entries.delete(cache));
    return cache;
  }

  /** Returns the checkpoints of all caches, which a leader that has stopped writing leaves for its successor. */
  handOver(): string {
    const checkpoints: Record<string, Checkpoint | undefined> = {};
    for (const [cache, { key, dependents }] of this.#entries) {
      if (dependents === 'all' && cache.isComplete) checkpoints[key] = cache.informer.checkpoint;
    }
    return JSON.stringify(checkpoints);
  }

  /**
   * Makes each cache incomplete until it has reached the previous leader's checkpoint. A leader that wrote from an older
   * view could withdraw addresses that its predecessor rightly added.
   */
  catchUpWith(handOver: string | undefined): void {
    const checkpoints = checkpointsIn(handOver);
    for (const [cache, { key, dependents }] of this.#entries) {
      if (dependents !== 'none') cache.catchUp(checkpoints.get(key));
    }
  }

  stop(): void {
    this.#stopper.abort();
    for (const cache of this.#entries.keys()) cache.stop();
  }
}

/** An entry that cannot be parsed is left out. Its cache then catches up with the server, which may cost a list. */
function checkpointsIn(handOver = '{}'): Map<string, Checkpoint> {
  const isCheckpoint = ({ version, newest }: Checkpoint): boolean => /^\d+ \d*$/.test(`${version} ${newest}`);
  try {
    return new Map(
      Object.entries(JSON.parse(handOver) as Record<string, Checkpoint>).filter(([, checkpoint]) =>
        isCheckpoint(checkpoint),
      ),
    );
  } catch {
    return new Map();
  }
}
