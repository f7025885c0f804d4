// What a person can name to `explain`.
import { isTypeOf, type Kind } from '../../cluster/inventory/kinds.ts';
import { CALLER_KINDS } from '../../cluster/inventory/path-kinds.ts';
import { parseTarget, type Target as WorkloadTarget } from '../../lookups/pods.ts';
import type { Selector } from '../../model/selector.ts';
import { serviceBehind } from '../../model/service-dns.ts';
import { UserError } from '../../runtime/errors.ts';
import { serviceName } from '../connect.ts';

export type Target =
  /** Only a DNS name brings its own namespace. */
  | { readonly is: 'service'; readonly name: string; readonly namespace?: string }
  | { readonly is: 'caller'; readonly name: string; readonly kind: Kind }
  | ({ readonly is: 'workload' } & WorkloadTarget)
  | { readonly is: 'labels'; readonly selector: Selector };

export function targetOf(text: string): Target {
  if (text.includes('://')) return serviceAt(URL.parse(text)?.hostname ?? '');
  if (!text.includes('/')) return serviceAt(text.replace(/:\d+$/, ''));
  const target = parseTarget(text);
  const { type, name } = target;
  if (isTypeOf('Service', type)) return { is: 'service', name };
  const kind = CALLER_KINDS.find(
    ({ resource, shortName }) => isTypeOf(resource.kind, type) || type === shortName,
  );
  return kind ? { is: 'caller', kind, name } : { is: 'workload', ...target };
}

/** A name as a client would dial it. */
function serviceAt(host: string): Target {
  if (!host.includes('.')) return { is: 'service', name: serviceName(host) };
  const service = serviceBehind(host) ?? serviceBehind(`${host.replace(/\.$/, '')}.svc`);
  if (!service || /^[\d.]+$/.test(host)) {
    throw new UserError(
      `expected a Service's DNS name, such as web.shop.svc, but got "${host}". For an address, use whois`,
    );
  }
  return { is: 'service', namespace: service.namespace, name: service.name };
}
