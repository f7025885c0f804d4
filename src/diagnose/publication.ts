// What is really published for a Service, whoever wrote it.
import type { Inventory } from '../inventory/inventory.ts';
import { KINDS } from '../inventory/kinds.ts';
import { Label, Manager } from '../model/keys.ts';
import type { Port, Published, Service } from '../model/objects.ts';
import { ipsOfAddress } from '../model/published.ts';
import { managerOf } from '../plan/metadata.ts';
import { type ListedAddress, listedAddresses } from '../plan/rows.ts';

export interface Publication {
  /** The objects of both kinds, without mirrored slices. */
  readonly objects: readonly Published[];
  /** The `judgedKind`. Undefined if neither kind could be seen. */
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

/** The kind that traffic is judged by: slices, as kube-proxy and CoreDNS read only those, or else Endpoints. */
export function judgedKind({ offline, gaps, settings, stores }: Inventory): Publication['kind'] {
  // Hand-written objects alone do not show that the files are a dump, which would hold every published object.
  const isVisible = (plural: string, objects: readonly Published[]): boolean =>
    offline
      ? objects.some((object) => object.uid !== '' || managerOf(object) !== 'other')
      : !gaps.hides(plural);
  if (settings.maintainsSlices && isVisible(KINDS.slices.resource.plural, stores.slices.list()))
    return 'EndpointSlice';
  const hasEndpoints =
    settings.maintainsEndpoints && isVisible(KINDS.endpoints.resource.plural, stores.endpoints.list());
  return hasEndpoints ? 'Endpoints' : undefined;
}

/** A mirrored slice only repeats the Endpoints. */
export function withoutMirrors(objects: readonly Published[]): Published[] {
  const hasOriginal = objects.some(({ kind }) => kind === 'Endpoints');
  return objects.filter(({ labels }) => !hasOriginal || labels.get(Label.sliceManager) !== Manager.mirroring);
}

export function publicationOf(
  { cluster }: Inventory,
  service: Service,
  kind: Publication['kind'],
): Publication {
  const endpoints = cluster.endpoints(service);
  const all =
    service.type === 'ExternalName' ? [] : [...cluster.slicesOf(service), ...(endpoints ? [endpoints] : [])];
  return {
    objects: withoutMirrors(all),
    kind,
    listed: all.filter((object) => object.kind === kind).flatMap(listedAddresses),
  };
}
