import { canonicalIp, type Family, familyOf, isPublishable } from '../model/ip.ts';
import type { Pod, Service } from '../model/objects.ts';
import { hasInvalidRule, INVALID, type Rules } from './annotations.ts';
import type { Managed } from './claim.ts';
import { addressIn, type Member } from './member.ts';
import { portResolver } from './ports.ts';
import { applyActive, type Election } from './rules/active.ts';
import { applyNetwork, holdNetwork } from './rules/network.ts';
import { applyReadyContainers, holdReadyContainers } from './rules/ready-containers.ts';
import { PublishedRecord } from './record.ts';
import type { Settings, Warning, World } from './world.ts';

export interface Membership<P extends Pod = Pod> {
  /** Every selected pod, also those left out, in no particular order. */
  readonly members: readonly Member<P>[];
  readonly families: readonly [Family, ...Family[]];
}

/** Selects a Service's pods and judges each one. Both kinds are planned from this. */
export function judgeMembers<P extends Pod>(
  claim: Managed,
  world: World<P>,
  settings: Settings,
  warnings: Warning[],
): Membership<P> {
  const { service, rules } = claim;
  let cachedRecord: PublishedRecord | undefined;
  const record = (): PublishedRecord => (cachedRecord ??= new PublishedRecord(world, service, settings));

  const pods =
    rules.selector === INVALID
      ? record().podNames.flatMap((name) => world.pod({ namespace: service.namespace, name }) ?? [])
      : world.podsMatching(service.namespace, rules.selector);
  const members = plainMembers(pods, service, world);

  if (claim.annotated) for (const member of members) applyPodRules(member, rules, settings, record);
  const families = familiesOf(service, members);
  dropUnusableAddresses(members, families, warnings);
  if (rules.active) applyActive(members, electionOf(rules.active, service, world), record());
  return { members, families };
}

function plainMembers<P extends Pod>(pods: readonly P[], service: Service, world: World): Member<P>[] {
  const portsOf = portResolver(service.ports);
  return pods.map((pod) => {
    const node = world.node(pod.nodeName);
    return {
      pod,
      node,
      droppedForNode: world.knowsNodes && !node && !service.publishNotReady,
      ports: portsOf(pod.ports),
      ipv4: pod.ipv4,
      ipv6: pod.ipv6,
      serving: pod.ready,
      standby: false,
      leftOut: pod.finished ? 'it has finished' : pod.ipv4 || pod.ipv6 ? '' : 'it has no IP yet',
      reason: '',
    };
  });
}

function applyPodRules(
  member: Member,
  rules: Rules,
  settings: Settings,
  record: () => PublishedRecord,
): void {
  if (hasInvalidRule(rules) && record().ipsOf(member.pod).length === 0) {
    member.leftOut ||= 'no pod is added while an annotation is invalid';
  }
  if (rules.network === INVALID) holdNetwork(member, record(), settings.allowedNetworks);
  else if (rules.network) applyNetwork(member, rules.network, settings.allowedNetworks);

  if (rules.readyContainers === INVALID) holdReadyContainers(member, record());
  else if (rules.readyContainers) applyReadyContainers(member, rules.readyContainers);
}

function familiesOf(service: Service, members: readonly Member[]): Membership['families'] {
  const [first, ...rest] = service.families;
  if (first) return [first, ...rest];
  const clusterIP = canonicalIp(service.clusterIP);
  const onlyV6 = members.some(({ ipv6 }) => ipv6) && !members.some(({ ipv4 }) => ipv4);
  const family = clusterIP ? familyOf(clusterIP) : onlyV6 ? 'IPv6' : 'IPv4';
  return service.requiresDualStack ? [family, family === 'IPv4' ? 'IPv6' : 'IPv4'] : [family];
}

/** One bad address costs only its own pod, where the API would refuse the whole object. */
function dropUnusableAddresses(
  members: readonly Member[],
  families: readonly Family[],
  warnings: Warning[],
): void {
  const refused: string[] = [];
  for (const member of members) {
    if (member.leftOut) continue;
    let usable = false;
    let problem = '';
    for (const family of families) {
      const ip = addressIn(member, family);
      if (ip === '') continue;
      if (isPublishable(ip)) {
        usable = true;
        continue;
      }
      member[family === 'IPv4' ? 'ipv4' : 'ipv6'] = '';
      problem = `${ip} is a loopback, link-local or unspecified address`;
      refused.push(`pod ${member.pod.name}: ${problem}`);
    }
    if (!usable) member.leftOut = problem || `it has no ${families.join(' or ')} address`;
  }
  if (refused.length === 0) return;
  const others = refused.length > 1 ? `, and ${refused.length - 1} more like it` : '';
  warnings.push({ reason: 'UnpublishableAddress', message: `Not published: ${refused.sort()[0]}${others}.` });
}

function electionOf(active: NonNullable<Rules['active']>, { namespace }: Service, world: World): Election {
  if (active === INVALID) return 'hold';
  if (active.mode === 'sticky') return 'sticky';
  return { name: active.lease, state: world.lease({ namespace, name: active.lease }) };
}
