import { cidrContains, familyOf } from '../../model/ip.ts';
import { Annotation } from '../../model/keys.ts';
import type { Pod } from '../../model/objects.ts';
import type { Member } from '../member.ts';
import type { AllowedNetworks } from '../world.ts';
import type { PublishedRecord } from '../record.ts';

/** Swaps the pod's own addresses for those that it has on a secondary network. */
export function applyNetwork(member: Member, network: string, allowed: AllowedNetworks): void {
  const { networks } = member.pod;
  const claimed = claimedIps(member.pod, network);
  const ips = allowedIps(member.pod, network, allowed);
  useAddresses(member, ips);
  if (typeof networks === 'string') member.leftOut ||= `its ${Annotation.networkStatus} is ${networks}`;
  else if (claimed.length === 0) member.leftOut ||= `it has no address on network ${network}`;
  else if (ips.length === 0)
    member.leftOut ||= `${claimed.join(', ')} is outside the ranges allowed for ${network}`;
}

/** With an unusable network name, a pod keeps the published addresses that it still has and may have. */
export function holdNetwork(member: Member, record: PublishedRecord, allowed: AllowedNetworks): void {
  const { pod } = member;
  const own = [pod.ipv4, pod.ipv6, ...[...allowed.keys()].flatMap((name) => allowedIps(pod, name, allowed))];
  const kept = record.ipsOf(pod).filter((ip) => own.includes(ip));
  useAddresses(member, kept);
  if (kept.length === 0) member.leftOut ||= 'it has no address that may be published';
}

function claimedIps({ networks, namespace }: Pod, network: string): string[] {
  if (typeof networks === 'string') return [];
  // Older Multus releases leave out the namespace when it is the pod's own.
  const attached = networks.filter(
    (entry) => entry.network === network || `${namespace}/${entry.network}` === network,
  );
  return attached.flatMap(({ ips }) => ips);
}

function allowedIps(pod: Pod, network: string, allowed: AllowedNetworks): string[] {
  const ranges = allowed.get(network) ?? [];
  return claimedIps(pod, network).filter((ip) => ranges.some((range) => cidrContains(range, ip)));
}

function useAddresses(member: Member, ips: readonly string[]): void {
  member.ipv4 = ips.find((ip) => familyOf(ip) === 'IPv4') ?? '';
  member.ipv6 = ips.find((ip) => familyOf(ip) === 'IPv6') ?? '';
}
