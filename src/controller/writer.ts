import PQueue from 'p-queue';
import type { Api } from '../kube/client/api.ts';
import { ApiError, isConflict, isNamespaceTerminating } from '../kube/errors.ts';
import { groupBy } from '../model/group.ts';
import { Label } from '../model/keys.ts';
import type { Named, Published } from '../model/objects.ts';
import { wasStoredAsSent } from '../plan/compare.ts';
import { managerOf } from '../plan/metadata.ts';
import type { Write } from '../plan/write.ts';
import type { RateLimiter } from '../runtime/rate-limiter.ts';
import type { PublishedKind } from './kinds.ts';
import type { Permit } from './leadership.ts';
import type { Parts } from './worker.ts';

export interface AcceptedWrite extends Pick<Write, 'verb' | 'object'> {
  /** The object as it was cached before the write. */
  readonly before: Published | undefined;
}

export interface WriteResult {
  readonly accepted: AcceptedWrite[];
  /** How many of the accepted writes were stored as they were sent. */
  landed: number;
  readonly errors: unknown[];
  /** Objects whose cached state is unreliable after one of the errors. */
  readonly staleObjects: Named[];
  isNamespaceTerminating: boolean;
}

/** The limit is for each Service, so that a huge one cannot take every token of the rate limiter. */
const PARALLEL_WRITES = 8;

/** Carries out the writes of a plan, for one kind. */
export class Writer {
  readonly #api: Api;
  readonly #permit: Permit;
  readonly #ownWrites: ReturnType<PublishedKind['ownWritesIn']>;
  readonly #mutations: ReturnType<PublishedKind['mutationsIn']>;
  readonly #limiter: RateLimiter;

  constructor({ connection, cluster }: Parts, permit: Permit, kind: PublishedKind, limiter: RateLimiter) {
    this.#api = connection.api;
    this.#permit = permit;
    this.#ownWrites = kind.ownWritesIn(cluster);
    this.#mutations = kind.mutationsIn(cluster);
    this.#limiter = limiter;
  }

  /** Reads objects live into the cache. Returns those that could not be read, and why. */
  async reread(stale: readonly Named[]): Promise<Pick<WriteResult, 'staleObjects' | 'errors'>> {
    for (const [index, id] of stale.entries()) {
      try {
        await this.#mutations.track(id, 'read', () =>
          this.#api.get(this.#ownWrites.resource, id, { signal: this.#permit.ended }),
        );
      } catch (error) {
        return { staleObjects: stale.slice(index), errors: [error] };
      }
    }
    return { staleObjects: [], errors: [] };
  }

  /** Sends every write that is safe to send, even if others fail. */
  async apply(writes: readonly Write[]): Promise<WriteResult> {
    const result: WriteResult = {
      accepted: [],
      landed: 0,
      errors: [],
      staleObjects: [],
      isNamespaceTerminating: false,
    };
    const succeeds = (write: Write): Promise<boolean> =>
      this.#send(write, result).catch((error: unknown) => (result.errors.push(error), false));
    if (writes.length <= 1) {
      for (const write of writes) await succeeds(write);
      return result;
    }
    const pool = new PQueue({ concurrency: PARALLEL_WRITES });
    const runGroup = async (group: readonly Write[]): Promise<void> => {
      let isIntact = true;
      for (const stage of groupBy(group, (write) => write.stage).values()) {
        const safe = stage.filter(({ needsEarlierStages }) => isIntact || !needsEarlierStages);
        const outcomes = await pool.addAll(safe.map((write) => () => succeeds(write)));
        isIntact &&= outcomes.every(Boolean);
      }
    };
    await Promise.all([...groupBy(writes, ({ group }) => group).values()].map(runGroup));
    return result;
  }

  /** Resolves to whether the object was stored as it was sent. */
  async #send(write: Write, result: WriteResult): Promise<boolean> {
    const { verb, object } = write;
    await this.#limiter.take(object.namespace, this.#permit.ended);
    this.#permit.check();
    const before = this.#mutations.get(object);
    let stored: Published | undefined;
    try {
      stored = await this.#request(verb, object);
    } catch (error) {
      if (verb === 'create' && isNamespaceTerminating(error)) {
        result.isNamespaceTerminating = true;
        return false;
      }
      const refusedOutright = error instanceof ApiError && error.code < 500 && !isConflict(error);
      if (!refusedOutright) result.staleObjects.push(object);
      throw error;
    }
    result.accepted.push({ verb, object, before });
    if (!stored || wasStoredAsSent(object, stored)) {
      result.landed++;
      return true;
    }
    // If admission has removed our labels, the slice is not recognised as ours, and each retry would create another.
    if (stored.kind === 'EndpointSlice' && verb === 'create' && !isRecognisable(object, stored)) {
      await this.#request('delete', stored);
    }
    throw new Error(
      `${object.kind} ${object.name} was altered before it was stored, probably by an admission webhook`,
    );
  }

  #request(verb: Write['verb'], object: Published): Promise<Published | undefined> {
    const [{ resource }, options] = [this.#ownWrites, { beforeSend: this.#permit.check }];
    return this.#mutations.track(object, 'write', () =>
      verb === 'delete'
        ? this.#api.delete(resource, object, options).then(() => undefined)
        : this.#ownWrites.send(object, (wire) => this.#api[verb](resource, wire, options)),
    );
  }
}

function isRecognisable(sent: Published, stored: Published): boolean {
  const serviceName = (object: Published): string | undefined => object.labels.get(Label.serviceName);
  return managerOf(sent) === managerOf(stored) && serviceName(sent) === serviceName(stored);
}
