// One entry of `fallback`: a pod selector, or `service:NAME`.
import { canonicalIp } from '../model/ip.ts';
import { RoutingKey } from '../model/keys.ts';
import type { Named } from '../model/objects.ts';
import type { Selector } from '../model/selector.ts';
import { isDnsName, parseSelector } from '../model/selector-parser.ts';
import { parseLender } from './borrowing/lender-name.ts';

export type FallbackEntry =
  | { readonly lender: Named; readonly selector?: undefined }
  /** `mixUp` says what was probably meant, if the text looks like something other than a selector. */
  | { readonly selector: Selector; readonly mixUp: string | undefined; readonly lender?: undefined };

export function parseFallbackEntry(text: string, namespace: string): FallbackEntry {
  const [, lender] = /^\s*service:(.*)$/s.exec(text) ?? [];
  if (lender !== undefined) return { lender: parseLender(lender, namespace) };
  const mixUp = mixUpIn(text.trim());
  try {
    return { selector: parseSelector(text), mixUp };
  } catch (error) {
    throw mixUp ? new Error(mixUp, { cause: error }) : error;
  }
}

function mixUpIn(text: string): string | undefined {
  const [first = ''] = text.split(',', 1);
  const shown = JSON.stringify(text.slice(0, 80));
  const [, byType] = /^(?:svc|services?)[/:]([a-z0-9/-]{1,127})$/i.exec(first) ?? [];
  const [, name, namespace] = /^([a-z0-9-]{1,63})\.([a-z0-9-]{1,63})\.svc(?:$|[.:])/.exec(first) ?? [];
  if (byType ?? name)
    return `${shown} is read as a label selector; for a Service, write service:${byType ?? `${namespace}/${name}`}`;
  const host = first
    .replace(/^https?:\/\/([^/]*).*$/, '$1')
    .replace(/^\[(.*)\](?::\d+)?$|^([^:]*):\d+$/, '$1$2');
  if (!canonicalIp(host) && !(host.includes('.') && isDnsName(host))) return undefined;
  return `${shown} is read as a label selector; for a host, create a Service with ${RoutingKey.addresses}: ${host}, and write service:NAME here`;
}
