// Finds the Service behind the pods' resolver.
import type { Named } from '../../model/objects.ts';
import { listedAddresses } from '../../plan/rows.ts';
import type { Inventory } from '../inventory.ts';
import type { ServiceDetail } from '../model/details.ts';

export const SYSTEM_NAMESPACE = 'kube-system';

/** The Service's names under kubeadm and most providers, under CoreDNS's chart and Kubespray, under RKE2, and under OpenShift. */
export const DNS_SERVICES: readonly Named[] = [
  { namespace: SYSTEM_NAMESPACE, name: 'kube-dns' },
  { namespace: SYSTEM_NAMESPACE, name: 'coredns' },
  { namespace: SYSTEM_NAMESPACE, name: 'rke2-coredns-rke2-coredns' },
  { namespace: 'openshift-dns', name: 'dns-default' },
];

export function dnsService({ cluster }: Inventory): ServiceDetail | undefined {
  return DNS_SERVICES.flatMap((id) => cluster.service(id) ?? []).find(({ ports }) =>
    ports.some(({ port, protocol }) => port === 53 && protocol === 'UDP'),
  );
}

/** kube-proxy goes by the slices alone. Manifests, and slices that could not be read, give no verdict. */
export function isDnsDown(service: ServiceDetail, inventory: Inventory): boolean {
  const isSeen = service.uid !== '' && inventory.holdsAll('endpointslices', service.namespace);
  const listed = inventory.cluster.slicesOf(service).flatMap(listedAddresses);
  return (
    isSeen && !listed.some(({ ready, endpoint }) => ready || (endpoint?.serving && endpoint.terminating))
  );
}
