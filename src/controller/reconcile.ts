import type { Cluster } from '../cluster/cluster.ts';
import type { MutationCache } from '../cluster/mutation-cache.ts';
import { hasCode, retryAfterOf } from '../kube/errors.ts';
import type { EventRecorder } from '../kube/events.ts';
import type { Connection } from '../kube/informer.ts';
import { type Resource, SERVICES } from '../kube/resources.ts';
import { OUR_WRITER, STOCK_WRITERS } from '../model/keys.ts';
import { fromKey, type Published, type Service } from '../model/objects.ts';
import { assess, type Assessment } from '../plan/assess.ts';
import { claimService } from '../plan/claim.ts';
import type { Settings } from '../plan/world.ts';
import type { Plan } from '../plan/write.ts';
import type { Backoff } from '../runtime/backoff.ts';
import { messageOf } from '../runtime/errors.ts';
import type { RateLimiter } from '../runtime/rate-limiter.ts';
import { type Outcome, Priority, Workqueue } from '../runtime/workqueue.ts';
import { Backlog } from './backlog.ts';
import { Contention, writerOfChange } from './contention.ts';
import type { KindMetrics, SyncerStats } from './metrics/metrics.ts';
import { differs } from './pod-diff.ts';
import { type Permit, Writer } from './writer.ts';

export interface SyncerOptions<T extends Published> {
  readonly connection: Connection;
  readonly cluster: Cluster;
  readonly settings: Settings;
  readonly workers: number;
  readonly limiter: RateLimiter;
  readonly permit: Permit;
  readonly events: EventRecorder;
  readonly resource: Resource<T>;
  readonly feed: MutationCache<T>;
  readonly plan: (assessment: Assessment, triggerTime: number) => Plan<T>;
  readonly metrics: KindMetrics;
  readonly onSynced: (key: string, wrote: boolean) => void;
}

/** The cap is what bounds the time to recover once a fault has ended. */
const RETRY: Backoff = { firstMs: 50, maxMs: 5_000 };
/** A failure that passes sooner is nobody's business. */
const LASTING_MS = 2_500;

/**
 * A sync costs in proportion to the Service's size. So a huge one rests after each, and the changes of that
 * time share the next. A change that comes alone still goes at once. Its Endpoints rests longer: that is
 * truncated anyway, and the dearest write that the API server gets from us.
 */
export function cooldownAfter(assessment: Assessment, kind: string): number {
  const size = assessment.action === 'manage' ? assessment.verdicts.length : 0;
  return size > 1_000 ? Math.min(size / (kind === 'Endpoints' ? 10 : 100), 500) : 0;
}

interface Prepared<T extends Published> {
  readonly service: Service | undefined;
  /** The same Service, if it is ours to manage. */
  readonly managed: Service | undefined;
  readonly plan: Plan<T>;
  /** An object that we did not expect, or one that vanished, may mean that the Service watch is behind. */
  readonly isRisky: boolean;
  readonly cooldownMs: number;
}

class StaleService extends Error {}

/** Keeps one kind of published object right, Service by Service, for one term of leadership. */
export class Syncer<T extends Published> {
  readonly #options: SyncerOptions<T>;
  readonly #queue: Workqueue;
  readonly #writer: Writer<T>;
  readonly #backlog: Backlog;
  readonly #contention: Contention;
  /** The UID that each managed Service had at its last successful sync. */
  readonly #synced = new Map<string, string>();
  readonly #failingSince = new Map<string, number>();

