// What is really published for a Service, whoever wrote it.
import type { Inventory } from '../inventory/inventory.ts';
import { Label, Manager } from '../model/keys.ts';
import type { Port, Published, Service } from '../model/objects.ts';
import { addressesOf, ipsOfAddress } from '../model/published.ts';
import { isHandWritten } from '../plan/claim.ts';
import { managerOf } from '../plan/metadata.ts';
import { type ListedAddress, listedAddresses } from '../plan/rows.ts';

export interface Publication {
  /** The objects of both kinds, without mirrored slices. */
  readonly objects: readonly Published[];
  /** The kinds that could be seen. */
  readonly kinds: readonly Published['kind'][];
  /** The kind that traffic is judged by: slices, as kube-proxy and CoreDNS read only those, or else Endpoints. */
  readonly kind: Published['kind'] | undefined;
  /** The addresses in the objects of that kind. */
  readonly listed: readonly ListedAddress[];
}

/** One key for each port of the address, and one for the address alone. */
export function destinations(ip: string, ports: readonly Port[]): string[] {
  return [ip, ...ports.map(({ name, port, protocol }) => `${ip} ${name}:${port}/${protocol}`)];
}

export function readyDestinations(listed: readonly ListedAddress[]): Set<string> {
  return new Set(
    listed.flatMap(({ address, ports, ready }) =>
      ready ? ipsOfAddress(address).flatMap((ip) => destinations(ip, ports)) : [],
    ),
  );
}

/** The kinds whose objects in a namespace can be compared with what should be published, slices first. */
export type VisibleKinds = (namespace: string) => Published['kind'][];

export function visibleKindsOf(inventory: Inventory): VisibleKinds {
  const { offline, settings, stores } = inventory;
  // Hand-written objects alone do not show that the files hold what controllers have published.
  const isPublished = (object: Published): boolean =>
    managerOf(object) !== 'other' ||
    (object.kind === 'Endpoints' && !isHandWritten(object) && addressesOf(object).length > 0);
  const kinds = [
    {
      kind: 'EndpointSlice',
      plural: 'endpointslices',
      store: stores.slices,
      isKept: settings.maintainsSlices,
    },
    { kind: 'Endpoints', plural: 'endpoints', store: stores.endpoints, isKept: settings.maintainsEndpoints },
  ] as const;
  const kept = kinds
    .filter(({ isKept }) => isKept)
    .map(({ kind, plural, store }) => ({
      kind,
      plural,
      isInFiles: offline && store.list().some(isPublished),
    }));
  return (namespace) =>
    kept
      .filter(({ plural, isInFiles }) => isInFiles || inventory.holdsAll(plural, namespace))
      .map(({ kind }) => kind);
}

/** A mirrored slice only repeats the Endpoints. */
export function withoutMirrors(objects: readonly Published[]): Published[] {
  const hasOriginal = objects.some(({ kind }) => kind === 'Endpoints');
  return objects.filter(({ labels }) => !hasOriginal || labels.get(Label.sliceManager) !== Manager.mirroring);
}

export function publicationOf(
  { cluster }: Inventory,
  service: Service,
  kinds: Publication['kinds'],
): Publication {
  const [kind] = kinds;
  const endpoints = cluster.endpoints(service);
  const all =
    service.type === 'ExternalName' ? [] : [...cluster.slicesOf(service), ...(endpoints ? [endpoints] : [])];
  return {
    objects: withoutMirrors(all),
    kinds,
    kind,
    listed: all.filter((object) => object.kind === kind).flatMap(listedAddresses),
  };
}
