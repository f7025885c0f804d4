// Wires the controller's parts together. The tests build it on a fake API server, and `serve.ts` on the real one.
import { NODES, PODS } from '../cluster/resources.ts';
import { LiveCluster, type WatchScope } from '../cluster/view/live-cluster.ts';
import { Caches } from '../cluster/watches/caches.ts';
import type { Connection } from '../kube/connection.ts';
import { isRefusal } from '../kube/errors.ts';
import type { Resource } from '../kube/resource.ts';
import { leaseMarks } from '../model/controller-lease.ts';
import { type Settings, stockLabelsEndpoints } from '../plan/settings.ts';
import type { PollingOptions } from '../polling/polling.ts';
import { sleep } from '../runtime/clock.ts';
import { type DesiredPrinter, DryRun } from './dry-run.ts';
import { type Election, Leadership, type Permit, permitUntil } from './leadership.ts';
import { Publisher } from './publisher.ts';
import { RecentChanges } from './recent-changes.ts';
import { Metrics } from './report/metrics.ts';
import { Triggers } from './triggers.ts';
import type { Pacing, Parts, Worker } from './worker.ts';

export interface ControllerOptions {
  readonly settings: Omit<Settings, 'stockLabelsEndpoints'>;
  readonly watch: WatchScope;
  readonly pacing: Pacing;
  readonly polling: PollingOptions;
  readonly election: Election | undefined;
  readonly dryRun: DesiredPrinter | undefined;
}

/** The resync exists only to repeat Warning Events, which expire after an hour while their cause may remain. */
const RESYNC_MS = 30 * 60_000;

export class Controller {
  readonly cluster = new LiveCluster();
  readonly metrics: Metrics;
  /** Whether the caches have been filled. */
  isReady = false;
  readonly #connection: Connection;
  readonly #options: ControllerOptions;
  readonly #caches: Caches;
  readonly #leadership: Leadership | undefined;

  constructor(connection: Connection, options: ControllerOptions) {
    const { coverage } = this.cluster;
    this.#connection = connection;
    this.#options = options;
    this.metrics = new Metrics(options.settings.maxEndpointsPerSlice, this.cluster);
    this.#caches = new Caches(connection);
    const marks = leaseMarks(options.settings.scope, options.watch.namespaces);
    this.#leadership =
      options.election && new Leadership(connection, this.#caches, coverage, { ...options.election, marks });
  }

  get isStuck(): boolean {
    return this.#leadership?.isStuck ?? false;
  }

  /** Runs until `stop` aborts. Throws if it cannot start. */
  async run(serverMinorVersion: number, stop: AbortSignal): Promise<void> {
    const [connection, { cluster, metrics }, { pacing, polling }] = [this.#connection, this, this.#options];
    const { coverage, stores } = cluster;
    const settings = {
      ...this.#options.settings,
      stockLabelsEndpoints: stockLabelsEndpoints(serverMinorVersion),
    };
    const triggers = new Triggers(cluster, settings);
    try {
      cluster.startCaches(connection, this.#caches, await this.#checkRights(stop), settings);
      await coverage.until(() => coverage.hasStarted || coverage.refusal !== undefined, stop);
      stop.throwIfAborted();
      if (coverage.refusal) throw coverage.refusal;
      this.isReady = true;
      connection.log.info('caches synced', {
        pods: stores.pods.list().length,
        services: stores.services.list().length,
      });
      await this.#operate(
        { connection, cluster, settings, pacing, pollingOptions: polling, metrics },
        triggers,
        stop,
      );
    } finally {
      this.#caches.stop();
    }
  }

  /**
   * In scope `annotated`, nothing may need pods or Nodes for a long time, but a missing right should show at once.
   * Returns what to watch: a dry run does without Nodes if they are forbidden.
   */
  async #checkRights(signal: AbortSignal): Promise<WatchScope> {
    const [{ api, log }, { watch, settings, dryRun }] = [this.#connection, this.#options];
    const requireRight = (resource: Resource, namespace?: string): Promise<unknown> =>
      api.peek(resource, { namespace }, { signal }).catch((error: unknown) => {
        if (isRefusal(error)) throw error;
      });
    const isOnDemand = settings.scope === 'annotated';
    if (isOnDemand) {
      const places = watch.namespaces.length > 0 ? watch.namespaces : [undefined];
      const checks = places.map((namespace) => requireRight(PODS, namespace));
      await Promise.any(checks).catch(() => checks[0]);
    }
    try {
      if (watch.nodes && (isOnDemand || dryRun)) await requireRight(NODES);
      return watch;
    } catch (error) {
      if (!dryRun) throw error;
    }
    log.warn('Nodes are forbidden, so the dry run goes on without zones');
    return { ...watch, nodes: false };
  }

  #operate(parts: Parts, triggers: Triggers, stop: AbortSignal): Promise<void> {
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

    const { dryRun } = this.#options;
    if (dryRun) return work(new DryRun(parts, dryRun), stop);
    if (!this.#leadership) return lead(permitUntil(stop));
    triggers.subscribe(recent);
    return this.#leadership.run(stop, lead);
  }
}
