// What a check of `explain` is, and what it is given.
import type { PodDetail, ServiceDetail } from '../model/details.ts';
import { groupBy } from '../model/group.ts';
import type { ServicePort } from '../model/objects.ts';
import type { Manifested } from '../model/origin.ts';
import type { Reference } from '../model/references.ts';
import { isBatch, runsToCompletion, type Workload } from '../model/workload.ts';
import type { Assessment } from '../plan/assess.ts';
import { titleOfBackend } from '../plan/backend.ts';
import { isReady, Verdict } from '../plan/verdict.ts';
import type { Warning } from '../plan/world.ts';
import { type Problem, some, titleOf } from './finding.ts';
import type { Link } from './links.ts';
import type { Publication } from './publication.ts';
import type { Surroundings } from './surroundings.ts';

export class PodVerdict extends Verdict<PodDetail> {
  readonly pod: PodDetail;
  /** The pod's top owner. */
  readonly owner: Reference;

  constructor({ backend, service }: Verdict<PodDetail>, pod: PodDetail, owner: Reference) {
    super(backend, service);
    this.pod = pod;
    this.owner = owner;
  }
}

/** One Service under examination. Pods and workloads are sorted by name, and only a managed Service has any. */
export interface Subject extends Surroundings {
  readonly service: ServiceDetail;
  readonly assessment: Assessment<PodDetail>;
  /** Without those of fallbacks. */
  readonly pods: readonly PodVerdict[];
  /** The pods that have not finished. */
  readonly live: readonly PodVerdict[];
  readonly fallbacks: readonly PodVerdict[];
  /** Nodes, addresses, and names that have given none. */
  readonly hosts: readonly Verdict<PodDetail>[];
  /** The workloads whose pods the selector would match. */
  readonly workloads: readonly Workload[];
  readonly publication: Publication;
  readonly callers: readonly Link[];
}

export interface Check<S = Subject> {
  readonly code: string;
  /** What it finds can leave a port without any endpoint. */
  readonly explainsOutage?: true;
  find(subject: S): Iterable<Problem>;
}

export type LinkCheck = Check<Surroundings & { readonly link: Link }>;
export type ManifestCheck = Check<Manifested>;

export function podNames(pods: readonly PodVerdict[]): string {
  return some(pods.map(({ pod }) => pod.name));
}

/** A sentence for each of the first few reasons, with the backends that share it. */
export function byReason(verdicts: readonly Verdict<PodDetail>[], { causes }: Subject): string {
  const titleOfOne = ({ backend }: Verdict): string => backend.pod?.name ?? titleOfBackend(backend);
  const groups = groupBy(verdicts, (verdict) => causes.reasonFor(verdict));
  return some(
    [...groups].map(([reason, group]) => `${some(group.map(titleOfOne))}: ${reason}.`),
    3,
    ' ',
  );
}

/** What would be an outage is no more than a warning while another source or a fallback takes the traffic. */
export function unlessCovered({ hosts, fallbacks }: Subject, problem: Problem): Problem {
  const cover = fallbacks.find(isReady) ?? hosts.find(isReady);
  if (!cover) return problem;
  const { tier } = cover.backend;
  return {
    ...problem,
    severity: problem.severity === 'error' ? 'warning' : problem.severity,
    message: `${problem.message} ${tier > 0 ? `Fallback ${tier}` : 'Another source'} gets the traffic.`,
  };
}

export function nodeNames(pods: readonly PodVerdict[]): string {
  return some(pods.map(({ pod }) => pod.nodeName || '(none)'));
}

export function ownersOf(pods: readonly PodVerdict[]): Reference[] {
  return [...new Map(pods.map(({ owner }) => [titleOf(owner), owner])).values()];
}

export function declaredPorts(pods: readonly PodVerdict[]): string {
  const ports = pods.flatMap(({ pod }) => pod.ports);
  return (
    some(
      ports.map(({ name, port, protocol }) => `${name && `${name} `}${port}/${protocol}`),
      12,
    ) || 'no ports'
  );
}

/** Whether its spec shows that it listens on the target: by a port, or by a probe that calls it. */
export function listensOn(pod: PodDetail, { targetPort, protocol }: ServicePort): boolean {
  return (
    pod.ports.some((own) => own.protocol === protocol && [own.name, own.port].includes(targetPort)) ||
    (protocol === 'TCP' && pod.probedPorts.some((port) => port === targetPort))
  );
}

/** It runs to completion, so no advice may send traffic to it. */
export function isTransient({ pod }: PodVerdict): boolean {
  return runsToCompletion(pod);
}

export function isIdleByDesign({ workloads }: Subject): boolean {
  return workloads.length > 0 && workloads.every((workload) => workload.replicas === 0 || isBatch(workload));
}

/** The planner's warnings of one reason, which the controller sends as Events. */
export function warned(
  { assessment }: Subject,
  reason: Warning['reason'],
  severity: Problem['severity'],
  fix: string,
): Problem[] {
  return assessment.warnings
    .filter((warning) => warning.reason === reason)
    .map(({ message }) => ({ severity, message, fix }));
}
