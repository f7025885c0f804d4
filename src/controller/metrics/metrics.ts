import { collectDefaultMetrics, Counter, exponentialBuckets, Gauge, Histogram, Registry } from 'prom-client';
import type { Coverage } from '../../cluster/coverage.ts';
import type { Published, Service } from '../../model/objects.ts';
import type { Plan, Write } from '../../plan/write.ts';
import type { WorkqueueObserver } from '../../runtime/workqueue.ts';
import { DegradedServices } from './degraded-services.ts';
import { type ServiceSize, StockSliceMetrics } from './stock-metrics.ts';

export interface KindStats {
  readonly depth: number;
  readonly running: readonly number[];
  readonly oldestUnsyncedMs: number;
  readonly failing: number;
  readonly contended: number;
}

/** What the syncs of one kind report. */
export interface KindMetrics extends WorkqueueObserver {
  written(write: Write, before: Published | undefined): void;
  /** Only of a managed Service. */
  synced(service: Service, plan: Plan): void;
  failed(result: 'stale' | 'error'): void;
  published(latencyMs: number): void;
  activeChanged(): void;
}

/** The present leader's state, which gauges read when they are scraped. */
interface Leader {
  stats(kind: Published['kind']): KindStats;
  sizes(): readonly ServiceSize[];
}

/** Stock's names for its queues, so that its dashboards carry over. */
const queueName = (kind: string): string => (kind === 'Endpoints' ? 'endpoint' : 'endpoint_slice');

export class Metrics {
  readonly registry = new Registry();
  readonly leader = this.#gauge('endpointer_leader', '1 while this replica is the one that writes.');
  readonly drift = this.#gauge(
    'endpointer_drift_services',
    'In a dry run: Services whose published objects differ from the desired ones.',
  );
  readonly degraded = new DegradedServices(this.registry);
  readonly requests = this.#counter(
    'endpointer_api_requests_total',
    'API requests by result.',
    'method',
    'code',
  );

  readonly #writes = this.#counter('endpointer_writes_total', 'Writes that succeeded.', 'kind', 'verb');
  readonly #errors = this.#counter(
    'endpointer_sync_errors_total',
    'Syncs that failed, conflicts apart.',
    'kind',
  );
  readonly #latency = this.#seconds(
    'endpointer_change_to_write_seconds',
    'From seeing a change to its write.',
    'kind',
  );
  readonly #activeChanges = this.#counter(
    'endpointer_active_changes_total',
    'Times that another backend became active.',
  );
  readonly #adds = this.#counter('workqueue_adds_total', 'Keys added.', 'name');
  readonly #retries = this.#counter('workqueue_retries_total', 'Keys put back after a failure.', 'name');
  readonly #waited = this.#seconds(
    'workqueue_queue_duration_seconds',
    'Time a key waited for a worker.',
    'name',
  );
  readonly #worked = this.#seconds('workqueue_work_duration_seconds', 'Time a sync took.', 'name');
  #leader: Leader | undefined;

  readonly kinds: Readonly<Record<Published['kind'], KindMetrics>>;

  constructor(maxEndpointsPerSlice: number, coverage: Pick<Coverage, 'failingForMs' | 'failingNamespaces'>) {
    const stock = new StockSliceMetrics(
      this.registry,
      maxEndpointsPerSlice,
      () => this.#leader?.sizes() ?? [],
    );
    this.kinds = {
      Endpoints: this.#forKind('Endpoints'),
      EndpointSlice: this.#forKind('EndpointSlice', stock),
    };
    this.#read(
      'endpointer_watch_failing_seconds',
      'For how long the worst watch has failed.',
      () => coverage.failingForMs / 1000,
    );
    this.#read(
      'endpointer_failing_namespaces',
      'Namespaces that have a watch that keeps failing.',
      () => coverage.failingNamespaces,
    );
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 250 });
    this.#sampled('workqueue_depth', 'Keys that wait for a worker.', ({ depth }) => depth);
    this.#sampled('workqueue_unfinished_work_seconds', 'Time spent on syncs that still run.', ({ running }) =>
      running.reduce((total, ms) => total + ms / 1000, 0),
    );
    this.#sampled(
      'workqueue_longest_running_processor_seconds',
      'Age of the oldest sync that still runs.',
      ({ running }) => Math.max(0, ...running) / 1000,
    );
    this.#sampled(
      'endpointer_oldest_unsynced_seconds',
      'Age of the oldest change that is not published yet.',
      ({ oldestUnsyncedMs }) => oldestUnsyncedMs / 1000,
    );
    this.#sampled(
      'endpointer_failing_services',
      'Services whose writes keep failing.',
      ({ failing }) => failing,
    );
    this.#sampled(
      'endpointer_contended_services',
      'Services whose objects another writer keeps changing.',
      ({ contended }) => contended,
    );
  }

  /** Undefined on a standby. */
  follow(leader: Leader | undefined): void {
    this.#leader = leader;
  }

  #forKind(kind: string, stock?: StockSliceMetrics): KindMetrics {
    const name = queueName(kind);
    const [adds, retries, errors] = [
      this.#adds.labels(name),
      this.#retries.labels(name),
      this.#errors.labels(kind),
    ];
    const [waited, worked] = [this.#waited.labels(name), this.#worked.labels(name)];
    const latency = this.#latency.labels(kind);
    for (const counter of [adds, retries, errors]) counter.inc(0);
    return {
      added: () => adds.inc(),
      retried: () => retries.inc(),
      worked: (waitedMs, workedMs) => {
        waited.observe(waitedMs / 1000);
        worked.observe(workedMs / 1000);
      },
      written: (write, before) => {
        this.#writes.inc({ kind, verb: write.verb });
        stock?.written(write, before);
      },
      synced: (service, plan) => stock?.synced(service, plan),
      failed: (result) => {
        if (result === 'error') errors.inc();
        stock?.failed(result);
      },
      published: (latencyMs) => latency.observe(latencyMs / 1000),
      activeChanged: () => this.#activeChanges.inc(),
    };
  }

  #gauge(name: string, help: string): Gauge {
    return new Gauge({ name, help, registers: [this.registry] });
  }

  /** A gauge that is read when it is scraped. */
  #read(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({
      name,
      help,
      registers: [this.registry],
      collect: () => gauge.set(read()),
    });
  }

  #counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  #seconds(name: string, help: string, ...labelNames: string[]): Histogram {
    return new Histogram({
      name,
      help,
      labelNames,
      buckets: exponentialBuckets(0.001, 2, 17),
      registers: [this.registry],
    });
  }

  /** A gauge for each kind that is read from the leader when it is scraped. */
  #sampled(name: string, help: string, read: (stats: KindStats) => number): void {
    const isQueue = name.startsWith('workqueue_');
    const gauge: Gauge = new Gauge({
      name,
      help,
      labelNames: [isQueue ? 'name' : 'kind'],
      registers: [this.registry],
      collect: () => {
        for (const kind of ['EndpointSlice', 'Endpoints'] as const) {
          const stats = this.#leader?.stats(kind);
          gauge.labels(isQueue ? queueName(kind) : kind).set(stats ? read(stats) : 0);
        }
      },
    });
  }
}
