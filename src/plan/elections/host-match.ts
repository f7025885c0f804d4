// Finds the backend that a Sentinel means by an IP or a host name. A match only picks among the Service's backends.
import { canonicalIp } from '../../model/ip.ts';
import type { Backend } from '../backend.ts';
import { familiesOf } from '../families.ts';
import type { RuleContext } from '../phases.ts';
import { wordsFor } from '../reason.ts';

/** `unresolved`: DNS has not said yet whose name it is. `none`: it is no backend's, or fits several. */
export type HostMatch = Backend | 'none' | 'unresolved';

export function hostMatcher(backends: readonly Backend[], context: RuleContext): (host: string) => HostMatch {
  const byIps = (ips: readonly string[]): Backend[] =>
    backends.filter(({ ipv4, ipv6 }) => ips.includes(ipv4) || ips.includes(ipv6));
  const matches = (host: string): Backend[] | undefined => {
    if (canonicalIp(host)) return byIps([host]);
    const named = backends.filter((backend) => isNamed(backend, host));
    if (named.length === 1) return named;
    const ips = resolved(host, backends, context);
    return ips && byIps(ips);
  };
  const known = new Map<string, HostMatch>();
  return (host) => {
    if (!known.has(host)) {
      const found = matches(host);
      known.set(host, found ? (found.length === 1 && found[0]) || 'none' : 'unresolved');
    }
    return known.get(host) ?? 'none';
  };
}

/** The objects are preferred to DNS, whose caches can still have a pod's previous IP. */
function isNamed({ pod, target, entries }: Backend, host: string): boolean {
  if (!pod) return target?.name === host || (entries?.includes(host) ?? false);
  const qualified = `${pod.hostname || pod.name}.${pod.subdomain}.${pod.namespace}.svc.`;
  return qualified.startsWith(`${host}.`) || host.startsWith(qualified);
}

/** Undefined while DNS has given no address. A name that does not resolve for us may still be the incumbent's. */
function resolved(name: string, backends: readonly Backend[], context: RuleContext): string[] | undefined {
  const { service, view, queries, warnings } = context;
  const families = familiesOf(service, backends);
  const id = `${name} ${families.join()}`;
  queries.names.push({ id, name, families });
  const resolution = view.resolution(service, id);
  if (!resolution) return undefined;
  const ips = Object.values(resolution.ips).flat();
  if (ips.length > 0) return ips;
  const { failure } = resolution;
  const why = wordsFor(failure ? { code: 'name-unresolved', failure } : { code: 'name-not-found', families });
  warnings.push({ reason: 'NameUnresolved', message: `A Sentinel names ${name}, but ${why}.` });
  return undefined;
}
