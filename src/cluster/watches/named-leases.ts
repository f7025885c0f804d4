import { isDeepStrictEqual } from 'node:util';
import { indexBy, type KeyedIndex } from '../../indexes/keyed-index.ts';
import type { Store } from '../../indexes/store.ts';
import type { Connection } from '../../kube/connection.ts';
import { onlyNamed } from '../../kube/resource.ts';
import { Sightings } from '../../model/lease-expiry.ts';
import { keyOf, type LeaseState, type Named, type Service } from '../../model/objects.ts';
import { namedBy } from '../../plan/claim.ts';
import type { Settings } from '../../plan/settings.ts';
import type { Clock } from '../../runtime/clock.ts';
import type { Cache } from './cache.ts';
import type { Caches } from './caches.ts';
import { LeaseWatch } from './lease-watch.ts';
import { WatchSwitch, WIDE } from './watch-switch.ts';

/** The limit for a namespace whose Leases may be read only by name. */
const MAX_NARROW_WATCHES = 32;

type LeaseStates = Store<Named & LeaseState>;

/** Indexes Services by the key of each Lease that they name. */
export function servicesByLease<S extends Service>(services: Store<S>, settings: Settings): KeyedIndex<S> {
  return indexBy(services, (service) => namedBy(service, 'leases', settings).map(keyOf));
}

/** Keeps the state of the Leases that Services name, and of no others, in the store `leases`. */
export function followNamedLeases<S extends Service>(
  { clock }: Connection,
  caches: Caches,
  { services, leases }: { services: Store<S>; leases: LeaseStates },
  settings: Settings,
): void {
  const naming = servicesByLease(services, settings);
  const namespaces = new Map<string, NamespaceLeases>();
  services.subscribe((before, after) => {
    for (const id of [after, before].flatMap((service) => namedBy(service, 'leases', settings))) {
      const { namespace, name } = id;
      const followed = namespaces.get(namespace) ?? new NamespaceLeases(clock, caches, namespace, leases);
      if (naming.get(keyOf(id)).size > 0) followed.add(name);
      else followed.delete(name);
      if (followed.isEmpty) namespaces.delete(namespace);
      else namespaces.set(namespace, followed);
    }
  });
}

/** A single Lease is watched by name. Several share a watch of their namespace, unless that is forbidden. */
class NamespaceLeases {
  readonly #namespace: string;
  readonly #states: LeaseStates;
  readonly #names = new Set<string>();
  readonly #sightings = new Sightings();
  readonly #watches = new WeakMap<Cache, LeaseWatch>();
  readonly #switch: WatchSwitch;

  constructor(clock: Clock, caches: Caches, namespace: string, states: LeaseStates) {
    this.#namespace = namespace;
    this.#states = states;
    this.#switch = new WatchSwitch({
      clock,
      start: (name) => {
        const scope = name === WIDE ? { namespace } : onlyNamed({ namespace, name });
        const watch = new LeaseWatch(clock, caches, scope, (changed) => this.#report(changed));
        this.#watches.set(watch.cache, watch);
        return watch.cache;
      },
      maxNarrow: 1,
      maxWhileForbidden: MAX_NARROW_WATCHES,
      agree: (name, ...both) => {
        const [a, b] = both.map((cache) => this.#watches.get(cache)?.versionOf({ namespace, name }));
        return a === b;
      },
      onChange: () => this.#names.forEach((name) => this.#report(name)),
      stopped: caches.stopped,
    });
  }

  get isEmpty(): boolean {
    return this.#names.size === 0;
  }

  add(name: string): void {
    if (this.#names.has(name)) return;
    this.#switch.cover(this.#names.add(name));
    this.#report(name);
  }

  delete(name: string): void {
    const id = { namespace: this.#namespace, name };
    this.#names.delete(name);
    this.#switch.cover(this.#names);
    this.#sightings.forget(id);
    this.#states.delete(id);
  }

  #report(name: string): void {
    if (!this.#names.has(name)) return;
    const id = { namespace: this.#namespace, name };
    const cache = this.#switch.cacheFor(name);
    const unknown = { ...id, status: 'unknown' } as const;
    const state = { ...unknown, ...(cache && this.#watches.get(cache)?.read(id, this.#sightings)) };
    if (!isDeepStrictEqual(state, this.#states.get(id) ?? unknown)) this.#states.put(state);
  }
}
