// "Does it get traffic?" is answered here, and nowhere else.
import { NONE } from '../model/fields.ts';
import type { Family } from '../model/ip.ts';
import type { Endpoint, Pod, Service } from '../model/objects.ts';
import { addressIn, type Backend, type Reason } from './backend.ts';

export interface Verdict<P extends Pod = Pod> {
  readonly backend: Backend<P>;
  /** As kube-proxy sees it. A `serving` backend is terminating, and gets traffic only while none is ready. */
  readonly state: 'left-out' | 'unready' | 'serving' | 'ready';
  readonly reasons: readonly Reason[];

  // What is written. To equal stock, a kind can list a backend that is left out: slices one without ports,
  // and Endpoints one without a Node.
  readonly inSlices: boolean;
  readonly inEndpoints: boolean;
  readonly ready: boolean;
  readonly serving: boolean;
}

const NO_PORTS: Reason = { code: 'no-ports', text: "it has none of the Service's ports" };
const TERMINATING: Reason = { code: 'terminating', text: 'it is terminating' };
const UNHEALTHY: Reason = { code: 'unhealthy', text: 'it is not healthy' };

export function judge<P extends Pod>(backend: Backend<P>, service: Service): Verdict<P> {
  const { exclusion, healthy, standby, terminating, note } = backend;
  const { publishNotReady } = service;
  const lacksNode = backend.nodeMissing && !publishNotReady;
  const ready = !standby && (publishNotReady || (healthy && !terminating));
  const serving = !standby && healthy;

  const leftOut =
    exclusion ?? (lacksNode ? nodeMissing(backend) : lacksPorts(backend, service) ? NO_PORTS : undefined);
  const trouble = terminating ? TERMINATING : healthy ? undefined : UNHEALTHY;
  return {
    backend,
    state: leftOut ? 'left-out' : ready ? 'ready' : serving ? 'serving' : 'unready',
    reasons: leftOut ? [leftOut] : note || trouble ? [note, trouble].filter((reason) => !!reason) : NONE,
    inSlices: !exclusion && !lacksNode,
    inEndpoints: !exclusion && (publishNotReady || !terminating),
    ready,
    serving,
  };
}

export function lacksPorts({ ports }: Backend, service: Service): boolean {
  return service.ports.length > 0 && ports.ports.length === 0;
}

function nodeMissing({ nodeName }: Backend): Reason {
  return { code: 'node-missing', text: `its Node ${nodeName} does not exist` };
}

export function hasReason({ reasons }: Pick<Verdict, 'reasons'>, code: Reason['code']): boolean {
  return reasons.some((reason) => reason.code === code);
}

export type DraftEndpoint = { -readonly [K in keyof Endpoint]: Endpoint[K] };

/** Without hints, which depend on the other endpoints. */
export function endpointOf({ backend, ready, serving }: Verdict, family: Family): DraftEndpoint {
  return {
    ip: addressIn(backend, family),
    hostname: backend.hostname,
    nodeName: backend.nodeName,
    target: backend.target,
    ready,
    serving,
    terminating: backend.terminating,
    zone: backend.node?.zone ?? '',
    forZone: '',
    forNode: '',
  };
}
