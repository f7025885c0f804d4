import type { LiveCluster } from '../cluster/live-cluster.ts';
import type { MutationCache } from '../cluster/mutation-cache.ts';
import type { OwnWrites } from '../cluster/own-writes.ts';
import { Polling, type PollingOptions } from '../cluster/polling/polling.ts';
import { SERVICES } from '../cluster/resources.ts';
import type { Connection } from '../kube/connection.ts';
import { EventRecorder } from '../kube/events.ts';
import { OUR_WRITER, STOCK_WRITERS } from '../model/keys.ts';
import { fromKey, namespaceOf, type Published, type Service } from '../model/objects.ts';
import { routingOf } from '../plan/claim.ts';
import { planEndpointsIncrement } from '../plan/endpoints/increment.ts';
import { endpointsUpkeep, planEndpoints } from '../plan/endpoints/plan.ts';
import { optsIn } from '../plan/routing.ts';
import { planSliceIncrement } from '../plan/slices/increment.ts';
import { planSlices, sliceUpkeep } from '../plan/slices/plan.ts';
import { maintains, type Settings } from '../plan/world.ts';
import type { Backoff } from '../runtime/backoff.ts';
import { Priority } from '../runtime/fair-queue.ts';
import { RateLimiter } from '../runtime/rate-limiter.ts';
import { Workqueue } from '../runtime/workqueue.ts';
import { Dispute, writerOfChange } from './contention.ts';
import type { Permit } from './leadership.ts';
import type { KindStats, Metrics } from './metrics/metrics.ts';
import type { ServiceSize } from './metrics/stock-metrics.ts';
import type { PodChange } from './pod-diff.ts';
import { Reconciler, type ReconcilerOptions } from './reconcile.ts';
import { type Kind, KINDS, otherKind, ServiceState } from './service-state.ts';
import type { Listener } from './triggers.ts';
import { Writer } from './writer.ts';

export interface Pacing {
  readonly workers: number;
  readonly qps: number;
  readonly burst: number;
  readonly batchPeriodMs: number;
}

/** What lives as long as the process, leading or not. */
export interface Parts {
  readonly connection: Connection;
  readonly cluster: LiveCluster;
  readonly settings: Settings;
  readonly pacing: Pacing;
  readonly polling: PollingOptions;
  readonly metrics: Metrics;
}

export interface Worker extends Listener {
  resync(keys: Iterable<string>): void;
  /** A namespace that could not be served may be again. */
  resume(): void;
  /** Finishes what is in flight. */
  stop(): Promise<void>;
}

/** The cap is what bounds the time to recover once a fault has ended. */
export const RETRY: Backoff = { firstMs: 50, maxMs: 5_000 };

/** Queues Services for one term of leadership. Each kind has its own queue, so that a fault of one leaves the other alone. */
export class Publisher implements Worker {
  readonly #parts: Parts;
  readonly #permit: Permit;
  readonly #events: EventRecorder;
  readonly #limiter: RateLimiter;
  readonly #polling: Polling;
  readonly #queues: Record<Kind, Workqueue>;
  readonly #states = new Map<string, ServiceState>();

