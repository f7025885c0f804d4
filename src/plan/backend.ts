import { NONE } from '../model/fields.ts';
import type { Family } from '../model/ip.ts';
import { keyOf, type Node, type Pod, type Service, type TargetRef } from '../model/objects.ts';
import type { Observation } from '../model/polling.ts';
import { portResolver, type PortSet } from './ports.ts';
import type { Reason } from './reason.ts';

/** How a backend came from what is published for another Service, its lender. */
export interface Loan {
  /** The lender's key, and then the keys of the Services that the backend came through before. */
  readonly lenders: readonly string[];
  readonly zone: string;
  /** The numbers of all ports that the lender publishes for the backend. */
  readonly openPorts: readonly number[];
  /** The lender sends traffic to the backend. */
  readonly isHealthy: boolean;
}

/** Something that a Service can send traffic to. A source makes it, and each phase of the rules may change some fields. */
export interface Backend<P extends Pod = Pod> {
  /** Equals the `identityOf` its published addresses. So a backend without a targetRef has only one address. */
  readonly id: string;
  readonly target: TargetRef | undefined;
  readonly pod: P | undefined;
  /** Where one backend is to be chosen, the lowest rank is preferred. */
  readonly rank: number;
  readonly hostname: string;
  readonly nodeName: string;
  readonly node: Node | undefined;
  /** The pod is bound to a Node that does not exist. */
  readonly nodeMissing: boolean;
  readonly ports: PortSet;
  readonly terminating: boolean;
  /** The entries of `addresses` that yield this address. Backends that share an entry are the addresses of one host. */
  readonly entries?: readonly string[];
  /** No entry yields this address any more. It keeps its traffic only while a possible successor is still `pending`. */
  readonly outgoing?: true;
  /** The source's annotation is invalid, and the backend counts as one of that source only because it is published. */
  readonly presumed?: true;
  readonly loan?: Loan;
  /** The annotations add to `spec.selector`, which selects this pod. It is published as by stock, so no rule may change it. */
  readonly bySpec?: true;
  /** 0 for a source's backends, 1 for those of the first fallback, and so on. */
  readonly tier: number;
  readonly ipv4: string;
  readonly ipv6: string;
  /** Why neither kind lists the backend. The first reason that is set stays. */
  readonly exclusion: Reason | undefined;
  readonly healthy: boolean;
  /** The backend's process is up, so it may answer even while it is not healthy. */
  readonly running: boolean;
  /** The backend's first probe result or DNS answer has not arrived yet. */
  readonly pending?: true;
  /** Set if something other than a pod's Ready condition decided `healthy`. */
  readonly healthReason?: Reason | undefined;
  /** A rule withholds traffic from the backend whether it is healthy or not, so neither kind lists it. */
  readonly standby: boolean;
  /** The backend is ready only while it is healthy, even under publishNotReadyAddresses. */
  readonly mustBeHealthy?: true;
  /** The backend counts as healthy because no other is. */
  readonly failsOpen?: true;
  /** Why a healthy backend stands by, or was chosen over others. */
  readonly choiceReason?: Reason;
  /** What came of asking the backend for its role. */
  readonly role?: Observation | undefined;
}

/** A backend in which only these fields may be assigned. */
export type Editable<Field extends keyof Backend, P extends Pod = Pod> = Omit<Backend<P>, Field> & {
  -readonly [F in keyof Pick<Backend<P>, Field>]: Backend<P>[F];
};

export function lacksPorts({ ports }: Pick<Backend, 'ports'>, service: Service): boolean {
  return service.ports.length > 0 && ports.ports.length === 0;
}

/** Makes a backend that is not one of the Service's own pods. Such a backend has no named target ports. */
export function hostBackend<P extends Pod = never>(
  service: Service,
  fields: Pick<Backend, 'id'> & Partial<Backend<P>>,
): Backend<P> {
  const ports = fields.ports ?? portResolver(service.ports)(NONE);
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
    ...fields,
    exclusion: fields.exclusion ?? (lacksPorts({ ports }, service) ? { code: 'no-ports' } : undefined),
  };
}

/** The Node's kubelet is unreachable or failing, so the status that it last reported for its pods may be stale. */
export function isDown(node: Node | undefined): boolean {
  return node?.readiness === 'Unknown' || node?.readiness === 'False';
}

/** The pod's containers are up, though they may not be ready. */
export function isRunning(pod: Pod, node: Node | undefined): boolean {
  return pod.running && !isDown(node) && !pod.containers.some(({ stopped }) => stopped);
}

export function addressIn(backend: Pick<Backend, 'ipv4' | 'ipv6'>, family: Family): string {
  return family === 'IPv4' ? backend.ipv4 : backend.ipv6;
}

/** The names by which a host is known. Two backends that have one of these in common are the same host. */
export function hostKeysOf({ id, entries = NONE }: Pick<Backend, 'id' | 'entries'>): string[] {
  return [id, ...entries.map((entry) => `address/${entry}`)];
}

export function isSameHost(a: Pick<Backend, 'id' | 'entries'>, b: typeof a): boolean {
  return a.id === b.id || (a.entries?.some((entry) => b.entries?.includes(entry)) ?? false);
}

export function titleOfBackend({ id, target }: Pick<Backend, 'id' | 'target'>): string {
  if (target?.isForeign) return `pod ${keyOf(target)}`;
  return target?.kind === 'Pod' ? `pod ${id}` : id.replace('/', ' ');
}
