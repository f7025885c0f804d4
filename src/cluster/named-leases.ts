import { isDeepStrictEqual } from 'node:util';
import { indexBy, type KeyedIndex } from '../indexes/keyed-index.ts';
import type { Store } from '../indexes/store.ts';
import type { Connection } from '../kube/connection.ts';
import { onlyNamed, type Scope } from '../kube/resource.ts';
import { Sightings } from '../model/lease-expiry.ts';
import { keyOf, type LeaseState, type Named, type Service } from '../model/objects.ts';
import { leasesOf } from '../plan/claim.ts';
import type { Settings } from '../plan/world.ts';
import type { Caches } from './caches.ts';
import { LeaseWatch } from './lease-watch.ts';

/** In a namespace whose Leases may be read only by name. */
const MAX_SINGLE_WATCHES = 32;

type LeaseStates = Store<Named & LeaseState>;

/** The Services that name each Lease, by its key. */
export function servicesByLease<S extends Service>(services: Store<S>, settings: Settings): KeyedIndex<S> {
  return indexBy(services, (service) => leasesOf(service, settings).map(keyOf));
}

/** Feeds a store with the state of the Leases that Services name, and of no others. */
export function followNamedLeases<S extends Service>(
  connection: Connection,
  caches: Caches,
  { services, leases }: { services: Store<S>; leases: LeaseStates },
  settings: Settings,
): void {
  const naming = servicesByLease(services, settings);
  const namespaces = new Map<string, NamespaceLeases>();
  services.subscribe((before, after) => {
    for (const id of [...leasesOf(after, settings), ...leasesOf(before, settings)]) {
      const { namespace, name } = id;
      const followed =
        namespaces.get(namespace) ?? new NamespaceLeases(connection, caches, namespace, leases);
      if (naming.get(keyOf(id)).size > 0) followed.add(name);
      else followed.delete(name);
      if (followed.isEmpty) namespaces.delete(namespace);
      else namespaces.set(namespace, followed);
    }
  });
}

/** One named Lease is watched alone. Several share a watch of their namespace, unless that is forbidden. */
class NamespaceLeases {
  readonly #connection: Connection;
  readonly #caches: Caches;
  readonly #namespace: string;
  readonly #states: LeaseStates;
  readonly #names = new Set<string>();
  readonly #singles = new Map<string, LeaseWatch>();
  readonly #sightings = new Sightings();
  #shared: LeaseWatch | undefined;
  #isArranging = false;

  constructor(connection: Connection, caches: Caches, namespace: string, states: LeaseStates) {
    this.#connection = connection;
    this.#caches = caches;
    this.#namespace = namespace;
    this.#states = states;
  }

  get isEmpty(): boolean {
    return this.#names.size === 0;
  }

  add(name: string): void {
    if (this.#names.has(name)) return;
    this.#names.add(name);
    this.#report(name);
    this.#arrangeSoon();
  }

  delete(name: string): void {
    this.#names.delete(name);
    const id = { namespace: this.#namespace, name };
    this.#sightings.forget(id);
    this.#states.delete(id);
    this.#arrangeSoon();
  }

  /** A list of Services brings all its names at once, and only their final number matters. */
  #arrangeSoon(): void {
    if (this.#isArranging) return;
    this.#isArranging = true;
    queueMicrotask(() => {
      this.#isArranging = false;
      this.#arrange();
    });
  }

  #arrange(): void {
    const namespace = this.#namespace;
    if (this.isEmpty) this.#shared?.stop();
    else if (this.#names.size > 1) this.#shared ??= this.#watch({ namespace }, () => this.#names);
    const shared = this.#shared;
    for (const [name, single] of this.#singles) {
      if (this.#names.has(name) && !shared?.isReadable) continue;
      single.stop();
      this.#singles.delete(name);
    }
    if (shared && !shared.refusal) return;
    for (const name of this.#names) {
      if (this.#singles.size >= MAX_SINGLE_WATCHES) break;
      if (!this.#singles.has(name))
        this.#singles.set(
          name,
          this.#watch(onlyNamed({ namespace, name }), () => [name]),
        );
    }
  }

  #watch(scope: Scope, covered: () => Iterable<string>): LeaseWatch {
    return new LeaseWatch(this.#connection, this.#caches, scope, (changed) => {
      if (!changed) this.#arrange();
      for (const name of changed ?? covered()) this.#report(name);
    });
  }

  #report(name: string): void {
    if (!this.#names.has(name)) return;
    const id = { namespace: this.#namespace, name };
    const watch = this.#shared?.isReadable ? this.#shared : (this.#singles.get(name) ?? this.#shared);
    const unknown = { ...id, status: 'unknown' } as const;
    const state = watch ? { ...id, ...watch.read(id, this.#sightings) } : unknown;
    if (!isDeepStrictEqual(state, this.#states.get(id) ?? unknown)) this.#states.put(state);
  }
}
