import { ipsOfPod, type NodeDetail, type PodDetail, type ServiceDetail } from '../model/details.ts';
import { canonicalIp } from '../model/ip.ts';
import type { Address, Endpoints, Published, Slice } from '../model/objects.ts';
import { addressesOf } from '../model/published.ts';
import { indexBy, type KeyedIndex } from './keyed-index.ts';
import type { Store } from './store.ts';

export interface AddressedStores {
  readonly pods: Store<PodDetail>;
  readonly services: Store<ServiceDetail>;
  readonly nodes: Store<NodeDetail>;
  readonly endpoints: Store<Endpoints>;
  readonly slices: Store<Slice>;
}

export type AddressIndex = {
  readonly [K in keyof AddressedStores]: AddressedStores[K] extends Store<infer T> ? KeyedIndex<T> : never;
};

export function ipsOfAddress({ ip }: Address): string[] {
  return ip.split(',').map(canonicalIp).filter(Boolean);
}

/** Every holder of each IP. All are kept, so removing an old holder cannot disturb a new one. */
export function indexAddresses(stores: AddressedStores): AddressIndex {
  const own = ({ addresses }: ServiceDetail | NodeDetail): string[] => addresses.map(({ ip }) => ip);
  const listed = (object: Published): string[] => addressesOf(object).flatMap(ipsOfAddress);
  return {
    pods: indexBy(stores.pods, ipsOfPod),
    services: indexBy(stores.services, own),
    nodes: indexBy(stores.nodes, own),
    endpoints: indexBy(stores.endpoints, listed),
    slices: indexBy(stores.slices, listed),
  };
}
