// Parses the arguments of `explain`.
import type { HttpRequest } from '../inventory/front-door/url.ts';
import { type InventoryKind, isTypeOf } from '../inventory/kinds.ts';
import { serviceBehind } from '../inventory/model/service-dns.ts';
import { CALLER_KINDS, GATEWAYS } from '../inventory/path-kinds.ts';
import { parseTypeAndName, type TypeAndName } from '../inventory/type-and-name.ts';
import type { Named } from '../model/objects.ts';
import type { Selector } from '../model/selector.ts';
import { UserError } from '../runtime/errors.ts';

export type Target =
  /** Only a DNS name brings its own namespace. */
  | { readonly is: 'service'; readonly name: string; readonly namespace?: string }
  /** `service` is what the host would mean inside the cluster. It counts if that Service exists. */
  | ({ readonly is: 'url'; readonly service: Named | undefined } & HttpRequest)
  | { readonly is: 'caller'; readonly name: string; readonly kind: InventoryKind }
  | ({ readonly is: 'workload' } & TypeAndName)
  | { readonly is: 'labels'; readonly selector: Selector };

export function targetOf(text: string): Target {
  if (text.includes('://')) return targetAt(text, URL.parse(text));
  if (!text.includes('/')) return targetAt(text, URL.parse(`tcp://${text}`), true);
  const target = parseTypeAndName(text);
  const { type, name } = target;
  if (isTypeOf('Service', type)) return { is: 'service', name };
  const kind = [...CALLER_KINDS, GATEWAYS].find(
    ({ resource, shortName }) => isTypeOf(resource.kind, type) || type === shortName,
  );
  return kind ? { is: 'caller', kind, name } : { is: 'workload', ...target };
}

/** Reads a DNS name as a client in the cluster would dial it, or else as a host that an Ingress or a route serves. */
function targetAt(text: string, url: URL | null, isBare = false): Target {
  const dialled = url?.hostname ?? (isBare && !text.includes(':') ? text : '');
  if (dialled === '' || /^(?:[\d.]+|\[.*\])$/.test(dialled)) {
    throw new UserError(
      `expected a Service's DNS name, such as web.shop.svc, or a URL with a host name, but got "${dialled || text.replace(/\/\/.*@/, '//')}". For an address, use whois`,
    );
  }
  if (!dialled.includes('.')) return { is: 'service', name: dialled };
  const host = dialled.toLowerCase().replace(/\.$/, '');
  const short = serviceBehind(`${host}.svc`);
  const certain = serviceBehind(host) ?? (isBare && host.split('.').length === 2 ? short : undefined);
  if (certain) return { is: 'service', namespace: certain.namespace, name: certain.name };
  return { is: 'url', host, path: url?.pathname || '/', service: short };
}
