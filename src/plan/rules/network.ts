import { firstOf, isInRanges } from '../../model/ip.ts';
import { Annotation } from '../../model/keys.ts';
import { ipsOfPod, networksOf } from '../../model/network-status.ts';
import type { Pod } from '../../model/objects.ts';
import { isDnsLabel, isDnsName } from '../../model/selector-parser.ts';
import { type Context, InvalidValue, type Rule, unexpected } from '../annotation.ts';
import type { Backend } from '../backend.ts';
import type { Allowances } from '../world.ts';

type AllowedNetworks = Allowances['allowedNetworks'];

/** Swaps a pod's own addresses for those that it has on a secondary network. */
export const network: Rule = {
  key: 'endpointer.dev/network',
  parse(value, { allowedNetworks }) {
    const name = value.trim();
    if (!isNetworkName(name)) throw unexpected('NAMESPACE/NAME', name);
    if (allowedNetworks !== 'any' && !allowedNetworks.has(name)) {
      throw new InvalidValue(
        `network ${name} is not allowed; the operator allows it with --allow-network ${name}=CIDR`,
      );
    }
    return { adjust: (backend) => moveToNetwork(backend, name, allowedNetworks) };
  },
  whileInvalid: { adjust: keepPublishedAddresses },
};

export function isNetworkName(text: string): boolean {
  const [namespace = '', name = '', ...rest] = text.split('/');
  return isDnsLabel(namespace) && isDnsName(name) && rest.length === 0;
}

function moveToNetwork(backend: Backend, name: string, allowed: AllowedNetworks): void {
  const { pod } = backend;
  if (!pod) return;
  useAddresses(backend, allowedIps(pod, name, allowed), () => {
    const networks = networksOf(pod);
    if (typeof networks === 'string') return `its ${Annotation.networkStatus} is ${networks}`;
    const claimed = claimedIps(pod, name);
    if (claimed.length === 0) return `it has no address on network ${name}`;
    return `${claimed.join(', ')} is outside the ranges allowed for ${name}`;
  });
}

/** Only those that the pod still has, and may have. */
function keepPublishedAddresses(backend: Backend, { record, settings }: Context): void {
  const { pod } = backend;
  if (!pod) return;
  const allowed = settings.allowedNetworks;
  const own =
    allowed === 'any'
      ? ipsOfPod(pod)
      : [pod.ipv4, pod.ipv6, ...[...allowed.keys()].flatMap((name) => allowedIps(pod, name, allowed))];
  const kept = record.ipsOf(backend).filter((ip) => own.includes(ip));
  useAddresses(backend, kept, () => 'it has no address that may be published');
}

function claimedIps(pod: Pod, name: string): string[] {
  const networks = networksOf(pod);
  if (typeof networks === 'string') return [];
  // Older Multus releases leave out the namespace when it is the pod's own.
  const attached = networks.filter(
    (entry) => entry.network === name || `${pod.namespace}/${entry.network}` === name,
  );
  return attached.flatMap(({ ips }) => ips);
}

function allowedIps(pod: Pod, name: string, allowed: AllowedNetworks): string[] {
  if (allowed === 'any') return claimedIps(pod, name);
  const ranges = allowed.get(name) ?? [];
  return claimedIps(pod, name).filter((ip) => isInRanges(ranges, ip));
}

function useAddresses(backend: Backend, ips: readonly string[], whyNone: () => string): void {
  backend.ipv4 = firstOf('IPv4', ips);
  backend.ipv6 = firstOf('IPv6', ips);
  if (ips.length === 0) backend.exclusion ??= { code: 'unusable-address', text: whyNone() };
}
