// In scope `annotated`, pods and published objects are watched only in the namespaces that need the controller.
import { Store } from '../../indexes/store.ts';
import type { Resource } from '../../kube/resource.ts';
import { IDENTIFIED } from '../../kube/wire/envelopes.ts';
import { metaOf } from '../../model/fields.ts';
import { Label, Manager } from '../../model/keys.ts';
import type { Meta, Published } from '../../model/objects.ts';
import { routingOf } from '../../plan/claim.ts';
import { managerOf } from '../../plan/metadata.ts';
import type { Settings } from '../../plan/settings.ts';
import type { Cancel, Clock } from '../../runtime/clock.ts';
import { ENDPOINTS, SLICES } from '../resources.ts';
import type { Cluster } from '../view/cluster.ts';
import type { WatchedStore } from './caches.ts';
import type { Keys } from './watch-switch.ts';

/** With more namespaces than this, one wide watch of each kind takes less memory. docs/performance.md has the figures. */
export const MAX_NARROW = 32;
/** A namespace stays watched for this long, so that deleting a Service and creating it again costs no list. */
const LINGER_MS = 10_000;

/** Tracks the namespaces that have a Service that opts in, or an object with our label. */
export class Demand {
  /** These watches cover all namespaces, but hold only the names of objects with our label. They find leftovers. */
  readonly labelled = [labelled(ENDPOINTS, Label.endpointsManager), labelled(SLICES, Label.sliceManager)];
  /** How many such Services and objects each namespace has. */
  readonly #counts = new Map<string, number>();
  readonly #lingering = new Map<string, Cancel>();
  readonly #clock: Clock;
  readonly #onChange: (namespaces: Keys) => void;

  constructor(
    { services, endpoints, slices }: Cluster['stores'],
    settings: Settings,
    clock: Clock,
    onChange: (namespaces: Keys) => void,
  ) {
    this.#clock = clock;
    this.#onChange = onChange;
    const isOurs = (object: Published): boolean => managerOf(object) === 'ours';
    this.#count(services, (service) => routingOf(service, settings) !== undefined);
    for (const { store } of this.labelled) this.#count(store, () => true);
    // The label watches may lag, so the full stores are counted too. A namespace with a count of 0 then needs no write.
    this.#count(endpoints, isOurs);
    this.#count(slices, isOurs);
  }

  has(namespace: string): boolean {
    return this.#counts.has(namespace);
  }

  stop(): void {
    for (const cancel of this.#lingering.values()) cancel();
  }

  /** Counts in an index and not in a subscriber, so that `has` is up to date before any Service is queued. */
  #count<T extends Meta>(store: Store<T>, counts: (object: T) => boolean): void {
    store.addIndex((before, after) => {
      const [was, is] = [before && counts(before), after && counts(after)];
      if (after && is && !was) this.#add(after.namespace);
      else if (before && was && !is) this.#remove(before.namespace);
    });
  }

  #add(namespace: string): void {
    const count = this.#counts.get(namespace);
    this.#counts.set(namespace, (count ?? 0) + 1);
    this.#lingering.get(namespace)?.();
    this.#lingering.delete(namespace);
    if (count === undefined) this.#onChange(this.#counts);
  }

  #remove(namespace: string): void {
    const count = (this.#counts.get(namespace) ?? 1) - 1;
    this.#counts.set(namespace, count);
    if (count > 0) return;
    const forget = (): void => {
      this.#lingering.delete(namespace);
      this.#counts.delete(namespace);
      this.#onChange(this.#counts);
    };
    this.#lingering.set(namespace, this.#clock.after(LINGER_MS, forget));
  }
}

function labelled(resource: Resource<Published>, label: string): WatchedStore<Meta> {
  return {
    resource: { ...resource, message: IDENTIFIED, project: metaOf },
    labelSelector: `${label}=${Manager.ours}`,
    store: new Store(),
  };
}
