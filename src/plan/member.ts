import type { Family } from '../model/ip.ts';
import type { Endpoint, Node, Pod, Service } from '../model/objects.ts';
import type { PortSet } from './ports.ts';

/** A selected pod and the verdict on it. Only the rules change it, before any plan is made from it. */
export interface Member<P extends Pod = Pod> {
  readonly pod: P;
  readonly node: Node | undefined;
  /** Keeps the pod out of slices. Endpoints do not care. */
  readonly droppedForNode: boolean;
  readonly ports: PortSet;
  ipv4: string;
  ipv6: string;
  serving: boolean;
  /** Neither ready nor serving, whatever the pod and publishNotReadyAddresses say. */
  standby: boolean;
  /** Why neither kind lists the pod, or ''. */
  leftOut: string;
  /** What the rules have to say about the pod's readiness, or ''. */
  reason: string;
}

export function addressIn(member: Pick<Pod, 'ipv4' | 'ipv6'>, family: Family): string {
  return family === 'IPv4' ? member.ipv4 : member.ipv6;
}

export function isReady({ pod, serving, standby }: Member, service: Service): boolean {
  return !standby && (service.publishNotReady || (serving && !pod.terminating));
}

export type DraftEndpoint = { -readonly [K in keyof Endpoint]: Endpoint[K] };

/** Without hints, which depend on the other endpoints. */
export function endpointOf(member: Member, service: Service, family: Family): DraftEndpoint {
  const { pod } = member;
  return {
    ip: addressIn(member, family),
    hostname: pod.subdomain === service.name ? pod.hostname : '',
    nodeName: pod.nodeName,
    podNamespace: pod.namespace,
    podName: pod.name,
    podUid: pod.uid,
    ready: isReady(member, service),
    serving: member.serving && !member.standby,
    terminating: pod.terminating,
    zone: member.node?.zone ?? '',
    forZone: '',
    forNode: '',
  };
}
