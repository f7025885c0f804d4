// Reads Multus's network-status annotation. Pod authors can write it, so every part of it is validated.
import { canonicalIp } from './ip.ts';
import type { Pod } from './objects.ts';

export interface NetworkAttachment {
  readonly network: string;
  readonly ips: readonly string[];
}

export const MAX_STATUS_LENGTH = 65_536;
export const MAX_STATUS_ADDRESSES = 256;

export type NetworkStatusProblem = 'absent' | 'malformed' | 'oversized';
type Networks = readonly NetworkAttachment[] | NetworkStatusProblem;

const parsed = new WeakMap<Pod, Networks>();

/** The annotation is parsed on demand, because most pods belong to no Service that uses it. */
export function networksOf(pod: Pod): Networks {
  if (pod.networkStatus === undefined) return 'absent';
  if (pod.networkStatus === null) return 'oversized';
  let networks = parsed.get(pod);
  if (!networks) parsed.set(pod, (networks = parse(pod.networkStatus)));
  return networks;
}

function parse(text: string): Networks {
  let entries: unknown;
  try {
    entries = JSON.parse(text);
  } catch {
    return 'malformed';
  }
  if (!Array.isArray(entries)) return 'malformed';
  const attachments = [];
  let addresses = 0;
  for (const entry of entries as ({ name?: unknown; ips?: unknown } | null)[]) {
    const listed = entry?.ips ?? [];
    if (typeof entry?.name !== 'string' || !Array.isArray(listed)) return 'malformed';
    if ((addresses += listed.length) > MAX_STATUS_ADDRESSES) return 'oversized';
    const ips = listed.map((ip) => (typeof ip === 'string' ? canonicalIp(ip) : ''));
    if (ips.includes('')) return 'malformed';
    if (ips.length > 0) attachments.push({ network: entry.name, ips });
  }
  return attachments;
}

/** Every address that the pod has or claims, on any network. */
export function ipsOfPod(pod: Pod): string[] {
  const networks = networksOf(pod);
  const secondary = typeof networks === 'string' ? [] : networks.flatMap(({ ips }) => ips);
  return [...new Set([pod.ipv4, pod.ipv6, ...secondary])].filter(Boolean);
}
