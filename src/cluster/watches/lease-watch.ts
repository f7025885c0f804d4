import { Store } from '../../indexes/store.ts';
import { LEASES, type Scope } from '../../kube/resource.ts';
import { leaseStateAt, type Sightings } from '../../model/lease-expiry.ts';
import type { Lease, LeaseState, Named } from '../../model/objects.ts';
import type { Cancel, Clock } from '../../runtime/clock.ts';
import type { Cache } from './cache.ts';
import type { Caches } from './caches.ts';

const PATIENCE_MS = 200;

/** Watches some Leases. It reports one as expired only after catching up, so a lagging watch causes no false expiry. */
export class LeaseWatch {
  readonly cache: Cache;
  readonly #clock: Clock;
  readonly #leases = new Store<Lease>();
  readonly #onChange: (name: string) => void;
  /** No watch event tells that a Lease has expired, so each Lease has a timer. */
  readonly #expiryTimers = new Map<string, Cancel>();
  /** The Leases that look expired, and wait for the watch to catch up. */
  readonly #doubtful = new Set<string>();
  /** Every renewal made before this time has been seen. */
  #caughtUpTo: number;

  /** `onChange` gets the name of a Lease whose state may have changed. */
  constructor(clock: Clock, caches: Caches, scope: Scope, onChange: (name: string) => void) {
    this.#clock = clock;
    this.#onChange = onChange;
    this.#caughtUpTo = clock.now();
    this.cache = caches.start(LEASES, scope, this.#leases, 'some');
    this.cache.stopped.addEventListener('abort', () => this.#expiryTimers.forEach((cancel) => cancel()));
    this.#leases.subscribe((before, after) => onChange((after ?? before)?.name ?? ''));
  }

  versionOf(id: Named): string | undefined {
    return this.#leases.get(id)?.resourceVersion;
  }

  /** The caller keeps the `sightings`, because another watch may take over from this one. */
  read(id: Named, sightings: Sightings): LeaseState {
    const refusal = this.cache.informer.refusal?.message;
    if (refusal || !this.cache.isComplete) return { status: 'unknown', ...(refusal && { refusal }) };
    const now = this.#clock.now();
    const sighting = sightings.note(id, this.#leases.get(id), now, this.#clock.wallTime());
    const state = leaseStateAt(sighting, now);
    if (sighting && 'holder' in state) this.#changeAfter(id.name, sighting.expires - now);
    if (!sighting || state.status !== 'expired' || sighting.expires <= this.#caughtUpTo) return state;
    if (this.#doubtful.size === 0) void this.#catchUp(now);
    this.#doubtful.add(id.name);
    return { status: 'unknown' };
  }

  #changeAfter(name: string, ms: number): void {
    this.#expiryTimers.get(name)?.();
    const expire = (): void => {
      this.#expiryTimers.delete(name);
      this.#onChange(name);
    };
    this.#expiryTimers.set(name, this.#clock.after(ms, expire));
  }

  async #catchUp(now: number): Promise<void> {
    await this.cache.informer.catchUp(PATIENCE_MS);
    if (this.cache.stopped.aborted) return;
    const names = [...this.#doubtful];
    this.#doubtful.clear();
    this.#caughtUpTo = now;
    for (const name of names) this.#onChange(name);
  }
}
