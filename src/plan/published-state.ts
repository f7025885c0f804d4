import { NONE } from '../model/fields.ts';
import { groupBy } from '../model/group.ts';
import { Annotation } from '../model/keys.ts';
import type { Address, Endpoints, Published, Service, Slice } from '../model/objects.ts';
import { addressesOf, identityOf, ipsOfAddress, servingAddressesOf } from '../model/published.ts';
import type { Backend, Editable } from './backend.ts';
import { borrowedIn, directLenders, type LendersByIp } from './borrowing/record.ts';
import type { ClusterView } from './cluster-view.ts';
import { isControllerSlice } from './metadata.ts';
import { type Observed, observedIn, observedKey } from './observed.ts';
import type { Reason } from './reason.ts';
import type { Settings } from './settings.ts';
import { resolvedIn, type ResolvedIp } from './state-annotations.ts';

type ByIdentity = ReadonlyMap<string, readonly Address[]>;

interface Index {
  readonly objects: readonly Published[];
  readonly borrowed: LendersByIp;
  readonly listed: ByIdentity;
  readonly serving: ByIdentity;
  /** What the `resolved` annotations record, by the identity of each IP. */
  readonly resolved: ReadonlyMap<string, readonly ResolvedIp[]>;
  readonly namesWithTraffic: ReadonlySet<string>;
  readonly isFailingOpen: boolean;
  readonly observed: ReadonlyMap<string, Observed>;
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

  get objects(): readonly Published[] {
    return this.#read().objects;
  }

  /** The listed addresses that did not come from another Service. */
  get own(): Address[] {
    const { listed, borrowed } = this.#read();
    return [...listed.values()].flat().filter(({ ip, target }) => !borrowed.has(ip) && !target?.isForeign);
  }

  /** The keys of the Services from which listed addresses came. */
  get lenders(): string[] {
    return directLenders(this.#read().borrowed);
  }

  /** The Services that a listed address came through, as in its `Loan`. */
  lendersOf(ip: string): readonly string[] {
    return this.#read().borrowed.get(ip) ?? NONE;
  }

  /** Whether the backend is listed for its own source, and not only because a fallback Service has it too. */
  listsAsSuch(backend: Backend): boolean {
    return this.ipsOf(backend).some((ip) => this.lendersOf(ip)[0] === backend.loan?.lenders[0]);
  }

  /** The addresses that are published as ready or as serving. */
  get serving(): Address[] {
    return [...this.#read().serving.values()].flat();
  }

  /** The names of the pods, or of the Nodes, among `own`. */
  namesOf(kind: 'Pod' | 'Node'): string[] {
    return [...new Set(this.own.flatMap(({ target }) => (target?.kind === kind ? target.name : [])))];
  }

  /** The IPs, listed or withheld, that each DNS name last resolved to. */
  get resolved(): Map<string, string[]> {
    const { listed, resolved } = this.#read();
    const live = [...resolved].flatMap(([id, records]) =>
      records.filter(({ isWithheld }) => isWithheld || listed.has(id)),
    );
    const byName = groupBy(live, ({ name }) => name);
    return new Map([...byName].map(([name, group]) => [name, [...new Set(group.map(({ ip }) => ip))]]));
  }

  /** The last results that are recorded, by `observedKey`. */
  get observed(): ReadonlyMap<string, Observed> {
    return this.#read().observed;
  }

  /** The DNS names that a published address came from. */
  namesOfAddress(address: Pick<Address, 'ip' | 'target'>): string[] {
    const records = this.#read().resolved.get(identityOf(address)) ?? [];
    return [...new Set(records.map(({ name }) => name))];
  }

  /** Lets no backend be added. Another address of a host that has traffic is no new backend. */
  excludeUnlisted(backends: readonly Editable<'exclusion'>[], because: Reason = { code: 'frozen' }): void {
    for (const backend of backends)
      if (!backend.bySpec && this.ipsOf(backend).length === 0 && !this.routesToName(backend))
        backend.exclusion ??= because;
  }

  /** While nothing may be added, a backend that was withheld for failing once could never come back. */
  keepUnhealthyListed(backends: readonly Editable<'standby' | 'mustBeHealthy'>[]): void {
    for (const backend of backends) {
      if (!backend.standby || backend.healthy || this.ipsOf(backend).length === 0) continue;
      backend.standby = false;
      backend.mustBeHealthy = true;
    }
  }

  ipsOf(backend: Backend): string[] {
    return entriesFor(backend, this.#read().listed).flatMap(ipsOfAddress);
  }

  /** Whether the backend is published as ready or as serving. */
  routesTo(backend: Backend): boolean {
    return entriesFor(backend, this.#read().serving).length > 0;
  }

  /** Whether one of the backend's DNS names gets traffic, at this address or at another. */
  routesToName({ entries = NONE }: Backend): boolean {
    return entries.some((entry) => this.#read().namesWithTraffic.has(entry));
  }

  /** Whether a probed backend gets traffic for a better reason than that the Service fails open. */
  foundHealthy(backend: Backend): boolean {
    return this.routesTo(backend) && !this.#read().isFailingOpen;
  }

  #read(): Index {
    if (this.#index) return this.#index;
    const slices = this.#slices.filter((slice) => isControllerSlice(slice, this.#service));
    const objects: Published[] = slices.length === 0 && this.#endpoints ? [this.#endpoints] : slices;
    const listed = groupBy(objects.flatMap(addressesOf), identityOf);
    const serving = groupBy(objects.flatMap(servingAddressesOf), identityOf);
    const idOf = ({ ip }: ResolvedIp): string => identityOf({ ip, target: undefined });
    const records = objects.flatMap(({ annotations }) => resolvedIn(annotations));
    // Upkeep removes a name's old IP and leaves its record. That name still counts, so that its new IP gets the traffic.
    const withTraffic = records.filter(
      (record) => !record.isWithheld && (serving.has(idOf(record)) || !listed.has(idOf(record))),
    );
    return (this.#index = {
      objects,
      borrowed: borrowedIn(objects),
      listed,
      serving,
      resolved: groupBy(records, idOf),
      namesWithTraffic: new Set(withTraffic.map(({ name }) => name)),
      isFailingOpen: objects.some(({ annotations }) => annotations.has(Annotation.failingOpen)),
      observed: new Map(
        objects.flatMap(({ annotations }) => observedIn(annotations)).map((one) => [observedKey(one), one]),
      ),
    });
  }
}

/** The UID tells a backend from an earlier one of the same name. */
function entriesFor({ id, target }: Backend, addresses: ByIdentity): Address[] {
  return (addresses.get(id) ?? []).filter((address) => address.target?.uid === target?.uid);
}
