import type { Cluster } from '../cluster/cluster.ts';
import type { PublishedFeeds } from '../cluster/live.ts';
import type { NamedLeases } from '../cluster/named-leases.ts';
import { EventRecorder } from '../kube/events.ts';
import type { Connection } from '../kube/informer.ts';
import { ENDPOINTS, SLICES } from '../kube/resources.ts';
import { optsIn } from '../plan/routing.ts';
import { type Endpoints, fromKey, type Published, type Slice } from '../model/objects.ts';
import { planEndpoints } from '../plan/endpoints/plan.ts';
import { planSlices } from '../plan/slices/plan.ts';
import type { Settings } from '../plan/world.ts';
import { RateLimiter } from '../runtime/rate-limiter.ts';
import { Priority } from '../runtime/workqueue.ts';
import type { Listener } from './triggers.ts';
import type { Metrics } from './metrics/metrics.ts';
import { Syncer } from './reconcile.ts';
import type { Permit } from './writer.ts';

export interface Pacing {
  readonly workers: number;
  readonly qps: number;
  readonly burst: number;
  readonly batchPeriodMs: number;
}

/** What lives as long as the process, leading or not. */
export interface Parts {
  readonly connection: Connection;
  readonly cluster: Cluster;
  readonly feeds: PublishedFeeds;
  readonly leases: NamedLeases;
  readonly settings: Settings;
  readonly pacing: Pacing;
  readonly metrics: Metrics;
}

export interface Worker extends Listener {
  resync(keys: Iterable<string>): void;
  /** Finishes what is in flight. */
  stop(): Promise<void>;
}

/** The writing side for one term of leadership: a syncer for each kind, so that neither holds up the other. */
export class Publisher implements Worker {
  readonly #parts: Parts;
  readonly #events: EventRecorder;
  readonly #syncers: (Syncer<Slice> | Syncer<Endpoints>)[] = [];

  constructor(parts: Parts, permit: Permit) {
    const { connection, cluster, feeds, settings, pacing, metrics } = parts;
    this.#parts = parts;
    this.#events = new EventRecorder(connection, { beforeSend: permit.check, signal: permit.ended });
    const limiter = new RateLimiter(connection.clock, pacing.qps, pacing.burst);
    const common = {
      connection,
      cluster,
      settings,
      limiter,
      permit,
      events: this.#events,
      workers: pacing.workers,
    };
    const onSynced = this.#onSynced.bind(this);
    // Slices go first: they are what kube-proxy reads.
    if (settings.maintainsSlices) {
      const own = { resource: SLICES, feed: feeds.slices, plan: planSlices, metrics: metrics.slices };
      this.#syncers.push(new Syncer({ ...common, ...own, onSynced }));
    }
    if (settings.maintainsEndpoints) {
      const own = {
        resource: ENDPOINTS,
        feed: feeds.endpoints,
        plan: planEndpoints,
        metrics: metrics.endpoints,
      };
      this.#syncers.push(new Syncer({ ...common, ...own, onSynced }));
    }
    metrics.follow(this.#syncers);
  }

  resync(keys: Iterable<string>): void {
    for (const key of keys) for (const syncer of this.#syncers) syncer.enqueue(key, Priority.background);
  }

  serviceChanged(key: string): void {
    for (const syncer of this.#syncers) syncer.enqueue(key);
  }

  podChanged(key: string, triggerTime: number): void {
    const { batchPeriodMs } = this.#parts.pacing;
    for (const syncer of this.#syncers) syncer.enqueue(key, Priority.change, batchPeriodMs, triggerTime);
  }

  publishedChanged(key: string, before: Published | undefined, after: Published | undefined): void {
    for (const syncer of this.#syncers) {
      if (syncer.kind === (after ?? before)?.kind) syncer.repair(key, before, after);
      else if (this.#isAnnotated(key)) syncer.enqueue(key);
    }
  }

  async stop(): Promise<void> {
    await Promise.all(this.#syncers.map((syncer) => syncer.stop()));
    this.#parts.metrics.follow([]);
  }

  /** For such a Service each kind is an input of the other: the take-over from stock, and the active pod. */
  #isAnnotated(key: string): boolean {
    const service = this.#parts.cluster.service(fromKey(key));
    return service !== undefined && optsIn(service);
  }

  #onSynced(key: string, wrote: boolean): void {
    if (!this.#isAnnotated(key)) return;
    if (wrote) this.serviceChanged(key);
  }
}
