import type { Meta, Named } from '../model/objects.ts';
import { isOlder, isSameVersion } from '../model/version.ts';
import { type Backoff, backoffDelay } from '../runtime/backoff.ts';
import { type Clock, sleep } from '../runtime/clock.ts';
import { messageOf } from '../runtime/errors.ts';
import type { Logger } from '../runtime/logger.ts';
import type { ListOptions } from './client/pages.ts';
import { ConnectionError, DecodeError, hasCode, retryAfterOf, TimeoutError } from './errors.ts';
import type { ListWatch } from './list-watch.ts';

/** Where an informer delivers. */
export interface Feed<T> {
  get(id: Named): T | undefined;
  put(object: T): void;
  delete(object: T): void;
  /** A consistent list is about to start. */
  listing?(namespace: string | undefined): void;
  replace(objects: readonly T[], namespace: string | undefined, resourceVersion: string): void;
}

/** Where a watch resumes. Each event moves it on. */
interface Cursor {
  resourceVersion: string;
}

type State =
  | { readonly name: 'listing' }
  | { readonly name: 'watching'; readonly cursor: Cursor }
  /** A watch so short that its orderly end soon proves that the path works and holds no backlog. */
  | { readonly name: 'probing'; readonly cursor: Cursor }
  /** Without a cursor, a list comes next. */
  | { readonly name: 'backing-off'; readonly ms: number; readonly cursor: Cursor | undefined };

/** An unbroken run of failures. Only a probe ends it. */
interface Outage {
  readonly since: number;
  failures: number;
  logged: string;
}

class RewoundError extends ConnectionError {}

const RETRY: Backoff = { firstMs: 100, maxMs: 3_000 };
/** The server ends each watch after this long, plus up to a quarter. One that stays silent for longer is dead. */
const WATCH_SECONDS = 40;
const GRACE_MS = 8_000;
const PROBE_SECONDS = 1;
const QUIET_MS = 200;

/** Keeps a feed equal to the server: list, then watch, and list again whenever the watch cannot resume. */
export class Informer<T extends Meta = Meta> {
  /** Resolves once the list is in and the watch is open. Rejects if rights are missing; retries go on. */
  readonly synced: Promise<void>;
  readonly #source: ListWatch<T>;
  readonly #feed: Feed<T>;
  readonly #clock: Clock;
  readonly #log: Logger;
  readonly #catchingUp = new Set<() => void>();
  #settleSynced = { resolve: (): void => undefined, reject: (error: unknown): void => void error };
  #state: State = { name: 'listing' };
  #hasListed = false;
  #outage: Outage | undefined;
  #currentStep = new AbortController();

