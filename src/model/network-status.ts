// Multus's network-status annotation. Pod authors can write it, so nothing about it is taken for granted.
import { canonicalIp } from './ip.ts';
import type { Pod } from './objects.ts';

export interface NetworkAttachment {
  readonly network: string;
  readonly ips: readonly string[];
}

const MAX_LENGTH = 65_536;
const MAX_ADDRESSES = 256;
const OVERSIZED = `over the limit of ${MAX_LENGTH} characters or ${MAX_ADDRESSES} addresses`;

/** The attachments, or what is wrong with the annotation. */
type Networks = readonly NetworkAttachment[] | string;

const parsed = new WeakMap<Pod, Networks>();

/** What a projection keeps of the annotation. */
export function boundedNetworkStatus(text: string | undefined): string | undefined {
  return text !== undefined && text.length > MAX_LENGTH ? OVERSIZED : text;
}

/** Parsed on demand: most pods are behind no Service that asks. */
export function networksOf(pod: Pod): Networks {
  if (pod.networkStatus === undefined) return 'absent';
  let networks = parsed.get(pod);
  if (!networks) parsed.set(pod, (networks = parse(pod.networkStatus)));
  return networks;
}

function parse(text: string): Networks {
  if (text === OVERSIZED) return OVERSIZED;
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
    if ((addresses += listed.length) > MAX_ADDRESSES) return OVERSIZED;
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
