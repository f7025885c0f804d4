import { dnsService, isDnsDown } from '../../inventory/path/cluster-dns.ts';
import { keyOf } from '../../model/objects.ts';
import type { ClusterCheck } from '../check.ts';

export const clusterDnsDown: ClusterCheck = {
  code: 'cluster-dns-down',
  subjectIn: (inventory) => {
    const service = dnsService(inventory);
    return service && { ...service, kind: 'Service' };
  },
  *find({ inventory, client }) {
    const service = dnsService(inventory);
    const isUsed = client?.parties.some(({ pod }) => pod?.usesClusterDns) ?? true;
    if (!service || !isUsed || !isDnsDown(service, inventory)) return;
    yield {
      severity: 'error',
      message: `Cluster DNS, Service ${keyOf(service)}, has no ready endpoint. Pods cannot resolve any Service's name.`,
      fix: `See why: endpointer explain ${service.name} -n ${service.namespace}`,
    };
  },
};
