// A Lease expires once its record has stood unchanged for its duration on our own clock, as in client-go.
// The holder's clock counts only at first sight, when nothing else can tell a dead Lease from a live one.
import { keyOf, type Lease, type LeaseState, type Named } from './objects.ts';

/** A Lease that is overdue by more than this at first sight is taken as dead. */
const MAX_SKEW_MS = 5 * 60_000;

/** One version of a Lease's record, and when it was first seen. */
export interface Sighting {
  readonly lease: Lease;
  /** When the Lease expires, on our monotonic clock. */
  readonly expires: number;
  readonly isOverdue: boolean;
}

/** The present record of each Lease. */
export class Sightings {
  readonly #last = new Map<string, Sighting>();

  /** Records a version of the Lease. `lease` is undefined if the Lease does not exist. */
  note(id: Named, lease: Lease | undefined, now: number, wallTime: number): Sighting | undefined {
    if (!lease) return void this.forget(id);
    const sighting = sight(lease, this.#last.get(keyOf(id)), now, wallTime);
    this.#last.set(keyOf(id), sighting);
    return sighting;
  }

  forget(id: Named): void {
    this.#last.delete(keyOf(id));
  }
}

function sight(lease: Lease, last: Sighting | undefined, now: number, wallTime: number): Sighting {
  const { uid, holder, renewed, durationSeconds } = lease;
  const known = last?.lease.uid === uid ? last.lease : undefined;
  if (
    last &&
    known?.holder === holder &&
    known.renewed === renewed &&
    known.durationSeconds === durationSeconds
  )
    return last;
  // A Lease that states no duration or no time never expires.
  const durationMs = renewed > 0 && durationSeconds > 0 ? durationSeconds * 1000 : Infinity;
  const overdueMs = known ? 0 : wallTime - renewed * 1000 - durationMs;
  return { lease, expires: overdueMs > MAX_SKEW_MS ? -Infinity : now + durationMs, isOverdue: overdueMs > 0 };
}

export function leaseStateAt(sighting: Sighting | undefined, now: number): LeaseState {
  if (!sighting) return { status: 'missing' };
  const { holder } = sighting.lease;
  if (holder === '') return { status: 'released' };
  if (now >= sighting.expires) return { status: 'expired' };
  return { status: sighting.isOverdue ? 'overdue' : 'held', holder };
}
