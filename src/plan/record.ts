import { groupBy } from '../model/group.ts';
import type { Address, Published, Service } from '../model/objects.ts';
import { addressesOf, identityOf, routedAddressesOf } from '../model/published.ts';
import type { Backend } from './backend.ts';
import { controllerSlices } from './ownership.ts';
import type { Settings, World } from './world.ts';

type ByIdentity = ReadonlyMap<string, readonly Address[]>;

/** What is published about a Service's backends. It is the rules' only memory, so it outlives any process. */
export class PublishedRecord {
  readonly #world: World;
  readonly #service: Service;
  readonly #settings: Settings;
  #entries: { readonly listed: ByIdentity; readonly routed: ByIdentity } | undefined;

  constructor(world: World, service: Service, settings: Settings) {
    this.#world = world;
    this.#service = service;
    this.#settings = settings;
  }

  get wasRead(): boolean {
    return this.#entries !== undefined;
  }

  get podNames(): string[] {
    const targets = [...this.#read('listed').values()].map(([address]) => address?.target);
    return targets.flatMap((target) => (target?.kind === 'Pod' ? [target.name] : []));
  }

  ipsOf(backend: Backend): string[] {
    return this.#addressesOf(backend, 'listed').map(({ ip }) => ip);
  }

  /** It is published as ready, or as serving. */
  routesTo(backend: Backend): boolean {
    return this.#addressesOf(backend, 'routed').length > 0;
  }

  /** None for a backend that only shares its name with a published one. */
  #addressesOf({ id, target }: Backend, which: 'listed' | 'routed'): Address[] {
    return (this.#read(which).get(id) ?? []).filter((address) => address.target?.uid === target?.uid);
  }

  #read(which: 'listed' | 'routed'): ByIdentity {
    if (!this.#entries) {
      // One kind is the record for both, or the two could each keep their own active backend.
      const slices = this.#settings.maintainsSlices ? controllerSlices(this.#world, this.#service) : [];
      const endpoints = this.#world.endpoints(this.#service);
      const objects: Published[] = slices.length === 0 && endpoints ? [endpoints] : slices;
      this.#entries = {
        listed: groupBy(objects.flatMap(addressesOf), identityOf),
        routed: groupBy(objects.flatMap(routedAddressesOf), identityOf),
      };
    }
    return this.#entries[which];
  }
}
