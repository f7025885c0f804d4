// Whether a client's way to cluster DNS is open, as far as the objects show.
import type { Inventory } from '../../inventory/inventory.ts';
import { podDetail, type ServiceDetail } from '../../inventory/model/details.ts';
import { opensPort } from '../../inventory/model/network-policy.ts';
import { dnsService, isDnsDown, SYSTEM_NAMESPACE } from '../../inventory/path/cluster-dns.ts';
import {
  canDial,
  type Destination,
  destinationsOf,
  type Party,
  partyOf,
} from '../../inventory/path/parties.ts';
import { isInRanges } from '../../model/ip.ts';
import { keyOf } from '../../model/objects.ts';
import type { Policies } from './policies.ts';
import { DIRECTIONS, stepFor, worstOf } from './policy-steps.ts';
import { smallestRule } from './smallest-rule.ts';
import type { Step } from './step.ts';

const DNS_PORT = { name: 'dns', port: 53, protocol: 'UDP', appProtocol: '' };
/** OpenShift's DNS pods listen on this port. */
const OPENSHIFT_PORT = { ...DNS_PORT, port: 5353 };
const NODE_LOCAL_DNS = '169.254.20.10';

/** Stands for the DNS pods where they cannot be seen. Nearly every cluster has them in this place and with this label. */
function usualDns(): Destination {
  const pod = podDetail({
    metadata: { namespace: SYSTEM_NAMESPACE, name: 'kube-dns', labels: { 'k8s-app': 'kube-dns' } },
    spec: { containers: [{ ports: [{ name: 'dns', containerPort: 53, protocol: 'UDP' }] }] },
  });
  const party = partyOf({ ...pod, standIn: true });
  return { id: pod.name, target: undefined, party, ip: '0.0.0.0', port: DNS_PORT, isReady: true };
}

export function dnsStep(inventory: Inventory, policies: Policies, clients: readonly Party[]): Step {
  const service = dnsService(inventory);
  const target = service ? keyOf(service) : 'cluster DNS';
  const step = (result: Step['result'], detail: string): Step => ({ step: 'dns', target, result, detail });
  const resolving = clients.filter(({ pod }) => pod?.usesClusterDns);
  if (resolving.length === 0)
    return clients.some(({ pod }) => pod)
      ? step(
          'unknown',
          "the pod's dnsPolicy does not give it cluster DNS, so it may not resolve the Service's name",
        )
      : step('skipped', 'the client is no pod');
  if (service && isDnsDown(service, inventory)) return step('failed', 'it has no ready endpoint');

  const portName = service?.ports.find(({ port, protocol }) => port === 53 && protocol === 'UDP')?.name;
  const real = (service ? destinationsOf(inventory, service) : []).filter(
    ({ port, party }) => port.name === portName && party.pod,
  );
  // The ingress policies of DNS pods that cannot be seen are not known either.
  const directions = real.length > 0 ? DIRECTIONS : (['egress'] as const);
  const steps = resolving.flatMap((client) => {
    const servers = real.length > 0 ? real.filter((server) => canDial(client, server)) : [usualDns()];
    return servers.flatMap((server) =>
      directions.map((direction): Step => {
        const ruling = policies.ruleOn(direction, client, server);
        const { fault } = stepFor(ruling, direction, client, server);
        if (fault && direction === 'egress' && mayReachOtherDns(policies, client, service, real.length > 0))
          return step(
            'unknown',
            'the egress rules allow DNS only to another place, such as a cache on the Node',
          );
        const [policy] = ruling.policies;
        if (!fault || !policy) return step(ruling.result, ruling.detail);
        // A resolver repeats a query over TCP if the answer is long.
        const fix = smallestRule(policy, direction, client, server, ['UDP', 'TCP']);
        return { ...step('failed', ruling.detail), fault: { ...fault, fix } };
      }),
    );
  });
  const worst = worstOf(steps) ?? step('unknown', "it has no address of the client's family");
  return worst.result === 'ok' && !service && !inventory.offline
    ? step('unknown', 'no NetworkPolicy is in the way, but its Service was not found or could not be read')
    : worst;
}

/** Whether an egress rule allows DNS to a place where this cluster may serve it. */
function mayReachOtherDns(
  policies: Policies,
  { pod }: Party,
  service: ServiceDetail | undefined,
  arePodsKnown: boolean,
): boolean {
  const caches = [NODE_LOCAL_DNS, ...(service?.addresses ?? []).map(({ ip }) => ip)];
  return (pod ? policies.selecting(pod, 'egress') : [])
    .flatMap(({ egress = [] }) => egress)
    .filter(
      (rule) =>
        rule.ports.length > 0 &&
        [DNS_PORT, ...(arePodsKnown ? [] : [OPENSHIFT_PORT])].some((port) => opensPort(rule, port, [port])),
    )
    .flatMap(({ peers }) => peers)
    .some((peer) =>
      peer.is === 'block'
        ? caches.some((ip) => peer.range && isInRanges([peer.range], ip) && !isInRanges(peer.except, ip))
        : !arePodsKnown && peer.namespaces !== undefined,
    );
}
