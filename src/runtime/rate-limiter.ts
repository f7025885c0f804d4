import { type Clock, sleep } from './clock.ts';

/** A token bucket that serves its callers in order. */
export class RateLimiter {
  readonly #clock: Clock;
  readonly #perMs: number;
  readonly #burst: number;
  /** Negative while callers wait: each has already reserved its token. */
  #tokens: number;
  #refilled: number;

  constructor(clock: Clock, perSecond: number, burst: number) {
    this.#clock = clock;
    this.#perMs = perSecond / 1000;
    this.#burst = burst;
    this.#tokens = burst;
    this.#refilled = clock.now();
  }

  async take(signal?: AbortSignal): Promise<void> {
    const now = this.#clock.now();
    this.#tokens = Math.min(this.#burst, this.#tokens + (now - this.#refilled) * this.#perMs) - 1;
    this.#refilled = now;
    if (this.#tokens < 0) await sleep(this.#clock, -this.#tokens / this.#perMs, signal);
  }
}
