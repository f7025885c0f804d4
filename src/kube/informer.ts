import { isSameVersion, type Meta, type Named } from '../model/objects.ts';
import { type Backoff, backoffDelay } from '../runtime/backoff.ts';
import { type Clock, sleep } from '../runtime/clock.ts';
import { messageOf } from '../runtime/errors.ts';
import type { Logger } from '../runtime/logger.ts';
import type { Api, Scope } from './client/api.ts';
import { ConnectionError, DecodeError, hasCode, retryAfterOf, TimeoutError } from './errors.ts';
import type { ListOptions } from './client/pages.ts';
import type { Resource } from './resources.ts';

/** Where an informer delivers. */
export interface Feed<T> {
  get(id: Named): T | undefined;
  put(object: T): void;
  delete(object: T): void;
  /** A consistent list is about to start. */
  listing?(namespace: string | undefined): void;
  replace(objects: readonly T[], namespace: string | undefined, resourceVersion: string): void;
}

export interface Connection {
  readonly api: Api;
  readonly clock: Clock;
  readonly log: Logger;
}

const RETRY: Backoff = { firstMs: 100, maxMs: 3_000 };
/** The server ends each watch after this long, plus up to a quarter. One that stays silent for longer is dead. */
const WATCH_SECONDS = 40;
const GRACE_MS = 8_000;
/** A probe is a watch so short that its orderly end soon proves that the path works and holds no backlog. */
const PROBE_SECONDS = 1;
const QUIET_MS = 200;

/** Keeps a feed equal to the server: list, then watch, and list again whenever the watch cannot resume. */
export class Informer<T extends Meta = Meta> {
  /** Resolves once the list is in and the watch is open. Rejects if rights are missing; retries go on. */
  readonly synced: Promise<void>;
  readonly #connection: Connection;
  readonly #resource: Resource<T>;
  readonly #scope: Scope;
  readonly #feed: Feed<T>;
  #settleSynced = { resolve: (): void => undefined, reject: (error: unknown): void => void error };
  /** Where the next watch resumes. Undefined: a list is due. */
  #position: string | undefined;
  #failure: { readonly since: number; count: number; message: string } | undefined;
  #catchingUp: (() => void)[] = [];
  #attempt = new AbortController();
  #stopped = false;

  constructor(connection: Connection, resource: Resource<T>, scope: Scope, feed: Feed<T>) {
    this.#connection = connection;
    this.#resource = resource;
    this.#scope = scope;
    this.#feed = feed;
    this.synced = new Promise((resolve, reject) => (this.#settleSynced = { resolve, reject }));
    void this.#run();
  }

  get failingForMs(): number {
    return this.#failure ? this.#connection.clock.now() - this.#failure.since : 0;
  }

  /** Resolves once the feed holds every change made before this call, without the cost of a list. */
  catchUp(): Promise<void> {
    return new Promise((resolve) => {
      this.#catchingUp.push(resolve);
      if (this.#position !== undefined) this.#attempt.abort();
    });
  }

  stop(): void {
    this.#stopped = true;
    this.#attempt.abort();
    this.#release(this.#catchingUp);
  }

  async #run(): Promise<void> {
    while (!this.#stopped) {
      const { signal } = (this.#attempt = new AbortController());
      try {
        if (this.#position === undefined) await this.#list(signal);
        else if (this.#failure || this.#catchingUp.length > 0) await this.#probe(this.#position, signal);
        else await this.#watch(this.#position, WATCH_SECONDS * (1 + Math.random() / 4), signal);
      } catch (error) {
        if (!signal.aborted) await sleep(this.#connection.clock, this.#failed(error), signal);
      }
    }
  }

  async #list(signal: AbortSignal): Promise<void> {
    const waiting = [...this.#catchingUp];
    const objects: T[] = [];
    // Keeping the cached copy of what is unchanged means that a relist does not double the heap.
    const collect = (object: T): void => void objects.push(this.#cachedCopy(object) ?? object);
    this.#feed.listing?.(this.#scope.namespace);
    const options = this.#listOptions(signal);
    const resourceVersion = await this.#connection.api.list(this.#resource, this.#scope, collect, options);
    this.#feed.replace(objects, this.#scope.namespace, resourceVersion);
    this.#position = resourceVersion;
    this.#release(waiting);
  }

  async #probe(position: string, signal: AbortSignal): Promise<void> {
    const { api, clock, log } = this.#connection;
    const waiting = [...this.#catchingUp];
    const head = Number(await api.head(this.#resource, this.#scope, this.#listOptions(signal)));
    if (head < Number(position)) {
      this.#position = undefined;
      throw new ConnectionError('the server has gone back in time, as after a restore of etcd');
    }
    let lastEvent = -Infinity;
    const releaseAtHead = (): void => {
      if (Number(this.#position) >= head) this.#release(waiting);
    };
    releaseAtHead();
    await this.#watch(position, PROBE_SECONDS, signal, () => {
      lastEvent = clock.now();
      releaseAtHead();
    });
    // A quiet resource never reaches the head, which all resources share. Its backlog is over when events stop.
    if (clock.now() - lastEvent >= QUIET_MS) this.#release(waiting);
    if (this.#failure?.message) log.info('watch restored', { resource: this.#resource.plural });
    this.#failure = undefined;
  }

  async #watch(
    resourceVersion: string,
    seconds: number,
    signal: AbortSignal,
    afterEvent?: () => void,
  ): Promise<void> {
    const { api, clock } = this.#connection;
    const started = clock.now();
    await api.watch(this.#resource, this.#scope, {
      resourceVersion,
      seconds: Math.floor(seconds),
      idleMs: seconds * 1000 + GRACE_MS,
      signal,
      onOpen: this.#settleSynced.resolve,
      onEvent: ({ type, meta, read }) => {
        if (type === 'DELETED') this.#feed.delete(this.#resource.project(read()));
        else if (type !== 'BOOKMARK')
          this.#feed.put(this.#cachedCopy(meta) ?? this.#resource.project(read()));
        this.#position = meta.resourceVersion;
        afterEvent?.();
      },
    });
    if (clock.now() - started < PROBE_SECONDS * 900) throw new ConnectionError('the watch was closed early');
  }

  #listOptions(signal: AbortSignal): ListOptions {
    return { signal, onStall: (error) => void this.#failed(error) };
  }

  #cachedCopy(meta: Meta): T | undefined {
    const cached = this.#feed.get(meta);
    return cached && isSameVersion(cached, meta) ? cached : undefined;
  }

  #release(waiting: readonly (() => void)[]): void {
    for (const resolve of waiting) resolve();
    this.#catchingUp = this.#catchingUp.filter((resolve) => !waiting.includes(resolve));
  }

  /** Returns how long to wait. */
  #failed(error: unknown): number {
    const { clock, log } = this.#connection;
    if (hasCode(error, 401, 403)) this.#settleSynced.reject(error);
    // Resuming would only meet the same gap, or the same bad frame, again.
    if (hasCode(error, 410, 504) || error instanceof DecodeError) this.#position = undefined;

    const failure = (this.#failure ??= { since: clock.now(), count: 0, message: '' });
    const message = messageOf(error);
    // One failure is routine: servers restart, and history is compacted.
    if (++failure.count > 1 && message !== failure.message) {
      failure.message = message;
      log.warn('cannot list or watch; retrying', { resource: this.#resource.plural, error: message });
    }
    // Time spent hanging counts as waiting.
    const backoff = error instanceof TimeoutError ? 0 : backoffDelay(RETRY, failure.count);
    return Math.max(backoff, retryAfterOf(error));
  }
}
