import { collectDefaultMetrics, Counter, exponentialBuckets, Gauge, Histogram, Registry } from 'prom-client';
import type { LiveCluster } from '../../cluster/view/live-cluster.ts';
import type { ProbeObserver } from '../../polling/dialer.ts';
import type { WorkqueueObserver } from '../../runtime/workqueue.ts';
import { PUBLISHED_KINDS, type PublishedKind, SLICE_KIND } from '../kinds.ts';
import { isRoutine, type SyncResult } from '../sync.ts';
import { ServiceMetrics } from './service-metrics.ts';
import { StockSliceMetrics } from './stock-metrics.ts';

/** The gauges that are read from the leader at each scrape, for each kind. */
const LEADER_GAUGES = [
  ['workqueue_depth', 'Keys that wait for a worker.', 'depth'],
  ['workqueue_unfinished_work_seconds', 'Time spent on syncs that still run.', 'unfinishedSeconds'],
  ['workqueue_longest_running_processor_seconds', 'Age of the oldest running sync.', 'longestSeconds'],
  ['endpointer_oldest_unsynced_seconds', 'Age of the oldest unpublished change.', 'unsyncedSeconds'],
  ['endpointer_failing_services', 'Services whose writes keep failing.', 'failing'],
  ['endpointer_contended_services', 'Services whose objects another writer keeps changing.', 'contended'],
] as const;

export type KindStats = Record<(typeof LEADER_GAUGES)[number][2], number>;

export class Metrics {
  readonly registry = new Registry();
  readonly leader = this.#gauge('endpointer_leader', '1 while this replica is the one that writes.');
  readonly drift = this.#gauge(
    'endpointer_drift_services',
    'In a dry run: Services whose published endpoints differ from the desired ones.',
  );
  readonly services: ServiceMetrics;
  readonly requests = this.#counter('endpointer_api_requests_total', 'API requests.', 'method', 'code');
  readonly activeChanges = this.#counter('endpointer_active_changes_total', 'Changes of an active backend.');

  readonly #writes = this.#counter('endpointer_writes_total', 'Writes that succeeded.', 'kind', 'verb');
  readonly #errors = this.#counter('endpointer_sync_errors_total', 'Failed syncs, except conflicts.', 'kind');
  readonly #latency = this.#seconds(
    'endpointer_change_to_write_seconds',
    'Time to publish a change.',
    'kind',
  );
  readonly #probes = this.#counter(
    'endpointer_probes_total',
    'Probes, and questions about a role.',
    'protocol',
    'result',
  );
  readonly #probeTime = this.#seconds(
    'endpointer_probe_duration_seconds',
    'Time that a probe took.',
    'protocol',
  );
  readonly #adds = this.#counter('workqueue_adds_total', 'Keys added.', 'name');
  readonly #retries = this.#counter('workqueue_retries_total', 'Keys put back after a failure.', 'name');
  readonly #waited = this.#seconds('workqueue_queue_duration_seconds', 'Time that a key waited.', 'name');
  readonly #worked = this.#seconds('workqueue_work_duration_seconds', 'Time that a sync took.', 'name');
  readonly #stock: StockSliceMetrics;
  #statsOf: ((kind: PublishedKind) => KindStats) | undefined;

  constructor(maxEndpointsPerSlice: number, cluster: LiveCluster) {
    const { coverage } = cluster;
    this.services = new ServiceMetrics(this.registry, cluster);
    this.#stock = new StockSliceMetrics(this.registry, maxEndpointsPerSlice);
    for (const { name, queueName } of PUBLISHED_KINDS) {
      for (const counter of [this.#adds, this.#retries]) counter.labels(queueName).inc(0);
      this.#errors.labels(name).inc(0);
    }
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 250 });
    this.#gauge(
      'endpointer_watch_failing_seconds',
      'For how long the longest-failing watch has been failing.',
      (gauge) => gauge.set(coverage.failingForMs / 1000),
    );
    this.#gauge('endpointer_failing_namespaces', 'Namespaces with a watch that keeps failing.', (gauge) =>
      gauge.set(coverage.failingNamespaces),
    );
    for (const [name, help, field] of LEADER_GAUGES) {
      const isQueue = name.startsWith('workqueue_');
      const collect = (gauge: Gauge): void => {
        for (const kind of PUBLISHED_KINDS)
          gauge.labels(isQueue ? kind.queueName : kind.name).set(this.#statsOf?.(kind)[field] ?? 0);
      };
      this.#gauge(name, help, collect, isQueue ? 'name' : 'kind');
    }
  }

  /** Takes the source of the leader's gauges when a term begins, and undefined when the term ends. */
  follow(statsOf: ((kind: PublishedKind) => KindStats) | undefined): void {
    this.#statsOf = statsOf;
    this.services.clear();
    this.#stock.clear();
  }

  queueObserver({ queueName }: PublishedKind): WorkqueueObserver {
    const [adds, retries] = [this.#adds.labels(queueName), this.#retries.labels(queueName)];
    const [waited, worked] = [this.#waited.labels(queueName), this.#worked.labels(queueName)];
    return {
      added: () => adds.inc(),
      retried: () => retries.inc(),
      worked: (waitedMs, workedMs) => {
        waited.observe(waitedMs / 1000);
        worked.observe(workedMs / 1000);
      },
    };
  }

  synced(result: SyncResult, now: number): void {
    const { task, accepted, errors, hasPublished } = result;
    const kind = task.kind.name;
    for (const { verb } of accepted) this.#writes.inc({ kind, verb });
    if (errors.length > 0 && !isRoutine(errors[0])) this.#errors.inc({ kind });
    if (errors.length === 0 && hasPublished) this.#latency.observe({ kind }, (now - task.since) / 1000);
    if (task.kind === SLICE_KIND) this.#stock.synced(result);
  }

  readonly probed: ProbeObserver = (protocol, { outcome }, seconds) => {
    const result = outcome === 'unreachable' ? outcome : outcome === 'fails' ? 'failure' : 'success';
    this.#probes.inc({ protocol, result });
    this.#probeTime.observe({ protocol }, seconds);
  };

  /** `collect` sets the gauge at each scrape. */
  #gauge(name: string, help: string, collect?: (gauge: Gauge) => void, ...labelNames: string[]): Gauge {
    const registers = [this.registry];
    const gauge: Gauge = new Gauge({ name, help, labelNames, registers, collect: () => collect?.(gauge) });
    return gauge;
  }

  #counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  #seconds(name: string, help: string, ...labelNames: string[]): Histogram {
    const buckets = exponentialBuckets(0.001, 2, 17);
    return new Histogram({ name, help, labelNames, buckets, registers: [this.registry] });
  }
}
