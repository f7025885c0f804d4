// "Does it get traffic?" is answered here, and nowhere else.
import type { Family } from '../model/ip.ts';
import type { Endpoint, Pod, Service } from '../model/objects.ts';
import { addressIn, type Backend, LACKS_PORTS, lacksPorts, type Reason } from './backend.ts';

const TERMINATING: Reason = { code: 'terminating', text: 'it is terminating' };
const UNHEALTHY: Reason = { code: 'unhealthy', text: 'it is not healthy' };

/** It stores no result, because a huge Service makes thousands in each sync. */
export class Verdict<P extends Pod = Pod> {
  readonly backend: Backend<P>;
  readonly service: Service;

  constructor(backend: Backend<P>, service: Service) {
    this.backend = backend;
    this.service = service;
  }

  /** As kube-proxy sees it. A `serving` backend is terminating, and gets traffic only while none is ready. */
  get state(): 'left-out' | 'unready' | 'serving' | 'ready' {
    if (whyLeftOut(this)) return 'left-out';
    return this.ready ? 'ready' : this.serving ? 'serving' : 'unready';
  }

  get reasons(): Reason[] {
    const { note, terminating, healthy } = this.backend;
    const leftOut = whyLeftOut(this);
    const trouble = terminating ? TERMINATING : healthy ? undefined : UNHEALTHY;
    return leftOut ? [leftOut] : [note, trouble].filter((reason) => reason !== undefined);
  }

  // The rest is what gets written. To equal stock, a kind can list a backend that is left out: slices one
  // without ports, and Endpoints one without a Node.

  get inSlices(): boolean {
    return !this.backend.exclusion && (this.service.publishNotReady || !this.backend.nodeMissing);
  }

  get inEndpoints(): boolean {
    return !this.backend.exclusion && (this.service.publishNotReady || !this.backend.terminating);
  }

  get ready(): boolean {
    const { standby, healthy, terminating } = this.backend;
    return !standby && (this.service.publishNotReady || (healthy && !terminating));
  }

  get serving(): boolean {
    return !this.backend.standby && this.backend.healthy;
  }
}

function whyLeftOut({ backend, service, inSlices }: Verdict): Reason | undefined {
  if (backend.exclusion) return backend.exclusion;
  if (!inSlices) return { code: 'node-missing', text: `its Node ${backend.nodeName} does not exist` };
  return lacksPorts(backend, service) ? LACKS_PORTS : undefined;
}

export function isReady({ state }: Verdict): boolean {
  return state === 'ready';
}

/** It can answer, though it may be terminating. */
export function isServing({ serving, state }: Verdict): boolean {
  return serving && state !== 'left-out';
}

/** It is healthy, and gets traffic as things stand. publishNotReadyAddresses alone does not make it so. */
export function isAvailable(backend: Backend, service: Service): boolean {
  return backend.healthy && !backend.terminating && isReady(new Verdict(backend, service));
}

export function hasReason({ reasons }: Verdict, code: Reason['code']): boolean {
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
