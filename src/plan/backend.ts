import { NONE } from '../model/fields.ts';
import type { Family } from '../model/ip.ts';
import type { Node, Pod, Service, Target } from '../model/objects.ts';
import { portResolver, type PortSet } from './ports.ts';

export interface Reason {
  readonly code:
    | 'finished'
    | 'no-address'
    | 'unusable-address'
    | 'node-missing'
    | 'no-ports'
    /** It is not published yet, and an annotation is invalid. */
    | 'frozen'
    /** It is the active backend of another Service. */
    | 'active-elsewhere'
    | 'unhealthy'
    | 'terminating'
    /** A rule has judged its health, in its source's place. */
    | 'health-rule'
    | 'active'
    | 'standby'
    /** It is a fallback, and in use. */
    | 'fallback'
    | 'failing-open';
  readonly text: string;
}

/** Something that a Service can send traffic to. Sources make it, and rules change its writable fields. */
export interface Backend<P extends Pod = Pod> {
  /** The `identityOf` its published addresses. A backend without a target therefore has one address. */
  readonly id: string;
  readonly target: Target | undefined;
  readonly pod: P | undefined;
  /** Where one backend is to be chosen, the lowest rank is preferred. */
  readonly rank: number;
  readonly hostname: string;
  readonly nodeName: string;
  readonly node: Node | undefined;
  /** It runs on a Node that does not exist. */
  readonly nodeMissing: boolean;
  readonly ports: PortSet;
  readonly terminating: boolean;
  /** The DNS names that gave its address. */
  readonly names?: readonly string[];
  /** Its source's value is invalid, and it is here only because it is published. */
  presumed?: true;
  /** Its first probe or DNS answer is still to come. */
  pending?: true;
  /** 0 for a source's backends, and from 1 on for each fallback. */
  tier: number;
  ipv4: string;
  ipv6: string;
  healthy: boolean;
  /** It may well answer, even if it is not healthy. */
  running: boolean;
  /** Neither ready nor serving, whatever its health and publishNotReadyAddresses say. */
  standby: boolean;
  /** Why neither kind lists it. The first reason stays. */
  exclusion: Reason | undefined;
  /** What the last rule that had a say on its readiness said. */
  note: Reason | undefined;
}

export const LACKS_PORTS: Reason = { code: 'no-ports', text: "it has none of the Service's ports" };

export function lacksPorts({ ports }: Pick<Backend, 'ports'>, service: Service): boolean {
  return service.ports.length > 0 && ports.ports.length === 0;
}

/** A backend that is no pod. It has no named ports. */
export function hostBackend(
  service: Service,
  fields: Pick<Backend, 'id'> & Partial<Backend<never>>,
): Backend<never> {
  const ports = portResolver(service.ports)(NONE);
  return {
    target: undefined,
    pod: undefined,
    rank: 0,
    hostname: '',
    nodeName: '',
    node: undefined,
    nodeMissing: false,
    ports,
    terminating: false,
    tier: 0,
    ipv4: '',
    ipv6: '',
    healthy: true,
    running: true,
    standby: false,
    note: undefined,
    ...fields,
    exclusion: fields.exclusion ?? (lacksPorts({ ports }, service) ? LACKS_PORTS : undefined),
  };
}

/** Its kubelet is out of reach or failing, so what it last said of its pods may be stale. */
export function isDown(node: Node | undefined): boolean {
  return node?.readiness === 'Unknown' || node?.readiness === 'False';
}

export function addressIn(backend: Pick<Backend, 'ipv4' | 'ipv6'>, family: Family): string {
  return family === 'IPv4' ? backend.ipv4 : backend.ipv6;
}

export function titleOfBackend({ id, target }: Pick<Backend, 'id' | 'target'>): string {
  return target?.kind === 'Pod' ? `pod ${id}` : id.replace('/', ' ');
}
