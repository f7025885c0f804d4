// Starts the controller's parts in order, and stops them.
import { Caches } from '../cluster/caches.ts';
import { LiveCluster, type WatchScope } from '../cluster/live-cluster.ts';
import { NODES } from '../cluster/resources.ts';
import { Api } from '../kube/client/api.ts';
import type { Context } from '../kube/client/kubeconfig.ts';
import { Transport } from '../kube/client/transport.ts';
import { hasCode } from '../kube/errors.ts';
import { type Settings, stockLabelsEndpoints } from '../plan/world.ts';
import { sleep, systemClock, untilAborted } from '../runtime/clock.ts';
import type { Logger } from '../runtime/logger.ts';
import { type DesiredPrinter, DryRun } from './dry-run.ts';
import { addressOf, type ListenAddress, serveHealth } from './health.ts';
import { type Election, leadWhenElected, type Permit, permitUntil } from './leadership.ts';
import { Metrics } from './metrics/metrics.ts';
import { type Pacing, type Parts, Publisher, type Worker } from './publisher.ts';
import { RecentChanges } from './recent-changes.ts';
import { Triggers } from './triggers.ts';

export interface ControllerOptions {
  readonly context: Context;
  readonly log: Logger;
  readonly settings: Omit<Settings, 'stockLabelsEndpoints'>;
  readonly watch: WatchScope;
  readonly pacing: Pacing;
  readonly listen: ListenAddress;
  readonly election: Election | undefined;
  readonly dryRun: DesiredPrinter | undefined;
}

/** Nothing depends on it but Events, which expire after an hour while their cause may remain. */
const RESYNC_MS = 30 * 60_000;

/** Runs until `stop` aborts. Throws when it cannot start. */
export async function runController(options: ControllerOptions, stop: AbortSignal): Promise<void> {
  const { context, log, pacing } = options;
  const metrics: Metrics = new Metrics(options.settings.maxEndpointsPerSlice, () => caches.failingForMs);
  const transport = new Transport(context, (method, code) => metrics.requests.inc({ method, code }));
  const connection = { api: new Api(transport), clock: systemClock, log };
  const caches = new Caches(connection);
  let isSynced = false;
  const server = await serveHealth(options.listen, () => isSynced, metrics.registry);
  try {
    const minor = await connection.api.minorVersion();
    const settings = { ...options.settings, stockLabelsEndpoints: stockLabelsEndpoints(minor) };
    log.info('starting', {
      server: transport.origin,
      kubernetes: `1.${minor}`,
      scope: settings.scope,
      listen: addressOf(server),
    });

    const cluster = new LiveCluster();
    const triggers = new Triggers(cluster, settings);
    cluster.startCaches(connection, caches, await allowedScope(options, connection.api), settings);
    await untilAborted(caches.synced(), stop);
    if (!stop.aborted) {
      isSynced = true;
      const { pods, services } = cluster.stores;
      log.info('caches synced', { pods: pods.list().length, services: services.list().length });
      await operate({ connection, cluster, settings, pacing, metrics }, caches, triggers, options, stop);
    }
    log.info('stopped');
  } finally {
    caches.stop();
    transport.close();
    server.close().closeAllConnections();
  }
}

async function allowedScope({ watch, dryRun, log }: ControllerOptions, api: Api): Promise<WatchScope> {
  if (!dryRun || !watch.nodes) return watch;
  const isForbidden = await api.head(NODES, {}).then(
    () => false,
    (error: unknown) => hasCode(error, 403),
  );
  if (isForbidden) log.warn('Nodes are forbidden, so the dry run goes on without zones');
  return { ...watch, nodes: !isForbidden };
}

function operate(
  parts: Parts,
  caches: Caches,
  triggers: Triggers,
  { dryRun, election }: ControllerOptions,
  stop: AbortSignal,
): Promise<void> {
  const { connection, cluster, metrics } = parts;
  const recent = new RecentChanges();
  const work = async (worker: Worker, ended: AbortSignal): Promise<void> => {
    const unsubscribe = triggers.subscribe(worker);
    worker.resync(recent.take());
    while (!ended.aborted) {
      worker.resync(cluster.serviceKeys());
      await sleep(connection.clock, RESYNC_MS, ended);
    }
    unsubscribe();
    await worker.stop();
  };
  const lead = async (permit: Permit): Promise<void> => {
    connection.log.info('leading');
    metrics.leader.set(1);
    await work(new Publisher(parts, permit), permit.ended);
    metrics.leader.set(0);
  };

  if (dryRun) return work(new DryRun(parts, dryRun), stop);
  if (!election) return lead(permitUntil(stop));
  triggers.subscribe(recent);
  return leadWhenElected(connection, caches, election, stop, lead);
}
