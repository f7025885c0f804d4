import { canonicalIp, type Family, familyOf, isPublishable } from '../model/ip.ts';
import type { Service } from '../model/objects.ts';
import { addressIn, type Backend, titleOfBackend } from './backend.ts';
import type { AddressedBackend } from './phases.ts';
import { type Reason, wordsFor } from './reason.ts';
import type { Warning } from './warning.ts';

export type Families = readonly [Family, ...Family[]];

export function familiesOf(service: Service, backends: readonly Backend[]): Families {
  const [first, ...rest] = service.families;
  if (first) return [first, ...rest];
  const clusterIP = canonicalIp(service.clusterIP);
  const onlyV6 = backends.some(({ ipv6 }) => ipv6) && !backends.some(({ ipv4 }) => ipv4);
  const family = clusterIP ? familyOf(clusterIP) : onlyV6 ? 'IPv6' : 'IPv4';
  return service.requiresDualStack ? [family, family === 'IPv4' ? 'IPv6' : 'IPv4'] : [family];
}

/** The backend's addresses, in the order of the Service's families. */
export function addressesFor(service: Service, backend: Backend): string[] {
  return familiesOf(service, [backend]).flatMap((family) => addressIn(backend, family) || []);
}

/** Drops each address that the API would refuse, so that one bad address cannot make the whole write fail. */
export function dropUnusableAddresses(
  backends: readonly AddressedBackend[],
  families: Families,
  warnings: Warning[],
): void {
  const refused: string[] = [];
  for (const backend of backends) {
    if (backend.exclusion) continue;
    let usable = false;
    let problem: Reason | undefined;
    for (const family of families) {
      const ip = addressIn(backend, family);
      if (ip === '') continue;
      if (isPublishable(ip)) {
        usable = true;
        continue;
      }
      backend[family === 'IPv4' ? 'ipv4' : 'ipv6'] = '';
      problem = { code: 'ip-unpublishable', ip };
      refused.push(`${titleOfBackend(backend)}: ${wordsFor(problem)}`);
    }
    if (!usable) backend.exclusion = problem ?? { code: 'no-ip-in-family', families };
  }
  warnOfRefused(refused, warnings);
}

/** All refused addresses share one warning, so that the Service gets one short Event. */
export function warnOfRefused(refused: string[], warnings: Warning[]): void {
  if (refused.length === 0) return;
  const others = refused.length > 1 ? `, and ${refused.length - 1} more like it` : '';
  warnings.push({ reason: 'UnpublishableAddress', message: `Not published: ${refused.sort()[0]}${others}.` });
}
