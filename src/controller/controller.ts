import { setMaxListeners } from 'node:events';
import type { AddressInfo } from 'node:net';
import { Cluster } from '../cluster/cluster.ts';
import { publishedFeeds, watchCluster, type WatchScope } from '../cluster/live.ts';
import { NamedLeases } from '../cluster/named-leases.ts';
import { Api } from '../kube/client/api.ts';
import { type ElectionOptions, Elector, type Term } from '../kube/elector.ts';
import { hasCode } from '../kube/errors.ts';
import type { Connection, Informer } from '../kube/informer.ts';
import type { Context } from '../kube/client/kubeconfig.ts';
import { NODES } from '../kube/resources.ts';
import { Transport } from '../kube/client/transport.ts';
import { type Settings, stockLabelsEndpoints } from '../plan/world.ts';
import { sleep, systemClock, untilAborted } from '../runtime/clock.ts';
import type { Logger } from '../runtime/logger.ts';
import { type DesiredPrinter, DryRun } from './dry-run.ts';
import { Handlers } from './triggers.ts';
import { type ListenAddress, serveHealth } from './health.ts';
import { Metrics } from './metrics/metrics.ts';
import { type Pacing, type Parts, Publisher, type Worker } from './publisher.ts';
import { RecentChanges } from './recent-changes.ts';

export interface ControllerOptions {
  readonly context: Context;
  readonly log: Logger;
  readonly settings: Omit<Settings, 'stockLabelsEndpoints'>;
  readonly watch: WatchScope;
  readonly pacing: Pacing;
  readonly listen: ListenAddress;
  readonly election: ElectionOptions | undefined;
  readonly dryRun: DesiredPrinter | undefined;
}

/** Nothing depends on it but Events, which expire after an hour while their cause may remain. */
const RESYNC_MS = 30 * 60_000;
/** With a watch dead for this long, another replica is the better leader. */
const BLIND_MS = 20_000;

/** Runs until `stop` aborts. Throws when it cannot start. */
export async function runController(options: ControllerOptions, stop: AbortSignal): Promise<void> {
  const { context, log } = options;
  const metrics = new Metrics(options.settings.maxEndpointsPerSlice);
  const transport = new Transport(context, (method, code) => metrics.requests.inc({ method, code }));
  const connection = { api: new Api(transport), clock: systemClock, log };
  let controller: Controller | undefined;
  const server = await serveHealth(options.listen, () => controller?.isSynced ?? false, metrics.registry);
  try {
    const minor = await connection.api.minorVersion();
    const { address, port } = server.address() as AddressInfo;
    const listen = `${address.includes(':') ? `[${address}]` : address}:${port}`;
    log.info('starting', {
      server: transport.origin,
      kubernetes: `1.${minor}`,
      scope: options.settings.scope,
      listen,
    });
    const watch = { ...options.watch };
    if (options.dryRun && watch.nodes && !(await mayListNodes(connection.api))) {
      log.warn('Nodes are forbidden, so the dry run goes on without zones');
      watch.nodes = false;
    }
    const settings = { ...options.settings, stockLabelsEndpoints: stockLabelsEndpoints(minor) };
    controller = new Controller({ ...options, watch }, connection, settings, metrics);
    await controller.run(stop);
    log.info('stopped');
  } finally {
    controller?.close();
    transport.close();
    server.close().closeAllConnections();
  }
}

function mayListNodes(api: Api): Promise<boolean> {
  return api.head(NODES, {}).then(
    () => true,
    (error: unknown) => !hasCode(error, 403),
  );
}

class Controller {
  isSynced = false;
  readonly #options: ControllerOptions;
  readonly #parts: Parts;
  readonly #handlers: Handlers;
  readonly #informers: readonly Informer[];
  readonly #recent = new RecentChanges();
  readonly #watchdog = setInterval(() => this.#checkWatches(), 1_000);
  #elector: Elector | undefined;
  #goneBlind: (() => void) | undefined;

  constructor(options: ControllerOptions, connection: Connection, settings: Settings, metrics: Metrics) {
    const cluster = new Cluster();
    const feeds = publishedFeeds(cluster);
    const leases = new NamedLeases(connection, cluster.stores.leases);
    this.#options = options;
    this.#parts = { connection, cluster, feeds, leases, settings, metrics, pacing: options.pacing };
    this.#handlers = new Handlers(cluster, feeds, leases, settings);
    this.#informers = watchCluster(connection, cluster, feeds, options.watch);
  }

  async run(stop: AbortSignal): Promise<void> {
    const { log, dryRun, election } = this.#options;
    await untilAborted(Promise.all(this.#informers.map(({ synced }) => synced)), stop);
    if (stop.aborted) return;
    this.isSynced = true;
    const { pods, services } = this.#parts.cluster.stores;
    log.info('caches synced', { pods: pods.list().length, services: services.list().length });

    if (dryRun) return this.#work(new DryRun(this.#parts, dryRun), stop);
    if (!election) return this.#publish(stop, () => true);
    this.#handlers.listener = this.#recent;
    this.#elector = new Elector(this.#parts.connection, election);
    for (let term; (term = await this.#elector.campaign(() => this.#failingForMs() < BLIND_MS, stop));) {
      await this.#lead(term, stop);
    }
  }

  close(): void {
    clearInterval(this.#watchdog);
    this.#elector?.stop();
    this.#parts.leases.stop();
    for (const informer of this.#informers) informer.stop();
  }

  async #lead(term: Term, stop: AbortSignal): Promise<void> {
    const { log } = this.#options;
    const ended = new AbortController();
    const end = (): void => ended.abort();
    this.#goneBlind = end;
    for (const signal of [stop, term.lost]) signal.addEventListener('abort', end);
    if (stop.aborted) end();
    log.info('took the Lease');
    if (term.hasPredecessor) {
      // Writing from an older view than the last leader's could withdraw addresses that it rightly added.
      const caches = [...this.#informers, this.#parts.leases];
      await untilAborted(Promise.all(caches.map((cache) => cache.catchUp())), ended.signal);
    }
    if (!ended.signal.aborted) await this.#publish(ended.signal, () => term.isValid());
    stop.removeEventListener('abort', end);
    if (!stop.aborted)
      log.warn(term.isValid() ? 'giving up the Lease: a watch stays dead' : 'lost the Lease');
    await term.release();
  }

  async #publish(ended: AbortSignal, isLeading: () => boolean): Promise<void> {
    const { leader } = this.#parts.metrics;
    // Every write that waits for the rate limiter listens to it.
    setMaxListeners(0, ended);
    const check = (): void => {
      if (ended.aborted || !isLeading()) throw new Error('no longer the leader');
    };
    this.#options.log.info('leading');
    leader.set(1);
    await this.#work(new Publisher(this.#parts, { ended, check }), ended);
    leader.set(0);
  }

  async #work(worker: Worker, ended: AbortSignal): Promise<void> {
    this.#handlers.listener = worker;
    worker.resync(this.#recent.take());
    while (!ended.aborted) {
      worker.resync(this.#parts.cluster.serviceKeys());
      await sleep(this.#parts.connection.clock, RESYNC_MS, ended);
    }
    this.#handlers.listener = this.#recent;
    await worker.stop();
  }

  #failingForMs(): number {
    return Math.max(...this.#informers.map(({ failingForMs }) => failingForMs));
  }

  #checkWatches(): void {
    const failingForMs = this.#failingForMs();
    this.#parts.metrics.watchFailing.set(failingForMs / 1000);
    if (failingForMs >= BLIND_MS) this.#goneBlind?.();
  }
}
