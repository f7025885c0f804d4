import type { Json } from '../../hack/lab/client.ts';
import { Controller } from '../../src/controller/controller.ts';
import type { FakeApi } from './fake-api.ts';
import { Scene } from './scene.ts';

/** The product's controller, in this process and on a fake API server. It resolves once that is leading. */
export async function startController(
  api: FakeApi,
  namespace: string | undefined,
  settings: Json = {},
  more: Json = {},
) {
  const controller = new Controller(api.connection, {
    settings: new Scene(settings).settings,
    watch: { namespaces: namespace ? [namespace] : [], nodes: true },
    pacing: { workers: 4, qps: 1000, burst: 1000, batchPeriodMs: 0 },
    polling: { dnsServer: undefined, probePeriodMs: 5000 },
    election: undefined,
    dryRun: undefined,
    ...more,
  });
  const stopper = new AbortController();
  const running = controller.run(34, stopper.signal);
  await Promise.race([running, api.clock.advance()]);

  /** The sum of a metric's series that have these labels. For a histogram, that is its count. */
  const metric = async (name: string, labels: Json = {}) => {
    const { values } = await controller.metrics.registry.getSingleMetric(name).get();
    return values
      .filter(({ metricName = '_count' }: Json) => metricName.endsWith('_count'))
      .filter((series) => Object.entries(labels).every(([key, value]) => series.labels[key] === value))
      .reduce((sum, { value }) => sum + value, 0);
  };
  return { controller, cluster: controller.cluster, metric, stop: () => (stopper.abort(), running) };
}
