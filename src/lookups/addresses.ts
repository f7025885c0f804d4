import { indexBy, type KeyedIndex } from '../indexes/keyed-index.ts';
import type { Store } from '../indexes/store.ts';
import type { NodeDetail, PodDetail, ServiceDetail } from '../model/details.ts';
import { ipsOfPod } from '../model/network-status.ts';
import type { Endpoints, Published, Slice } from '../model/objects.ts';
import { addressesOf, ipsOfAddress } from '../model/published.ts';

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
