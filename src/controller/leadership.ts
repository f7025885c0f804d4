import { setMaxListeners } from 'node:events';
import type { Caches } from '../cluster/watches/caches.ts';
import type { Coverage } from '../cluster/watches/coverage.ts';
import type { Connection } from '../kube/connection.ts';
import { type ElectionOptions, Elector, type Term } from '../kube/elector.ts';
import { listeningFeed } from '../kube/feed.ts';
import { leaseLock, type Marks } from '../kube/lease-lock.ts';
import { LEASES, onlyNamed } from '../kube/resource.ts';
import type { Lease, Named } from '../model/objects.ts';
import { sleep } from '../runtime/clock.ts';
import { HolderWatch } from './holder-watch.ts';

/** The right to write during one term of leadership. */
export interface Permit {
  readonly ended: AbortSignal;
  /** Throws once the permit has ended. */
  readonly check: () => void;
}

export interface Election extends ElectionOptions {
  readonly lease: Named;
  /** Whether the replicas run in pods of the Lease's namespace, and name themselves in their termination logs. */
  readonly watchesHolder: boolean;
}

/** Does the leader's work. It resolves once the permit has ended and no write is in flight. */
type Lead = (permit: Permit) => Promise<void>;

/** client-go's leader health check allows the same time. */
const STUCK_AFTER_EXPIRY_MS = 20_000;
const HEALTH_CHECK_MS = 1_000;

export function permitUntil(ended: AbortSignal, isValid = (): boolean => true): Permit {
  // Every write that waits for the rate limiter listens to this signal, so Node's limit on listeners is lifted.
  setMaxListeners(0, ended);
  const check = (): void => {
    if (ended.aborted || !isValid()) throw new Error('no longer the leader');
  };
  return { ended, check };
}

/** Decides when this replica may write. */
export class Leadership {
  readonly #connection: Connection;
  readonly #caches: Caches;
  readonly #coverage: Coverage;
  readonly #election: Election & { readonly marks: Marks };
  #term: Term | undefined;

  constructor(
    connection: Connection,
    caches: Caches,
    coverage: Coverage,
    election: Election & { readonly marks: Marks },
  ) {
    this.#connection = connection;
    this.#caches = caches;
    this.#coverage = coverage;
    this.#election = election;
  }

  /** Whether this replica has neither renewed its Lease nor stepped down, long after the Lease expired. */
  get isStuck(): boolean {
    return (this.#term?.unrenewedForMs() ?? 0) > this.#election.leaseDurationMs + STUCK_AFTER_EXPIRY_MS;
  }

  /** Stands for election until `stop` aborts, and calls `lead` once in each term. */
  async run(stop: AbortSignal, lead: Lead): Promise<void> {
    const [connection, election] = [this.#connection, this.#election];
    // The timeout leaves time for a second attempt before the deadline.
    const lock = leaseLock(
      connection.api,
      election.lease,
      election.marks,
      Math.max(1000, election.renewDeadlineMs / 3),
    );
    const elector = new Elector(lock, election, connection);
    const holders = new HolderWatch(this.#caches, election.lease.namespace, (holder) =>
      elector.noteEnded(holder),
    );
    const feed = listeningFeed<Lease>(({ holder }) => {
      if (election.watchesHolder) holders.follow(holder === election.identity ? '' : holder);
      elector.wake();
    });
    this.#caches.start(LEASES, onlyNamed(election.lease), feed, 'none');

    while ((this.#term = await elector.campaign(() => !this.#coverage.hasLostWatches, stop))) {
      await this.#serve(this.#term, stop, lead);
      this.#term = undefined;
    }
  }

  async #serve(term: Term, stop: AbortSignal, lead: Lead): Promise<void> {
    const [{ log }, coverage] = [this.#connection, this.#coverage];
    const ended = new AbortController();
    const end = (): void => ended.abort();
    for (const signal of [stop, term.lost]) signal.addEventListener('abort', end);
    if (stop.aborted) end();
    void this.#untilWatchesAreLost(ended.signal).then(end);

    log.info('took the Lease');
    if (term.hasPredecessor) this.#caches.catchUpWith(term.handOver);
    await coverage.until(() => coverage.servesAny, ended.signal);
    if (!ended.signal.aborted) await lead(permitUntil(ended.signal, () => term.isValid()));

    stop.removeEventListener('abort', end);
    if (!stop.aborted) {
      if (!term.isValid()) log.warn('lost the Lease');
      else
        log.warn('giving up the Lease, because a watch keeps failing', {
          failing: coverage.failingResources,
        });
    }
    await term.release(this.#caches.handOver());
  }

  async #untilWatchesAreLost(ended: AbortSignal): Promise<void> {
    while (!ended.aborted && !this.#coverage.hasLostWatches)
      await sleep(this.#connection.clock, HEALTH_CHECK_MS, ended);
  }
}
