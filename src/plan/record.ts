import { groupBy } from '../model/group.ts';
import { Annotation } from '../model/keys.ts';
import type { Address, Published, Service } from '../model/objects.ts';
import { addressesOf, identityOf, routedAddressesOf } from '../model/published.ts';
import type { Backend, Reason } from './backend.ts';
import { resolvedIn } from './memos.ts';
import { controllerSlices } from './ownership.ts';
import type { Settings, World } from './world.ts';

type ByIdentity = ReadonlyMap<string, readonly Address[]>;

interface Entries {
  readonly objects: readonly Published[];
  readonly listed: ByIdentity;
  readonly routed: ByIdentity;
  readonly isFailingOpen: boolean;
}

const FROZEN: Reason = { code: 'frozen', text: 'nothing is added while an annotation is invalid' };

/** What is published about a Service's backends. It is the rules' only memory, so it outlives any process. */
export class PublishedRecord {
  readonly #world: World;
  readonly #service: Service;
  readonly #settings: Settings;
  #entries: Entries | undefined;

  constructor(world: World, service: Service, settings: Settings) {
    this.#world = world;
    this.#service = service;
    this.#settings = settings;
  }

  get wasRead(): boolean {
    return this.#entries !== undefined;
  }

  get listed(): Address[] {
    return [...this.#read('listed').values()].flat();
  }

  /** Those that are published as ready, or as serving. */
  get routed(): Address[] {
    return [...this.#read('routed').values()].flat();
  }

  /** The names of the listed objects of that kind. */
  namesOf(kind: 'Pod' | 'Node'): string[] {
    return [...new Set(this.listed.flatMap(({ target }) => (target?.kind === kind ? target.name : [])))];
  }

  /** The listed addresses that each DNS name gave. */
  get resolved(): Map<string, string[]> {
    const listed = this.#read('listed');
    const pairs = this.#read('objects').flatMap(({ annotations }) => resolvedIn(annotations));
    const live = pairs.filter(({ ip }) => listed.has(identityOf({ ip, target: undefined })));
    const byName = groupBy(live, ({ name }) => name);
    return new Map([...byName].map(([name, group]) => [name, group.map(({ ip }) => ip)]));
  }

  /** Leaves out every backend that is not listed yet. */
  freeze(backends: readonly Backend[]): void {
    for (const backend of backends) if (this.ipsOf(backend).length === 0) backend.exclusion ??= FROZEN;
  }

  ipsOf(backend: Backend): string[] {
    return this.#addressesOf(backend, 'listed').map(({ ip }) => ip);
  }

  /** It is published as ready, or as serving. */
  routesTo(backend: Backend): boolean {
    return this.#addressesOf(backend, 'routed').length > 0;
  }

  /** It gets traffic, and not just because the Service fails open. Only for a Node or an address. */
  foundHealthy(backend: Backend): boolean {
    return this.routesTo(backend) && !this.#read('isFailingOpen');
  }

  /** None for a backend that only shares its name with a published one. */
  #addressesOf({ id, target }: Backend, which: 'listed' | 'routed'): Address[] {
    return (this.#read(which).get(id) ?? []).filter((address) => address.target?.uid === target?.uid);
  }

  #read<K extends keyof Entries>(which: K): Entries[K] {
    if (!this.#entries) {
      // One kind is the record for both, or the two could each keep their own active backend.
      const slices = this.#settings.maintainsSlices ? controllerSlices(this.#world, this.#service) : [];
      const endpoints = this.#world.endpoints(this.#service);
      const objects: Published[] = slices.length === 0 && endpoints ? [endpoints] : slices;
      this.#entries = {
        objects,
        listed: groupBy(objects.flatMap(addressesOf), identityOf),
        routed: groupBy(objects.flatMap(routedAddressesOf), identityOf),
        isFailingOpen: objects.some(({ annotations }) => annotations.has(Annotation.failingOpen)),
      };
    }
    return this.#entries[which];
  }
}
