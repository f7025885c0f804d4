import { Secrets } from '../cluster/secrets.ts';
import { retryAfterOf } from '../kube/errors.ts';
import { STOCK_WRITERS } from '../model/keys.ts';
import { fromKey, keyOf, namespaceOf, type Published, type Service } from '../model/objects.ts';
import { routingOf } from '../plan/claim.ts';
import { managerOf } from '../plan/metadata.ts';
import { optsIn } from '../plan/routing.ts';
import { maintains } from '../plan/settings.ts';
import { isBesideStock } from '../plan/shares.ts';
import { Polling } from '../polling/polling.ts';
import { Priority } from '../runtime/fair-queue.ts';
import { RateLimiter } from '../runtime/rate-limiter.ts';
import { type Outcome, Workqueue } from '../runtime/workqueue.ts';
import { writerOfChange } from './contention.ts';
import {
  cooldownMs,
  ENDPOINTS_KIND,
  type KindName,
  otherKind,
  PUBLISHED_KINDS,
  type PublishedKind,
  SLICE_KIND,
} from './kinds.ts';
import type { Permit } from './leadership.ts';
import type { PodChange } from './pod-diff.ts';
import { Reconciler } from './reconcile.ts';
import type { KindStats } from './report/metrics.ts';
import { Reporter } from './report/reporter.ts';
import { ServiceState } from './service-state.ts';
import { managedIn } from './sync.ts';
import type { ServiceChange } from './triggers.ts';
import { type Parts, RETRY, type Worker } from './worker.ts';
import { Writer } from './writer.ts';

/** A lagging API server can still call a namespace terminating after it has been created anew. */
const TERMINATING_RECHECK_MS = 60_000;
/** Remarks are gathered for this long, or the first failures of 1,000 dead hosts would cause as many writes. */
const REMARK_DELAY_MS = 500;

/** Queues and syncs Services for one term of leadership. Each kind has its own queue, so one cannot stall the other. */
export class Publisher implements Worker {
  readonly #parts: Parts;
  readonly #reporter: Reporter;
  readonly #queues: Record<KindName, Workqueue>;
  readonly #states = new Map<string, ServiceState>();

