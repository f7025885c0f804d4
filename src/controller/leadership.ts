import { setMaxListeners } from 'node:events';
import type { Caches } from '../cluster/caches.ts';
import type { Connection } from '../kube/connection.ts';
import { type ElectionOptions, Elector, type Term } from '../kube/elector.ts';
import { leaseLock } from '../kube/lease-lock.ts';
import { LEASES, onlyNamed } from '../kube/resource.ts';
import type { Named } from '../model/objects.ts';
import { type Clock, sleep, untilAborted } from '../runtime/clock.ts';

/** The right to write, for as long as it lasts. */
export interface Permit {
  readonly ended: AbortSignal;
  /** Throws once the permit has ended. */
  readonly check: () => void;
}

export interface Election extends ElectionOptions {
  readonly lease: Named;
}

/** Resolves once the permit has ended and no write is in flight. */
type Lead = (permit: Permit) => Promise<void>;

/** With a watch dead for this long, another replica is the better leader. */
const BLIND_MS = 20_000;
const HEALTH_CHECK_MS = 1_000;

export function permitUntil(ended: AbortSignal, isValid = (): boolean => true): Permit {
  // Every write that waits for the rate limiter listens to it.
  setMaxListeners(0, ended);
  const check = (): void => {
    if (ended.aborted || !isValid()) throw new Error('no longer the leader');
  };
  return { ended, check };
}

/** Stands for election until `stop` aborts, and calls `lead` once in each term. */
export async function leadWhenElected(
  connection: Connection,
  caches: Caches,
  election: Election,
  stop: AbortSignal,
  lead: Lead,
): Promise<void> {
  // The timeout leaves time for a second attempt before the deadline.
  const lock = leaseLock(connection.api, election.lease, Math.max(1000, election.renewDeadlineMs / 3));
  const elector = new Elector(lock, election, connection);
  const wake = (): void => elector.wake();
  const feed = { get: () => undefined, put: wake, delete: wake, replace: wake };
  caches.start(LEASES, onlyNamed(election.lease), feed, 'none');

  for (let term; (term = await elector.campaign(() => caches.failingForMs < BLIND_MS, stop));) {
    await serve(term, connection, caches, stop, lead);
  }
}

async function serve(
  term: Term,
  { clock, log }: Connection,
  caches: Caches,
  stop: AbortSignal,
  lead: Lead,
): Promise<void> {
  const ended = new AbortController();
  const end = (): void => ended.abort();
  for (const signal of [stop, term.lost]) signal.addEventListener('abort', end);
  if (stop.aborted) end();
  void untilBlind(clock, caches, ended.signal).then(end);

  log.info('took the Lease');
  // Writing from an older view than the last leader's could withdraw addresses that it rightly added.
  if (term.hasPredecessor) await untilAborted(caches.catchUp(), ended.signal);
  if (!ended.signal.aborted) await lead(permitUntil(ended.signal, () => term.isValid()));

  stop.removeEventListener('abort', end);
  if (!stop.aborted) {
    const failing = caches
      .health()
      .flatMap(({ resource, failingForMs }) => (failingForMs > 0 ? [resource] : []));
    if (term.isValid())
      log.warn('giving up the Lease: a watch stays dead', { failing: [...new Set(failing)] });
    else log.warn('lost the Lease');
  }
  await term.release();
}

async function untilBlind(clock: Clock, caches: Caches, ended: AbortSignal): Promise<void> {
  while (!ended.aborted && caches.failingForMs < BLIND_MS) await sleep(clock, HEALTH_CHECK_MS, ended);
}