  constructor(parts: Parts, permit: Permit) {
    const { connection, cluster, pacing, metrics } = parts;
    this.#parts = parts;
    this.#permit = permit;
    this.#events = new EventRecorder(connection, SERVICES, {
      beforeSend: permit.check,
      signal: permit.ended,
    });
    this.#limiter = new RateLimiter(connection.clock, pacing.qps, pacing.burst);
    this.#polling = new Polling(connection.clock, cluster, parts.polling, permit.ended);
    const { mutations, ownWrites } = cluster;
    const first = this.#queueFor('EndpointSlice', ownWrites.slices, mutations.slices, {
      plan: planSlices,
      increment: planSliceIncrement,
      upkeep: sliceUpkeep,
    });
    this.#queues = {
      EndpointSlice: first,
      Endpoints: this.#queueFor(
        'Endpoints',
        ownWrites.endpoints,
        mutations.endpoints,
        { plan: planEndpoints, increment: planEndpointsIncrement, upkeep: endpointsUpkeep },
        first,
      ),
    };
    metrics.follow(this);
  }

  resync(keys: Iterable<string>): void {
    for (const key of keys) this.#changed(key, Priority.background);
  }

  serviceChanged(key: string, withdraws = false): void {
    this.#changed(key, withdraws ? Priority.withdrawal : Priority.change);
  }

  podChanged(key: string, { name, triggerTime, withdraws }: PodChange): void {
    const priority = withdraws ? Priority.withdrawal : Priority.change;
    this.#states.get(key)?.podChanged(name);
    for (const kind of KINDS)
      this.#enqueue(kind, key, priority, triggerTime, this.#parts.pacing.batchPeriodMs);
  }

  publishedChanged(key: string, before: Published | undefined, after: Published | undefined): void {
    const { cluster, settings } = this.#parts;
    const kind = (after ?? before)?.kind ?? 'Endpoints';
    const service = cluster.service(fromKey(key));
    this.#states.get(key)?.invalidate();
    // While caches load or catch up, a change may be old or our own, and says nothing about a dispute.
    const isNews = cluster.coverage.serves(namespaceOf(key));
    if (service && isNews && maintains(this.#parts.settings, kind) && routingOf(service, settings))
      this.#repair(kind, key, service, before, after);
    else this.#enqueue(kind, key);
    // For such a Service each kind is an input of the other: the take-over from stock, and the rules' memory.
    if (service && optsIn(service)) this.#enqueue(otherKind(kind), key);
  }

  resume(): void {
    for (const queue of Object.values(this.#queues)) queue.resume();
  }

  async stop(): Promise<void> {
    await Promise.all(Object.values(this.#queues).map((queue) => queue.close()));
    this.#parts.metrics.follow(undefined);
    this.#parts.metrics.degraded.clear();
  }

  stats(kind: Kind): KindStats {
    const now = this.#parts.connection.clock.now();
    const states = [...this.#states.values()].map(({ kinds }) => kinds[kind]);
    return {
      ...this.#queues[kind].stats(),
      oldestUnsyncedMs: states.reduce((oldest, state) => Math.max(oldest, state.unsyncedForMs(now)), 0),
      failing: states.filter((state) => state.keepsFailing(now)).length,
      contended: states.filter(({ dispute }) => dispute?.isContended(now)).length,
    };
  }

  sizes(): ServiceSize[] {
    return [...this.#states.values()].flatMap(({ size }) => size ?? []);
  }

  #queueFor<T extends Published>(
    kind: T['kind'],
    ownWrites: OwnWrites<T>,
    mutations: MutationCache<T>,
    planner: Pick<ReconcilerOptions<T>, 'plan' | 'increment' | 'upkeep'>,
    yieldsTo?: Workqueue,
  ): Workqueue {
    const { connection, cluster, settings, pacing } = this.#parts;
    const metrics = this.#parts.metrics.kinds[kind];
    const common = { connection, metrics, permit: this.#permit };
    const reconciler = new Reconciler({
      ...common,
      ...planner,
      kind,
      isMaintained: maintains(this.#parts.settings, kind),
      cluster,
      settings,
      writer: new Writer({ ...common, ownWrites, mutations, limiter: this.#limiter }),
      events: this.#events,
      polling: this.#polling,
      degraded: this.#parts.metrics.degraded,
      requeue: (dependent, key, triggerTime) => this.#enqueue(dependent, key, Priority.change, triggerTime),
    });
    return new Workqueue({
      clock: connection.clock,
      workers: pacing.workers,
      backoff: RETRY,
      tenantOf: namespaceOf,
      isPaused: (namespace) => cluster.coverage.holdsUp(namespace),
      isThrottled: (namespace) => this.#limiter.waitingIn(namespace) > 0,
      yieldsTo,
      observer: metrics,
      work: async (key) => {
        const outcome = await reconciler.reconcile(key, this.#stateOf(key));
        if (this.#states.get(key)?.isEmpty) this.#states.delete(key);
        return outcome;
      },
    });
  }

  /** Of a kind that we do not maintain, only what stock has left to a Service that opts in is our business. */
  #mayHaveWork(kind: Kind, key: string): boolean {
    if (maintains(this.#parts.settings, kind)) return true;
    const { cluster } = this.#parts;
    const service = cluster.service(fromKey(key));
    if (!service || !optsIn(service)) return false;
    return kind === 'Endpoints'
      ? cluster.endpoints(service) !== undefined
      : cluster.slicesOf(service).length > 0;
  }

  #stateOf(key: string): ServiceState {
    let state = this.#states.get(key);
    if (!state) this.#states.set(key, (state = new ServiceState()));
    return state;
  }

  #changed(key: string, priority: Priority): void {
    this.#states.get(key)?.invalidate();
    for (const kind of KINDS) this.#enqueue(kind, key, priority);
  }

  #enqueue(
    kind: Kind,
    key: string,
    priority: Priority = Priority.change,
    triggerTime = 0,
    delayMs = 0,
  ): void {
    if (!this.#mayHaveWork(kind, key)) return;
    this.#stateOf(key).kinds[kind].note({ since: this.#parts.connection.clock.now(), triggerTime });
    this.#queues[kind].addAfter(key, delayMs, priority);
  }

  /** Someone else has changed an object that we maintain. A repair that waits for them is no pending change. */
  #repair(
    kind: Kind,
    key: string,
    service: Service,
    before: Published | undefined,
    after: Published | undefined,
  ): void {
    const now = this.#parts.connection.clock.now();
    const dispute = (this.#stateOf(key).kinds[kind].dispute ??= new Dispute());
    const writer = writerOfChange(before, after);
    const byStock = STOCK_WRITERS.has(writer) && service.selector !== undefined;
    this.#queues[kind].addAfter(key, dispute.disturbed(byStock ? 'stock' : after ? 'other' : 'deleter', now));
    if (byStock) {
      const advice =
        'Turn off its endpoints and endpointslice controllers, or run endpointer with --scope annotated.';
      this.#events.warn(
        service,
        'OtherWriter',
        `Another writer, ${writer}, manages this Service too. ${advice}`,
      );
    } else if (writer && writer !== OUR_WRITER && dispute.isContended(now)) {
      this.#events.warn(service, 'OtherWriter', `Another writer, ${writer}, keeps changing the ${kind}.`);
    }
  }
}
