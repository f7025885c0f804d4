import type { Family } from '../model/ip.ts';
import type { Node, Pod, Target } from '../model/objects.ts';
import type { PortSet } from './ports.ts';

export interface Reason {
  readonly code:
    | 'finished'
    | 'no-address'
    | 'unusable-address'
    | 'node-missing'
    | 'no-ports'
    /** It is not published yet, and an annotation is invalid. */
    | 'frozen'
    | 'unhealthy'
    | 'terminating'
    /** A rule has judged its health, in its source's place. */
    | 'health-rule'
    | 'active'
    | 'standby';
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
  ipv4: string;
  ipv6: string;
  healthy: boolean;
  /** Neither ready nor serving, whatever its health and publishNotReadyAddresses say. */
  standby: boolean;
  /** Why neither kind lists it. The first reason stays. */
  exclusion: Reason | undefined;
  /** What the last rule that had a say on its readiness said. */
  note: Reason | undefined;
}

export function addressIn(backend: Pick<Backend, 'ipv4' | 'ipv6'>, family: Family): string {
  return family === 'IPv4' ? backend.ipv4 : backend.ipv6;
}

export function titleOfBackend({ id, target }: Pick<Backend, 'id' | 'target'>): string {
  return target?.kind === 'Pod' ? `pod ${id}` : id.replace('/', ' ');
}
