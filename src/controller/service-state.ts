// All that a leader remembers about a Service. It paces, shares and reports; it never decides what is published.
import { LASTING_MS } from '../cluster/coverage.ts';
import { NONE } from '../model/fields.ts';
import type { Family } from '../model/ip.ts';
import type { Named, Published } from '../model/objects.ts';
import type { Assessment } from '../plan/assess.ts';
import type { Dispute } from './contention.ts';
import type { ServiceSize } from './metrics/stock-metrics.ts';
import type { RouteEvents } from './route-events.ts';

export type Kind = Published['kind'];

/** Slices go first: they are what kube-proxy reads. */
export const KINDS: readonly Kind[] = ['EndpointSlice', 'Endpoints'];

export const otherKind = (kind: Kind): Kind => (kind === 'Endpoints' ? 'EndpointSlice' : 'Endpoints');

/** Until then the plan is simply retried: it replaces addresses in one step, where upkeep only takes them away. */
const STUCK_MS = 500;

/** With more, a whole plan costs little more than an increment. */
const MAX_CHANGED_PODS = 1_000;

/** Changes that are not published yet. */
export interface PendingChange {
  /** When the oldest of them arrived. */
  readonly since: number;
  /** The earliest Ready transition among them, in seconds since the epoch; 0 if there is none. */
  readonly triggerTime: number;
}

/** A Service's state for one published kind. */
export class KindState {
  pending: PendingChange | undefined;
  /** What the running sync is publishing. */
  syncing: PendingChange | undefined;
  /** Set while the last plan can be continued: these pods are all that has changed since. */
  changedPods: Set<string> | undefined;
  /** The Service's UID at its last successful sync; '' if it was not managed then. */
  syncedUid = '';
  /** The serial number of the assessment that this kind was last planned from. */
  plannedFrom = 0;
  /** Objects whose cached state is unreliable after a failed write. */
  stale: readonly Named[] = NONE;
  /** No sync starts before this time. */
  cooldownEnds = 0;
  /** When the first of an unbroken run of failed syncs began and ended. */
  firstFailure: { readonly began: number; readonly ended: number } | undefined;
  dispute: Dispute | undefined;

  note(change: PendingChange): void {
    const known = this.pending ?? change;
    this.pending = {
      since: Math.min(known.since, change.since),
      triggerTime: Math.min(known.triggerTime || change.triggerTime, change.triggerTime || known.triggerTime),
    };
  }

  noteStale(objects: readonly Named[]): void {
    const known = new Set(this.stale.map(({ name }) => name));
    const more = objects.filter(({ name }) => !known.has(name));
    if (more.length > 0) this.stale = [...this.stale, ...more];
  }

  /** Changes that arrive from now on belong to the next sync. */
  beginSync(now: number): PendingChange {
    this.syncing = this.pending ?? { since: now, triggerTime: 0 };
    this.pending = undefined;
    return this.syncing;
  }

  endSync(published: boolean): void {
    if (this.syncing && !published) this.note(this.syncing);
    if (!published) this.changedPods = undefined;
    this.syncing = undefined;
  }

  unsyncedForMs(now: number): number {
    return now - Math.min(this.pending?.since ?? now, this.syncing?.since ?? now);
  }

  keepsFailing(now: number): boolean {
    return now - (this.firstFailure?.ended ?? now) >= LASTING_MS;
  }

  isStuck(now: number): boolean {
    return now - (this.firstFailure?.began ?? now) >= STUCK_MS;
  }
}

export class ServiceState {
  readonly kinds = { Endpoints: new KindState(), EndpointSlice: new KindState() };
  /** The families that have Auto hints. Undefined before the first sync of the slices. */
  hintedFamilies: readonly Family[] | undefined;
  /** Only while the Service has a rule that moves its traffic. */
  route: RouteEvents | undefined;
  size: ServiceSize | undefined;
  /** That its namespace takes no new objects has been logged. */
  isNamespaceGoing = false;
  #serial = 0;
  /** The latest assessment, from when one kind has made it until the other takes it. */
  #shared: Assessment | undefined;
  #readsPublished = false;

  /** Nothing is left to remember. */
  get isEmpty(): boolean {
    return Object.values(this.kinds).every(
      ({ pending, syncing, syncedUid }) => !pending && !syncing && !syncedUid,
    );
  }

  /** Something that an assessment reads has changed. */
  invalidate(): void {
    this.#shared = undefined;
    for (const kind of KINDS) this.kinds[kind].changedPods = undefined;
  }

  podChanged(name: string): void {
    this.#shared = undefined;
    for (const kind of KINDS) {
      const state = this.kinds[kind];
      if ((state.changedPods?.add(name).size ?? 0) > MAX_CHANGED_PODS) state.changedPods = undefined;
    }
  }

  /** The assessment that the other kind has made, if nothing has changed since. Else a new one. */
  assessmentFor(kind: Kind, now: number, assess: () => Assessment): Assessment {
    const [own, other] = [this.kinds[kind], this.kinds[otherKind(kind)]];
    let assessment = own.plannedFrom === this.#serial ? undefined : this.#shared;
    this.#shared = undefined;
    if (!assessment) {
      assessment = assess();
      this.#serial++;
      this.#readsPublished = assessment.action === 'manage' && assessment.readsPublished;
      // It is as large as the Service, so it is kept only for a sync that is about to start.
      if (other.pending && !other.changedPods && now >= other.cooldownEnds) this.#shared = assessment;
    }
    own.plannedFrom = this.#serial;
    return assessment;
  }

  /**
   * Called when writes of this kind have landed. Returns whether the other kind must be planned again: the
   * verdicts rest on what is published, and the two kinds have gone by different ones.
   */
  outdatesOtherKind(kind: Kind): boolean {
    const { plannedFrom } = this.kinds[kind];
    if (!this.#readsPublished || plannedFrom === this.kinds[otherKind(kind)].plannedFrom) return false;
    if (plannedFrom !== this.#serial) this.invalidate();
    return true;
  }
}
