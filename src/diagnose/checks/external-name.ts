import { aliasedService } from '../../inventory/model/service-dns.ts';
import { canonicalIp } from '../../model/ip.ts';
import { keyOf } from '../../model/objects.ts';
import type { Check } from '../check.ts';

export const externalName: Check = {
  code: 'external-name',
  *find({ service, inventory, links }) {
    const target = service.type === 'ExternalName' ? service.externalName : '';
    if (canonicalIp(target)) {
      yield {
        severity: 'warning',
        message: `externalName is ${target}. DNS serves it as a name, not as an address, so it does not resolve.`,
        fix: 'Use a DNS name, or a Service without a selector and an EndpointSlice that holds the address.',
      };
    }
    const aliased = aliasedService(target);
    if (!aliased || inventory.cluster.service(aliased) || inventory.gaps.hides('services', aliased.namespace))
      return;
    const isCertain = inventory.holdsAll('services', aliased.namespace);
    const [near] = links.namesNear(aliased);
    yield {
      severity:
        !isCertain && inventory.stores.services.inNamespace(aliased.namespace).size === 0
          ? 'note'
          : 'warning',
      message: `externalName is ${target}, but ${isCertain ? 'the cluster' : 'the input'} has no Service ${keyOf(aliased)}.`,
      fix: near ? `Did you mean ${near}?` : 'Create that Service, or correct the name.',
    };
  },
};
