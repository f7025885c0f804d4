// Starts the controller's parts in order, and stops them.
import { Caches } from '../cluster/caches.ts';
import { LiveCluster, type WatchScope } from '../cluster/live-cluster.ts';
import type { PollingOptions } from '../cluster/polling/polling.ts';
import { NODES, PODS } from '../cluster/resources.ts';
import { Api } from '../kube/client/api.ts';
import type { Context } from '../kube/client/kubeconfig.ts';
import { Transport } from '../kube/client/transport.ts';
import { isRefusal } from '../kube/errors.ts';
import type { Resource } from '../kube/resource.ts';
import { type Settings, stockLabelsEndpoints } from '../plan/world.ts';
import { sleep, systemClock } from '../runtime/clock.ts';
import type { Logger } from '../runtime/logger.ts';
import { type DesiredPrinter, DryRun } from './dry-run.ts';
import { addressOf, type ListenAddress, serveHealth } from './health.ts';
import { type Election, Leadership, type Permit, permitUntil } from './leadership.ts';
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
  readonly polling: PollingOptions;
  readonly listen: ListenAddress;
  readonly election: Election | undefined;
  readonly dryRun: DesiredPrinter | undefined;
}

/** Nothing depends on it but Events, which expire after an hour while their cause may remain. */
const RESYNC_MS = 30 * 60_000;
const PLUGIN_TIMEOUT_MS = 15_000;
/** After a signal, for a credential plugin that is needed to release the Lease. */
const PLUGIN_GRACE_MS = 3_000;

/** Runs until `stop` aborts. Throws when it cannot start. */
export async function runController(options: ControllerOptions, stop: AbortSignal): Promise<void> {
  const { context, log, pacing, polling, election } = options;
  const cluster = new LiveCluster();
  const { coverage } = cluster;
  const metrics = new Metrics(options.settings.maxEndpointsPerSlice, coverage);
  const plugins = new AbortController();
  stop.addEventListener('abort', () => setTimeout(() => plugins.abort(), PLUGIN_GRACE_MS).unref());
  const transport = new Transport(context, {
    observe: (method, code) => metrics.requests.inc({ method, code }),
    plugins: {
      timeoutMs: PLUGIN_TIMEOUT_MS,
      cancelled: plugins.signal,
      log: (line) => log.warn('the exec plugin says', { line }),
    },
  });
  const connection = { api: new Api(transport), clock: systemClock, log };
  const caches = new Caches(connection);
  const leadership = election && new Leadership(connection, caches, coverage, election);
  let hasStarted = false;
  const probes = { isStuck: () => leadership?.isStuck ?? false, isReady: () => hasStarted };
  const server = await serveHealth(options.listen, probes, metrics.registry);
  try {
    const minor = await connection.api.minorVersion(stop);
    const settings = { ...options.settings, stockLabelsEndpoints: stockLabelsEndpoints(minor) };
    log.info('starting', {
      server: transport.origin,
      kubernetes: `1.${minor}`,
      scope: settings.scope,
      listen: addressOf(server),
    });

    const triggers = new Triggers(cluster, settings);
    cluster.startCaches(connection, caches, await allowedScope(options, connection.api, stop), settings);
    await coverage.until(() => coverage.hasStarted || coverage.refusal !== undefined, stop);
    stop.throwIfAborted();
    if (coverage.refusal) throw coverage.refusal;
    hasStarted = true;
    const { pods, services } = cluster.stores;
    log.info('caches synced', { pods: pods.list().length, services: services.list().length });
    await operate(
      { connection, cluster, settings, pacing, polling, metrics },
      triggers,
      leadership,
      options,
      stop,
    );
  } catch (error) {
    // A signal during start-up cancels whatever was under way.
    if (hasStarted || !stop.aborted) throw error;
  } finally {
    caches.stop();
    plugins.abort();
    transport.close();
    server.close().closeAllConnections();
  }
  log.info('stopped');
}

/** In scope `annotated` nothing may need pods or Nodes for a long time, and a missing right should show at once. */
async function allowedScope(
  { watch, settings, dryRun, log }: ControllerOptions,
  api: Api,
  signal: AbortSignal,
): Promise<WatchScope> {
  // Rejects only if the right is missing.
  const tryOut = (resource: Resource, namespace?: string): Promise<unknown> =>
    api.peek(resource, { namespace }, { signal }).catch((error: unknown) => {
      if (isRefusal(error)) throw error;
    });
  const isOnDemand = settings.scope === 'annotated';
  if (isOnDemand) {
    const tries = (watch.namespaces.length > 0 ? watch.namespaces : [undefined]).map((namespace) =>
      tryOut(PODS, namespace),
    );
    await Promise.any(tries).catch(() => tries[0]);
  }
  try {
    if (watch.nodes && (isOnDemand || dryRun)) await tryOut(NODES);
    return watch;
  } catch (error) {
    if (!dryRun) throw error;
  }
  log.warn('Nodes are forbidden, so the dry run goes on without zones');
  return { ...watch, nodes: false };
}

function operate(
  parts: Parts,
  triggers: Triggers,
  leadership: Leadership | undefined,
  { dryRun }: ControllerOptions,
  stop: AbortSignal,
): Promise<void> {
  const { connection, cluster, metrics } = parts;
  const recent = new RecentChanges();
  const work = async (worker: Worker, ended: AbortSignal): Promise<void> => {
    const subscriptions = [triggers.subscribe(worker), cluster.coverage.subscribe(() => worker.resume())];
    worker.resync(recent.take());
    while (!ended.aborted) {
      worker.resync(cluster.serviceKeys());
      await sleep(connection.clock, RESYNC_MS, ended);
    }
    for (const unsubscribe of subscriptions) unsubscribe();
    await worker.stop();
  };
  const lead = async (permit: Permit): Promise<void> => {
    connection.log.info('leading');
    metrics.leader.set(1);
    permit.ended.addEventListener('abort', () => metrics.leader.set(0));
    await work(new Publisher(parts, permit), permit.ended);
  };

  if (dryRun) return work(new DryRun(parts, dryRun), stop);
  if (!leadership) return lead(permitUntil(stop));
  triggers.subscribe(recent);
  return leadership.run(stop, lead);
}