  constructor(options: SyncerOptions<T>) {
    const { connection, workers, metrics } = options;
    const { api, clock, log } = connection;
    this.#options = options;
    this.#backlog = new Backlog(clock);
    this.#contention = new Contention(clock);
    this.#queue = new Workqueue({
      clock,
      workers,
      backoff: RETRY,
      observer: metrics,
      work: (key) => this.#work(key),
    });
    this.#writer = new Writer({
      ...options,
      api,
      onWritten: (write, before) => {
        metrics.written(write, before);
        log.debug(write.verb, {
          kind: write.object.kind,
          namespace: write.object.namespace,
          name: write.object.name,
        });
      },
    });
  }

  get kind(): string {
    return this.#options.resource.kind;
  }

  stats(): SyncerStats {
    return {
      ...this.#queue.stats(),
      oldestUnsyncedMs: this.#backlog.oldestAgeMs,
      failing: [...this.#failingSince.keys()].filter((key) => this.#isLasting(key)).length,
      contended: this.#contention.contended.length,
    };
  }

  enqueue(key: string, priority: Priority = Priority.change, delayMs = 0, triggerTime = 0): void {
    this.#backlog.note(key, triggerTime);
    this.#queue.addAfter(key, delayMs, priority);
  }

  /** Someone else changed an object of this kind. */
  repair(key: string, before: Published | undefined, after: Published | undefined): void {
    const { cluster, settings, events } = this.#options;
    const claim = claimService(cluster.service(fromKey(key)), undefined, settings);
    if (claim.action !== 'manage') return this.enqueue(key);

    const writer = writerOfChange(before, after);
    const byStock = STOCK_WRITERS.has(writer) && !claim.annotated;
    this.#queue.addAfter(
      key,
      this.#contention.disturbed(key, byStock ? 'stock' : after ? 'other' : 'deleter'),
    );
    if (byStock) {
      const advice =
        'Turn off its endpoints and endpointslice controllers, or run endpointer with --scope annotated.';
      events.warn(
        claim.service,
        'OtherWriter',
        `Another writer, ${writer}, manages this Service too. ${advice}`,
      );
    } else if (writer && writer !== OUR_WRITER && this.#contention.isContended(key)) {
      events.warn(
        claim.service,
        'OtherWriter',
        `Another writer, ${writer}, keeps changing the ${this.kind}.`,
      );
    }
  }

  async stop(): Promise<void> {
    await this.#queue.close();
    this.#contention.stop();
  }

  async #work(key: string): Promise<Outcome> {
    const { connection, metrics } = this.#options;
    const debt = this.#backlog.begin(key);
    try {
      const { wrote, cooldownMs } = await this.#sync(key, debt.triggerTime);
      this.#backlog.end(key, true);
      if (wrote) metrics.published(connection.clock.now() - debt.since);
      if (this.#isLasting(key)) connection.log.info('sync works again', { service: key, kind: this.kind });
      this.#failingSince.delete(key);
      return { failed: false, cooldownMs };
    } catch (error) {
      this.#backlog.end(key, false);
      this.#reportFailure(key, error);
      return { failed: true, cooldownMs: retryAfterOf(error) };
    }
  }

  async #sync(key: string, readyTransition: number): Promise<{ wrote: boolean; cooldownMs: number }> {
    const { metrics, onSynced } = this.#options;
    await this.#writer.resolveDoubts(key);
    const { service, managed, plan, isRisky, cooldownMs } = this.#prepare(key, readyTransition);
    const wrote = plan.writes.length > 0;
    if (isRisky) await this.#confirmService(key, service);
    if (wrote) await this.#writer.apply(key, plan.writes);
    if (plan.partial) this.enqueue(key, Priority.change, 0, readyTransition);

    if (managed) this.#synced.set(key, managed.uid);
    else this.#synced.delete(key);
    this.#contention.synced(key, wrote);
    metrics.synced(key, managed, plan);
    onSynced(key, wrote);
    return { wrote, cooldownMs };
  }

  /** The assessment is as large as the Service, so it ends here, before anything is awaited. */
  #prepare(key: string, readyTransition: number): Prepared<T> {
    const { cluster, settings, events } = this.#options;
    const assessment = assess(fromKey(key), cluster, settings);
    const { service } = assessment;
    if (service) for (const { reason, message } of assessment.warnings) events.warn(service, reason, message);

    const isKnown = this.#synced.get(key) === service?.uid;
    const plan = this.#options.plan(assessment, isKnown ? readyTransition : (service?.created ?? 0));
    const isRisky = plan.writes.some(
      ({ verb, object }) =>
        verb === 'delete' || (verb === 'create' && isKnown && object.kind === 'Endpoints'),
    );
    const managed = assessment.action === 'manage' ? service : undefined;
    return { service, managed, plan, isRisky, cooldownMs: cooldownAfter(assessment, this.kind) };
  }

  async #confirmService(key: string, cached: Service | undefined): Promise<void> {
    const live = await this.#options.connection.api.get(SERVICES, fromKey(key));
    if (live && cached ? differs(live, cached) : live !== cached) {
      throw new StaleService('the cached Service is out of date');
    }
  }

  #isLasting(key: string): boolean {
    return this.#options.connection.clock.now() - (this.#failingSince.get(key) ?? Infinity) >= LASTING_MS;
  }

  #reportFailure(key: string, error: unknown): void {
    const { connection, cluster, events, metrics, permit } = this.#options;
    if (permit.ended.aborted) return;
    const isStale = hasCode(error, 404, 409) || error instanceof StaleService;
    metrics.failed(isStale ? 'stale' : 'error');
    const isFirst = !this.#failingSince.has(key);
    if (isFirst) this.#failingSince.set(key, connection.clock.now());
    const fields = { service: key, kind: this.kind, error: messageOf(error) };
    connection.log[isFirst && !isStale ? 'warn' : 'debug']('sync failed; retrying', fields);

    const service = cluster.service(fromKey(key));
    if (!service || !this.#isLasting(key)) return;
    const reason = this.kind === 'Endpoints' ? 'FailedToUpdateEndpoint' : 'FailedToUpdateEndpointSlices';
    events.warn(service, reason, `Cannot write the ${this.kind}: ${messageOf(error)}`);
  }
}
