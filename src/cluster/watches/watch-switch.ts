import { isOlder, NO_VERSION } from '../../model/version.ts';
import type { Cache } from './cache.ts';

/** The key of the one watch that covers all other keys. */
export const WIDE = '';

export type Keys = Pick<ReadonlySet<string>, 'has' | 'keys' | 'size'>;

export interface SwitchOptions {
  /** Starts the narrow watch of one key, or the wide watch. */
  readonly start: (key: string) => Cache;
  /** With more keys than this, one wide watch replaces the narrow ones, until half as many keys are left. */
  readonly maxNarrow: number;
  /** How many narrow watches may run in place of a wide watch that is forbidden. */
  readonly maxWhileForbidden: number;
  /** Called when a watch has started or stopped, or has changed its state. */
  readonly onChange: () => void;
  /** Once this aborts, no watch is started any more. */
  readonly stopped: AbortSignal;
}

/**
 * Covers a changing set of keys with a narrow watch each, or with one wide watch. A key is a namespace, or the name
 * of an object. When it switches to the wide watch, the narrow ones go on serving until the wide list has arrived.
 */
export class WatchSwitch {
  readonly #options: SwitchOptions;
  readonly #caches = new Map<string, Cache>();
  #wanted: Keys = new Set();
  #isScheduled = false;

  constructor(options: SwitchOptions) {
    this.#options = options;
  }

  /** The keys of the running watches. */
  get keys(): string[] {
    return [...this.#caches.keys()];
  }

  cacheFor(key: string): Cache | undefined {
    return this.#caches.get(key) ?? this.#caches.get(WIDE);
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

  #arrange(): void {
    const [{ maxNarrow, maxWhileForbidden, onChange, stopped }, wanted] = [this.#options, this.#wanted];
    if (stopped.aborted) return;
    // The lower threshold keeps a number of keys near the limit from causing one list after another.
    const isWide = wanted.has(WIDE) || wanted.size > (this.#caches.has(WIDE) ? maxNarrow / 2 : maxNarrow);
    for (const key of this.keys) if (key === WIDE ? !isWide : !wanted.has(key)) this.#stop(key);
    const wide = isWide ? this.#start(WIDE) : undefined;

    if (wide?.informer.hasListed && !wide.informer.refusal) {
      this.#retireNarrow(wide);
    } else {
      // The few keys that have just passed the limit get narrow watches too, so they need not wait for the wide list.
      const isFew = !wide || (!wide.informer.hasListed && wanted.size <= maxNarrow * 1.125);
      const limit = isFew ? Infinity : wide.informer.refusal ? maxWhileForbidden : 0;
      for (const key of wanted.keys()) if (this.#caches.size <= limit) this.#start(key);
    }
    onChange();
  }

  /** The narrow watches have delivered changes since the wide list began, so the wide watch must catch up with them. */
  #retireNarrow(wide: Cache): void {
    let version = NO_VERSION;
    for (const [key, { informer }] of this.#caches) {
      if (key === WIDE) continue;
      if (isOlder(version, informer.version)) version = informer.version;
      this.#stop(key);
    }
    if (version !== NO_VERSION) wide.catchUp({ version });
  }

  #start(key: string): Cache {
    let cache = this.#caches.get(key);
    if (cache) return cache;
    this.#caches.set(key, (cache = this.#options.start(key)));
    cache.subscribe(key === WIDE ? () => this.#arrange() : this.#options.onChange);
    return cache;
  }

  #stop(key: string): void {
    this.#caches.get(key)?.stop();
    this.#caches.delete(key);
  }
}