  constructor(source: ListWatch<T>, feed: Feed<T>, { clock, log }: { clock: Clock; log: Logger }) {
    this.#source = source;
    this.#feed = feed;
    this.#clock = clock;
    this.#log = log;
    this.synced = new Promise((resolve, reject) => (this.#settleSynced = { resolve, reject }));
  }

  get hasListed(): boolean {
    return this.#hasListed;
  }

  get failingForMs(): number {
    return this.#outage ? this.#clock.now() - this.#outage.since : 0;
  }

  async run(stop: AbortSignal): Promise<void> {
    stop.addEventListener('abort', () => this.#currentStep.abort());
    while (!stop.aborted) {
      const { signal } = (this.#currentStep = new AbortController());
      try {
        this.#state = await this.#step(this.#state, signal);
      } catch (error) {
        const cursor = cursorOf(this.#state);
        this.#state = signal.aborted ? this.#resumeAt(cursor) : this.#backOff(error, cursor);
      }
    }
    this.#release(this.#catchingUp);
  }

  /** Resolves once the feed holds every change made before this call, without the cost of a list. */
  catchUp(): Promise<void> {
    return new Promise((resolve) => {
      this.#catchingUp.add(resolve);
      if (cursorOf(this.#state)) this.#currentStep.abort();
    });
  }

  async #step(state: State, signal: AbortSignal): Promise<State> {
    switch (state.name) {
      case 'listing':
        return this.#resumeAt({ resourceVersion: await this.#list(signal) });
      case 'watching':
        await this.#watch(state.cursor, WATCH_SECONDS * (1 + Math.random() / 4), signal);
        return this.#resumeAt(state.cursor);
      case 'probing':
        await this.#probe(state.cursor, signal);
        return this.#resumeAt(state.cursor);
      case 'backing-off':
        await sleep(this.#clock, state.ms, signal);
        return this.#resumeAt(state.cursor);
    }
  }

  #resumeAt(cursor: Cursor | undefined): State {
    if (!cursor) return { name: 'listing' };
    return { name: this.#outage || this.#catchingUp.size > 0 ? 'probing' : 'watching', cursor };
  }

  #backOff(error: unknown, cursor: Cursor | undefined): State {
    if (hasCode(error, 401, 403)) this.#settleSynced.reject(error);
    const { failures } = this.#noteFailure(error);
    // Time spent hanging counts as waiting.
    const ms = Math.max(
      error instanceof TimeoutError ? 0 : backoffDelay(RETRY, failures),
      retryAfterOf(error),
    );
    // Resuming would only meet the same gap, or the same bad frame, again.
    const mustList =
      hasCode(error, 410, 504) || error instanceof DecodeError || error instanceof RewoundError;
    return { name: 'backing-off', ms, cursor: mustList ? undefined : cursor };
  }

  async #list(signal: AbortSignal): Promise<string> {
    const { namespace } = this.#source;
    const waiting = [...this.#catchingUp];
    const objects: T[] = [];
    // Keeping the cached copy of what is unchanged means that a relist does not double the heap.
    const collect = (object: T): void => void objects.push(this.#cachedCopy(object) ?? object);
    this.#feed.listing?.(namespace);
    const resourceVersion = await this.#source.list(collect, this.#listOptions(signal));
    this.#feed.replace(objects, namespace, resourceVersion);
    this.#hasListed = true;
    this.#release(waiting);
    return resourceVersion;
  }

  async #probe(cursor: Cursor, signal: AbortSignal): Promise<void> {
    const waiting = [...this.#catchingUp];
    const head = await this.#source.head(this.#listOptions(signal));
    if (isOlder(head, cursor.resourceVersion)) {
      throw new RewoundError('the server has gone back in time, as after a restore of etcd');
    }
    let lastEvent = -Infinity;
    const releaseAtHead = (): void => {
      if (!isOlder(cursor.resourceVersion, head)) this.#release(waiting);
    };
    releaseAtHead();
    await this.#watch(cursor, PROBE_SECONDS, signal, () => {
      lastEvent = this.#clock.now();
      releaseAtHead();
    });
    // A quiet resource never reaches the head, which all resources share. Its backlog is over when events stop.
    if (this.#clock.now() - lastEvent >= QUIET_MS) this.#release(waiting);
    if (this.#outage?.logged) this.#log.info('watch restored', { resource: this.#source.plural });
    this.#outage = undefined;
  }

  async #watch(cursor: Cursor, seconds: number, signal: AbortSignal, afterEvent?: () => void): Promise<void> {
    const started = this.#clock.now();
    await this.#source.watch({
      resourceVersion: cursor.resourceVersion,
      seconds: Math.floor(seconds),
      idleMs: seconds * 1000 + GRACE_MS,
      signal,
      onOpen: this.#settleSynced.resolve,
      onEvent: ({ type, meta, read }) => {
        if (type === 'DELETED') this.#feed.delete(read());
        else if (type !== 'BOOKMARK') this.#feed.put(this.#cachedCopy(meta) ?? read());
        cursor.resourceVersion = meta.resourceVersion;
        afterEvent?.();
      },
    });
    if (this.#clock.now() - started < PROBE_SECONDS * 900)
      throw new ConnectionError('the watch was closed early');
  }

  #listOptions(signal: AbortSignal): ListOptions {
    return { signal, onStall: (error) => void this.#noteFailure(error) };
  }

  #cachedCopy(meta: Meta): T | undefined {
    const cached = this.#feed.get(meta);
    return cached && isSameVersion(cached, meta) ? cached : undefined;
  }

  #release(waiting: Iterable<() => void>): void {
    for (const resolve of waiting) if (this.#catchingUp.delete(resolve)) resolve();
  }

  #noteFailure(error: unknown): Outage {
    const outage = (this.#outage ??= { since: this.#clock.now(), failures: 0, logged: '' });
    const message = messageOf(error);
    // One failure is routine: servers restart, and history is compacted.
    if (++outage.failures > 1 && message !== outage.logged) {
      outage.logged = message;
      this.#log.warn('cannot list or watch; retrying', { resource: this.#source.plural, error: message });
    }
    return outage;
  }
}

function cursorOf(state: State): Cursor | undefined {
  return state.name === 'listing' ? undefined : state.cursor;
}
