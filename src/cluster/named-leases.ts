import { isDeepStrictEqual } from 'node:util';
import { indexBy, type KeyedIndex } from '../indexes/keyed-index.ts';
import type { Store } from '../indexes/store.ts';
import type { Connection } from '../kube/connection.ts';
import { LEASES, onlyNamed } from '../kube/resource.ts';
import { keyOf, type Lease, type LeaseState, type Named, type Service } from '../model/objects.ts';
import { leaseExpiry, leaseStateAt } from '../model/project.ts';
import { isOlder, NO_VERSION } from '../model/version.ts';
import { leasesOf } from '../plan/claim.ts';
import type { Settings } from '../plan/world.ts';
import type { Cancel } from '../runtime/clock.ts';
import { messageOf } from '../runtime/errors.ts';
import type { Cache, Caches } from './caches.ts';

const REREAD_MS = 1_000;

/** The Services that name each Lease, by its key. */
export function servicesByLease<S extends Service>(services: Store<S>, settings: Settings): KeyedIndex<S> {
  return indexBy(services, (service) => leasesOf(service, settings).map(keyOf));
}

/** Feeds a store with the state of the Leases that Services name, and of no others. */
export function followNamedLeases<S extends Service>(
  connection: Connection,
  caches: Caches,
  { services, leases }: { services: Store<S>; leases: Store<Named & LeaseState> },
  settings: Settings,
): void {
  const naming = servicesByLease(services, settings);
  const watches = new Map<string, LeaseWatch>();
  const report = (state: Named & LeaseState): void => {
    if (!isDeepStrictEqual(state, leases.get(state))) leases.put(state);
  };
  services.subscribe((before, after) => {
    for (const id of [...leasesOf(before, settings), ...leasesOf(after, settings)]) {
      const key = keyOf(id);
      if (naming.get(key).size === 0) {
        watches.get(key)?.cache.stop();
        watches.delete(key);
        leases.delete(id);
      } else if (!watches.has(key)) {
        watches.set(key, new LeaseWatch(connection, caches, id, (state) => report({ ...id, ...state })));
      }
    }
  });
}

/** Reports one Lease's state. It calls a Lease expired only after a live read: a slow watch is no expiry. */
class LeaseWatch {
  readonly cache: Cache;
  readonly #connection: Connection;
  readonly #id: Named;
  readonly #report: (state: LeaseState) => void;
  #version = NO_VERSION;
  #cancelTimer: Cancel | undefined;

  constructor(connection: Connection, caches: Caches, id: Named, report: (state: LeaseState) => void) {
    this.#connection = connection;
    this.#id = id;
    this.#report = report;
    this.cache = caches.start(
      LEASES,
      onlyNamed(id),
      {
        get: () => undefined,
        put: (lease) => this.#see(lease, lease.resourceVersion, false),
        delete: ({ resourceVersion }) => this.#see(undefined, resourceVersion, false),
        listing: () => (this.#version = NO_VERSION),
        replace: ([lease], _namespace, resourceVersion) =>
          this.#see(lease, lease?.resourceVersion ?? resourceVersion, true),
      },
      'some',
    );
    this.cache.stopped.addEventListener('abort', () => this.#cancelTimer?.());
    this.cache.synced.catch((error: unknown) => {
      if (!this.cache.stopped.aborted) report({ status: 'unknown', refusal: messageOf(error) });
    });
  }

  #see(lease: Lease | undefined, resourceVersion: string, isLive: boolean): void {
    if (this.cache.stopped.aborted || isOlder(resourceVersion, this.#version)) return;
    this.#version = resourceVersion;
    this.#cancelTimer?.();
    const now = this.#connection.clock.wallTime();
    const state = leaseStateAt(lease, now);
    if (state.status === 'expired' && !isLive) return this.#rereadAfter(0);
    if (lease && state.status === 'held') this.#rereadAfter(leaseExpiry(lease) - now + 1);
    this.#report(state);
  }

  #rereadAfter(ms: number): void {
    if (this.cache.stopped.aborted) return;
    this.#cancelTimer?.();
    this.#cancelTimer = this.#connection.clock.after(ms, () => {
      const version = this.#version;
      this.#connection.api.get(LEASES, this.#id).then(
        (lease) => this.#see(lease, lease?.resourceVersion ?? version, true),
        () => this.#rereadAfter(REREAD_MS),
      );
    });
  }
}
