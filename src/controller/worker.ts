// What the publisher and the dry run have in common.
import type { LiveCluster } from '../cluster/view/live-cluster.ts';
import type { Connection } from '../kube/connection.ts';
import type { Settings } from '../plan/settings.ts';
import type { PollingOptions } from '../polling/polling.ts';
import type { Backoff } from '../runtime/backoff.ts';
import type { Metrics } from './report/metrics.ts';
import type { Listener } from './triggers.ts';

export interface Pacing {
  readonly workers: number;
  readonly qps: number;
  readonly burst: number;
  readonly batchPeriodMs: number;
}

/** The parts that live as long as the process, whether it leads or not. */
export interface Parts {
  readonly connection: Connection;
  readonly cluster: LiveCluster;
  readonly settings: Settings;
  readonly pacing: Pacing;
  readonly pollingOptions: PollingOptions;
  readonly metrics: Metrics;
}

export interface Worker extends Listener {
  resync(keys: Iterable<string>): void;
  /** Called when a namespace whose Services had to wait may be served again. */
  resume(): void;
  /** Resolves when the syncs in flight have ended. */
  stop(): Promise<void>;
}

/** `maxMs` bounds how long recovery takes once a fault has ended. */
export const RETRY: Backoff = { firstMs: 50, maxMs: 5_000 };
