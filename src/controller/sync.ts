// What one sync of one kind of one Service is given, and what it returns.
import { LASTING_MS } from '../cluster/watches/coverage.ts';
import { isConflict } from '../kube/errors.ts';
import type { Named } from '../model/objects.ts';
import type { Assessment, ManagedAssessment } from '../plan/assess.ts';
import type { Planned } from '../plan/incremental.ts';
import { writesKind } from '../plan/shares.ts';
import type { PublishedKind } from './kinds.ts';
import type { AcceptedWrite } from './writer.ts';

/** Changes that are not published yet. */
export interface PendingChange {
  /** When the oldest of the changes arrived. */
  readonly since: number;
  /** The earliest Ready transition among the changes, in seconds since the epoch; 0 if there is none. */
  readonly triggerTime: number;
}

export interface SyncTask extends PendingChange {
  readonly key: string;
  readonly kind: PublishedKind;
  readonly began: number;
  /** Set if the last plan can be continued: only these pods have changed since. */
  readonly changedPods: ReadonlySet<string> | undefined;
  /** The Service's UID at its last successful sync; '' if this kind was not managed for it then. */
  readonly syncedUid: string;
  /** Objects whose cached state is unreliable after a failed write. */
  readonly staleObjects: readonly Named[];
  /** For how much longer stock's writes may stand, as long as they have the right addresses. */
  readonly yieldsForMs: number;
  /** Set if the last sync failed: when the first of that run of failures began and ended. */
  readonly firstFailure: { readonly began: number; readonly ended: number } | undefined;
}

export interface SyncResult {
  readonly task: SyncTask;
  /** Undefined if the sync failed before it could plan. */
  planned: Planned | undefined;
  /** Every write that the API server has accepted, including those of upkeep. */
  readonly accepted: AcceptedWrite[];
  /** At least one write of the plan was stored as it was sent. */
  hasPublished: boolean;
  /** At least one write of upkeep was stored as it was sent. */
  hasKeptUp: boolean;
  /** The plan was not written, because it would only have undone stock's packing, order or labels. */
  hasYielded: boolean;
  /** A create was refused because the namespace is being deleted. A prompt retry would not help, so it is no error. */
  isNamespaceTerminating: boolean;
  readonly staleObjects: Named[];
  /** The sync has failed if there is any. */
  readonly errors: unknown[];
}

/** The caches cannot be relied on for now. Like a conflict, this is routine and is retried silently. */
export class StaleCache extends Error {}

export function isRoutine(error: unknown): boolean {
  return isConflict(error) || error instanceof StaleCache;
}

/** The assessment, if the Service is ours and this kind is maintained. */
export function managedIn({ task, planned }: SyncResult): ManagedAssessment | undefined {
  const assessment = planned?.assessment;
  return assessment && writesKind(assessment, task.kind.name) ? assessment : undefined;
}

/** Whether the Service's annotations decide its backends, or add to them. */
export function isOptedIn(assessment: Assessment): assessment is ManagedAssessment {
  return assessment.action === 'manage' && (assessment.annotated || assessment.routing.adds === true);
}

/** Whether the sync has left nothing of its plan to be done. */
export function isComplete({ planned, errors, isNamespaceTerminating, hasYielded }: SyncResult): boolean {
  return errors.length === 0 && !isNamespaceTerminating && !hasYielded && !planned?.plan.partial;
}

export function keepsFailing({ firstFailure }: Pick<SyncTask, 'firstFailure'>, now: number): boolean {
  return now - (firstFailure?.ended ?? now) >= LASTING_MS;
}
