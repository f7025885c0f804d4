// What a check of `explain` is, and what it is given.
import type { ControllerStatus } from '../inventory/controllers.ts';
import type { Caller, Inventory } from '../inventory/inventory.ts';
import type { Link, Links } from '../inventory/links.ts';
import type { PodDetail, ServiceDetail } from '../inventory/model/details.ts';
import type { Manifested } from '../inventory/model/origin.ts';
import { type Reference, serviceReference } from '../inventory/model/references.ts';
import { isBatch, runsToCompletion, type Workload } from '../inventory/model/workload.ts';
import { groupBy } from '../model/group.ts';
import type { ServicePort } from '../model/objects.ts';
import { type Assessment, needsPolling } from '../plan/assess.ts';
import { titleOfBackend } from '../plan/backend.ts';
import { hasReason, isReady, Verdict } from '../plan/verdict.ts';
import type { Warning } from '../plan/warning.ts';
import type { Causes } from './causes.ts';
import { type Problem, some, titleOf } from './finding.ts';
import type { NearMisses } from './near-miss/near-misses.ts';
import type { CallerPods } from './path/caller-pods.ts';
import type { ClientPath } from './path/client-path.ts';
import type { Policies } from './path/policies.ts';
import type { Step } from './path/step.ts';
import type { Publication } from './publication.ts';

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

/** Takes a difference from what is published. Returns false if a controller may simply not have caught up yet. */
export type Confirm = (suspicion: string) => boolean;

/** The indexes that all checks share. They are valid for one state of the inventory. */
export interface Surroundings {
  readonly inventory: Inventory;
  readonly links: Links;
  readonly policies: Policies;
  readonly callerPods: CallerPods;
  /** Set with `--from`. */
  readonly client: ClientPath | undefined;
  readonly causes: Causes;
  readonly nearMisses: NearMisses;
  readonly confirm: Confirm;
}

/** One Service under examination. Pods and workloads are sorted by name, and only a managed Service has any. */
export interface Subject extends Surroundings {
  readonly service: ServiceDetail;
  readonly assessment: Assessment<PodDetail>;
  readonly controller: ControllerStatus;
  /** The backends whose verdicts rest on what a controller that is down has last resolved or asked. */
  readonly unverified: ReadonlySet<string>;
  /** The pods that the Service selects, without those of its fallbacks. */
  readonly pods: readonly PodVerdict[];
  /** The pods that have not finished. */
  readonly live: readonly PodVerdict[];
  readonly fallbacks: readonly Verdict<PodDetail>[];
  /** The other backends of the sources: Nodes, addresses, those of other Services, and entries that yield nothing. */
  readonly hosts: readonly Verdict<PodDetail>[];
  /** The workloads whose pods the selector would match. */
  readonly workloads: readonly Workload[];
  readonly publication: Publication;
  readonly callers: readonly Link[];
  /** Empty without `--from` and `--connect`. */
  readonly steps: readonly Step[];
}

export interface Check<S = Subject> {
  readonly code: string;
  /** A finding of this check can be the reason that a port has no endpoint. */
  readonly explainsOutage?: true;
  /** The check goes by what the controller has asked the backends, so it does not run while that is out of date. */
  readonly trustsProbes?: true;
  find(subject: S): Iterable<Problem>;
}

/** A check of something that every Service depends on. Its finding is made once, and shown with each. */
export interface ClusterCheck extends Check<Surroundings> {
  subjectIn(inventory: Inventory): Reference | undefined;
}

export type LinkCheck = Check<Surroundings & { readonly link: Link }>;
export type CallerCheck = Check<Surroundings & { readonly caller: Caller }>;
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

/** Lowers an error to a warning if another source or a fallback takes the traffic. */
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

/** Whether the backend comes from another Service, or stands for one that yields nothing. */
export function isBorrowed({ backend }: Verdict): boolean {
  return backend.loan !== undefined || backend.id.startsWith('Service/');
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

/** Whether the pod's spec shows that it listens on the targetPort: by a container port, or by a probe that calls it. */
export function listensOn(pod: PodDetail, { targetPort, protocol }: ServicePort): boolean {
  return (
    pod.ports.some((own) => own.protocol === protocol && [own.name, own.port].includes(targetPort)) ||
    (protocol === 'TCP' && pod.probedPorts.some((port) => port === targetPort))
  );
}

/** Whether the pod runs to completion. No advice may send traffic to such a pod. */
export function isTransient({ pod }: PodVerdict): boolean {
  return runsToCompletion(pod);
}

/** Whether the pods are made up from a custom resource, whose operator may give them further ports. */
export function mayGetMorePorts({ live, workloads }: Subject): boolean {
  return live.some(({ pod }) => pod.standIn) && workloads.some(({ isPartial }) => isPartial);
}

/** Whether the inventory shows for certain which pods and Services the Service's namespace has. */
export function isRealCluster({ inventory, service }: Subject): boolean {
  return !inventory.offline || inventory.holdsAll('services', service.namespace);
}

export function isIdleByDesign({ workloads }: Subject): boolean {
  return workloads.length > 0 && workloads.every((workload) => workload.replicas === 0 || isBatch(workload));
}

/** Turns the planner's warnings with this reason into findings. The controller sends the same warnings as Events. */
export function warned(
  { assessment, inventory }: Subject,
  reason: Warning['reason'],
  severity: Problem['severity'],
  fix: string,
): Problem[] {
  return assessment.warnings
    .filter((warning) => warning.reason === reason)
    .map(({ message, missingLender }) =>
      missingLender && inventory.offline && !inventory.holdsAll('services', missingLender.namespace)
        ? { severity: 'note', message, fix: 'Nothing, if the cluster has that Service. The input does not.' }
        : { severity, message, fix },
    );
}

/** Whether the verdicts rest on what the controller has resolved or asked, for this Service or for one that it follows. */
export function restsOnPolling({ assessment, pods, hosts }: Subject): boolean {
  return (
    needsPolling(assessment) || [...pods, ...hosts].some((verdict) => hasReason(verdict, 'peer-undecided'))
  );
}

/** No controller has had the chance to publish what a manifest asks for, or what it has published cannot be read. */
export function isUnpublishedYet({ service, publication, inventory }: Subject): boolean {
  return (
    !publication.kind || (!inventory.offline && inventory.originOf(serviceReference(service)) !== undefined)
  );
}