  constructor(parts: Parts, permit: Permit) {
    const { connection, cluster, pacing, metrics } = parts;
    const limiter = new RateLimiter(connection.clock, pacing.qps, pacing.burst);
    const secrets = new Secrets(connection, permit.ended);
    const pollingParts = { clock: connection.clock, cluster, secrets, observe: metrics.probed };
    const polling = new Polling(pollingParts, parts.pollingOptions, permit.ended);
    const queueFor = (kind: PublishedKind, yieldsTo?: Workqueue): Workqueue => {
      const reconciler = new Reconciler(parts, permit, polling, new Writer(parts, permit, kind, limiter));
      return new Workqueue({
        clock: connection.clock,
        workers: pacing.workers,
        backoff: RETRY,
        tenantOf: namespaceOf,
        isPaused: (namespace) => cluster.coverage.blocks(namespace),
        isThrottled: (namespace) => limiter.waitingIn(namespace) > 0,
        yieldsTo,
        observer: metrics.queueObserver(kind),
        work: (key) => this.#sync(key, kind, reconciler),
      });
    };
    // Under a backlog the slices go first, because they are what kube-proxy reads.
    const slices = queueFor(SLICE_KIND);
    this.#queues = { EndpointSlice: slices, Endpoints: queueFor(ENDPOINTS_KIND, slices) };
    this.#parts = parts;
    this.#reporter = new Reporter(parts, permit);
    metrics.follow((kind) => this.#statsOf(kind));
  }

  resync(keys: Iterable<string>): void {
    for (const key of keys) this.#inputChanged(key, Priority.background);
  }

  serviceChanged(key: string, change: ServiceChange = 'change'): void {
    if (change === 'remark') this.#inputChanged(key, Priority.change, REMARK_DELAY_MS);
    else this.#inputChanged(key, Priority[change]);
  }

  podChanged(key: string, { name, triggerTime, withdraws }: PodChange): void {
    const priority = withdraws ? Priority.withdrawal : Priority.change;
    this.#states.get(key)?.podChanged(name);
    for (const kind of PUBLISHED_KINDS)
      this.#enqueue(kind, key, priority, triggerTime, this.#parts.pacing.batchPeriodMs);
  }

  publishedChanged(key: string, before: Published | undefined, after: Published | undefined): void {
    const { cluster, settings } = this.#parts;
    const kind = (after ?? before)?.kind === SLICE_KIND.name ? SLICE_KIND : ENDPOINTS_KIND;
    const service = cluster.service(fromKey(key));
    this.#states.get(key)?.inputChanged();
    // While the caches load or catch up, a change may be old or our own, and so says nothing about another writer.
    const isNews = cluster.coverage.serves(namespaceOf(key));
    const routing = routingOf(service, settings);
    const isOurs = (object: Published | undefined): boolean =>
      object?.kind === SLICE_KIND.name && managerOf(object) === 'ours';
    const isStocksAffair = isBesideStock({ routing, settings }) && !isOurs(before) && !isOurs(after);
    if (service && routing && isNews && maintains(settings, kind.name) && !isStocksAffair)
      this.#repair(kind, service, writerOfChange(before, after), !after);
    else this.#enqueue(kind, key);
    // For a Service that opts in, each kind affects the other: in the take-over from stock, and through the rules.
    if (service && optsIn(service)) this.#enqueue(otherKind(kind), key);
  }

  resume(): void {
    for (const queue of Object.values(this.#queues)) queue.resume();
  }

  async stop(): Promise<void> {
    await Promise.all(Object.values(this.#queues).map((queue) => queue.close()));
    this.#parts.metrics.follow(undefined);
  }

  async #sync(key: string, kind: PublishedKind, reconciler: Reconciler): Promise<Outcome> {
    const { clock } = this.#parts.connection;
    const state = this.#stateOf(key);
    const result = await reconciler.reconcile(state.beginSync(key, kind, clock.now()));
    const outdatesOtherKind = state.endSync(result, clock.now());
    this.#reporter.synced(result);

    const { task, planned, errors, hasPublished, isNamespaceTerminating } = result;
    const [managed, failed] = [managedIn(result), errors.length > 0];
    if (outdatesOtherKind || (hasPublished && managed && kind.endsTakeOver(managed)))
      this.#enqueue(otherKind(kind), key);
    if (!failed && hasPublished && planned?.plan.partial)
      this.#enqueue(kind, key, Priority.change, task.triggerTime);
    if (state.isEmpty) this.#states.delete(key);
    if (failed) return { failed, cooldownMs: retryAfterOf(errors[0]) };
    const recheckMs = isNamespaceTerminating
      ? TERMINATING_RECHECK_MS
      : result.hasYielded
        ? task.yieldsForMs
        : undefined;
    return { failed, cooldownMs: cooldownMs(kind, planned?.plan.serviceSize), recheckMs };
  }

  #inputChanged(key: string, priority: Priority, delayMs = 0): void {
    this.#states.get(key)?.inputChanged();
    for (const kind of PUBLISHED_KINDS) this.#enqueue(kind, key, priority, 0, delayMs);
  }

  #enqueue(
    kind: PublishedKind,
    key: string,
    priority: Priority = Priority.change,
    triggerTime = 0,
    delayMs = 0,
  ): void {
    if (!this.#mayHaveWork(kind, key)) return;
    this.#stateOf(key).queued(kind, { since: this.#parts.connection.clock.now(), triggerTime });
    this.#queues[kind.name].addAfter(key, delayMs, priority);
  }

  /** A kind that is not maintained needs a sync only for the objects that stock has left to a Service that opts in. */
  #mayHaveWork(kind: PublishedKind, key: string): boolean {
    const { cluster, settings } = this.#parts;
    if (maintains(settings, kind.name)) return true;
    const service = cluster.service(fromKey(key));
    return service !== undefined && optsIn(service) && kind.objectsOf(service, cluster).length > 0;
  }

  /** Queues the repair of an object that someone else has changed. While it waits, it counts as no unpublished change. */
  #repair(kind: PublishedKind, service: Service, writer: string, isDeletion: boolean): void {
    const [key, now] = [keyOf(service), this.#parts.connection.clock.now()];
    const state = this.#stateOf(key);
    const by = STOCK_WRITERS.has(writer) && service.selector ? 'stock' : isDeletion ? 'deleter' : 'other';
    this.#queues[kind.name].addAfter(key, state.disturbed(kind, by, now));
    if (by === 'stock' || state.statusOf(kind, now).isContended)
      this.#reporter.contended(service, kind, writer, by);
  }

  #stateOf(key: string): ServiceState {
    let state = this.#states.get(key);
    if (!state) this.#states.set(key, (state = new ServiceState()));
    return state;
  }

  #statsOf(kind: PublishedKind): KindStats {
    const now = this.#parts.connection.clock.now();
    const statuses = [...this.#states.values()].map((state) => state.statusOf(kind, now));
    const { depth, running } = this.#queues[kind.name].stats();
    return {
      depth,
      unfinishedSeconds: running.reduce((total, ms) => total + ms / 1000, 0),
      longestSeconds: Math.max(0, ...running) / 1000,
      unsyncedSeconds: statuses.reduce((oldest, { unsyncedMs }) => Math.max(oldest, unsyncedMs), 0) / 1000,
      failing: statuses.filter(({ isFailing }) => isFailing).length,
      contended: statuses.filter(({ isContended }) => isContended).length,
    };
  }
}
