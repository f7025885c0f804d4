import PQueue from 'p-queue';
import { type Backoff, backoffDelay } from './backoff.ts';
import type { Cancel, Clock } from './clock.ts';
import { FairQueue, Priority } from './fair-queue.ts';

export interface Outcome {
  readonly failed: boolean;
  /** The key does not run again for this long. Unlike the backoff, that holds for new changes too. */
  readonly cooldownMs: number;
  /** It has not failed, but is to run again after this long at the latest. */
  readonly recheckMs?: number | undefined;
}

export interface WorkqueueOptions {
  readonly clock: Clock;
  readonly workers: number;
  readonly backoff: Backoff;
  /** Must not reject. */
  readonly work: (key: string) => Promise<Outcome>;
  readonly tenantOf: (key: string) => string;
  /** Its keys wait, until `resume` finds that they need not. */
  readonly isPaused?: (tenant: string) => boolean;
  /** Its work is slow because it waits for a share of something. More workers would only lengthen that line. */
  readonly isThrottled?: (tenant: string) => boolean;
  /** While that one has a backlog, this one uses an eighth of its workers. */
  readonly yieldsTo?: Workqueue | undefined;
  readonly observer?: WorkqueueObserver;
}

export interface WorkqueueObserver {
  added(): void;
  retried(): void;
  worked(waitedMs: number, workedMs: number): void;
}

interface Item {
  lane: Lane;
  /** Set while the key waits for a worker, or for its present run to end. */
  wanted: { readonly priority: Priority; readonly since: number } | undefined;
  startedAt: number | undefined;
  timer: { readonly due: number; readonly cancel: Cancel; priority: Priority } | undefined;
  failures: number;
  /** Set during the cooldown that its last run asked for. */
  cancelCooldown: Cancel | undefined;
}

interface Lane {
  readonly tenant: string;
  readonly limit: number;
  running: number;
}

interface Tenant {
  readonly usual: Lane;
  /** For keys whose last run hung and failed, so that they cannot keep the tenant's others waiting. */
  readonly hanging: Lane;
  items: number;
}

/** A run that takes longer gives up its worker, and from then on counts only against its own lane. */
const STALL_MS = 500;
/** A conflict or two is routine, so a key keeps its priority through that many failures. */
const PROMPT_RETRIES = 2;

/**
 * A key waits once however often it is added, is never worked on twice at a time, and runs again if it
 * was added meanwhile. A failing key backs off and is never given up. Tenants take turns, and none can
 * hold all workers.
 */
export class Workqueue {
  readonly #options: WorkqueueOptions;
  readonly #items = new Map<string, Item>();
  readonly #tenants = new Map<string, Tenant>();
  readonly #waiting = new FairQueue<Lane>();
  /** Its tasks are turns. Which key gets one is decided only when it starts. */
  readonly #workers: PQueue;
  readonly #runs = new Set<Promise<void>>();
  /** Runs that have neither ended nor stalled. */
  #busy = 0;
  /** When a run last began with half of the workers busy. */
  #lastCrowded = -Infinity;
  #isTurnOffered = false;
  #closed = false;

  constructor(options: WorkqueueOptions) {
    this.#options = options;
    this.#workers = new PQueue({ concurrency: options.workers });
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

  /** Of several delays the earliest wins, with the highest priority. A run that starts sooner takes the delayed one's place. */
  addAfter(key: string, ms: number, priority: Priority = Priority.change): void {
    if (ms <= 0) return this.add(key, priority);
    if (this.#closed) return;
    const item = this.#item(key);
    const due = this.#options.clock.now() + ms;
    const highest = Math.max(priority, item.timer?.priority ?? priority) as Priority;
    if (item.timer && item.timer.due <= due) return void (item.timer.priority = highest);
    item.timer?.cancel();
    const cancel = this.#options.clock.after(ms, () => {
      item.timer = undefined;
      this.add(key, timer.priority);
    });
    const timer = (item.timer = { due, cancel, priority: highest });
  }

  /** To be called when a tenant is no longer paused. */
  resume(): void {
    this.#offerTurn();
  }

