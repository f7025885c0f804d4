// Turns what the sources and rules have recorded on a backend into the conditions that get published.
import type { Family } from '../model/ip.ts';
import type { Endpoint, Pod, Service } from '../model/objects.ts';
import { addressIn, type Backend, lacksPorts } from './backend.ts';
import type { Reason } from './reason.ts';

/** Whether a backend is listed and gets traffic. Nothing is stored, because a huge Service makes thousands in a sync. */
export class Verdict<P extends Pod = Pod> {
  readonly backend: Backend<P>;
  readonly service: Service;

  constructor(backend: Backend<P>, service: Service) {
    this.backend = backend;
    this.service = service;
  }

  /** A `serving` backend is terminating, and gets traffic only while none is ready. A withheld one is `unready`. */
  get state(): 'left-out' | 'unready' | 'serving' | 'ready' {
    if (whyLeftOut(this)) return 'left-out';
    return this.ready ? 'ready' : this.serving ? 'serving' : 'unready';
  }

  /** Why the backend is left out, or else what is known about its health and its role. */
  get reasons(): Reason[] {
    const { failsOpen, healthReason, terminating, healthy, role } = this.backend;
    const leftOut = whyLeftOut(this);
    if (leftOut) return [leftOut];
    const reasons: Reason[] = failsOpen ? [{ code: 'failing-open' }] : [];
    if (healthReason) reasons.push(healthReason);
    if (terminating || !healthy) reasons.push({ code: terminating ? 'terminating' : 'unhealthy' });
    if (role) reasons.push({ code: 'role', ...role });
    return reasons;
  }

  /**
   * Whether only a rule keeps traffic from the backend. Such a backend is not listed at all, because some load balancers
   * and meshes send traffic to every listed pod that is Ready, whatever conditions we publish for it.
   */
  get isWithheld(): boolean {
    const { standby, pod, loan, target } = this.backend;
    const isReadyPod = pod ? pod.ready : target?.kind === 'Pod' && loan?.isHealthy === true;
    return standby || (isReadyPod && !this.serving && !this.ready);
  }

  /** Whether the commands call the backend "withheld". A backend that is also left out is shown as that. */
  get showsAsWithheld(): boolean {
    return this.isWithheld && this.state !== 'left-out';
  }

  // The remaining getters say what is written. To equal stock, a kind can list a backend whose state is `left-out`:
  // slices list a pod that has none of the ports, and Endpoints list a pod whose Node is missing.

  get inSlices(): boolean {
    return !this.backend.exclusion && !this.isWithheld && !lacksNode(this);
  }

  get inEndpoints(): boolean {
    const { backend, service } = this;
    return !backend.exclusion && !this.isWithheld && (service.publishNotReady || !backend.terminating);
  }

  get ready(): boolean {
    const { backend, service } = this;
    if (backend.standby) return false;
    return (
      (service.publishNotReady && !backend.mustBeHealthy) ||
      (countsAsHealthy(backend) && !backend.terminating)
    );
  }

  get serving(): boolean {
    return !this.backend.standby && countsAsHealthy(this.backend);
  }
}

function lacksNode({ backend, service }: Verdict): boolean {
  return backend.nodeMissing && !service.publishNotReady;
}

function whyLeftOut(verdict: Verdict): Reason | undefined {
  const { backend, service } = verdict;
  if (backend.exclusion) return backend.exclusion;
  if (lacksNode(verdict)) return { code: 'node-missing', node: backend.nodeName };
  return lacksPorts(backend, service) ? { code: 'no-ports' } : undefined;
}

function countsAsHealthy({ healthy, failsOpen }: Backend): boolean {
  return healthy || failsOpen === true;
}

export function isLeftOut(backend: Backend, service: Service): boolean {
  return new Verdict(backend, service).state === 'left-out';
}

export function isReady({ state }: Verdict): boolean {
  return state === 'ready';
}

/** Whether the backend may get requests, even though it may be terminating. */
export function isServing({ serving, state }: Verdict): boolean {
  return serving && state !== 'left-out';
}

/** Whether the backend would get traffic if a rule chose it. */
export function canTakeOver({ backend, state }: Verdict): boolean {
  return countsAsHealthy(backend) && !backend.terminating && state !== 'left-out';
}

export function isStandby(verdict: Verdict): boolean {
  return verdict.backend.standby && canTakeOver(verdict);
}

/** Whether the backend is healthy and gets traffic. publishNotReadyAddresses alone does not make it available. */
export function isAvailable(backend: Backend, service: Service): boolean {
  return !backend.standby && canTakeOver(new Verdict(backend, service));
}

export function hasReason({ reasons }: Verdict, ...codes: Reason['code'][]): boolean {
  return reasons.some(({ code }) => codes.includes(code));
}

export type DraftEndpoint = { -readonly [K in keyof Endpoint]: Endpoint[K] };

/** Makes the endpoint without hints, because those depend on the other endpoints. */
export function endpointOf({ backend, ready, serving }: Verdict, family: Family): DraftEndpoint {
  return {
    ip: addressIn(backend, family),
    hostname: backend.hostname,
    nodeName: backend.nodeName,
    target: backend.target,
    ready,
    serving,
    terminating: backend.terminating,
    zone: (backend.loan ?? backend.node)?.zone ?? '',
    forZone: '',
    forNode: '',
  };
}
