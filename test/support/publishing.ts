import type { Json } from '../../hack/lab/client.ts';
import { Caches } from '../../src/cluster/caches.ts';
import { LiveCluster } from '../../src/cluster/live-cluster.ts';
import { permitUntil } from '../../src/controller/leadership.ts';
import { Metrics } from '../../src/controller/metrics/metrics.ts';
import { Publisher } from '../../src/controller/publisher.ts';
import { Triggers } from '../../src/controller/triggers.ts';
import { Scene } from './scene.ts';

/** A leader's parts, in this process. `lead` starts a term, and ends the one before. */
export async function startPublishing(connection: Json, namespace: string | undefined, overrides: Json = {}) {
  const { settings } = new Scene(overrides);
  const [cluster, caches] = [new LiveCluster(), new Caches(connection)];
  const triggers = new Triggers(cluster, settings);
  const metrics = new Metrics(settings.maxEndpointsPerSlice, cluster.coverage);
  const pacing = { workers: 4, qps: 1000, burst: 1000, batchPeriodMs: 0 };
  cluster.startCaches(
    connection,
    caches,
    { namespaces: namespace ? [namespace] : [], nodes: true },
    settings,
  );
  await cluster.coverage.until(() => cluster.coverage.hasStarted, new AbortController().signal);

  let endTerm = async () => undefined;
  const lead = async () => {
    await endTerm();
    const ended = new AbortController();
    const publisher = new Publisher(
      { connection, cluster, settings, pacing, polling: { probePeriodMs: 5000 }, metrics },
      permitUntil(ended.signal),
    );
    const subscriptions = [
      triggers.subscribe(publisher),
      cluster.coverage.subscribe(() => publisher.resume()),
    ];
    endTerm = () => (subscriptions.forEach((unsubscribe) => unsubscribe()), ended.abort(), publisher.stop());
    publisher.resync(cluster.serviceKeys());
    return publisher;
  };
  const syncs = async () => {
    const { values } = await metrics.registry.getSingleMetric('workqueue_work_duration_seconds').get();
    return values
      .filter(({ metricName }: Json) => metricName.endsWith('_count'))
      .reduce((sum, { value }) => sum + value, 0);
  };
  return { cluster, lead, syncs, stop: async () => (await endTerm(), caches.stop()) };
}
