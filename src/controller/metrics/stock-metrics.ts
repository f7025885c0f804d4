import { Counter, exponentialBuckets, Gauge, Histogram, type Registry } from 'prom-client';
import { groupBy } from '../../model/group.ts';
import type { Published, Service } from '../../model/objects.ts';
import { addressesOf } from '../../model/published.ts';
import { wantsAutoHints } from '../../plan/slices/hints.ts';
import type { Plan, Write } from '../../plan/write.ts';

export interface ServiceSize {
  readonly endpoints: number;
  readonly slices: number;
  readonly trafficDistribution: string;
}

export function sizeOf(service: Service, { objects }: Plan): ServiceSize {
  const endpoints = objects.reduce((sum, slice) => sum + addressesOf(slice).length, 0);
  return { endpoints, slices: objects.length, trafficDistribution: distributionOf(service) };
}

/** `topology-mode: Auto` overrides it. */
function distributionOf(service: Service): string {
  return wantsAutoHints(service) ? '' : service.trafficDistribution;
}

const PREFIX = 'endpoint_slice_controller_';

/** The metrics of stock's EndpointSlice controller, under its names and with its meanings. */
export class StockSliceMetrics {
  readonly #changes: Counter;
  readonly #syncs: Counter;
  readonly #added: Histogram;
  readonly #removed: Histogram;
  readonly #changed: Histogram;
  /** The slices that the running syncs have replaced, until each sync reports. */
  readonly #replaced = new WeakMap<Write, Published>();

  constructor(registry: Registry, maxEndpointsPerSlice: number, sizes: () => readonly ServiceSize[]) {
    const base = (name: string, help: string): { name: string; help: string; registers: Registry[] } => ({
      name: PREFIX + name,
      help,
      registers: [registry],
    });
    const buckets = exponentialBuckets(2, 2, 15);
    this.#changes = new Counter({
      ...base('changes', 'Writes to EndpointSlices.'),
      labelNames: ['operation'],
    });
    this.#syncs = new Counter({ ...base('syncs', 'Syncs of EndpointSlices.'), labelNames: ['result'] });
    this.#added = new Histogram({
      ...base('endpoints_added_per_sync', 'Endpoints that a sync added.'),
      buckets,
    });
    this.#removed = new Histogram({
      ...base('endpoints_removed_per_sync', 'Endpoints that a sync removed.'),
      buckets,
    });
    this.#changed = new Histogram({
      ...base('endpointslices_changed_per_sync', 'EndpointSlices that a sync wrote.'),
      labelNames: ['topology', 'traffic_distribution'],
    });

    const total = (name: string, help: string, count: (size: ServiceSize) => number): Gauge =>
      new Gauge({
        ...base(name, help),
        collect(): void {
          this.set(sizes().reduce((sum, size) => sum + count(size), 0));
        },
      });
    total('endpoints_desired', 'Endpoints of all managed Services.', ({ endpoints }) => endpoints);
    total('num_endpoint_slices', 'EndpointSlices of all managed Services.', ({ slices }) => slices);
    total('desired_endpoint_slices', 'EndpointSlices that perfect packing would need.', ({ endpoints }) =>
      Math.max(1, Math.ceil(endpoints / maxEndpointsPerSlice)),
    );
    new Gauge({
      ...base('services_count_by_traffic_distribution', 'Managed Services by trafficDistribution.'),
      labelNames: ['traffic_distribution'],
      collect(): void {
        this.reset();
        for (const [value, services] of groupBy(sizes(), (size) => size.trafficDistribution)) {
          if (value !== '') this.labels(value).set(services.length);
        }
      },
    });
  }

  written(write: Write, before: Published | undefined): void {
    this.#changes.inc({ operation: write.verb });
    if (before) this.#replaced.set(write, before);
  }

  failed(result: 'stale' | 'error'): void {
    this.#syncs.inc({ result });
  }

  synced(service: Service, { writes }: Plan): void {
    const topology = wantsAutoHints(service) ? 'Auto' : 'Disabled';
    const before = backendsIn(writes.map((write) => this.#replaced.get(write)));
    const after = backendsIn(writes.map(({ verb, object }) => (verb === 'delete' ? undefined : object)));
    const kept = [...after].filter((backend) => before.has(backend)).length;
    this.#added.observe(after.size - kept);
    this.#removed.observe(before.size - kept);
    this.#changed.observe({ topology, traffic_distribution: distributionOf(service) }, writes.length);
    this.#syncs.inc({ result: 'success' });
  }
}

function backendsIn(slices: readonly (Published | undefined)[]): Set<string> {
  const backends = new Set<string>();
  for (const slice of slices)
    for (const { target, ip } of slice ? addressesOf(slice) : []) backends.add(target?.uid ?? ip);
  return backends;
}
