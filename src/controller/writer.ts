import PQueue from 'p-queue';
import type { MutationCache } from '../cluster/mutation-cache.ts';
import type { Api } from '../kube/client/api.ts';
import { ApiError, hasCode } from '../kube/errors.ts';
import type { Resource } from '../kube/resources.ts';
import { groupBy } from '../model/group.ts';
import { Label } from '../model/keys.ts';
import type { Named, Published } from '../model/objects.ts';
import { toWire } from '../model/published.ts';
import { asSent, sameContent } from '../plan/compare.ts';
import { managerOf } from '../plan/ownership.ts';
import type { Write } from '../plan/write.ts';
import type { RateLimiter } from '../runtime/rate-limiter.ts';

/** The right to write, for as long as it lasts. */
export interface Permit {
  readonly ended: AbortSignal;
  /** Throws once the permit has ended. */
  readonly check: () => void;
}

export interface WriterOptions<T extends Published> {
  readonly api: Api;
  readonly resource: Resource<T>;
  readonly feed: MutationCache<T>;
  readonly limiter: RateLimiter;
  readonly permit: Permit;
  readonly onWritten: (write: Write<T>, before: T | undefined) => void;
}

/** Of one Service at a time, so that a huge one cannot take every token of the rate limiter. */
const PARALLEL_WRITES = 8;

/** Carries out the writes of a plan, for one kind. */
export class Writer<T extends Published> {
  readonly #options: WriterOptions<T>;
  /** By Service: objects whose cached state is in doubt after a failed write. */
  readonly #doubted = new Map<string, Named[]>();

  constructor(options: WriterOptions<T>) {
    this.#options = options;
  }

  /** Reads doubted objects live, as their watch may lag. It must come before the next plan. */
  async resolveDoubts(key: string): Promise<void> {
    const { api, resource, feed } = this.#options;
    for (const id of this.#doubted.get(key) ?? []) await feed.track(id, 'read', () => api.get(resource, id));
    this.#doubted.delete(key);
  }

  /** Does all that can safely be done, then throws the first failure. */
  async apply(key: string, writes: readonly Write<T>[]): Promise<void> {
    const [only] = writes;
    if (only && writes.length === 1) return this.#send(key, only);
    const pool = new PQueue({ concurrency: PARALLEL_WRITES });
    const runLane = async (lane: readonly Write<T>[]): Promise<unknown[]> => {
      const errors: unknown[] = [];
      for (const stage of groupBy(lane, (write) => write.stage).values()) {
        const safe = stage.filter(({ needsEarlierStages }) => !needsEarlierStages || errors.length === 0);
        const send = (write: Write<T>): Promise<unknown> =>
          this.#send(key, write).catch((error) => errors.push(error));
        await pool.addAll(safe.map((write) => () => send(write)));
      }
      return errors;
    };
    const errors = (await Promise.all([...groupBy(writes, ({ lane }) => lane).values()].map(runLane))).flat();
    if (errors.length > 0) throw errors[0];
  }

  async #send(key: string, write: Write<T>): Promise<void> {
    const { feed, limiter, permit, onWritten } = this.#options;
    const { verb, object } = write;
    await limiter.take(permit.ended);
    const before = feed.get(object);
    let stored: T | undefined;
    try {
      stored = await this.#request(verb, object);
    } catch (error) {
      const namespaceIsGoing = hasCode(error, 403, 404) && (error.namespaceTerminating || error.code === 404);
      if (verb === 'create' && namespaceIsGoing) return;
      const refusedOutright = error instanceof ApiError && error.code < 500 && !hasCode(error, 404, 409);
      if (!refusedOutright) this.#doubted.set(key, [...(this.#doubted.get(key) ?? []), object]);
      throw error;
    }
    onWritten(write, before);
    if (!stored || sameContent(object, stored)) return;
    // A slice without its labels would not be known as ours, and each retry would add another.
    if (stored.kind === 'EndpointSlice' && verb === 'create' && !isRecognisable(object, stored)) {
      await this.#request('delete', stored);
    }
    throw new Error(
      `${object.kind} ${object.name} was altered on its way in, probably by an admission webhook`,
    );
  }

  #request(verb: Write['verb'], object: T): Promise<T | undefined> {
    const { api, resource, feed, permit } = this.#options;
    const options = { beforeSend: permit.check };
    return feed.track(object, 'write', () =>
      verb === 'delete'
        ? api.delete(resource, object, options).then(() => undefined)
        : api[verb](resource, toWire(object), options).then((stored) => asSent(object, stored)),
    );
  }
}

function isRecognisable(sent: Published, stored: Published): boolean {
  const serviceName = (object: Published): string | undefined => object.labels.get(Label.serviceName);
  return managerOf(sent) === managerOf(stored) && serviceName(sent) === serviceName(stored);
}
