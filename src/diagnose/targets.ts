// Parses the arguments of `explain`.
import { type InventoryKind, isTypeOf } from '../inventory/kinds.ts';
import { serviceBehind } from '../inventory/model/service-dns.ts';
import { CALLER_KINDS } from '../inventory/path-kinds.ts';
import { parseTypeAndName, type TypeAndName } from '../inventory/type-and-name.ts';
import type { Selector } from '../model/selector.ts';
import { UserError } from '../runtime/errors.ts';

export type Target =
  /** Only a DNS name brings its own namespace. */
  | { readonly is: 'service'; readonly name: string; readonly namespace?: string }
  | { readonly is: 'caller'; readonly name: string; readonly kind: InventoryKind }
  | ({ readonly is: 'workload' } & TypeAndName)
  | { readonly is: 'labels'; readonly selector: Selector };

export function targetOf(text: string): Target {
  if (text.includes('://')) return serviceAt(URL.parse(text)?.hostname ?? '');
  if (!text.includes('/')) return serviceAt(text.replace(/:\d+$/, ''));
  const target = parseTypeAndName(text);
  const { type, name } = target;
  if (isTypeOf('Service', type)) return { is: 'service', name };
  const kind = CALLER_KINDS.find(
    ({ resource, shortName }) => isTypeOf(resource.kind, type) || type === shortName,
  );
  return kind ? { is: 'caller', kind, name } : { is: 'workload', ...target };
}

/** Parses a DNS name as a client would dial it. */
function serviceAt(host: string): Target {
  if (host && !host.includes('.')) return { is: 'service', name: host };
  const service = serviceBehind(host) ?? serviceBehind(`${host.replace(/\.$/, '')}.svc`);
  if (!service || /^[\d.]+$/.test(host)) {
    throw new UserError(
      `expected a Service's DNS name, such as web.shop.svc, but got "${host}". For an address, use whois`,
    );
  }
  return { is: 'service', namespace: service.namespace, name: service.name };
}
