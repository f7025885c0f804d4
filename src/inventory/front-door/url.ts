// Finds the rules of Ingresses and routes that a request for a URL would match.
import { groupBy } from '../../model/group.ts';
import { byName, keyOf } from '../../model/objects.ts';
import type { Inventory } from '../inventory.ts';
import type { HttpRule, PathMatch } from '../model/callers.ts';
import type { Ingress } from '../model/ingress.ts';
import type { Route } from '../model/route.ts';
import { wholeMatcher } from '../regex.ts';
import { attachments } from './attachment.ts';
import { covers } from './hostnames.ts';

export interface HttpRequest {
  readonly host: string;
  readonly path: string;
}

export interface RuleMatch {
  readonly caller: Ingress | Route;
  readonly rule: HttpRule;
}

/** A rule that serves the request's host. Of two ranks, the higher wins. */
interface Contender extends RuleMatch {
  /** The ingress class or the Gateway's listener. Rules compete only within one entrance. */
  readonly entrance: string;
  readonly hostRank: number;
  /** Undefined if the rule does not match the request's path. */
  readonly pathRank: number | undefined;
  readonly isConditional: boolean;
}

const EXACT = 1e6;

/**
 * `matching` has the winning rules of each entrance, and those that would win if the request had some header or method.
 * `ofHost` has all that serve the host, whatever their paths.
 */
export function rulesFor(
  request: HttpRequest,
  inventory: Inventory,
): Record<'matching' | 'ofHost', RuleMatch[]> {
  const all = inventory
    .callers()
    .sort(byName)
    .flatMap((caller) => (caller.is === 'api-server' ? [] : contendersOf(caller, request, inventory)));
  // A rule for any host counts only if nothing names the host. Otherwise every other controller's catch-all would match.
  const ofHost = all.some(({ hostRank }) => hostRank > 0) ? all.filter(({ hostRank }) => hostRank > 0) : all;
  const rankOf = ({ hostRank, pathRank = 0 }: Contender): number => hostRank * 2 * EXACT + pathRank;
  const entrances = groupBy(
    ofHost.filter(({ pathRank }) => pathRank !== undefined),
    ({ entrance }) => entrance,
  );
  const matching = [...entrances.values()].flatMap((rivals) => {
    const best = rivals.reduce((most, one) => (one.isConditional ? most : Math.max(most, rankOf(one))), -1);
    return rivals.filter((one) => rankOf(one) >= best);
  });
  return { matching, ofHost };
}

function contendersOf(
  caller: Ingress | Route,
  { host, path }: HttpRequest,
  inventory: Inventory,
): Contender[] {
  if (caller.kind === 'TCPRoute' || caller.kind === 'UDPRoute') return [];
  // An Ingress's wildcard stands for exactly one label.
  const serves = (pattern: string): boolean =>
    covers(pattern, host) &&
    (caller.is === 'route' || !pattern || pattern.split('.').length === host.split('.').length);
  const entrances =
    caller.is === 'route'
      ? entrancesOf(caller, host, inventory)
      : [{ entrance: caller.className || caller.annotatedClass, hostname: '' }];
  return entrances.flatMap(({ entrance, hostname }) =>
    caller.rules.flatMap((rule) => {
      const patterns = (rule.hosts.length > 0 ? rule.hosts : [hostname]).filter(serves);
      if (patterns.length === 0) return [];
      const hostRank = Math.max(...patterns.map((pattern) => (pattern === host ? 1000 : pattern.length)));
      const base = { caller, rule, entrance, hostRank };
      if (rule.paths.length === 0) return { ...base, pathRank: 0, isConditional: false };
      return rule.paths.map((match) => ({
        ...base,
        pathRank: pathRankOf(match, path),
        isConditional: match.isConditional ?? false,
      }));
    }),
  );
}

/** A route that no listener takes gets an entrance of its own: it must be found, and must hide no route that works. */
function entrancesOf(
  route: Route,
  host: string,
  inventory: Inventory,
): { entrance: string; hostname: string }[] {
  const alone = [{ entrance: `${route.kind} ${keyOf(route)}`, hostname: '' }];
  if (route.parents.length === 0) return alone;
  return route.parents.flatMap((parent) => {
    const gateway = parent.isGateway ? inventory.stores.gateways.get(parent) : undefined;
    if (!gateway) return { entrance: `${keyOf(parent)} ${parent.sectionName}`, hostname: '' };
    const taking = attachments(route, parent, gateway, inventory).filter(({ refusal }) => !refusal);
    if (taking.length === 0) return alone;
    return taking.flatMap(({ listener: { name, hostname } }) =>
      covers(hostname, host) ? { entrance: `${keyOf(gateway)} ${name}`, hostname } : [],
    );
  });
}

function pathRankOf({ type, value }: PathMatch, path: string): number | undefined {
  switch (type) {
    case 'exact':
      return path === value ? EXACT : undefined;
    case 'prefix': {
      const prefix = value.replace(/\/$/, '');
      return `${path}/`.startsWith(`${prefix}/`) ? prefix.length + 1 : undefined;
    }
    case 'start':
      return path.startsWith(value) ? value.replace(/\/$/, '').length + 1 : undefined;
    case 'regex':
      return wholeMatcher(value)(path) ? value.length : undefined;
  }
}
