// What a check of `explain` is, and what it is given.
import type { Inventory } from '../cluster/inventory/inventory.ts';
import type { PodDetail, Workload } from '../model/details.ts';
import type { Service } from '../model/objects.ts';
import type { Assessment } from '../plan/assess.ts';
import { Verdict } from '../plan/verdict.ts';
import type { Warning } from '../plan/world.ts';
import { type Problem, some } from './finding.ts';
import type { NearMisses } from './near-miss.ts';

export class PodVerdict extends Verdict<PodDetail> {
  readonly pod: PodDetail;
  /** The title of the pod's top owner. */
  readonly owner: string;

  constructor({ backend, service }: Verdict<PodDetail>, pod: PodDetail, owner: string) {
    super(backend, service);
    this.pod = pod;
    this.owner = owner;
  }
}

/** Told each stale address that is found. Returns whether it counts. */
export type StaleFilter = (id: string) => boolean;

/** One Service under examination. The lists are sorted by name, and empty unless the Service is managed. */
export interface Subject {
  readonly service: Service;
  readonly assessment: Assessment<PodDetail>;
  readonly pods: readonly PodVerdict[];
  /** The pods that have not finished. */
  readonly live: readonly PodVerdict[];
  /** The workloads whose pods the selector would match. */
  readonly workloads: readonly Workload[];
  readonly inventory: Inventory;
  readonly nearMisses: NearMisses;
  readonly countsAsStale: StaleFilter;
}

export interface Check {
  readonly code: string;
  find(subject: Subject): Iterable<Problem>;
}

export function podNames(pods: readonly PodVerdict[]): string {
  return some(pods.map(({ pod }) => pod.name));
}

export function nodeNames(pods: readonly PodVerdict[]): string {
  return some(pods.map(({ pod }) => pod.nodeName || '(none)'));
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

export function isBatch({ kind }: { kind: string }): boolean {
  return kind === 'Job' || kind === 'CronJob';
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
