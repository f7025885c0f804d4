// When a few pods of a large Service change, only those pods and the objects that list them are planned again.
// That is valid only after a full plan has been written, and while nothing but pods has changed since.
import type { Named, Published } from '../model/objects.ts';
import { addressesOf, identityOf } from '../model/published.ts';
import { assess, type Assessment, type ManagedAssessment } from './assess.ts';
import type { ClusterView } from './cluster-view.ts';
import { traitsOf } from './routing.ts';
import type { Settings } from './settings.ts';
import { wantsAutoHints } from './slices/hints.ts';
import type { Plan } from './write.ts';

export interface PlanRequest {
  readonly id: Named;
  readonly view: ClusterView;
  readonly settings: Settings;
  readonly triggerTime: number;
  /** The names of the pods that have come, gone or changed since the last plan. Undefined demands a full plan. */
  readonly changedPods: ReadonlySet<string> | undefined;
}

export interface KindPlanner<T extends Published> {
  plan(assessment: Assessment, triggerTime: number): Plan<T>;
  /** `changed` has verdicts for `changedPods` only. Returns undefined if a full plan is needed after all. */
  planIncrementally(
    changed: ManagedAssessment,
    changedPods: ReadonlySet<string>,
    triggerTime: number,
  ): Plan<T> | undefined;
}

export interface Planned<T extends Published = Published> {
  /** After an incremental plan, this covers only the changed pods. */
  readonly assessment: Assessment;
  readonly plan: Plan<T>;
}

/** Plans one kind of one Service: incrementally where that is possible, and otherwise in full. */
export function planService<T extends Published>(planner: KindPlanner<T>, request: PlanRequest): Planned<T> {
  const { id, view, settings, changedPods, triggerTime } = request;
  const changed = changedPods && assessPods(request, changedPods);
  const plan = changed && planner.planIncrementally(changed, changedPods, triggerTime);
  if (plan) return { assessment: changed, plan };
  const assessment = assess(id, view, settings);
  return { assessment, plan: planner.plan(assessment, triggerTime) };
}

/** True if no pod's verdict or hints depend on another pod, and there is no warning that a partial look could miss. */
export function allowsIncremental(assessment: Assessment): assessment is ManagedAssessment {
  if (assessment.action !== 'manage') return false;
  const { service, routing, warnings, readsPublished } = assessment;
  return (
    warnings.length === 0 &&
    !readsPublished &&
    !service.deleting &&
    service.families.length > 0 &&
    !wantsAutoHints(service) &&
    traitsOf(routing).every(({ judgesEachAlone }) => judgesEachAlone)
  );
}

/** Assesses only the pods with these names. Returns undefined if a full plan is needed after all. */
export function assessPods(
  { id, view, settings }: Pick<PlanRequest, 'id' | 'view' | 'settings'>,
  names: Iterable<string>,
): ManagedAssessment | undefined {
  const assessment = assess(id, view, settings, new Set(names));
  return allowsIncremental(assessment) ? assessment : undefined;
}

// A projection never changes, so the addresses of each version of an object are indexed only once.
const members = new WeakMap<Published, ReadonlySet<string>>();

export function membersOf(object: Published): ReadonlySet<string> {
  let names = members.get(object);
  if (!names) members.set(object, (names = new Set(addressesOf(object).map(identityOf))));
  return names;
}

export function listsAny(object: Published, names: ReadonlySet<string>): boolean {
  const listed = membersOf(object);
  for (const name of names) if (listed.has(name)) return true;
  return false;
}
