// In scope `annotated`, pods and published objects are watched only in the namespaces that are our business.
import { Store } from '../indexes/store.ts';
import type { Resource } from '../kube/resource.ts';
import { IDENTIFIED } from '../kube/wire/envelopes.ts';
import { metaOf } from '../model/fields.ts';
import { Label, Manager } from '../model/keys.ts';
import type { Meta, Published } from '../model/objects.ts';
import { routingOf } from '../plan/claim.ts';
import { managerOf } from '../plan/ownership.ts';
import type { Settings } from '../plan/world.ts';
import type { Cancel, Clock } from '../runtime/clock.ts';
import type { Cluster } from './cluster.ts';
import { type CollectionOptions, WIDE } from './collection.ts';
import { ENDPOINTS, SLICES } from './resources.ts';

/** With more namespaces than this, one wide watch of each kind takes less memory. docs/performance.md has the figures. */
export const MAX_NARROW = 32;
/** A Service that is deleted and made again should not cost a list. */
const LINGER_MS = 10_000;

export interface DemandOptions {
  readonly clock: Clock;
  readonly stopped: AbortSignal;
  readonly mayGoWide: boolean;
  /** Gets the namespaces to watch, whenever they change. */
  readonly cover: (namespaces: ReadonlySet<string>) => void;
}

/** The namespaces that have a Service that opts in, or an object with our label. */
export class Demand {
  /** To be watched everywhere. They hold only the names of our objects, and so find what was left behind. */
  readonly markers = [marker(ENDPOINTS, Label.endpointsManager), marker(SLICES, Label.sliceManager)];
  readonly #options: DemandOptions;
  /** How many such objects each namespace has. */
  readonly #counts = new Map<string, number>();
  readonly #lingering = new Map<string, Cancel>();
  #isWide = false;
  #isArranging = false;

  constructor(
    { services, endpoints, slices }: Cluster['stores'],
    settings: Settings,
    options: DemandOptions,
  ) {
    this.#options = options;
    const isOurs = (object: Published): boolean => managerOf(object) === 'ours';
    this.#count(services, (service) => routingOf(service, settings) !== undefined);
    for (const { store } of this.markers) this.#count(store, () => true);
    // The markers may lag. With these two, a sync in any other namespace finds nothing to write.
    this.#count(endpoints, isOurs);
    this.#count(slices, isOurs);
    options.stopped.addEventListener('abort', () => this.#lingering.forEach((cancel) => cancel()));
  }

  has(namespace: string): boolean {
    return this.#counts.has(namespace);
  }

  /** As an index, so that `has` is up to date before any Service is queued. */
  #count<T extends Meta>(store: Store<T>, counts: (object: T) => boolean): void {
    store.addIndex((before, after) => {
      const [was, is] = [before && counts(before), after && counts(after)];
      if (after && is && !was) this.#add(after.namespace);
      else if (before && was && !is) this.#remove(before.namespace);
    });
  }

  #add(namespace: string): void {
    if (!this.has(namespace)) this.#arrangeSoon();
    this.#counts.set(namespace, (this.#counts.get(namespace) ?? 0) + 1);
    this.#lingering.get(namespace)?.();
    this.#lingering.delete(namespace);
  }

  #remove(namespace: string): void {
    const count = (this.#counts.get(namespace) ?? 1) - 1;
    this.#counts.set(namespace, count);
    if (count > 0) return;
    const forget = (): void => {
      this.#lingering.delete(namespace);
      this.#counts.delete(namespace);
      this.#arrangeSoon();
    };
    this.#lingering.set(namespace, this.#options.clock.after(LINGER_MS, forget));
  }

  /** A list brings all its namespaces at once, and only their final number matters. */
  #arrangeSoon(): void {
    if (this.#isArranging) return;
    this.#isArranging = true;
    queueMicrotask(() => {
      this.#isArranging = false;
      if (!this.#options.stopped.aborted) this.#arrange();
    });
  }

  #arrange(): void {
    const { mayGoWide, cover } = this.#options;
    const { size } = this.#counts;
    // The gap keeps a cluster that is near the limit from listing again and again.
    this.#isWide = mayGoWide && size > (this.#isWide ? MAX_NARROW / 2 : MAX_NARROW);
    // The few that have just tipped the balance need not wait for the wide list.
    const narrow = this.#isWide && size > MAX_NARROW + 4 ? [] : this.#counts.keys();
    cover(new Set([...narrow, ...(this.#isWide ? [WIDE] : [])]));
  }
}

function marker(resource: Resource<Published>, label: string): CollectionOptions<Meta> {
  return {
    resource: { ...resource, message: IDENTIFIED, project: metaOf },
    labelSelector: `${label}=${Manager.ours}`,
    store: new Store(),
  };
}
