import { isDeepStrictEqual } from 'node:util';
import { type Answer, answerId } from '../cluster/view/answer.ts';
import type { Store } from '../indexes/store.ts';
import { keyOf, type Named } from '../model/objects.ts';
import { type Clock, sleep } from '../runtime/clock.ts';
import { RateLimiter } from '../runtime/rate-limiter.ts';

/** One attempt at a query. It never rejects, and it ends within a timeout of its own. Without a value, the last one stays. */
export type Attempt<T> = () => Promise<{ readonly value: T | undefined; readonly againInMs: number }>;

interface Identified {
  readonly id: string;
  /** When this changes to another value that is not empty, the next attempt is made at once. */
  readonly urgency?: string;
}

const BURST = 10;
/** Even an urgent attempt waits this long after the last, so that a server whose answers flap causes no busy loop. */
const MIN_GAP_MS = 50;

/** One query of one Service, for as long as that Service has it. */
export class Poll<Query> {
  /** The latest version of the query. Its id never changes. */
  query: Query;
  readonly #stopper = new AbortController();
  #isWoken = false;
  #endPause: (() => void) | undefined;

  constructor(query: Query) {
    this.query = query;
  }

  get stopped(): AbortSignal {
    return this.#stopper.signal;
  }

  stop(): void {
    this.#stopper.abort();
    this.wake();
  }

  /** Cuts the pause short. An attempt that is under way may have asked too early, so the next one follows it at once. */
  wake(): void {
    this.#isWoken = true;
    this.#endPause?.();
  }

  async pause(clock: Clock, ms: number): Promise<void> {
    if (!this.#isWoken) {
      await new Promise<void>((resolve) => {
        const cancel = clock.after(ms, resolve);
        this.#endPause = () => resolve(cancel());
      });
    }
    this.#isWoken = false;
  }
}

interface Polled<Query> {
  /** By the id of the query. */
  readonly polls: Map<string, Poll<Query>>;
  /** Settles when the last of the Service's waiting attempts has had its turn. */
  lastTurn: Promise<void>;
}

/**
 * Repeats the queries of Services, and feeds a store with the answers. It limits how fast attempts start, not how
 * many run, so a host that never answers takes no more from the others than one that does. Namespaces take turns,
 * and so do the Services within one.
 */
export class Poller<Query extends Identified, T> {
  readonly #clock: Clock;
  readonly #answers: Store<Answer<T>>;
  readonly #limiter: RateLimiter;
  readonly #attemptsAt: (poll: Poll<Query>) => Attempt<T>;
  readonly #services = new Map<string, Polled<Query>>();

  constructor(
    clock: Clock,
    answers: Store<Answer<T>>,
    perSecond: number,
    attemptsAt: (poll: Poll<Query>) => Attempt<T>,
  ) {
    this.#clock = clock;
    this.#answers = answers;
    this.#limiter = new RateLimiter(clock, perSecond, BURST);
    this.#attemptsAt = attemptsAt;
  }

  /** Replaces the Service's queries. A query that it already had goes on undisturbed. */
  follow(service: Named, queries: readonly Query[]): void {
    if (queries.length === 0 && this.#services.size === 0) return;
    const key = keyOf(service);
    const polled = this.#services.get(key) ?? {
      polls: new Map<string, Poll<Query>>(),
      lastTurn: Promise.resolve(),
    };
    const wanted = new Map(queries.map((query) => [query.id, query]));
    for (const [id, poll] of polled.polls) {
      if (wanted.has(id)) continue;
      poll.stop();
      polled.polls.delete(id);
    }
    for (const [id, query] of wanted) {
      const poll = polled.polls.get(id);
      if (!poll) {
        void this.#run(service, new Poll(query), polled);
        continue;
      }
      if (query.urgency && query.urgency !== poll.query.urgency) poll.wake();
      poll.query = query;
    }
    if (wanted.size > 0) this.#services.set(key, polled);
    else this.#services.delete(key);
  }

  /** Stops all queries, and forgets their answers. */
  stop(): void {
    for (const { polls } of this.#services.values()) for (const poll of polls.values()) poll.stop();
    this.#services.clear();
  }

  async #run(service: Named, poll: Poll<Query>, polled: Polled<Query>): Promise<void> {
    const [clock, { stopped }, id] = [this.#clock, poll, answerId(service, poll.query.id)];
    const attempt = this.#attemptsAt(poll);
    polled.polls.set(poll.query.id, poll);
    stopped.addEventListener('abort', () => this.#answers.delete(id));
    for (;;) {
      await (polled.lastTurn = polled.lastTurn.then(() => this.#limiter.take(service.namespace, stopped)));
      if (stopped.aborted) return;
      const began = clock.now();
      const { value, againInMs } = await attempt();
      if (stopped.aborted) return;
      if (value !== undefined && !isDeepStrictEqual(value, this.#answers.get(id)?.value))
        this.#answers.put({ ...id, service, value });
      await poll.pause(clock, Math.max(0, began + againInMs - clock.now()));
      if (clock.now() < began + MIN_GAP_MS) await sleep(clock, began + MIN_GAP_MS - clock.now(), stopped);
    }
  }
}
