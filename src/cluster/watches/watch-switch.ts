import { isOlder } from '../../model/version.ts';
import type { Cancel, Clock } from '../../runtime/clock.ts';
import type { Cache } from './cache.ts';

/** The key of the one watch that covers all other keys. */
export const WIDE = '';

export type Keys = Pick<ReadonlySet<string>, 'has' | 'keys' | 'size'>;

/** How often a watch that waits to take over is compared with those that it will replace. */
const COMPARE_MS = 250;

export interface SwitchOptions {
  readonly clock: Clock;
  /** Starts the narrow watch of one key, or the wide watch. */
  readonly start: (key: string) => Cache;
  /** With more keys than this, one wide watch replaces the narrow ones, until half as many keys are left. */
  readonly maxNarrow: number;
  /** How many narrow watches may run in place of a wide watch that is forbidden. */
  readonly maxWhileForbidden: number;
  /** Whether the two watches hold the same versions of a key's objects. */
  readonly agree: (key: string, successor: Cache, predecessor: Cache) => boolean;
  /** Called when a watch has started, stopped or taken over, or has changed its state. */
  readonly onChange: () => void;
  /** Once this aborts, no watch is started any more. */
  readonly stopped: AbortSignal;
}

/**
 * Covers a changing set of keys with a narrow watch each, or with one wide watch. A key is a namespace, or the name
 * of an object. At a switch in either direction, the old watches go on serving until the new ones have caught up with
 * them, so no key waits and none goes back to an older state.
 */
export class WatchSwitch {
  readonly #options: SwitchOptions;
  readonly #caches = new Map<string, Cache>();
  #wanted: Keys = new Set();
  /** Which watch serves a key that has both a narrow watch and the wide one. */
  #serving: 'narrow' | 'wide' = 'narrow';
  #isScheduled = false;
  #cancelComparison: Cancel | undefined;

  constructor(options: SwitchOptions) {
    this.#options = options;
  }

  /** The keys of the running watches. */
  get keys(): string[] {
    return [...this.#caches.keys()];
  }

  cacheFor(key: string): Cache | undefined {
    const [narrow, wide] = [this.#caches.get(key), this.#caches.get(WIDE)];
    return this.#serving === 'wide' ? wide : (narrow ?? wide);
  }

  /** The keys that the watch with this key covers, but that another watch serves. */
  servedByOthers(key: string): string[] {
    if (key === WIDE) return this.#serving === 'narrow' ? this.#narrowKeys : [];
    return this.#serving === 'wide' ? [key] : [];
  }

  /** Takes effect in a microtask, because a list brings many keys at once and only their final number matters. */
  cover(keys: Keys): void {
    this.#wanted = keys;
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    queueMicrotask(() => {
      this.#isScheduled = false;
      this.#arrange();
    });
  }

  get #narrowKeys(): string[] {
    return this.keys.filter((key) => key !== WIDE);
  }

  #arrange(): void {
    const [{ clock, maxNarrow, onChange, stopped }, wanted] = [this.#options, this.#wanted];
    this.#cancelComparison?.();
    if (stopped.aborted) return;
    for (const key of this.#narrowKeys) if (!wanted.has(key)) this.#stop(key);
    // The lower threshold keeps a number of keys near the limit from causing one list after another.
    if (wanted.has(WIDE) || wanted.size > (this.#caches.has(WIDE) ? maxNarrow / 2 : maxNarrow)) this.#widen();
    else this.#narrow();
    const isSwitching = this.#caches.size > 1 && works(this.#caches.get(WIDE));
    if (isSwitching) this.#cancelComparison = clock.after(COMPARE_MS, () => this.#arrange());
    onChange();
  }

  #widen(): void {
    const [{ maxNarrow, maxWhileForbidden }, wanted] = [this.#options, this.#wanted];
    const wide = this.#start(WIDE);
    const { refusal, hasListed } = wide.informer;
    if (
      this.#serving === 'wide' ||
      (works(wide) && this.#narrowKeys.every((key) => this.#mayTakeOver(WIDE, key)))
    ) {
      for (const key of this.#narrowKeys) this.#stop(key);
      this.#serving = refusal ? 'narrow' : 'wide';
    }
    // The few keys that have just passed the limit get narrow watches too, so they need not wait for the wide list.
    const isFew = !hasListed && wanted.size <= maxNarrow * 1.125;
    const limit = isFew ? Infinity : refusal ? maxWhileForbidden : 0;
    for (const key of wanted.keys()) if (this.#caches.size <= limit) this.#start(key);
  }

  #narrow(): void {
    for (const key of this.#wanted.keys()) this.#start(key);
    const mustWait =
      this.#serving === 'wide' &&
      works(this.#caches.get(WIDE)) &&
      !this.#narrowKeys.every((key) => this.#mayTakeOver(key, WIDE));
    if (mustWait) return;
    this.#serving = 'narrow';
    this.#stop(WIDE);
  }

  /** A quiet watch's version lags although it has missed nothing, so equal contents are proof too. */
  #mayTakeOver(successorKey: string, predecessorKey: string): boolean {
    const [successor, predecessor] = [this.#caches.get(successorKey), this.#caches.get(predecessorKey)];
    if (!works(successor) || !predecessor) return false;
    return (
      !isOlder(successor.informer.version, predecessor.informer.version) ||
      this.#options.agree(successorKey || predecessorKey, successor, predecessor)
    );
  }

  #start(key: string): Cache {
    let cache = this.#caches.get(key);
    if (cache) return cache;
    this.#caches.set(key, (cache = this.#options.start(key)));
    cache.subscribe(() => (this.#caches.has(WIDE) ? this.#arrange() : this.#options.onChange()));
    return cache;
  }

  #stop(key: string): void {
    this.#caches.get(key)?.stop();
    this.#caches.delete(key);
  }
}

function works(cache: Cache | undefined): cache is Cache {
  return cache !== undefined && cache.isComplete && cache.informer.isConnected;
}