  /** Drops what waits, and resolves when what runs has ended. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const { timer, cancelCooldown } of this.#items.values()) {
      timer?.cancel();
      cancelCooldown?.();
    }
    await Promise.all(this.#runs);
  }

  #item(key: string): Item {
    let item = this.#items.get(key);
    if (!item) {
      const tenant = this.#tenant(this.#options.tenantOf(key));
      tenant.items++;
      item = {
        lane: tenant.usual,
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

  #tenant(name: string): Tenant {
    let tenant = this.#tenants.get(name);
    if (!tenant) {
      const lane = (share: number): Lane => ({
        tenant: name,
        limit: Math.ceil(this.#options.workers * share),
        running: 0,
      });
      this.#tenants.set(name, (tenant = { usual: lane(3 / 4), hanging: lane(1 / 2), items: 0 }));
    }
    return tenant;
  }

  /** Lines the key up if it is wanted and free to run, and forgets it if nothing is left to remember. */
  #advance(key: string, item: Item): void {
    if (item.startedAt !== undefined || item.cancelCooldown) return;
    if (item.wanted) {
      this.#waiting.add(key, item.lane, item.wanted.priority);
      this.#offerTurn();
    } else if (!item.timer) {
      this.#items.delete(key);
      if (--this.#tenant(item.lane.tenant).items === 0) this.#tenants.delete(item.lane.tenant);
    }
  }

  /** Keys that wait behind paused or hanging ones are no backlog: more room would not help them. */
  get #hasBacklog(): boolean {
    return this.#waiting.size > 0 && this.#options.clock.now() - this.#lastCrowded < STALL_MS;
  }

  get #mustYield(): boolean {
    const { yieldsTo, workers } = this.#options;
    return yieldsTo !== undefined && this.#busy >= workers / 8 && yieldsTo.#hasBacklog;
  }

  /** One turn is on offer at a time, and whoever takes it offers the next. */
  #offerTurn(): void {
    if (this.#isTurnOffered || this.#waiting.size === 0) return;
    const { clock, isPaused } = this.#options;
    const isOpen = ({ tenant, running, limit }: Lane): boolean => running < limit && !isPaused?.(tenant);
    this.#isTurnOffered = true;
    void this.#workers.add(async () => {
      // p-queue starts a task inside `add`. The caller must first finish the change that it is reporting.
      // A row of keys that need no write would hold up watches and the Lease. A lone key skips that wait.
      await (this.#waiting.size > 1 ? clock.nextTurn() : Promise.resolve());
      this.#isTurnOffered = false;
      const key = this.#closed || this.#mustYield ? undefined : this.#waiting.take(isOpen);
      if (key === undefined) return;
      const freed = this.#occupyWorker(key, this.#item(key));
      this.#offerTurn();
      await freed;
    });
  }

  /** Resolves when the run has ended or stalled. */
  #occupyWorker(key: string, item: Item): Promise<void> {
    const { clock, workers, isThrottled } = this.#options;
    const { lane } = item;
    return new Promise((resolve) => {
      let isBusy = true;
      const free = (): void => {
        if (isBusy) this.#busy--;
        isBusy = false;
        this.#offerTurn();
        resolve();
      };
      const checkStall = (): void => {
        if (isThrottled?.(lane.tenant)) cancelCheck = clock.after(STALL_MS, checkStall);
        else free();
      };
      let cancelCheck = clock.after(STALL_MS, checkStall);
      if (++this.#busy >= workers / 2) this.#lastCrowded = clock.now();
      lane.running++;
      const run = this.#run(key, item).then(() => {
        cancelCheck();
        lane.running--;
        this.#runs.delete(run);
        free();
      });
      this.#runs.add(run);
    });
  }

  async #run(key: string, item: Item): Promise<void> {
    const { clock, work, backoff, observer } = this.#options;
    const startedAt = clock.now();
    const { since = startedAt, priority = Priority.background } = item.wanted ?? {};
    item.timer?.cancel();
    item.timer = item.wanted = undefined;
    item.startedAt = startedAt;
    const { failed, cooldownMs, recheckMs } = await work(key);
    const elapsed = clock.now() - startedAt;
    item.startedAt = undefined;
    observer?.worked(startedAt - since, elapsed);
    if (this.#closed) return;

    if (cooldownMs > 0) {
      item.cancelCooldown = clock.after(cooldownMs, () => {
        item.cancelCooldown = undefined;
        this.#advance(key, item);
      });
    }
    item.failures = failed ? item.failures + 1 : 0;
    item.lane = this.#tenant(item.lane.tenant)[failed && elapsed >= STALL_MS ? 'hanging' : 'usual'];
    if (recheckMs) this.addAfter(key, recheckMs, Priority.background);
    if (failed) {
      observer?.retried();
      // Time spent hanging counts as waiting, or recovery would take a timeout plus a backoff.
      const delay = Math.max(1, backoffDelay(backoff, item.failures) - elapsed);
      this.addAfter(key, delay, item.failures > PROMPT_RETRIES ? Priority.background : priority);
    }
    this.#advance(key, item);
  }
}
