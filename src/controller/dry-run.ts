import { createHash } from 'node:crypto';
import { fromKey, type Published, type Slice } from '../model/objects.ts';
import { toWire } from '../model/published.ts';
import { assess, type Assessment } from '../plan/assess.ts';
import { sameContent } from '../plan/compare.ts';
import { desiredObjects, pendingWrites } from '../plan/desired.ts';
import type { World } from '../plan/world.ts';
import type { Write } from '../plan/write.ts';
import { Priority, Workqueue } from '../runtime/workqueue.ts';
import type { Parts, Worker } from './publisher.ts';
import { restAfter } from './syncer.ts';

/** No objects: the Service is gone, or no longer ours. */
export type DesiredPrinter = (serviceKey: string, objects: readonly Published[]) => void;

/** Plans as the publisher does, and prints instead of writing. It has no way to write. */
export class DryRun implements Worker {
  readonly #parts: Parts;
  readonly #print: DesiredPrinter;
  readonly #queue: Workqueue;
  /** A digest of what was last printed for each Service. */
  readonly #printed = new Map<string, string>();
  readonly #drifting = new Set<string>();

  constructor(parts: Parts, print: DesiredPrinter) {
    this.#parts = parts;
    this.#print = print;
    this.#queue = new Workqueue({
      clock: parts.connection.clock,
      workers: 1,
      backoff: { firstMs: 0, maxMs: 0 },
      work: async (key) => {
        const assessment = assess(fromKey(key), parts.cluster, parts.settings);
        this.#look(key, assessment);
        // Yield, or the first pass over a large cluster would hold up watches and probes.
        await new Promise(setImmediate);
        return { failed: false, restMs: restAfter(assessment, 'Endpoints') };
      },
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

  stop(): Promise<void> {
    return this.#queue.close();
  }

  #look(key: string, assessment: Assessment): void {
    const { metrics, connection } = this.#parts;
    if (pendingWrites(assessment).some((write) => isDrift(write, assessment.world))) this.#drifting.add(key);
    else this.#drifting.delete(key);
    metrics.drift.set(this.#drifting.size);

    const objects = desiredObjects(assessment);
    const content = JSON.stringify([objects.map(toWire), assessment.warnings]);
    const digest = objects.length > 0 ? createHash('sha256').update(content).digest('base64') : undefined;
    if (digest === this.#printed.get(key)) return;
    if (digest) this.#printed.set(key, digest);
    else this.#printed.delete(key);
    for (const { reason, message } of assessment.warnings)
      connection.log.warn(message, { service: key, reason });
    this.#print(key, objects);
  }
}

/** Without Nodes the desired zones and hints are unknown, so a write for them alone shows no drift. */
function isDrift({ verb, object }: Write, world: World): boolean {
  const published =
    verb === 'update' && object.kind === 'EndpointSlice' && !world.knowsNodes && world.slice(object);
  if (!published) return true;
  const zoneless = (slice: Slice): Slice => ({
    ...slice,
    endpoints: slice.endpoints.map((endpoint) => ({ ...endpoint, zone: '', forZone: '', forNode: '' })),
  });
  return !sameContent(zoneless(object), zoneless(published));
}
