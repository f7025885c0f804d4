// Words the narrowest rule that would allow a connection.
import { dump } from 'js-yaml';
import type { Direction, NetworkPolicy } from '../../inventory/model/network-policy.ts';
import { type Destination, ipIn, type Party } from '../../inventory/path/parties.ts';
import { familyOf } from '../../model/ip.ts';
import { fullTitleOf } from '../finding.ts';

/** A rule that selects by one of these labels would stop matching after a rollout, or match only one replica. */
const UNSTABLE_LABEL =
  /(?:hash|revision|generation|version|chart|pod-name|-index|controller-uid|job-name)$|^topology\.kubernetes\.io\//;

export function smallestRule(
  policy: NetworkPolicy,
  direction: Direction,
  client: Party,
  destination: Destination,
  protocols = [destination.port.protocol],
): string {
  const ports = protocols.map((protocol) => ({ port: destination.port.port, protocol }));
  const [key, other] = direction === 'egress' ? ['to', destination.party] : ['from', client];
  const peer = peerFor(other, ipIn(familyOf(destination.ip), other) ?? '', policy.namespace);
  const rule = dump({ [key]: [peer], ports }, { flowLevel: 0, lineWidth: -1 });
  return `Add this ${direction} rule to ${fullTitleOf(policy)}: ${rule.trim()}`;
}

function peerFor({ pod }: Party, ip: string, ownNamespace: string): object {
  if (!pod) return { ipBlock: { cidr: `${ip}/${familyOf(ip) === 'IPv4' ? 32 : 128}` } };
  const stable = [...pod.labels].filter(([key]) => !UNSTABLE_LABEL.test(key));
  const podSelector = { matchLabels: Object.fromEntries(stable.length > 0 ? stable : pod.labels) };
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': pod.namespace } };
  return pod.namespace === ownNamespace ? { podSelector } : { namespaceSelector, podSelector };
}
