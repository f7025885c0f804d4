import type { Meta } from '../model/objects.ts';
import { isSameVersion, NO_VERSION } from '../model/version.ts';
import { type Backoff, backoffDelay } from '../runtime/backoff.ts';
import { type Clock, sleep } from '../runtime/clock.ts';
import { messageOf } from '../runtime/errors.ts';
import type { Logger } from '../runtime/logger.ts';
import { CatchUps } from './catch-ups.ts';
import type { ListOptions } from './client/pages.ts';
import { Cursor, type Checkpoint } from './cursor.ts';
import { ConnectionError, DecodeError, hasCode, isRefusal, retryAfterOf, TimeoutError } from './errors.ts';
import type { Feed } from './feed.ts';
import type { ListWatch } from './list-watch.ts';

type State =
  | { readonly name: 'listing' }
  | { readonly name: 'watching'; readonly cursor: Cursor }
  /** After a gap, the informer checks that its cursor is still valid, and then that a short watch ends normally. */
  | { readonly name: 'verifying'; readonly cursor: Cursor }
  /** Without a cursor, a list comes next. */
  | { readonly name: 'backing-off'; readonly ms: number; readonly cursor: Cursor | undefined };

/** An unbroken run of failures. Only a successful verification ends it. */
interface Outage {
  readonly since: number;
  /** When contact was lost, unless a list has come in since. */
  lostAt: number | undefined;
  failures: number;
  readonly logged: Set<string>;
}

const RETRY: Backoff = { firstMs: 100, maxMs: 3_000 };
/** The server ends each watch after this long, plus up to a quarter. A watch that stays silent for longer is dead. */
const WATCH_SECONDS = 40;
const GRACE_MS = 8_000;
const TRIAL_WATCH_SECONDS = 1;
/** During a longer gap etcd may have been restored, and a resumed watch would silently follow a different history. */
const SHORT_GAP_MS = 3_000;
const MAX_LOGGED_ERRORS = 8;
const MAX_TURN_MS = 25;

/** Keeps a feed equal to the server: list, then watch, and list again whenever the watch cannot resume. */
export class Informer<T extends Meta = Meta> {
  /** The first list has arrived, and a watch has opened at least once. */
  hasSynced = false;
  /** A watch has opened on a cursor that can be trusted, and nothing has failed since. */
  isConnected = false;
  /** The last 401 or 403, until a list or a watch succeeds. */
  refusal: Error | undefined;

  readonly #listWatch: ListWatch<T>;
  readonly #feed: Feed<T>;
  readonly #clock: Clock;
  readonly #log: Logger;
  readonly #onChange: () => void;
  readonly #catchUps: CatchUps;
  #state: State = { name: 'listing' };
  /** The most recent cursor, which is kept even in the states that have none. */
  #lastCursor: Cursor | undefined;
  #outage: Outage | undefined;
  #currentStep = new AbortController();

