// The two ends of a connection, as a NetworkPolicy sees them.
import { type Family, familyOf } from '../../model/ip.ts';
import { compareText, keyOf, type Named, type Port, type TargetRef } from '../../model/objects.ts';
import { identityOf } from '../../model/published.ts';
import { addressIn } from '../../plan/backend.ts';
import { listedAddresses } from '../../plan/rows.ts';
import type { Inventory } from '../inventory.ts';
import type { PodDetail } from '../model/details.ts';

export interface Party {
  readonly title: string;
  /** Empty if the addresses are not known, as for a stand-in. */
  readonly ips: readonly string[];
  /** '' if the Node is not known. */
  readonly nodeName: string;
  /** The party is a Node, or a pod on a Node's network. */
  readonly isHost: boolean;
  readonly pod?: PodDetail | undefined;
  /** The address may belong to a pod that could not be read. */
  readonly mayBePod?: boolean;
}

/** One port at one address of a Service's backend. */
export interface Destination {
  /** The backend's name in `explain`. */
  readonly id: string;
  readonly target: TargetRef | undefined;
  readonly party: Party;
  readonly ip: string;
  /** The port has the name of the Service's port, and the number of the backend's. */
  readonly port: Port;
  readonly isReady: boolean;
}

export function partyOf(pod: PodDetail, title = `Pod ${keyOf(pod)}`): Party {
  const { standIn, ipv4, ipv6, nodeName, hostNetwork: isHost } = pod;
  return {
    title,
    pod,
    isHost,
    ips: standIn ? [] : [ipv4, ipv6].filter(Boolean),
    nodeName: standIn ? '' : nodeName,
  };
}

export function ipIn(family: Family, { ips }: Party): string | undefined {
  return ips.find((ip) => familyOf(ip) === family);
}

/** Whether the client has an address of the destination's family, as far as is known. */
export function canDial(client: Party, { ip }: Destination): boolean {
  return client.ips.length === 0 || ipIn(familyOf(ip), client) !== undefined;
}

/** The destinations that get the Service's traffic. If none does, it returns those that would once they are ready. */
export function destinationsOf(inventory: Inventory, service: Named): Destination[] {
  const all = listedFor(inventory, service).flatMap(({ id, target, ip, nodeName, ports, isReady }) => {
    const isPod = target?.kind === 'Pod';
    const pod = isPod
      ? inventory.cluster.pod({ ...target, namespace: target.namespace || service.namespace })
      : undefined;
    const party = pod
      ? { ...partyOf(pod), ips: pod.standIn ? [] : [ip] }
      : { title: id, ips: [ip], nodeName, isHost: target?.kind === 'Node', mayBePod: isPod };
    return ports.map((port) => ({ id, target, party, ip, port, isReady }));
  });
  const ready = all.filter(({ isReady }) => isReady);
  return (ready.length > 0 ? ready : all).sort((a, b) => compareText(a.id, b.id));
}

type Listed = Omit<Destination, 'party' | 'port'> & {
  readonly nodeName: string;
  readonly ports: readonly Port[];
};

function listedFor(inventory: Inventory, service: Named): Listed[] {
  const assessment = inventory.assess(service);
  if (assessment.action === 'manage')
    return assessment.verdicts
      .filter(({ state, backend }) => state !== 'left-out' && !backend.standby)
      .flatMap(({ state, backend }) => {
        const { id, target, nodeName, ports } = backend;
        const ips = assessment.families.map((family) => addressIn(backend, family)).filter(Boolean);
        return ips.map((ip) => ({
          id,
          target,
          ip,
          nodeName,
          ports: ports.ports,
          isReady: state === 'ready',
        }));
      });
  return inventory.cluster
    .publishedFor(service)
    .flatMap(listedAddresses)
    .map(({ address, ports, ready }) => ({ ...address, id: identityOf(address), ports, isReady: ready }));
}
