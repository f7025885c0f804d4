// What is really published for a Service, whoever wrote it.
import type { Inventory } from '../cluster/inventory/inventory.ts';
import { KINDS } from '../cluster/inventory/kinds.ts';
import { Label, Manager } from '../model/keys.ts';
import type { Address, Port, Published, Service } from '../model/objects.ts';
import { ipsOfAddress } from '../model/published.ts';
import { managerOf } from '../plan/ownership.ts';

export interface Route {
  readonly object: Published;
  readonly address: Address;
  readonly ports: readonly Port[];
  readonly ready: boolean;
}

export interface Publication {
  /** Of both kinds, without mirrored slices. */
  readonly objects: readonly Published[];
  /** The `judgedKind`. Undefined if neither kind could be seen. */
  readonly kind: Published['kind'] | undefined;
  /** Those of that kind. */
  readonly routes: readonly Route[];
}

export function routesOf(object: Published): Route[] {
  if (object.kind === 'EndpointSlice')
    return object.endpoints.map((address) => ({
      object,
      address,
      ports: object.ports,
      ready: address.ready,
    }));
  return object.subsets.flatMap(({ ports, ready, notReady }) => [
    ...ready.map((address) => ({ object, address, ports, ready: true })),
    ...notReady.map((address) => ({ object, address, ports, ready: false })),
  ]);
}

/** One key for each port of the address, and one for the address alone. */
export function destinations(ip: string, ports: readonly Port[]): string[] {
  return [ip, ...ports.map(({ name, port, protocol }) => `${ip} ${name}:${port}/${protocol}`)];
}

export function readyDestinations(routes: readonly Route[]): Set<string> {
  return new Set(
    routes.flatMap(({ address, ports, ready }) =>
      ready ? ipsOfAddress(address).flatMap((ip) => destinations(ip, ports)) : [],
    ),
  );
}

/** The kind that traffic is judged by: slices, as kube-proxy and CoreDNS read only those, or else Endpoints. */
export function judgedKind({ offline, gaps, settings, stores }: Inventory): Publication['kind'] {
  // Hand-written objects alone do not make the input a dump.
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
    routes: all.filter((object) => object.kind === kind).flatMap(routesOf),
  };
}
