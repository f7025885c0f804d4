// One sync of one kind of one Service, from top to bottom.
import type { LiveCluster } from '../cluster/live-cluster.ts';
import type { Polling } from '../cluster/polling/polling.ts';
import { SERVICES } from '../cluster/resources.ts';
import type { Connection } from '../kube/connection.ts';
import { isConflict, retryAfterOf } from '../kube/errors.ts';
import type { EventRecorder } from '../kube/events.ts';
import { fromKey, namespaceOf, type Published, type Service } from '../model/objects.ts';
import { assess, type Assessment, backendCount } from '../plan/assess.ts';
import { sameContent } from '../plan/compare.ts';
import type { Increment } from '../plan/increment.ts';
import { hasStockSlices } from '../plan/slices/leftovers.ts';
import type { Settings } from '../plan/world.ts';
import type { Plan, Write } from '../plan/write.ts';
import { messageOf } from '../runtime/errors.ts';
import type { Outcome } from '../runtime/workqueue.ts';
import { reportHints } from './hint-events.ts';
import type { Permit } from './leadership.ts';
import type { DegradedServices } from './metrics/degraded-services.ts';
import type { KindMetrics } from './metrics/metrics.ts';
import { sizeOf } from './metrics/stock-metrics.ts';
import { differs } from './pod-diff.ts';
import { RouteEvents } from './route-events.ts';
import {
  type Kind,
  type KindState,
  otherKind,
  type PendingChange,
  type ServiceState,
} from './service-state.ts';
import type { Writer, WriteResult } from './writer.ts';

export interface ReconcilerOptions<T extends Published> {
  readonly kind: T['kind'];
  readonly plan: (assessment: Assessment, triggerTime: number) => Plan<T>;
  readonly increment: (increment: Increment, triggerTime: number) => Plan<T> | undefined;
  readonly upkeep: (assessment: Assessment, mayPromote: boolean) => Write<T>[];
  readonly isMaintained: boolean;
  readonly writer: Writer<T>;
  readonly metrics: KindMetrics;
  readonly degraded: DegradedServices;
  readonly polling: Polling;
  readonly connection: Connection;
  readonly cluster: LiveCluster;
  readonly settings: Settings;
  readonly permit: Permit;
  readonly events: EventRecorder;
  readonly requeue: (kind: Kind, key: string, triggerTime?: number) => void;
}

interface Planned<T extends Published> {
  readonly service: Service | undefined;
  /** The same Service, if it is ours to manage and this kind is maintained. */
  readonly managed: Service | undefined;
  readonly isAnnotated: boolean;
  readonly plan: Plan<T>;
  readonly cooldownMs: number;
}

/** An API server that lags can still call a namespace terminating after it has been made anew. */
const NAMESPACE_GOING_RECHECK_MS = 60_000;

/** What was cached cannot be relied on. It is routine, as a conflict is. */
class StaleCache extends Error {}

/**
 * A whole plan costs in proportion to the Service's size. So a huge one has a cooldown after each, and the changes
 * of that time share the next. A change that comes alone still goes at once. The cooldown of its Endpoints is
 * longer: that is truncated anyway, and is the most expensive write that the API server gets from us.
 */
export function cooldownAfter(backends: number, kind: Kind): number {
  return backends > 1_000 ? Math.min(backends / (kind === 'Endpoints' ? 10 : 100), 500) : 0;
}

export class Reconciler<T extends Published> {
  readonly #options: ReconcilerOptions<T>;

  constructor(options: ReconcilerOptions<T>) {
    this.#options = options;
  }

  /** Never rejects: whatever goes wrong ends this one sync, which is retried. */
  async reconcile(key: string, state: ServiceState): Promise<Outcome> {
    const { kind, connection } = this.#options;
    const own = state.kinds[kind];
    const began = connection.clock.now();
    try {
      const { cooldownMs, recheckMs } = await this.#sync(key, state);
      own.endSync(true);
      if (own.keepsFailing(connection.clock.now()))
        connection.log.info('sync works again', { service: key, kind });
      own.firstFailure = undefined;
      if (cooldownMs > 0) own.cooldownEnds = connection.clock.now() + cooldownMs;
      return { failed: false, cooldownMs, recheckMs };
    } catch (error) {
      own.endSync(false);
      this.#reportFailure(key, own, error);
      own.firstFailure ??= { began, ended: connection.clock.now() };
      return { failed: true, cooldownMs: retryAfterOf(error) };
    }
  }

  async #sync(key: string, state: ServiceState): Promise<Omit<Outcome, 'failed'>> {
    const { kind, writer, connection, metrics, requeue } = this.#options;
    const own = state.kinds[kind];

