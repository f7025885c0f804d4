import { hash } from 'node:crypto';
import { fromKey, namespaceOf, type Published } from '../model/objects.ts';
import { toWire } from '../model/published.ts';
import { assess, type Assessment, needsPolling } from '../plan/assess.ts';
import { desiredObjects } from '../plan/desired.ts';
import { driftOf } from '../plan/drift.ts';
import { messageOf } from '../runtime/errors.ts';
import { Priority } from '../runtime/fair-queue.ts';
import { type Outcome, Workqueue } from '../runtime/workqueue.ts';
import { cooldownMs, ENDPOINTS_KIND } from './kinds.ts';
import { type Parts, RETRY, type Worker } from './worker.ts';

/** No objects: the Service is gone, or no longer ours. */
export type DesiredPrinter = (serviceKey: string, objects: readonly Published[]) => void;

/** Plans as the publisher does, and prints instead of writing. It has no way to write. */
export class DryRun implements Worker {
  readonly #parts: Parts;
  readonly #print: DesiredPrinter;
  readonly #queue: Workqueue;
  readonly #printed = new Map<string, string>();
  readonly #warned = new Map<string, string>();
  readonly #drifting = new Set<string>();
  readonly #failing = new Set<string>();

  constructor(parts: Parts, print: DesiredPrinter) {
    this.#parts = parts;
    this.#print = print;
    this.#queue = new Workqueue({
      clock: parts.connection.clock,
      workers: 1,
      backoff: RETRY,
      tenantOf: namespaceOf,
      isPaused: (namespace) => parts.cluster.coverage.blocks(namespace),
      work: (key) => Promise.resolve(this.#sync(key)),
    });
  }

  resync(keys: Iterable<string>): void {
    for (const key of keys) this.#queue.add(key, Priority.background);
  }

  serviceChanged(key: string): void {
    this.#queue.add(key);
  }

  podChanged(key: string): void {
    this.#queue.addAfter(key, this.#parts.pacing.batchPeriodMs);
  }

  publishedChanged(key: string): void {
    this.#queue.add(key);
  }

  resume(): void {
    this.#queue.resume();
  }

  stop(): Promise<void> {
    return this.#queue.close();
  }

  #sync(key: string): Outcome {
    const { connection, cluster, settings } = this.#parts;
    try {
      const assessment = assess(fromKey(key), cluster, settings);
      this.#show(key, assessment);
      this.#failing.delete(key);
      const backends = assessment.action === 'manage' ? assessment.verdicts.length : 0;
      return { failed: false, cooldownMs: cooldownMs(ENDPOINTS_KIND, backends) };
    } catch (error) {
      const level = this.#failing.has(key) ? 'debug' : 'warn';
      connection.log[level]('sync failed; retrying', { service: key, error: messageOf(error) });
      this.#failing.add(key);
      return { failed: true, cooldownMs: 0 };
    }
  }

  #show(key: string, assessment: Assessment): void {
    const { metrics, connection } = this.#parts;
    if (driftOf(assessment).length > 0) this.#drifting.add(key);
    else this.#drifting.delete(key);
    metrics.drift.set(this.#drifting.size);

    const objects = desiredObjects(assessment);
    const { warnings } = assessment;
    metrics.services.assessed(key, assessment);
    if (isNew(this.#warned, key, warnings)) {
      for (const { reason, message } of warnings) connection.log.warn(message, { service: key, reason });
    }
    if (needsPolling(assessment) && !this.#printed.has(key))
      connection.log.info(
        'a dry run neither resolves names nor probes, so it assumes that what is published is right',
        {
          service: key,
        },
      );
    if (isNew(this.#printed, key, objects.map(toWire))) this.#print(key, objects);
  }
}

/** Whether the items differ from those last seen under this key. It keeps only a digest, and none of nothing. */
function isNew(digests: Map<string, string>, key: string, items: readonly object[]): boolean {
  const before = digests.get(key);
  if (items.length === 0) return digests.delete(key);
  return digests.set(key, hash('sha256', JSON.stringify(items), 'base64')).get(key) !== before;
}
