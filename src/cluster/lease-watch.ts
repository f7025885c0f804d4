import { Store } from '../indexes/store.ts';
import type { Connection } from '../kube/connection.ts';
import { LEASES, type Scope } from '../kube/resource.ts';
import { leaseStateAt, type Sightings } from '../model/lease-expiry.ts';
import type { Lease, LeaseState, Named } from '../model/objects.ts';
import type { Cancel, Clock } from '../runtime/clock.ts';
import type { Cache } from './cache.ts';
import type { Caches } from './caches.ts';

const PATIENCE_MS = 200;

/** Watches some Leases. It calls one expired only once it has caught up: a slow watch is no expiry. */
export class LeaseWatch {
  readonly #clock: Clock;
  readonly #leases = new Store<Lease>();
  readonly #cache: Cache;
  readonly #onChange: (names?: readonly string[]) => void;
  /** A Lease expires with no event. */
  readonly #expiryTimers = new Map<string, Cancel>();
  /** Leases that look expired, while the watch catches up. */
  readonly #doubtful = new Set<string>();
  /** Every renewal made before this time has been seen. */
  #caughtUpTo: number;

  /** `onChange` gets the names to read again; none if that is all of them. */
  constructor(
    { clock }: Connection,
    caches: Caches,
    scope: Scope,
    onChange: (names?: readonly string[]) => void,
  ) {
    this.#clock = clock;
    this.#onChange = onChange;
    this.#caughtUpTo = clock.now();
    this.#cache = caches.start(LEASES, scope, this.#leases, 'some');
    this.#cache.subscribe(onChange);
    this.#cache.stopped.addEventListener('abort', () => this.#expiryTimers.forEach((cancel) => cancel()));
    this.#leases.subscribe((before, after) => onChange([(after ?? before)?.name ?? '']));
  }

  get refusal(): string | undefined {
    return this.#cache.informer.refusal?.message;
  }

  get isReadable(): boolean {
    return this.#cache.isComplete && !this.refusal;
  }

  /** The sightings outlive a watch, as another may take over from it. */
  read(id: Named, sightings: Sightings): LeaseState {
    const { refusal } = this;
    if (!this.isReadable) return { status: 'unknown', ...(refusal && { refusal }) };
    const now = this.#clock.now();
    const sighting = sightings.note(id, this.#leases.get(id), now, this.#clock.wallTime());
    const state = leaseStateAt(sighting, now);
    if (sighting && 'holder' in state) this.#changeAfter(id.name, sighting.expires - now);
    if (!sighting || state.status !== 'expired' || sighting.expires <= this.#caughtUpTo) return state;
    if (this.#doubtful.size === 0) void this.#catchUp(now);
    this.#doubtful.add(id.name);
    return { status: 'unknown' };
  }

  stop(): void {
    this.#cache.stop();
  }

  #changeAfter(name: string, ms: number): void {
    this.#expiryTimers.get(name)?.();
    const expire = (): void => {
      this.#expiryTimers.delete(name);
      this.#onChange([name]);
    };
    this.#expiryTimers.set(name, this.#clock.after(ms, expire));
  }

  async #catchUp(now: number): Promise<void> {
    await this.#cache.informer.catchUp(PATIENCE_MS);
    if (this.#cache.stopped.aborted) return;
    const names = [...this.#doubtful];
    this.#doubtful.clear();
    this.#caughtUpTo = now;
    this.#onChange(names);
  }
}
