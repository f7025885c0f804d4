// Which listeners of a Gateway take a route, by the rules of the Gateway API.
import { formatSelector } from '../../model/selector.ts';
import type { Inventory } from '../inventory.ts';
import type { Gateway, Listener } from '../model/gateway.ts';
import type { ParentRef, Route } from '../model/route.ts';
import { intersects } from './hostnames.ts';

const KINDS_BY_PROTOCOL = new Map([
  ['HTTP', ['HTTPRoute', 'GRPCRoute']],
  ['HTTPS', ['HTTPRoute', 'GRPCRoute']],
  ['TLS', ['TLSRoute', 'TCPRoute']],
  ['TCP', ['TCPRoute']],
  ['UDP', ['UDPRoute']],
]);

export interface Attachment {
  readonly listener: Listener;
  /** Why the listener does not take the route, as the rest of a sentence about the listener. */
  readonly refusal: string | undefined;
  /** What would make the listener take the route. */
  readonly remedy?: string;
}

/** One entry for each listener that the route's reference names. */
export function attachments(
  route: Route,
  parent: ParentRef,
  gateway: Gateway,
  inventory: Inventory,
): Attachment[] {
  return gateway.listeners
    .filter(({ name, port }) => (parent.sectionName || name) === name && (parent.port ?? port) === port)
    .map((listener) => ({ listener, ...judge(route, listener, gateway, inventory) }));
}

function judge(
  { kind, namespace, hostnames }: Route,
  { protocol, kinds, from, hostname }: Listener,
  gateway: Gateway,
  inventory: Inventory,
): Omit<Attachment, 'listener'> {
  const taken = kinds.length > 0 ? kinds : KINDS_BY_PROTOCOL.get(protocol);
  if (taken && !taken.includes(kind))
    return {
      refusal: `takes only ${taken.join(' and ')}`,
      remedy: `Attach the route to a listener that takes a ${kind}.`,
    };
  const remedy = `Have the Gateway's owner admit namespace ${namespace} in the listener's allowedRoutes.`;
  if (from === 'Same' && namespace !== gateway.namespace)
    return { refusal: `takes only routes of namespace ${gateway.namespace}`, remedy };
  if (typeof from !== 'string' && inventory.selectsNamespace(from, namespace) === false)
    return { refusal: `takes only routes of namespaces with ${formatSelector(from)}`, remedy };
  if (hostnames.length > 0 && !hostnames.some((name) => intersects(hostname, name)))
    return {
      refusal: `serves ${hostname}, and the route is for ${hostnames.join(', ')}`,
      remedy: "Correct the route's hostnames, or add a listener for them.",
    };
  return { refusal: undefined };
}
