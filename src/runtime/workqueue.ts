import PQueue from 'p-queue';
import { type Backoff, backoffDelay } from './backoff.ts';
import type { Cancel, Clock } from './clock.ts';

export const Priority = { background: 0, change: 1 } as const;
export type Priority = (typeof Priority)[keyof typeof Priority];

export interface Outcome {
  readonly failed: boolean;
  /** The key does not run again for this long. Unlike the backoff, that holds for new changes too. */
  readonly cooldownMs: number;
}

export interface WorkqueueOptions {
  readonly clock: Clock;
  readonly workers: number;
  readonly backoff: Backoff;
  /** Must not reject. */
  readonly work: (key: string) => Promise<Outcome>;
  readonly observer?: WorkqueueObserver;
}

export interface WorkqueueObserver {
  added(): void;
  retried(): void;
  worked(waitedMs: number, workedMs: number): void;
}

interface Item {
  /** Set while the key waits for a worker, or for its present run to end. */
  wanted: { readonly priority: Priority; readonly since: number } | undefined;
  startedAt: number | undefined;
  timer: { readonly due: number; readonly cancel: Cancel } | undefined;
  failures: number;
  /** Set during the cooldown that its last run asked for. */
  cancelCooldown: Cancel | undefined;
}

/**
 * A key waits once however often it is added, is never worked on twice at a time, and runs again if it
 * was added meanwhile. A failing key backs off and is never given up.
 */
export class Workqueue {
  readonly #options: WorkqueueOptions;
  readonly #items = new Map<string, Item>();
  readonly #pool: PQueue;
  /** Failing keys have workers of their own, so that they cannot keep healthy ones waiting. */
  readonly #retryPool: PQueue;
  #closed = false;

  constructor(options: WorkqueueOptions) {
    this.#options = options;
    this.#pool = new PQueue({ concurrency: options.workers });
    this.#retryPool = new PQueue({ concurrency: Math.ceil(options.workers / 2) });
  }

  /** How many keys wait for a worker, and for how many milliseconds each running one has run. */
  stats(): { depth: number; running: number[] } {
    const now = this.#options.clock.now();
    const items = [...this.#items.values()];
    return {
      depth: items.filter(({ wanted }) => wanted).length,
      running: items.flatMap(({ startedAt }) => (startedAt === undefined ? [] : [now - startedAt])),
    };
  }

  add(key: string, priority: Priority = Priority.change): void {
    if (this.#closed) return;
    const item = this.#item(key);
    if (item.wanted && item.wanted.priority >= priority) return;
    if (!item.wanted) this.#options.observer?.added();
    item.wanted = { priority, since: item.wanted?.since ?? this.#options.clock.now() };
    this.#advance(key, item);
  }

  /** Of several delays the earliest wins. A run that starts sooner takes the delayed one's place. */
  addAfter(key: string, ms: number, priority: Priority = Priority.change): void {
    if (ms <= 0) return this.add(key, priority);
    if (this.#closed) return;
    const item = this.#item(key);
    const due = this.#options.clock.now() + ms;
    if (item.timer && item.timer.due <= due) return;
    item.timer?.cancel();
    const cancel = this.#options.clock.after(ms, () => {
      item.timer = undefined;
      this.add(key, priority);
    });
    item.timer = { due, cancel };
  }

  /** Drops what waits, and resolves when what runs has ended. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const { timer, cancelCooldown } of this.#items.values()) {
      timer?.cancel();
      cancelCooldown?.();
    }
    this.#pool.clear();
    this.#retryPool.clear();
    await Promise.all([this.#pool.onIdle(), this.#retryPool.onIdle()]);
  }

  #item(key: string): Item {
    let item = this.#items.get(key);
    if (!item) {
      item = {
        wanted: undefined,
        startedAt: undefined,
        timer: undefined,
        failures: 0,
        cancelCooldown: undefined,
      };
      this.#items.set(key, item);
    }
    return item;
  }

  /** Hands the key to a pool if it is wanted and free to run, and forgets it if nothing is left to remember. */
  #advance(key: string, item: Item): void {
    const { wanted } = item;
    if (item.startedAt !== undefined || item.cancelCooldown) return;
    if (!wanted) {
      if (!item.timer) this.#items.delete(key);
      return;
    }
    const pool = item.failures > 0 ? this.#retryPool : this.#pool;
    // Raising a task's priority is a linear search in p-queue. So a second task is added, and the first lapses.
    void pool.add(
      async () => {
        // p-queue starts a task inside `add`. The caller must first finish the change that it is reporting.
        // A row of keys that need no write would hold up watches and the Lease. A lone key skips that wait.
        await (pool.size > 0 ? this.#options.clock.nextTurn() : Promise.resolve());
        if (item.wanted === wanted && !this.#closed) await this.#run(key, item, wanted.since);
      },
      { priority: wanted.priority },
    );
  }

  async #run(key: string, item: Item, waitingSince: number): Promise<void> {
    const { clock, work, backoff, observer } = this.#options;
    const startedAt = clock.now();
    item.timer?.cancel();
    item.timer = item.wanted = undefined;
    item.startedAt = startedAt;
    const { failed, cooldownMs } = await work(key);
    const elapsed = clock.now() - startedAt;
    item.startedAt = undefined;
    observer?.worked(startedAt - waitingSince, elapsed);
    if (this.#closed) return;

    if (cooldownMs > 0) {
      item.cancelCooldown = clock.after(cooldownMs, () => {
        item.cancelCooldown = undefined;
        this.#advance(key, item);
      });
    }
    item.failures = failed ? item.failures + 1 : 0;
    if (failed) {
      observer?.retried();
      // Time spent hanging counts as waiting, or recovery would take a timeout plus a backoff.
      this.addAfter(key, Math.max(1, backoffDelay(backoff, item.failures) - elapsed), Priority.background);
    }
    this.#advance(key, item);
  }
}
