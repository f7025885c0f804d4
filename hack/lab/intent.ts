// What a Service's annotations ask for, worked out from the docs. It shares no code with the product, and leaves
// the matching of selectors to the API server.
import { NETWORK_STATUS, TYPOS } from './annotated-history.ts';
import type { Client, Json } from './client.ts';
import { HOST_IPS, type Outside } from './outside.ts';

export interface Member {
  /** A pod's or Node's name, or an IP. */
  name: string;
  uid?: string;
  isPod?: true;
  ips: string[];
  healthy: boolean;
  terminating?: boolean;
  tier: number;
  /** What it answers when it is asked for its role. Undefined if it gives no answer. */
  isPrimary?: boolean;
}

/** Its annotations by their short names. */
export function intentOf(service: Json): Json {
  if (service?.spec.selector)
    return { selector: String(Object.entries(service.spec.selector).map((pair) => pair.join('='))) };
  const intent = Object.fromEntries(
    Object.keys(TYPOS).map((key) => [key, service?.metadata.annotations?.[`endpointer.dev/${key}`]]),
  );
  return {
    ...intent,
    isOptedIn: Boolean(intent.selector ?? intent.nodes ?? intent.addresses),
    hasNamedPort: service?.spec.ports[0].targetPort === 'http',
  };
}

export const hasTypo = (intent: Json, key: string) => intent[key] === TYPOS[key];
export const hasAnyTypo = (intent: Json) => Object.keys(TYPOS).some((key) => hasTypo(intent, key));
export const asksForRoles = (intent: Json): boolean => intent.active?.startsWith('http:') ?? false;

/** Under a typo or a failing name, all that may have been published before. */
export async function membersOf(kube: Client, outside: Outside, namespace: string, intent: Json) {
  if (!intent.selector && !intent.isOptedIn) return [];
  const members = new Map<string, Member>();
  const add = (member: Member) => members.has(member.name) || members.set(member.name, member);
  const selectors = [
    hasTypo(intent, 'selector') ? '' : intent.selector,
    ...(hasTypo(intent, 'fallback') ? [''] : (intent.fallback?.split(';') ?? [])),
  ];
  for (const [tier, selector] of selectors.entries()) {
    if (selector === undefined) continue;
    for (const pod of await kube.list('Pod', namespace, selector)) add(podMember(pod, intent, tier));
  }

  const passes = (ip: string) =>
    !intent.probe ||
    hasTypo(intent, 'probe') ||
    hasTypo(intent, 'probe-options') ||
    outside.hosts.passes(ip, intent.probe.split(':')[0]);
  const hasHosts = !intent.hasNamedPort;
  const nodes =
    hasHosts && intent.nodes
      ? await kube.list('Node', undefined, hasTypo(intent, 'nodes') ? 'pool' : intent.nodes)
      : [];
  for (const { metadata, status } of nodes) {
    const { address } = status.addresses.find(({ type }: Json) => type === 'InternalIP');
    const healthy = status.conditions[0].status === 'True' && passes(address);
    add({ name: metadata.name, uid: metadata.uid, ips: [address], healthy, tier: 0 });
  }
  for (const ip of hasHosts ? addressesOf(intent, outside) : [])
    add({ name: ip, ips: [ip], healthy: passes(ip), tier: 0 });
  const found = [...members.values()].filter(({ ips }) => ips.length > 0);
  const { hosts } = outside;
  for (const member of found.filter(({ ips }) => hosts.answers(ips[0])))
    member.isPrimary = hosts.primaries.has(member.ips[0]);
  const probed = found.filter(({ isPod, tier, healthy }) => isPod && tier === 0 && healthy);
  // Under a typo, the pods that are probed may be fewer, and perhaps none of those answers.
  if (intent['pod-probe'] && !hasAnyTypo(intent) && probed.some(({ ips }) => hosts.answers(ips[0])))
    for (const member of probed) member.healthy = hosts.passes(member.ips[0], 'http');
  return found;
}

