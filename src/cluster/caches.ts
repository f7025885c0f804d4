import type { Connection } from '../kube/connection.ts';
import type { Mark } from '../kube/cursor.ts';
import type { Feed } from '../kube/informer.ts';
import { listWatchOf } from '../kube/list-watch.ts';
import { paced, type Pace } from '../kube/paced.ts';
import type { Resource, Scope } from '../kube/resource.ts';
import type { Meta } from '../model/objects.ts';
import { RateLimiter } from '../runtime/rate-limiter.ts';
import { Cache } from './cache.ts';

/** Which Services are planned from a cache: all in its scope, those that name its objects, or none. */
export type Dependents = 'all' | 'some' | 'none';

interface Entry {
  /** The same in every replica. A star marks a cache of only some of the objects. */
  readonly key: string;
  readonly dependents: Dependents;
}

/** The one owner of a process's informers. It starts, paces and stops them, and hands their state on. */
export class Caches {
  readonly #connection: Connection;
  readonly #entries = new Map<Cache, Entry>();
  readonly #stopper = new AbortController();
  readonly #paces: Record<Dependents, Pace>;

  constructor(connection: Connection) {
    const limiter = (perSecond: number): RateLimiter =>
      new RateLimiter(connection.clock, perSecond, perSecond);
    this.#connection = connection;
    // Tenants decide how many caches of the second kind there are, so those cannot delay the others.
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
    const source = paced(listWatchOf(this.#connection.api, resource, scope), this.#paces[dependents]);
    const cache = new Cache(source, feed, this.#connection);
    const key = `${source.plural}${scope.labelSelector ? '*' : ''}/${source.namespace ?? ''}`;
    this.#entries.set(cache, { key, dependents });
    cache.stopped.addEventListener('abort', () => this.#entries.delete(cache));
    return cache;
  }

  /** What a leader that has stopped writing tells the next: the views that it wrote from. */
  handOver(): string {
    const marks: Record<string, Mark | undefined> = {};
    for (const [cache, { key, dependents }] of this.#entries) {
      if (dependents === 'all' && cache.isComplete) marks[key] = cache.informer.mark;
    }
    return JSON.stringify(marks);
  }

  /**
   * Writing from an older view than the last leader's could withdraw addresses that it rightly added. So each
   * cache is incomplete until it has caught up.
   */
  takeOver(handOver: string | undefined): void {
    const marks = marksIn(handOver);
    for (const [cache, { key, dependents }] of this.#entries) {
      if (dependents !== 'none') cache.prove(marks.get(key));
    }
  }

  stop(): void {
    this.#stopper.abort();
    for (const cache of this.#entries.keys()) cache.stop();
  }
}

/** What cannot be read is left out, which only costs a list. */
function marksIn(handOver = '{}'): Map<string, Mark> {
  const isMark = ({ version, newest }: Mark): boolean => /^\d+ \d*$/.test(`${version} ${newest}`);
  try {
    return new Map(
      Object.entries(JSON.parse(handOver) as Record<string, Mark>).filter(([, mark]) => isMark(mark)),
    );
  } catch {
    return new Map();
  }
}
