import { Counter, exponentialBuckets, Gauge, Histogram, type Registry } from 'prom-client';
import { groupBy } from '../../model/group.ts';
import type { Published, Service } from '../../model/objects.ts';
import { addressesOf } from '../../model/published.ts';
import { wantsAutoHints } from '../../plan/slices/hints.ts';
import type { Plan } from '../../plan/write.ts';
import { isRoutine, managedIn, type SyncResult } from '../sync.ts';

interface ServiceSize {
  readonly endpoints: number;
  readonly slices: number;
  readonly trafficDistribution: string;
}

function sizeOf(service: Service, { objects }: Plan): ServiceSize {
  const endpoints = objects.reduce((sum, slice) => sum + addressesOf(slice).length, 0);
  return { endpoints, slices: objects.length, trafficDistribution: distributionOf(service) };
}

/** The Service's `trafficDistribution`, unless `topology-mode: Auto` overrides it. */
function distributionOf(service: Service): string {
  return wantsAutoHints(service) ? '' : service.trafficDistribution;
}

const PREFIX = 'endpoint_slice_controller_';
const DISTRIBUTION = 'traffic_distribution';

type Config = { name: string; help: string; labelNames: string[]; registers: Registry[] };

/** The metrics of stock's EndpointSlice controller, under its names and with its meanings. */
export class StockSliceMetrics {
  readonly #changes: Counter;
  readonly #syncs: Counter;
  readonly #added: Histogram;
  readonly #removed: Histogram;
  readonly #changed: Histogram;
  /** The size of each managed Service, by its key. */
  readonly #sizes = new Map<string, ServiceSize>();

  constructor(registry: Registry, maxEndpointsPerSlice: number) {
    const sizes = (): ServiceSize[] => [...this.#sizes.values()];
    const config = (name: string, help: string, ...labelNames: string[]): Config => ({
      name: PREFIX + name,
      help,
      labelNames,
      registers: [registry],
    });
    const perSync = (name: string, help: string): Histogram =>
      new Histogram({ ...config(name, help), buckets: exponentialBuckets(2, 2, 15) });
    this.#changes = new Counter(config('changes', 'Writes to EndpointSlices.', 'operation'));
    this.#syncs = new Counter(config('syncs', 'Syncs of EndpointSlices.', 'result'));
    this.#added = perSync('endpoints_added_per_sync', 'Endpoints that a sync added.');
    this.#removed = perSync('endpoints_removed_per_sync', 'Endpoints that a sync removed.');
    this.#changed = new Histogram(
      config('endpointslices_changed_per_sync', 'Slices that a sync wrote.', 'topology', DISTRIBUTION),
    );

    const total = (name: string, help: string, count: (size: ServiceSize) => number): void => {
      const collect = (): void => gauge.set(sizes().reduce((sum, size) => sum + count(size), 0));
      const gauge: Gauge = new Gauge({ ...config(name, help), collect });
    };
    total('endpoints_desired', 'Endpoints of all managed Services.', ({ endpoints }) => endpoints);
    total('num_endpoint_slices', 'EndpointSlices of all managed Services.', ({ slices }) => slices);
    total('desired_endpoint_slices', 'EndpointSlices that perfect packing would need.', ({ endpoints }) =>
      Math.max(1, Math.ceil(endpoints / maxEndpointsPerSlice)),
    );
    new Gauge({
      ...config(
        `services_count_by_${DISTRIBUTION}`,
        'Managed Services by trafficDistribution.',
        DISTRIBUTION,
      ),
      collect(): void {
        this.reset();
        for (const [value, services] of groupBy(sizes(), (size) => size.trafficDistribution)) {
          if (value !== '') this.labels(value).set(services.length);
        }
      },
    });
  }

  clear(): void {
    this.#sizes.clear();
  }

  synced(result: SyncResult): void {
    const { task, planned, accepted, errors } = result;
    for (const { verb } of accepted) this.#changes.inc({ operation: verb });
    if (!planned || errors.length > 0)
      return this.#syncs.inc({ result: isRoutine(errors[0]) ? 'stale' : 'error' });
    const service = managedIn(result)?.service;
    if (!service) return void this.#sizes.delete(task.key);

    this.#sizes.set(task.key, sizeOf(service, planned.plan));
    const topology = wantsAutoHints(service) ? 'Auto' : 'Disabled';
    const before = backendsIn(accepted.map(({ before }) => before));
    const after = backendsIn(accepted.map(({ verb, object }) => (verb === 'delete' ? undefined : object)));
    const kept = [...after].filter((backend) => before.has(backend)).length;
    this.#added.observe(after.size - kept);
    this.#removed.observe(before.size - kept);
    this.#changed.observe({ topology, traffic_distribution: distributionOf(service) }, accepted.length);
    this.#syncs.inc({ result: 'success' });
  }
}

function backendsIn(slices: readonly (Published | undefined)[]): Set<string> {
  const backends = new Set<string>();
  for (const slice of slices)
    for (const { target, ip } of slice ? addressesOf(slice) : []) backends.add(target?.uid ?? ip);
  return backends;
}