  /** `onChange` is called when one of the public fields may have changed. */
  constructor(
    listWatch: ListWatch<T>,
    feed: Feed<T>,
    { clock, log }: { clock: Clock; log: Logger },
    onChange: () => void,
  ) {
    this.#listWatch = listWatch;
    this.#feed = feed;
    this.#clock = clock;
    this.#log = log;
    this.#onChange = onChange;
    this.#catchUps = new CatchUps(clock, () => {
      if (this.#state.name === 'watching' || this.#state.name === 'verifying') this.#currentStep.abort();
    });
  }

  get hasListed(): boolean {
    return this.#lastCursor !== undefined;
  }

  /** Undefined while the informer works. */
  get failingForMs(): number | undefined {
    return this.#outage && this.#clock.now() - this.#outage.since;
  }

  /** Undefined while the feed's contents do not match a cursor, as during a list. */
  get checkpoint(): Checkpoint | undefined {
    return this.#feed.isAhead?.(this.#listWatch.namespace) ? undefined : cursorOf(this.#state)?.checkpoint;
  }

  /** The resourceVersion of the last list or change that has been delivered. */
  get version(): string {
    return this.#lastCursor?.checkpoint.version ?? NO_VERSION;
  }

  /** Delivers nothing once `stop` has aborted. */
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
    this.#catchUps.release(this.#catchUps.all);
  }

  /**
   * Resolves once the feed has reached the checkpoint or, without one, the server's present state. A silent watch proves
   * nothing, because the server's own cache may lag. So if the watch takes too long, the informer lists.
   */
  catchUp(patienceMs: number, checkpoint?: Checkpoint): Promise<void> {
    return new Promise((resolve) => {
      const catchUp = this.#catchUps.add(checkpoint, patienceMs, resolve);
      this.#catchUps.releaseReached(cursorOf(this.#state));
      if (checkpoint || !this.isConnected) return;
      this.#listWatch.peek(undefined, { signal: this.#currentStep.signal }).then(
        ({ head }) => {
          catchUp.checkpoint = { version: head };
          this.#catchUps.releaseReached(cursorOf(this.#state));
        },
        // A failure is ignored here, because the list that follows will report it.
        () => undefined,
      );
    });
  }

  async #step(state: State, signal: AbortSignal): Promise<State> {
    switch (state.name) {
      case 'listing':
        return this.#resumeAt(await this.#list(signal));
      case 'watching': {
        const seconds = Math.floor(WATCH_SECONDS * (1 + Math.random() / 4));
        const tookMs = await this.#watch(state.cursor, seconds, signal, true);
        // A watch that ended early was cut off, and one that ended late means that this process was frozen.
        const wasOnTime = Math.abs(tookMs - seconds * 1000) < SHORT_GAP_MS;
        return this.#resumeAt(state.cursor, wasOnTime ? 'watching' : 'verifying');
      }
      case 'verifying':
        return this.#resumeAt((await this.#verify(state.cursor, signal)) ? state.cursor : undefined);
      case 'backing-off':
        await sleep(this.#clock, state.ms, signal);
        return this.#resumeAt(state.cursor);
    }
  }

  #resumeAt(cursor: Cursor | undefined, next: 'watching' | 'verifying' = 'watching'): State {
    if (!cursor || this.#catchUps.needsList) return { name: 'listing' };
    return { name: this.#outage ? 'verifying' : next, cursor };
  }

  #backOff(error: unknown, cursor: Cursor | undefined): State {
    const { failures } = this.#noteFailure(error);
    // The time that the failed request took counts towards the backoff.
    const ms = Math.max(
      error instanceof TimeoutError ? 0 : backoffDelay(RETRY, failures),
      retryAfterOf(error),
    );
    // Resuming the watch would only run into the same compacted history, or the same bad frame, again.
    const mustList = hasCode(error, 410, 504) || error instanceof DecodeError;
    return { name: 'backing-off', ms, cursor: mustList ? undefined : cursor };
  }

  async #list(signal: AbortSignal): Promise<Cursor> {
    const { namespace } = this.#listWatch;
    const earlier = this.#catchUps.all;
    const objects: T[] = [];
    // Unchanged objects keep their cached copy, so that a relist does not double the heap.
    const collect = (object: T): void => void objects.push(this.#cachedCopy(object) ?? object);
    if (this.hasListed) this.#feed.relisting?.(namespace);
    const cursor = new Cursor(await this.#listWatch.list(collect, this.#listOptions(signal)), objects);
    await this.#deliver(objects, signal);
    this.#lastCursor = cursor;
    this.#feed.replace(objects, namespace, cursor.resourceVersion);
    if (this.#outage) this.#outage.lostAt = undefined;
    this.refusal = undefined;
    this.#onChange();
    this.#catchUps.release(earlier);
    this.#catchUps.releaseReached(cursor);
    return cursor;
  }

  /** Indexing a whole list can take seconds, so the event loop gets a turn now and then. */
  async #deliver(objects: readonly T[], signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    let turnBegan = this.#clock.now();
    for (const object of objects) {
      this.#feed.put(object);
      if (this.#clock.now() - turnBegan < MAX_TURN_MS) continue;
      await this.#clock.nextTurn();
      signal.throwIfAborted();
      turnBegan = this.#clock.now();
    }
  }

  /** Returns whether the cursor can be trusted. A relist waits until a watch works, or it would be repeated in vain. */
  async #verify(cursor: Cursor, signal: AbortSignal): Promise<boolean> {
    const isJustListed = this.#outage && this.#outage.lostAt === undefined;
    if (!isJustListed) {
      const { head, object } = await this.#listWatch.peek(cursor.witness, this.#listOptions(signal));
      if (cursor.isInDoubt(head, object)) {
        this.isConnected = false;
        this.#onChange();
        return false;
      }
    }
    const now = this.#clock.now();
    const isTrusted = now - (this.#outage?.lostAt ?? now) <= SHORT_GAP_MS;
    await this.#watch(cursor, TRIAL_WATCH_SECONDS, signal, isTrusted);
    if (this.#outage?.logged.size) this.#log.info('watch restored', this.#logFields);
    this.#outage = undefined;
    return isTrusted;
  }

  /** Resolves to the number of milliseconds that the watch ran. */
  async #watch(cursor: Cursor, seconds: number, signal: AbortSignal, isTrusted: boolean): Promise<number> {
    const started = this.#clock.now();
    await this.#listWatch.watch({
      resourceVersion: cursor.resourceVersion,
      seconds,
      idleMs: seconds * 1000 + GRACE_MS,
      signal,
      onOpen: () => {
        if (!isTrusted || this.isConnected) return;
        this.hasSynced = this.isConnected = true;
        this.refusal = undefined;
        this.#onChange();
      },
      onEvent: (event) => {
        if (signal.aborted) return;
        if (event.type === 'DELETED') this.#feed.delete(event.read());
        else if (event.type !== 'BOOKMARK') this.#feed.put(this.#cachedCopy(event.meta) ?? event.read());
        cursor.advance(event);
        this.#catchUps.releaseReached(cursor);
      },
    });
    const tookMs = this.#clock.now() - started;
    if (tookMs < TRIAL_WATCH_SECONDS * 900) throw new ConnectionError('the watch was closed early');
    return tookMs;
  }

  #listOptions(signal: AbortSignal): ListOptions {
    return { signal, onStall: (error) => void this.#noteFailure(error) };
  }

  #cachedCopy(meta: Meta): T | undefined {
    const cached = this.#feed.get(meta);
    return cached && isSameVersion(cached, meta) ? cached : undefined;
  }

  get #logFields(): Record<string, unknown> {
    const { plural: resource, namespace } = this.#listWatch;
    return { resource, ...(namespace && { namespace }) };
  }

  #noteFailure(error: unknown): Outage {
    const now = this.#clock.now();
    const outage = (this.#outage ??= { since: now, lostAt: now, failures: 0, logged: new Set() });
    // After a timeout it is unknown when contact was lost, so the gap counts as long.
    outage.lostAt = error instanceof TimeoutError ? -Infinity : (outage.lostAt ?? now);
    const message = messageOf(error);
    // The first failure is not logged, because servers restart and history is compacted all the time.
    if (++outage.failures > 1 && !outage.logged.has(message) && outage.logged.size < MAX_LOGGED_ERRORS) {
      outage.logged.add(message);
      this.#log.warn('cannot list or watch; retrying', { ...this.#logFields, error: message });
    }
    this.isConnected = false;
    if (isRefusal(error)) this.refusal = error;
    this.#onChange();
    return outage;
  }
}

function cursorOf(state: State): Cursor | undefined {
  return state.name === 'listing' ? undefined : state.cursor;
}
