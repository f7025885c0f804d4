import PQueue from 'p-queue';
import type { MutationCache } from '../cluster/mutation-cache.ts';
import type { OwnWrites } from '../cluster/own-writes.ts';
import type { Connection } from '../kube/connection.ts';
import { ApiError, isConflict, isNamespaceGoing } from '../kube/errors.ts';
import { groupBy } from '../model/group.ts';
import { Label } from '../model/keys.ts';
import type { Named, Published } from '../model/objects.ts';
import { wasStoredAsSent } from '../plan/compare.ts';
import { managerOf } from '../plan/ownership.ts';
import type { Write } from '../plan/write.ts';
import type { RateLimiter } from '../runtime/rate-limiter.ts';
import type { Permit } from './leadership.ts';
import type { KindMetrics } from './metrics/metrics.ts';

export interface WriterOptions<T extends Published> {
  readonly connection: Connection;
  readonly ownWrites: OwnWrites<T>;
  readonly mutations: MutationCache<T>;
  readonly limiter: RateLimiter;
  readonly permit: Permit;
  readonly metrics: KindMetrics;
}

export interface WriteResult {
  /** How many writes the API server has taken as they were sent. */
  landed: number;
  readonly errors: unknown[];
  /** Objects whose cached state is unreliable after one of those errors. */
  readonly stale: Named[];
  /** A create was refused because of that. It is no error, as a prompt retry would not help. */
  isNamespaceGoing: boolean;
}

/** Of one Service at a time, so that a huge one cannot take every token of the rate limiter. */
const PARALLEL_WRITES = 8;

/** Carries out the writes of a plan, for one kind. */
export class Writer<T extends Published> {
  readonly #options: WriterOptions<T>;

  constructor(options: WriterOptions<T>) {
    this.#options = options;
  }

  /** Reads objects live into the cache. Returns those that could not be read, and why. */
  async refresh(stale: readonly Named[]): Promise<Pick<WriteResult, 'stale' | 'errors'>> {
    const { connection, ownWrites, mutations, permit } = this.#options;
    const { resource } = ownWrites;
    for (const [index, id] of stale.entries()) {
      try {
        await mutations.track(id, 'read', () => connection.api.get(resource, id, { signal: permit.ended }));
      } catch (error) {
        return { stale: stale.slice(index), errors: [error] };
      }
    }
    return { stale: [], errors: [] };
  }

  /** Does all that can safely be done, whatever fails. */
  async apply(writes: readonly Write<T>[]): Promise<WriteResult> {
    const result: WriteResult = { landed: 0, errors: [], stale: [], isNamespaceGoing: false };
    const succeeds = (write: Write<T>): Promise<boolean> =>
      this.#send(write, result).catch((error: unknown) => (result.errors.push(error), false));
    if (writes.length <= 1) {
      for (const write of writes) await succeeds(write);
      return result;
    }
    const pool = new PQueue({ concurrency: PARALLEL_WRITES });
    const runLane = async (lane: readonly Write<T>[]): Promise<void> => {
      let isIntact = true;
      for (const stage of groupBy(lane, (write) => write.stage).values()) {
        const safe = stage.filter(({ needsEarlierStages }) => isIntact || !needsEarlierStages);
        const outcomes = await pool.addAll(safe.map((write) => () => succeeds(write)));
        isIntact &&= outcomes.every(Boolean);
      }
    };
    await Promise.all([...groupBy(writes, ({ lane }) => lane).values()].map(runLane));
    return result;
  }

  /** Resolves to whether it has landed. */
  async #send(write: Write<T>, result: WriteResult): Promise<boolean> {
    const { connection, mutations, limiter, permit, metrics } = this.#options;
    const { verb, object } = write;
    await limiter.take(object.namespace, permit.ended);
    permit.check();
    const before = mutations.get(object);
    let stored: T | undefined;
    try {
      stored = await this.#request(verb, object);
    } catch (error) {
      if (verb === 'create' && isNamespaceGoing(error)) {
        result.isNamespaceGoing = true;
        return false;
      }
      const refusedOutright = error instanceof ApiError && error.code < 500 && !isConflict(error);
      if (!refusedOutright) result.stale.push(object);
      throw error;
    }
    metrics.written(write, before);
    connection.log.debug(verb, { kind: object.kind, namespace: object.namespace, name: object.name });
    if (!stored || wasStoredAsSent(object, stored)) {
      result.landed++;
      return true;
    }
    // A slice without its labels would not be known as ours, and each retry would add another.
    if (stored.kind === 'EndpointSlice' && verb === 'create' && !isRecognisable(object, stored)) {
      await this.#request('delete', stored);
    }
    throw new Error(
      `${object.kind} ${object.name} was altered on its way in, probably by an admission webhook`,
    );
  }

  #request(verb: Write['verb'], object: T): Promise<T | undefined> {
    const { connection, ownWrites, mutations, permit } = this.#options;
    const [{ api }, { resource }] = [connection, ownWrites];
    const options = { beforeSend: permit.check };
    return mutations.track(object, 'write', () =>
      verb === 'delete'
        ? api.delete(resource, object, options).then(() => undefined)
        : ownWrites.send(object, (wire) => api[verb](resource, wire, options)),
    );
  }
}

function isRecognisable(sent: Published, stored: Published): boolean {
  const serviceName = (object: Published): string | undefined => object.labels.get(Label.serviceName);
  return managerOf(sent) === managerOf(stored) && serviceName(sent) === serviceName(stored);
}
