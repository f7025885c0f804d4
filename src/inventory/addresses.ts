import { indexBy, type KeyedIndex } from '../indexes/keyed-index.ts';
import { canonicalIp } from '../model/ip.ts';
import { ipsOfPod } from '../model/network-status.ts';
import type { Published } from '../model/objects.ts';
import { addressesOf, ipsOfAddress } from '../model/published.ts';
import type { Inventory } from './inventory.ts';
import type { NodeDetail, PodDetail, ServiceDetail } from './model/details.ts';

export interface AddressIndex {
  readonly pods: KeyedIndex<PodDetail>;
  readonly services: KeyedIndex<ServiceDetail>;
  readonly nodes: KeyedIndex<NodeDetail>;
  readonly endpoints: KeyedIndex<Published>;
  readonly slices: KeyedIndex<Published>;
}

/** Indexes the objects by IP. All holders of an IP are kept, so removing an old holder cannot disturb a new one. */
export function indexAddresses(stores: Inventory['stores']): AddressIndex {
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

/** Reads an address as logs print it: with a port, in brackets, with a zone. '' if there is none. */
export function ipFromLog(text: string): string {
  const host = /^\[(.+)\](?::\d{1,5})?$/.exec(text)?.[1] ?? /^([^:]+):\d{1,5}$/.exec(text)?.[1] ?? text;
  const bare = host.replace(/%[\w.-]+$/, '');
  // Node and Java print an IPv4-mapped peer with its port and without brackets.
  return canonicalIp(bare) || canonicalIp(/^(.+\.\d+):\d{1,5}$/.exec(bare)?.[1] ?? '');
}
