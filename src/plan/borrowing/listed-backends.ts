// Turns the addresses in published objects back into backends.
import { groupBy } from '../../model/group.ts';
import { canonicalIp, firstOf } from '../../model/ip.ts';
import {
  type Address,
  compareText,
  type Named,
  type Pod,
  type Port,
  type Published,
  type ServicePort,
  type TargetRef,
} from '../../model/objects.ts';
import { identityOf, seenFrom } from '../../model/published.ts';
import { type Backend, hostBackend, isRunning } from '../backend.ts';
import type { RuleContext } from '../phases.ts';
import { portSet } from '../ports.ts';
import { listedAddresses } from '../rows.ts';

/** One address as another Service lists it. A backend has several listings if it has two families, or two lenders. */
export interface Listing {
  readonly address: Address;
  readonly lenders: readonly string[];
  readonly zone: string;
  readonly isHealthy: boolean;
  readonly terminating: boolean;
  /** The borrower's ports, with the numbers that the lender publishes for them. */
  readonly ports: readonly Port[];
  readonly openPorts: readonly number[];
}

interface Terms {
  /** The name under which the objects list one of the borrower's ports. */
  readonly portNameOf: (port: ServicePort) => string;
  readonly lendersOf: (ip: string) => readonly string[];
}

export function listingsIn(objects: readonly Published[], terms: Terms, { service }: RuleContext): Listing[] {
  // The objects are sorted, so that the result does not depend on the order in which they were read.
  const sorted = objects.toSorted((a, b) => compareText(a.name, b.name));
  return sorted.flatMap(listedAddresses).flatMap(({ object, address, ports, ready, endpoint }) => {
    const ip = canonicalIp(address.ip);
    if (!ip) return [];
    const { hostname, nodeName } = address;
    const { serving = false, terminating = false, zone = '' } = endpoint ?? {};
    return {
      address: {
        ip,
        hostname,
        nodeName,
        target: targetOf(address, object, service),
      },
      lenders: terms.lendersOf(address.ip),
      zone,
      isHealthy: ready || (serving && terminating),
      terminating,
      ports: service.ports.flatMap((own) => {
        const { name, protocol, appProtocol } = own;
        const lent = ports.find((port) => port.name === terms.portNameOf(own) && port.protocol === protocol);
        return lent?.port ? { name, port: lent.port, protocol, appProtocol } : [];
      }),
      openPorts: ports.map(({ port }) => port),
    };
  });
}

/** A pod that is named without a namespace is in that of the object, and must not be taken for one of the borrower's. */
function targetOf({ target }: Address, object: Named, borrower: Named): TargetRef | undefined {
  if (target?.kind !== 'Pod') return target?.kind === 'Node' ? target : undefined;
  return seenFrom(borrower.namespace, { ...target, namespace: target.namespace || object.namespace });
}

/** Where the listings of one backend disagree, those that give it the most traffic count. */
export function backendsFrom<P extends Pod>(
  listings: readonly Listing[],
  context: RuleContext<P>,
): Backend<P>[] {
  const merit = ({ ports, isHealthy, terminating }: Listing): number =>
    (ports.length > 0 ? 4 : 0) + (isHealthy ? 2 : 0) + (terminating ? 0 : 1);
  return [...groupBy(listings, ({ address }) => identityOf(address))].map(([id, listed]) => {
    // An abandoned slice can still list a deleted pod. That listing must not hide a new pod of the same name.
    const present = listed.filter(({ address }) => localPodOf(address, context));
    const all = present.length > 0 ? present : listed;
    const best = all.reduce((a, b) => (merit(b) > merit(a) ? b : a));
    const equals = all.filter(
      (one) => merit(one) === merit(best) && one.address.target?.uid === best.address.target?.uid,
    );
    return backendOf(id, best, equals, context);
  });
}

function backendOf<P extends Pod>(
  id: string,
  { address, lenders, zone, isHealthy, terminating }: Listing,
  equals: readonly Listing[],
  context: RuleContext<P>,
): Backend<P> {
  const { ip, hostname, nodeName, target } = address;
  const [pod, node] = [localPodOf(address, context), context.view.node(nodeName)];
  const ips = equals.map((one) => one.address.ip);
  const byName = groupBy(
    equals.flatMap(({ ports }) => ports),
    ({ name }) => name,
  );
  return hostBackend(context.service, {
    id,
    target,
    pod,
    rank: pod?.created ?? 0,
    hostname,
    nodeName,
    node,
    ports: portSet([...byName.values()].map(([first]) => first)),
    terminating,
    entries: target ? undefined : [ip],
    loan: { lenders, zone, isHealthy, openPorts: equals.flatMap(({ openPorts }) => openPorts) },
    ipv4: firstOf('IPv4', ips),
    ipv6: firstOf('IPv6', ips),
    healthy: isHealthy,
    running: pod ? isRunning(pod, node) : isHealthy,
  });
}

/** A pod of another namespace is never looked up, even if the view has it: its owner has shared only its address. */
function localPodOf<P extends Pod>({ target }: Address, { service, view }: RuleContext<P>): P | undefined {
  if (target?.kind !== 'Pod' || target.isForeign) return undefined;
  const pod = view.pod({ namespace: service.namespace, name: target.name });
  return target.uid === '' || pod?.uid === target.uid ? pod : undefined;
}
