import { isDeepStrictEqual } from 'node:util';
import { type Answer, answerId } from '../cluster/view/answer.ts';
import type { Store } from '../indexes/store.ts';
import { keyOf, type Named } from '../model/objects.ts';
import { type Clock, sleep } from '../runtime/clock.ts';
import { RateLimiter } from '../runtime/rate-limiter.ts';

/** One attempt at a query. It never rejects, and it ends within a timeout of its own. */
export type Attempt<T> = (signal: AbortSignal) => Promise<{ readonly value: T; readonly againInMs: number }>;

const BURST = 10;

interface Polled {
  /** The controller that stops each query, by the query's id. */
  readonly stoppers: Map<string, AbortController>;
  /** Settles when the last of the Service's waiting attempts has had its turn. */
  lastTurn: Promise<void>;
}

/**
 * Repeats the queries of Services, and feeds a store with the answers. It limits how fast attempts start, not how
 * many run, so a host that never answers takes no more from the others than one that does. Namespaces take turns,
 * and so do the Services within one.
 */
export class Poller<Query extends { readonly id: string }, T> {
  readonly #clock: Clock;
  readonly #answers: Store<Answer<T>>;
  readonly #limiter: RateLimiter;
  readonly #attemptsAt: (query: Query) => Attempt<T>;
  readonly #services = new Map<string, Polled>();

  constructor(
    clock: Clock,
    answers: Store<Answer<T>>,
    perSecond: number,
    attemptsAt: (query: Query) => Attempt<T>,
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
      stoppers: new Map<string, AbortController>(),
      lastTurn: Promise.resolve(),
    };
    const wanted = new Map(queries.map((query) => [query.id, query]));
    for (const [id, stopper] of polled.stoppers) {
      if (wanted.has(id)) continue;
      stopper.abort();
      polled.stoppers.delete(id);
    }
    for (const [id, query] of wanted) {
      if (polled.stoppers.has(id)) continue;
      const stopper = new AbortController();
      polled.stoppers.set(id, stopper);
      void this.#poll(service, query, polled, stopper.signal);
    }
    if (wanted.size > 0) this.#services.set(key, polled);
    else this.#services.delete(key);
  }

  /** Stops all queries, and forgets their answers. */
  stop(): void {
    for (const { stoppers } of this.#services.values())
      for (const stopper of stoppers.values()) stopper.abort();
    this.#services.clear();
  }

  async #poll(service: Named, query: Query, polled: Polled, signal: AbortSignal): Promise<void> {
    const id = answerId(service, query.id);
    const attempt = this.#attemptsAt(query);
    signal.addEventListener('abort', () => this.#answers.delete(id));
    for (;;) {
      await (polled.lastTurn = polled.lastTurn.then(() => this.#limiter.take(service.namespace, signal)));
      if (signal.aborted) return;
      const began = this.#clock.now();
      const { value, againInMs } = await attempt(signal);
      if (signal.aborted) return;
      if (!isDeepStrictEqual(value, this.#answers.get(id)?.value))
        this.#answers.put({ ...id, service, value });
      await sleep(this.#clock, Math.max(0, began + againInMs - this.#clock.now()), signal);
    }
  }
}
