import { canonicalIp, type Family, familyOf, isPublishable } from '../model/ip.ts';
import type { Service } from '../model/objects.ts';
import { addressIn, type Backend, titleOfBackend } from './backend.ts';
import type { Warning } from './world.ts';

export type Families = readonly [Family, ...Family[]];

export function familiesOf(service: Service, backends: readonly Backend[]): Families {
  const [first, ...rest] = service.families;
  if (first) return [first, ...rest];
  const clusterIP = canonicalIp(service.clusterIP);
  const onlyV6 = backends.some(({ ipv6 }) => ipv6) && !backends.some(({ ipv4 }) => ipv4);
  const family = clusterIP ? familyOf(clusterIP) : onlyV6 ? 'IPv6' : 'IPv4';
  return service.requiresDualStack ? [family, family === 'IPv4' ? 'IPv6' : 'IPv4'] : [family];
}

/** One bad address costs only its own backend, where the API would refuse the whole object. */
export function dropUnusableAddresses(
  backends: readonly Backend[],
  families: Families,
  warnings: Warning[],
): void {
  const refused: string[] = [];
  for (const backend of backends) {
    if (backend.exclusion) continue;
    let usable = false;
    let problem = '';
    for (const family of families) {
      const ip = addressIn(backend, family);
      if (ip === '') continue;
      if (isPublishable(ip)) {
        usable = true;
        continue;
      }
      backend[family === 'IPv4' ? 'ipv4' : 'ipv6'] = '';
      problem = `${ip} is a loopback, link-local or unspecified address`;
      refused.push(`${titleOfBackend(backend)}: ${problem}`);
    }
    if (usable) continue;
    backend.exclusion = {
      code: 'unusable-address',
      text: problem || `it has no ${families.join(' or ')} address`,
    };
  }
  warnOfRefused(refused, warnings);
}

/** One warning for all of them, so that its Event stays short. */
export function warnOfRefused(refused: string[], warnings: Warning[]): void {
  if (refused.length === 0) return;
  const others = refused.length > 1 ? `, and ${refused.length - 1} more like it` : '';
  warnings.push({ reason: 'UnpublishableAddress', message: `Not published: ${refused.sort()[0]}${others}.` });
}
