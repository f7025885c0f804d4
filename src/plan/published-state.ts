import { NONE } from '../model/fields.ts';
import { groupBy } from '../model/group.ts';
import { Annotation } from '../model/keys.ts';
import type { Address, Endpoints, Published, Service, Slice } from '../model/objects.ts';
import { addressesOf, identityOf, ipsOfAddress, servingAddressesOf } from '../model/published.ts';
import type { Backend, Editable } from './backend.ts';
import type { ClusterView } from './cluster-view.ts';
import { isControllerSlice } from './metadata.ts';
import type { Settings } from './settings.ts';
import { resolvedIn } from './state-annotations.ts';

type ByIdentity = ReadonlyMap<string, readonly Address[]>;

interface Index {
  readonly objects: readonly Published[];
  readonly listed: ByIdentity;
  readonly serving: ByIdentity;
  readonly isFailingOpen: boolean;
}

/**
 * What is published for a Service at one moment. Rules that need to remember something, such as the active pod,
 * read it from here, so it survives a restart. The slices count, or the Endpoints if there is no slice: if each
 * kind went by its own objects, the two could keep different active backends.
 */
export class PublishedState {
  readonly #service: Service;
  readonly #slices: readonly Slice[];
  readonly #endpoints: Endpoints | undefined;
  #index: Index | undefined;

  constructor(view: ClusterView, service: Service, settings: Settings) {
    this.#service = service;
    this.#slices = settings.maintainsSlices ? view.slicesOf(service) : NONE;
    this.#endpoints = view.endpoints(service);
  }

  get wasRead(): boolean {
    return this.#index !== undefined;
  }

  get listed(): Address[] {
    return [...this.#read().listed.values()].flat();
  }

  /** The addresses that are published as ready or as serving. */
  get serving(): Address[] {
    return [...this.#read().serving.values()].flat();
  }

  /** The names of the pods, or of the Nodes, that are listed. */
  namesOf(kind: 'Pod' | 'Node'): string[] {
    return [...new Set(this.listed.flatMap(({ target }) => (target?.kind === kind ? target.name : [])))];
  }

  /** The listed IPs that each DNS name resolved to. */
  get resolved(): Map<string, string[]> {
    const { listed, objects } = this.#read();
    const pairs = objects.flatMap(({ annotations }) => resolvedIn(annotations));
    const live = pairs.filter(({ ip }) => listed.has(identityOf({ ip, target: undefined })));
    const byName = groupBy(live, ({ name }) => name);
    return new Map([...byName].map(([name, group]) => [name, group.map(({ ip }) => ip)]));
  }

  excludeUnlisted(backends: readonly Editable<'exclusion'>[]): void {
    for (const backend of backends)
      if (this.ipsOf(backend).length === 0) backend.exclusion ??= { code: 'frozen' };
  }

  ipsOf(backend: Backend): string[] {
    return entriesFor(backend, this.#read().listed).flatMap(ipsOfAddress);
  }

  /** Whether the backend is published as ready or as serving. */
  routesTo(backend: Backend): boolean {
    return entriesFor(backend, this.#read().serving).length > 0;
  }

  /** Whether a Node or an address gets traffic for a better reason than that the Service fails open. */
  foundHealthy(backend: Backend): boolean {
    return this.routesTo(backend) && !this.#read().isFailingOpen;
  }

  #read(): Index {
    if (this.#index) return this.#index;
    const slices = this.#slices.filter((slice) => isControllerSlice(slice, this.#service));
    const objects: Published[] = slices.length === 0 && this.#endpoints ? [this.#endpoints] : slices;
    return (this.#index = {
      objects,
      listed: groupBy(objects.flatMap(addressesOf), identityOf),
      serving: groupBy(objects.flatMap(servingAddressesOf), identityOf),
      isFailingOpen: objects.some(({ annotations }) => annotations.has(Annotation.failingOpen)),
    });
  }
}

/** The UID tells a backend from an earlier one of the same name. */
function entriesFor({ id, target }: Backend, addresses: ByIdentity): Address[] {
  return (addresses.get(id) ?? []).filter((address) => address.target?.uid === target?.uid);
}