export function hasFailingName({ addresses = '' }: Json, { dns }: Outside) {
  return addresses.split(',').some((entry: string) => dns.zone.get(entry) === 'servfail');
}

function addressesOf(intent: Json, outside: Outside): string[] {
  if (hasTypo(intent, 'addresses') || hasFailingName(intent, outside)) return HOST_IPS;
  const ips = intent.addresses?.split(',').flatMap((entry: string) => outside.dns.zone.get(entry) ?? entry);
  return HOST_IPS.filter((ip) => ips?.includes(ip));
}

function podMember(pod: Json, intent: Json, tier: number): Member {
  const { name, uid, deletionTimestamp } = pod.metadata;
  const terminating = Boolean(deletionTimestamp);
  return {
    name,
    uid,
    isPod: true,
    ips: ipsOf(pod, intent),
    healthy: isHealthy(pod, intent),
    terminating,
    tier,
  };
}

function isHealthy({ status }: Json, intent: Json) {
  const isReady = status.conditions?.[0].status === 'True';
  const wanted = intent['ready-containers'];
  const containers = (status.containerStatuses ?? []).filter(({ ready }: Json) => ready);
  if (!wanted) return isReady;
  return (
    containers.some(({ name }: Json) => name === wanted || hasTypo(intent, 'ready-containers')) ||
    (isReady && hasTypo(intent, 'ready-containers'))
  );
}

function ipsOf({ metadata, status }: Json, intent: Json): string[] {
  const secondary = metadata.annotations?.[NETWORK_STATUS]?.match(/10\.50\.\d+\.\d+/g) ?? [];
  return !intent.network
    ? [status.podIP]
    : hasTypo(intent, 'network')
      ? [status.podIP, ...secondary]
      : secondary;
}

/** The names that should be ready. Where the choice is sticky, `published` decides among those that may be. */
export async function wantedOf(
  kube: Client,
  namespace: string,
  intent: Json,
  members: Member[],
  published: string[],
) {
  const tiers = [0, 1, 2].map((tier) =>
    members.filter((member) => member.tier === tier && !member.terminating),
  );
  const [kind, name] = intent.active?.split('/') ?? [];
  const named = kind === 'lease' ? await holderOf(kube, namespace, name) : name;
  for (const [tier, all] of tiers.entries()) {
    const ready = all.filter(({ healthy }) => healthy).map((member) => member.name);
    const sticky = [ready.find((one) => published.includes(one)) ?? ready[0]].filter(Boolean);
    const chosen = !kind
      ? ready
      : kind === 'sticky' || tier > 0
        ? sticky
        : asksForRoles(intent)
          ? primariesAmong(members, published).filter((one) => ready.includes(one))
          : ready.filter((one) => one === named);
    if (chosen.length > 0) return chosen;
  }
  const open = intent['fail-open'] && !kind ? tiers.find(({ length }) => length > 0) : undefined;
  return open?.map((member) => member.name) ?? [];
}

/** A sole claim by a fit member must win. In every other case the history decides, but no member that says no may stay. */
function primariesAmong(members: Member[], published: string[]) {
  const own = members.filter(({ tier }) => tier === 0);
  const claimants = own.filter(({ isPrimary }) => isPrimary);
  if (claimants.length === 1 && claimants[0].healthy && !claimants[0].terminating) return [claimants[0].name];
  return own
    .filter(({ name, isPrimary }) => published.includes(name) && isPrimary !== false)
    .map(({ name }) => name);
}

async function holderOf(kube: Client, namespace: string, name: string) {
  const spec = (await kube.get('Lease', namespace, name))?.spec;
  const isHeld = spec && Date.parse(spec.renewTime) + spec.leaseDurationSeconds * 1000 > Date.now();
  return isHeld && spec.holderIdentity?.split('_')[0];
}
