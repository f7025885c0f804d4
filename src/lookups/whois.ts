import { serviceKeysOf } from '../cluster/view/cluster.ts';
import type { AddressIndex } from '../inventory/addresses.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { KINDS } from '../inventory/kinds.ts';
import type { NodeDetail, PodDetail, ServiceDetail } from '../inventory/model/details.ts';
import { whyStale } from '../inventory/stale.ts';
import { reasonText, verdictsById } from '../inventory/verdict-text.ts';
import { RoutingKey } from '../model/keys.ts';
import { byName, fromKey, type Named, type Published } from '../model/objects.ts';
import { addressesOf, identityOf, ipsOfAddress, podOf } from '../model/published.ts';
import type { PodSummary, Summarise } from './pod-summary.ts';

const STATUSES = ['live', 'terminating', 'finished', 'stale'] as const;

export interface Match extends Named {
  readonly ip: string;
  readonly kind: string;
  readonly status: (typeof STATUSES)[number];
  /** What the address is to the object, such as a pod IP or a cluster IP. */
  readonly role: string;
  readonly node?: string;
  readonly owner: PodSummary['owner'];
  readonly services: readonly string[];
  readonly traffic?: PodSummary['traffic'];
}

/** Live holders come first. Among pods the newest is first, because addresses get reused. */
export function whois(inventory: Inventory, index: AddressIndex, summarise: Summarise, ip: string): Match[] {
  const ofKind = (kind: string, holders: Iterable<ServiceDetail | NodeDetail>): Match[] =>
    [...holders].sort(byName).map(({ namespace, name, addresses }) => {
      const roles = addresses.filter((address) => address.ip === ip).map(({ role }) => role);
      return {
        ip,
        kind,
        namespace,
        name,
        status: 'live',
        role: roles.join(', '),
        owner: { kind, name },
        services: [],
      };
    });
  const pods = [...index.pods.get(ip)].sort((a, b) => b.created - a.created || byName(a, b));
  const published = [...index.slices.get(ip), ...index.endpoints.get(ip)].sort(byName);
  return [
    ...ofKind('Node', index.nodes.get(ip)),
    ...ofKind('Service', index.services.get(ip)),
    ...pods.map((pod) => podMatch(pod, summarise(pod), ip)),
    ...published.flatMap((object) => publishedMatch(inventory, object, ip)),
    ...withheldMatches(inventory, ip),
  ].sort((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));
}

function podMatch(pod: PodDetail, summary: PodSummary, ip: string): Match {
  const { namespace, name, node, owner, services, traffic } = summary;
  const isPrimary = ip === pod.ipv4 || ip === pod.ipv6;
  const role = pod.hostNetwork
    ? 'host network'
    : isPrimary
      ? 'pod IP'
      : 'secondary network, by its own annotation';
  const status = pod.finished ? 'finished' : pod.terminating ? 'terminating' : 'live';
  return { ip, kind: 'Pod', namespace, name, status, role, node, owner, services, traffic };
}

/** A host that a rule withholds is in no published object, so only its Service's annotation shows whose it is. */
function withheldMatches(inventory: Inventory, ip: string): Match[] {
  const naming = inventory.stores.services
    .list()
    .filter(({ annotations }) => annotations.has(RoutingKey.addresses));
  return naming.sort(byName).flatMap(({ namespace, name }) => {
    const verdict = verdictsById(inventory.assess({ namespace, name })).get(
      identityOf({ ip, target: undefined }),
    );
    if (!verdict?.showsAsWithheld) return [];
    const [kind, role] = ['Service', `withheld address (${reasonText(verdict)})`];
    return { ip, kind, namespace, name, status: 'live', role, owner: { kind, name }, services: [name] };
  });
}

/** An entry that correctly names its pod is left out, because it adds nothing to that pod's own match. */
function publishedMatch(inventory: Inventory, object: Published, ip: string): Match[] {
  const { kind, namespace, name } = object;
  const services = serviceKeysOf(object).map((key) => fromKey(key).name);
  const owner = services[0] ? { kind: 'Service', name: services[0] } : { kind, name };
  const match = (status: Match['status'], role: string): Match[] => [
    { ip, kind, namespace, name, status, role, owner, services },
  ];
  for (const address of addressesOf(object).filter((entry) => ipsOfAddress(entry).includes(ip))) {
    const pod = podOf(address);
    if (!pod) return match('live', 'endpoint without a pod');
    if (inventory.gaps.hides(KINDS.pods.resource.plural))
      return match('live', `endpoint for pod ${pod.name}`);
    const reason = whyStale(inventory, object, address);
    if (reason) return match('stale', reason);
  }
  return [];
}
