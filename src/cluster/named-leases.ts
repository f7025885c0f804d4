import { isDeepStrictEqual } from 'node:util';
import { MultiMap } from '../indexes/multimap.ts';
import type { Store } from '../indexes/store.ts';
import { onlyNamed } from '../kube/client/api.ts';
import { type Connection, Informer } from '../kube/informer.ts';
import { LEASES } from '../kube/resources.ts';
import { fromKey, keyOf, type Lease, type LeaseState, type Named } from '../model/objects.ts';
import { leaseExpiry, leaseStateAt } from '../model/project.ts';
import type { Cancel } from '../runtime/clock.ts';
import { messageOf } from '../runtime/errors.ts';

const REREAD_MS = 1_000;

/** Watches the Leases that Services name, and no others. */
export class NamedLeases {
  onChange: (serviceKey: string) => void = () => undefined;
  readonly #connection: Connection;
  readonly #states: Store<Named & LeaseState>;
  readonly #leaseOfService = new Map<string, string>();
  readonly #servicesOfLease = new MultiMap<string, string>();
  readonly #watches = new Map<string, LeaseWatch>();

  constructor(connection: Connection, states: Store<Named & LeaseState>) {
    this.#connection = connection;
    this.#states = states;
  }

  follow(serviceKey: string, lease: Named | undefined): void {
    const [before, after] = [this.#leaseOfService.get(serviceKey), lease && keyOf(lease)];
    if (before === after) return;
    if (before) this.#unfollow(serviceKey, before);
    if (!after) return;
    this.#leaseOfService.set(serviceKey, after);
    this.#servicesOfLease.add(after, serviceKey);
    if (this.#watches.has(after)) return;
    const watch = new LeaseWatch(this.#connection, fromKey(after), (state) => {
      const entry = { ...fromKey(after), ...state };
      if (isDeepStrictEqual(entry, this.#states.get(entry))) return;
      this.#states.put(entry);
      for (const key of this.#servicesOfLease.get(after)) this.onChange(key);
    });
    this.#watches.set(after, watch);
  }

  /** A Lease that was never read is not waited for: its Service keeps what is published. */
  async catchUp(): Promise<void> {
    const read = [...this.#watches].filter(
      ([key]) => (this.#states.get(fromKey(key))?.status ?? 'unknown') !== 'unknown',
    );
    await Promise.all(read.map(([, watch]) => watch.informer.catchUp()));
  }

  stop(): void {
    for (const watch of this.#watches.values()) watch.stop();
  }

  #unfollow(serviceKey: string, leaseKey: string): void {
    this.#leaseOfService.delete(serviceKey);
    this.#servicesOfLease.delete(leaseKey, serviceKey);
    if (this.#servicesOfLease.get(leaseKey).size > 0) return;
    this.#watches.get(leaseKey)?.stop();
    this.#watches.delete(leaseKey);
    this.#states.delete(fromKey(leaseKey));
  }
}

/** Reports one Lease's state. It calls a Lease expired only after a live read: a slow watch is no expiry. */
class LeaseWatch {
  readonly informer: Informer<Lease>;
  readonly #connection: Connection;
  readonly #id: Named;
  readonly #report: (state: LeaseState) => void;
  #version = 0;
  #cancelTimer: Cancel | undefined;
  #stopped = false;

  constructor(connection: Connection, id: Named, report: (state: LeaseState) => void) {
    this.#connection = connection;
    this.#id = id;
    this.#report = report;
    this.informer = new Informer(connection, LEASES, onlyNamed(id), {
      get: () => undefined,
      put: (lease) => this.#see(lease, lease.resourceVersion, false),
      delete: ({ resourceVersion }) => this.#see(undefined, resourceVersion, false),
      listing: () => (this.#version = 0),
      replace: ([lease], _namespace, resourceVersion) =>
        this.#see(lease, lease?.resourceVersion ?? resourceVersion, true),
    });
    this.informer.synced.catch((error: unknown) => {
      if (!this.#stopped) report({ status: 'unknown', refusal: messageOf(error) });
    });
  }

  stop(): void {
    this.#stopped = true;
    this.#cancelTimer?.();
    this.informer.stop();
  }

  #see(lease: Lease | undefined, resourceVersion: string, isLive: boolean): void {
    if (this.#stopped || Number(resourceVersion) < this.#version) return;
    this.#version = Number(resourceVersion);
    this.#cancelTimer?.();
    const state = leaseStateAt(lease, Date.now());
    if (state.status === 'expired' && !isLive) return this.#rereadAfter(0);
    if (lease && state.status === 'held') this.#rereadAfter(leaseExpiry(lease) - Date.now() + 1);
    this.#report(state);
  }

  #rereadAfter(ms: number): void {
    if (this.#stopped) return;
    this.#cancelTimer?.();
    this.#cancelTimer = this.#connection.clock.after(ms, () => {
      const version = String(this.#version);
      this.#connection.api.get(LEASES, this.#id).then(
        (lease) => this.#see(lease, lease?.resourceVersion ?? version, true),
        () => this.#rereadAfter(REREAD_MS),
      );
    });
  }
}