    // 1. Read live what a failed write has left unsure, as its watch may lag.
    const unread = await writer.refresh(own.stale);
    own.stale = unread.stale;

    // 2. If the plan keeps failing, withdraw dead addresses first. Only the plan's errors are reported.
    if (own.isStuck(connection.clock.now())) await this.#keepUp(key, state);
    if (unread.errors.length > 0) throw unread.errors[0];

    // 3. Assess the pods that have changed, or else the whole Service, and plan this kind's writes.
    this.#checkCaches(key);
    const change = own.beginSync(connection.clock.now());
    const planned = this.#continuePlan(key, state, change) ?? this.#plan(key, state, change);
    const { service, plan } = planned;
    own.changedPods = plan.continuable ? new Set() : undefined;

    // 4. Write, and requeue what depends on the writes that have landed.
    const { landed, errors, isNamespaceGoing } = await this.#write(key, own, service, plan.writes);
    if (landed > 0) this.#requeueDependents(key, state, planned);
    if (isNamespaceGoing) {
      own.changedPods = undefined;
      errors.push(...(await this.#keepUp(key, state)));
    }
    if (errors.length > 0) throw errors[0];
    if (landed > 0 && plan.partial) requeue(kind, key, change.triggerTime);

    // 5. Report.
    if (landed > 0) metrics.published(connection.clock.now() - change.since);
    if (isNamespaceGoing && !state.isNamespaceGoing) {
      state.isNamespaceGoing = true;
      connection.log.info('the namespace is being deleted, so nothing is created in it', { service: key });
    }
    own.dispute?.synced(landed > 0);
    this.#reportSuccess(state, planned);
    if (!plan.partial && !isNamespaceGoing) this.#reportRoute(state, planned);
    return {
      cooldownMs: planned.cooldownMs,
      recheckMs: isNamespaceGoing ? NAMESPACE_GOING_RECHECK_MS : undefined,
    };
  }

  /** The kind that is the rules' memory says when traffic moves. */
  get #reportsRoute(): boolean {
    const { kind, settings } = this.#options;
    return kind === (settings.maintainsSlices ? 'EndpointSlice' : 'Endpoints');
  }

  /** The assessment is as large as the Service, so it is not held while anything is awaited. */
  #plan(key: string, state: ServiceState, { triggerTime }: PendingChange): Planned<T> {
    const { kind, connection, cluster, settings, events, degraded, polling } = this.#options;
    const assessment = state.assessmentFor(kind, connection.clock.now(), () => {
      const made = assess(fromKey(key), cluster, settings);
      polling.follow(made);
      degraded.assessed(key, made.warnings);
      if (made.service)
        for (const { reason, message } of made.warnings) events.warn(made.service, reason, message);
      return made;
    });
    const { service } = assessment;
    const isKnown = state.kinds[kind].syncedUid === service?.uid;
    if (this.#reportsRoute) state.route = RouteEvents.planned(assessment, state.route);
    const plan = this.#options.plan(assessment, isKnown ? triggerTime : (service?.created ?? 0));
    return {
      service,
      managed: assessment.action === 'manage' && this.#options.isMaintained ? service : undefined,
      isAnnotated: assessment.action === 'manage' && assessment.annotated,
      plan,
      cooldownMs:
        plan.continuable && kind === 'EndpointSlice' ? 0 : cooldownAfter(backendCount(assessment), kind),
    };
  }

