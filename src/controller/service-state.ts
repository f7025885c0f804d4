// What the leader remembers about a Service between syncs. It paces and saves work, and never decides what is published.
import { NONE } from '../model/fields.ts';
import type { Named } from '../model/objects.ts';
import { Dispute, type Disturber } from './contention.ts';
import { otherKind, type PublishedKind } from './kinds.ts';
import {
  isComplete,
  keepsFailing,
  managedIn,
  type PendingChange,
  type SyncResult,
  type SyncTask,
} from './sync.ts';

/** With more changed pods than this, a full plan costs little more than an incremental one. */
const MAX_CHANGED_PODS = 1_000;

/** `SyncTask` describes the fields that it shares with this. */
class KindState {
  pending: PendingChange | undefined;
  /** The changes that the running sync is publishing. */
  syncing: PendingChange | undefined;
  changedPods: Set<string> | undefined;
  syncedUid = '';
  staleObjects: readonly Named[] = NONE;
  firstFailure: SyncTask['firstFailure'];
  /** The Service's `#revision` when this kind's last sync began. */
  revision = 0;
  /** Whether the last sync's verdicts depended on what was published. For a running sync, that is assumed. */
  readsPublished = false;
  dispute: Dispute | undefined;
}

/** Only these methods change the state. */
export class ServiceState {
  readonly #kinds = { Endpoints: new KindState(), EndpointSlice: new KindState() };
  /** Counts the changes to anything that an assessment reads, including our own writes. */
  #revision = 0;

  /** Whether nothing is left to remember. */
  get isEmpty(): boolean {
    return Object.values(this.#kinds).every(
      ({ pending, syncing, syncedUid }) => !pending && !syncing && !syncedUid,
    );
  }

  statusOf(
    { name }: PublishedKind,
    now: number,
  ): { unsyncedMs: number; isFailing: boolean; isContended: boolean } {
    const { pending, syncing, firstFailure, dispute } = this.#kinds[name];
    return {
      unsyncedMs: now - Math.min(pending?.since ?? now, syncing?.since ?? now),
      isFailing: keepsFailing({ firstFailure }, now),
      isContended: dispute?.isContended(now) ?? false,
    };
  }

  podChanged(name: string): void {
    this.#revision++;
    for (const state of Object.values(this.#kinds))
      if ((state.changedPods?.add(name).size ?? 0) > MAX_CHANGED_PODS) state.changedPods = undefined;
  }

  /** Something other than a pod has changed, so the next plan of each kind must be a full one. */
  inputChanged(): void {
    this.#revision++;
    for (const state of Object.values(this.#kinds)) state.changedPods = undefined;
  }

  queued({ name }: PublishedKind, change: PendingChange): void {
    const known = this.#kinds[name].pending ?? change;
    this.#kinds[name].pending = {
      since: Math.min(known.since, change.since),
      triggerTime: Math.min(known.triggerTime || change.triggerTime, change.triggerTime || known.triggerTime),
    };
  }

  /** Someone else has changed one of our objects. Returns how long its repair should wait. */
  disturbed({ name }: PublishedKind, by: Disturber, now: number): number {
    return (this.#kinds[name].dispute ??= new Dispute()).disturbed(by, now);
  }

  /** Changes that arrive from now on belong to the next sync. */
  beginSync(key: string, kind: PublishedKind, now: number): SyncTask {
    const state = this.#kinds[kind.name];
    const {
      pending = { since: now, triggerTime: 0 },
      changedPods,
      syncedUid,
      staleObjects,
      firstFailure,
    } = state;
    // A change of our own is never held back.
    const yieldsForMs = state.pending ? 0 : (state.dispute?.yieldsForMs(now) ?? 0);
    state.syncing = pending;
    state.pending = undefined;
    state.changedPods = new Set();
    state.revision = this.#revision;
    state.readsPublished = true;
    const { since, triggerTime } = pending;
    return {
      key,
      kind,
      began: now,
      since,
      triggerTime,
      changedPods,
      syncedUid,
      staleObjects,
      yieldsForMs,
      firstFailure,
    };
  }

  /** Returns whether this sync's writes may have changed what the other kind should publish. */
  endSync(result: SyncResult, now: number): boolean {
    const { task, planned, errors, hasPublished, hasKeptUp } = result;
    const state = this.#kinds[task.kind.name];
    state.syncing = undefined;
    state.readsPublished = managedIn(result)?.readsPublished ?? false;
    state.staleObjects = [...new Map(result.staleObjects.map((id) => [id.name, id])).values()];
    if (!isComplete(result) || !planned?.plan.continuable) state.changedPods = undefined;
    if (errors.length > 0) {
      this.queued(task.kind, task);
      state.firstFailure ??= { began: task.began, ended: now };
    } else {
      state.firstFailure = undefined;
      state.syncedUid = managedIn(result)?.service.uid ?? '';
      if (!result.hasYielded) state.dispute?.synced(hasPublished);
    }

    if (hasKeptUp) this.inputChanged();
    else if (hasPublished) this.#revision++;
    // Two syncs that began at the same revision have the same verdicts, so neither can outdate the other.
    const other = this.#kinds[otherKind(task.kind).name];
    return hasKeptUp || (hasPublished && other.readsPublished && other.revision !== state.revision);
  }
}
