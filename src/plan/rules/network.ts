import { firstOf, isInRanges } from '../../model/ip.ts';
import { RoutingKey } from '../../model/keys.ts';
import { ipsOfPod, networksOf } from '../../model/network-status.ts';
import type { Pod } from '../../model/objects.ts';
import { isNamespacedName } from '../../model/selector-parser.ts';
import { type AddressedBackend, POD_SOURCES, type Rule, type RuleContext, unexpected } from '../phases.ts';
import type { Reason } from '../reason.ts';
import type { Allowances } from '../settings.ts';

type AllowedNetworks = Allowances['allowedNetworks'];

/** Swaps a pod's own addresses for those that it has on a secondary network. */
export const network: Rule = {
  key: RoutingKey.network,
  needsOneOf: [...POD_SOURCES, RoutingKey.fallback],
  parse(value, { allowedNetworks }) {
    const name = value.trim();
    if (!isNamespacedName(name)) throw unexpected('NAMESPACE/NAME', name);
    if (allowedNetworks !== 'any' && !allowedNetworks.has(name)) {
      throw new Error(
        `network ${name} is not allowed; the operator allows it with --allow-network ${name}=CIDR`,
      );
    }
    return {
      judgesEachAlone: true,
      needsPods: true,
      address: (backend) => moveToNetwork(backend, name, allowedNetworks),
    };
  },
  whileInvalid: { address: keepPublishedAddresses },
};

function moveToNetwork(backend: AddressedBackend, name: string, allowed: AllowedNetworks): void {
  const { pod } = backend;
  if (!pod) return;
  useAddresses(backend, allowedIps(pod, name, allowed), () => {
    const networks = networksOf(pod);
    if (typeof networks === 'string') return { code: 'network-status-unusable', problem: networks };
    const ips = reportedIps(pod, name);
    return ips.length === 0
      ? { code: 'not-on-network', network: name }
      : { code: 'network-ip-not-allowed', ips, network: name };
  });
}

/** Keeps only those published addresses that the pod still has and is allowed to have. */
function keepPublishedAddresses(backend: AddressedBackend, { published, settings }: RuleContext): void {
  const { pod } = backend;
  if (!pod) return;
  const allowed = settings.allowedNetworks;
  const own =
    allowed === 'any'
      ? ipsOfPod(pod)
      : [pod.ipv4, pod.ipv6, ...[...allowed.keys()].flatMap((name) => allowedIps(pod, name, allowed))];
  const kept = published.ipsOf(backend).filter((ip) => own.includes(ip));
  useAddresses(backend, kept, () => ({ code: 'no-allowed-ip' }));
}

function reportedIps(pod: Pod, name: string): string[] {
  const networks = networksOf(pod);
  if (typeof networks === 'string') return [];
  // Older Multus releases leave out the namespace when it is the pod's own.
  const attached = networks.filter(
    (entry) => entry.network === name || `${pod.namespace}/${entry.network}` === name,
  );
  return attached.flatMap(({ ips }) => ips);
}

function allowedIps(pod: Pod, name: string, allowed: AllowedNetworks): string[] {
  if (allowed === 'any') return reportedIps(pod, name);
  const ranges = allowed.get(name) ?? [];
  return reportedIps(pod, name).filter((ip) => isInRanges(ranges, ip));
}

function useAddresses(backend: AddressedBackend, ips: readonly string[], whyNone: () => Reason): void {
  backend.ipv4 = firstOf('IPv4', ips);
  backend.ipv6 = firstOf('IPv6', ips);
  if (ips.length === 0) backend.exclusion ??= whyNone();
}
