// One sync of one kind of one Service, from top to bottom.
import type { Cluster } from '../cluster/cluster.ts';
import { SERVICES } from '../cluster/resources.ts';
import type { Connection } from '../kube/connection.ts';
import { isConflict, retryAfterOf } from '../kube/errors.ts';
import type { EventRecorder } from '../kube/events.ts';
import { NONE } from '../model/fields.ts';
import { fromKey, type Published, type Service } from '../model/objects.ts';
import { assess, type Assessment } from '../plan/assess.ts';
import { hasStockSlices } from '../plan/slices/obsolete.ts';
import type { Settings } from '../plan/world.ts';
import type { Plan } from '../plan/write.ts';
import { messageOf } from '../runtime/errors.ts';
import type { Outcome } from '../runtime/workqueue.ts';
import { reportHints } from './hint-events.ts';
import type { Permit } from './leadership.ts';
import type { DegradedServices } from './metrics/degraded-services.ts';
import type { KindMetrics } from './metrics/metrics.ts';
import { sizeOf } from './metrics/stock-metrics.ts';
import { differs } from './pod-diff.ts';
import {
  type Kind,
  type KindState,
  otherKind,
  type PendingChange,
  type ServiceState,
} from './service-state.ts';
import type { Writer } from './writer.ts';

export interface ReconcilerOptions<T extends Published> {
  readonly kind: T['kind'];
  readonly plan: (assessment: Assessment, triggerTime: number) => Plan<T>;
  readonly writer: Writer<T>;
  readonly metrics: KindMetrics;
  readonly degraded: DegradedServices;
  readonly connection: Connection;
  readonly cluster: Cluster;
  readonly settings: Settings;
  readonly permit: Permit;
  readonly events: EventRecorder;
  readonly requeue: (kind: Kind, key: string, triggerTime?: number) => void;
}

interface Planned<T extends Published> {
  readonly service: Service | undefined;
  /** The same Service, if it is ours to manage. */
  readonly managed: Service | undefined;
  readonly isAnnotated: boolean;
  readonly plan: Plan<T>;
  /** An object that we did not expect, or one that vanished, may mean that the cached Service is out of date. */
  readonly needsLiveService: boolean;
  readonly cooldownMs: number;
}

class StaleService extends Error {}

/**
 * A sync costs in proportion to the Service's size. So a huge one has a cooldown after each, and the changes of
 * that time share the next. A change that comes alone still goes at once. The cooldown of its Endpoints is
 * longer: that is truncated anyway, and is the most expensive write that the API server gets from us.
 */
export function cooldownAfter(assessment: Assessment, kind: Kind): number {
  const size = assessment.action === 'manage' ? assessment.verdicts.length : 0;
  return size > 1_000 ? Math.min(size / (kind === 'Endpoints' ? 10 : 100), 500) : 0;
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
    try {
      const cooldownMs = await this.#sync(key, state);
      own.endSync(true);
      if (own.keepsFailing(connection.clock.now()))
        connection.log.info('sync works again', { service: key, kind });
      own.failingSince = undefined;
      if (cooldownMs > 0) own.cooldownEnds = connection.clock.now() + cooldownMs;
      return { failed: false, cooldownMs };
    } catch (error) {
      own.endSync(false);
      this.#reportFailure(key, own, error);
      return { failed: true, cooldownMs: retryAfterOf(error) };
    }
  }

  async #sync(key: string, state: ServiceState): Promise<number> {
    const { kind, writer, connection, metrics, requeue } = this.#options;
    const own = state.kinds[kind];

    // 1. Read live what a failed write has left unsure, as its watch may lag.
    await writer.refresh(own.stale);
    own.stale = NONE;

    // 2. Assess the Service, and plan this kind's writes.
    const change = own.beginSync(connection.clock.now());
    const planned = this.#plan(key, state, change);
    const { service, plan } = planned;

    // 3. Make sure that the Service watch is not behind, where that would do harm.
    if (planned.needsLiveService) await this.#confirmService(key, service);

    // 4. Write, and requeue what depends on the writes that have landed.
    const { landed, stale, errors, isNamespaceGoing } = await writer.apply(plan.writes);
    own.stale = stale;
    if (landed > 0) this.#requeueDependents(key, state, planned);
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
    return planned.cooldownMs;
  }

  /** The assessment is as large as the Service, so it is not held while anything is awaited. */
  #plan(key: string, state: ServiceState, { triggerTime }: PendingChange): Planned<T> {
    const { kind, connection, cluster, settings, events, degraded } = this.#options;
    const assessment = state.assessmentFor(kind, connection.clock.now(), () => {
      const made = assess(fromKey(key), cluster, settings);
      degraded.assessed(key, made.warnings);
      if (made.service)
        for (const { reason, message } of made.warnings) events.warn(made.service, reason, message);
      return made;
    });
    const { service } = assessment;
    const isKnown = state.kinds[kind].syncedUid === service?.uid;
    const plan = this.#options.plan(assessment, isKnown ? triggerTime : (service?.created ?? 0));
    return {
      service,
      managed: assessment.action === 'manage' ? service : undefined,
      isAnnotated: assessment.action === 'manage' && assessment.annotated,
      plan,
      needsLiveService: plan.writes.some(
        ({ verb }) => verb === 'delete' || (verb === 'create' && isKnown && kind === 'Endpoints'),
      ),
      cooldownMs: cooldownAfter(assessment, kind),
    };
  }

  async #confirmService(key: string, cached: Service | undefined): Promise<void> {
    const live = await this.#options.connection.api.get(SERVICES, fromKey(key));
    if (live && cached ? differs(live, cached) : live !== cached) {
      throw new StaleService('the cached Service is out of date');
    }
  }

  #requeueDependents(key: string, state: ServiceState, { managed, isAnnotated }: Planned<T>): void {
    const { kind, cluster, requeue } = this.#options;
    const endsTakeOver = kind === 'Endpoints' && managed && isAnnotated && hasStockSlices(cluster, managed);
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

  #reportFailure(key: string, own: KindState, error: unknown): void {
    const { kind, connection, cluster, events, metrics, permit } = this.#options;
    if (permit.ended.aborted) return;
    const now = connection.clock.now();
    const isStale = isConflict(error) || error instanceof StaleService;
    metrics.failed(isStale ? 'stale' : 'error');
    const level = own.failingSince === undefined && !isStale ? 'warn' : 'debug';
    connection.log[level]('sync failed; retrying', { service: key, kind, error: messageOf(error) });
    own.failingSince ??= now;

    const service = cluster.service(fromKey(key));
    if (!service || !own.keepsFailing(now)) return;
    const reason = kind === 'Endpoints' ? 'FailedToUpdateEndpoint' : 'FailedToUpdateEndpointSlices';
    events.warn(service, reason, `Cannot write the ${kind}: ${messageOf(error)}`);
  }
}