  /** Undefined if it takes a whole plan. */
  #continuePlan(key: string, state: ServiceState, { triggerTime }: PendingChange): Planned<T> | undefined {
    const { kind, cluster, settings, increment } = this.#options;
    const changed = state.kinds[kind].changedPods;
    const id = fromKey(key);
    const plan = changed && increment({ id, world: cluster, settings, changed }, triggerTime);
    if (!plan) return undefined;
    const service = cluster.service(id);
    const isCostly = kind === 'Endpoints' && plan.writes.length > 0;
    const cooldownMs = isCostly ? cooldownAfter(state.size?.endpoints ?? 0, kind) : 0;
    return { service, managed: service, isAnnotated: !service?.selector, plan, cooldownMs };
  }

  /** They were complete when the sync began, but it may have waited since. */
  #checkCaches(key: string): void {
    if (this.#options.cluster.coverage.holdsUp(namespaceOf(key)))
      throw new StaleCache("the namespace's caches are incomplete");
  }

  /** Returns its errors. It does nothing if the plan would make the very same writes. */
  async #keepUp(key: string, state: ServiceState): Promise<unknown[]> {
    const { kind, cluster, settings, plan, upkeep, requeue } = this.#options;
    const own = state.kinds[kind];
    this.#checkCaches(key);
    const assessment = assess(fromKey(key), cluster, settings);
    const isSure = own.stale.length === 0;
    const writes = upkeep(assessment, isSure);
    if (writes.length === 0 || (isSure && sameWrites(writes, plan(assessment, 0).writes))) return [];
    const { landed, errors } = await this.#write(key, own, assessment.service, writes);
    if (landed > 0) {
      state.invalidate();
      requeue(otherKind(kind), key);
    }
    return errors;
  }

  /** Leaves out the writes that would do harm if the Service watch is behind, unless it is sure not to be. */
  async #write(
    key: string,
    own: KindState,
    service: Service | undefined,
    writes: readonly Write<T>[],
  ): Promise<WriteResult> {
    const { kind, writer } = this.#options;
    // An Endpoints that has vanished may have gone with its Service.
    const hasVanished = kind === 'Endpoints' && own.syncedUid === service?.uid;
    const isRisky = ({ verb, needsLiveService }: Write): boolean =>
      needsLiveService || (verb === 'create' && hasVanished);
    const doubts = writes.some(isRisky) ? await this.#doubtsAbout(key, service) : [];
    const result = await writer.apply(doubts.length > 0 ? writes.filter((write) => !isRisky(write)) : writes);
    result.errors.push(...doubts);
    own.noteStale(result.stale);
    return result;
  }

  async #doubtsAbout(key: string, cached: Service | undefined): Promise<unknown[]> {
    const { connection, permit } = this.#options;
    try {
      const live = await connection.api.get(SERVICES, fromKey(key), { signal: permit.ended });
      const isStale = live && cached ? differs(live, cached) : live !== cached;
      return isStale ? [new StaleCache('the cached Service is out of date')] : [];
    } catch (error) {
      return [error];
    }
  }

  #requeueDependents(key: string, state: ServiceState, { managed, isAnnotated }: Planned<T>): void {
    const { kind, cluster, settings, requeue } = this.#options;
    // In a take-over, what stock has left of one kind waits for ours of the other.
    const endsTakeOver =
      managed &&
      isAnnotated &&
      (kind === 'Endpoints' ? hasStockSlices(cluster, managed) : !settings.maintainsEndpoints);
    if (state.outdatesOtherKind(kind) || endsTakeOver) requeue(otherKind(kind), key);
  }

  #reportSuccess(state: ServiceState, { managed, plan }: Planned<T>): void {
    const { kind, events, metrics } = this.#options;
    const own = state.kinds[kind];
    if (kind === 'EndpointSlice') {
      const hinted = own.syncedUid === managed?.uid ? state.hintedFamilies : undefined;
      state.hintedFamilies =
        managed && plan.autoHints ? reportHints(events, managed, plan.autoHints, hinted) : hinted;
      state.size = managed && sizeOf(managed, plan);
    }
    own.syncedUid = managed?.uid ?? '';
    if (managed) metrics.synced(managed, plan);
  }

  #reportRoute({ route }: ServiceState, { managed }: Planned<T>): void {
    const { events, metrics } = this.#options;
    if (this.#reportsRoute && managed && route?.announce(events, managed)) metrics.activeChanged();
  }

  #reportFailure(key: string, own: KindState, error: unknown): void {
    const { kind, connection, cluster, events, metrics, permit } = this.#options;
    if (permit.ended.aborted) return;
    const now = connection.clock.now();
    const isStale = isConflict(error) || error instanceof StaleCache;
    metrics.failed(isStale ? 'stale' : 'error');
    const level = !own.firstFailure && !isStale ? 'warn' : 'debug';
    connection.log[level]('sync failed; retrying', { service: key, kind, error: messageOf(error) });

    const service = cluster.service(fromKey(key));
    if (!service || !own.keepsFailing(now)) return;
    const reason = kind === 'Endpoints' ? 'FailedToUpdateEndpoint' : 'FailedToUpdateEndpointSlices';
    events.warn(service, reason, `Cannot write the ${kind}: ${messageOf(error)}`);
  }
}

function sameWrites(a: readonly Write[], b: readonly Write[]): boolean {
  const byName = new Map(b.map((write) => [write.object.name, write]));
  const hasTwin = ({ verb, object }: Write): boolean => {
    const twin = byName.get(object.name);
    return twin?.verb === verb && sameContent(twin.object, object);
  };
  return a.length === b.length && a.every(hasTwin);
}
