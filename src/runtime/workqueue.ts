import PQueue from 'p-queue';
import { type Backoff, backoffDelay } from './backoff.ts';
import type { Cancel, Clock } from './clock.ts';
import { FairQueue, Priority } from './fair-queue.ts';

export interface Outcome {
  readonly failed: boolean;
  /** The key does not run again for this long. Unlike a backoff, a cooldown also delays new changes. */
  readonly cooldownMs: number;
  /** The run has not failed, but the key must run again after this long at the latest. */
  readonly recheckMs?: number | undefined;
}

export interface WorkqueueOptions {
  readonly clock: Clock;
  readonly workers: number;
  readonly backoff: Backoff;
  /** Processes one key. It must not reject. */
  readonly work: (key: string) => Promise<Outcome>;
  readonly tenantOf: (key: string) => string;
  /** The keys of a paused tenant wait until `resume` is called and this returns false. */
  readonly isPaused?: (tenant: string) => boolean;
  /** A throttled tenant's runs wait for a rate limiter, so giving it more workers would not speed it up. */
  readonly isThrottled?: (tenant: string) => boolean;
  /** While that other queue has a backlog, this queue uses only an eighth of its workers. */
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
  /** The lane for keys whose last run stalled and then failed, so that they cannot delay the tenant's other keys. */
  readonly hanging: Lane;
  items: number;
}

/** A run that takes longer has stalled: it frees its worker, and then counts only against its own lane's limit. */
const STALL_MS = 500;
/** A conflict or two is routine, so a key keeps its priority through that many failures. */
const PROMPT_RETRIES = 2;

/**
 * A key is queued once however often it is added, never runs twice at a time, and runs again if it was added while it
 * ran. A failing key backs off and is never dropped. Tenants take turns, and none can occupy all workers.
 */
export class Workqueue {
  readonly #options: WorkqueueOptions;
  readonly #items = new Map<string, Item>();
  readonly #tenants = new Map<string, Tenant>();
  readonly #waiting = new FairQueue<Lane>();
  /** Each task of this queue is a turn on a worker. Which key gets the turn is decided only when it starts. */
  readonly #workers: PQueue;
  readonly #runs = new Set<Promise<void>>();
  readonly #runningLanes = new Set<Lane>();
  /** The number of runs that have neither ended nor stalled. */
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

  /** Of several delays, the earliest time and the highest priority win. A run that starts sooner cancels the delay. */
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

  /** Drops the waiting keys, and resolves when the running ones have ended. */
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

  /** Queues the key if it is wanted and free to run. Forgets the key if it has no state left. */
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

  /** Keys in paused or stalled lanes do not count as a backlog, because more workers would not help them. */
  get #hasBacklog(): boolean {
    return this.#waiting.size > 0 && this.#options.clock.now() - this.#lastCrowded < STALL_MS;
  }

  /** A lane that has no run need not yield while few others have one, or one tenant could hold all the workers left. */
  #mustYield({ running }: Lane): boolean {
    const { yieldsTo, workers } = this.#options;
    const inUse = running > 0 ? this.#busy : Math.min(this.#busy, this.#runningLanes.size);
    return yieldsTo !== undefined && inUse >= workers / 8 && yieldsTo.#hasBacklog;
  }

  /** Only one turn is queued at a time. When it starts, it queues the next one. */
  #offerTurn(): void {
    if (this.#isTurnOffered || this.#waiting.size === 0) return;
    const { clock, isPaused } = this.#options;
    const isOpen = (lane: Lane): boolean =>
      lane.running < lane.limit && !this.#mustYield(lane) && !isPaused?.(lane.tenant);
    this.#isTurnOffered = true;
    void this.#workers.add(async () => {
      // p-queue starts a task inside `add`, but the caller must first finish the change that it is reporting. With
      // several keys waiting, the event loop gets a turn too, or syncs without writes would starve the watches and the
      // Lease.
      await (this.#waiting.size > 1 ? clock.nextTurn() : Promise.resolve());
      this.#isTurnOffered = false;
      const key = this.#closed ? undefined : this.#waiting.take(isOpen);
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
      this.#runningLanes.add(lane);
      const run = this.#run(key, item).then(() => {
        cancelCheck();
        if (--lane.running === 0) this.#runningLanes.delete(lane);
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
      // The time that the failed run took counts towards the backoff, or recovery would take a timeout plus a backoff.
      const delay = Math.max(1, backoffDelay(backoff, item.failures) - elapsed);
      this.addAfter(key, delay, item.failures > PROMPT_RETRIES ? Priority.background : priority);
    }
    this.#advance(key, item);
  }
}
