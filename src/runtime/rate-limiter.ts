import type { Cancel, Clock } from './clock.ts';

/** A token bucket. Tenants that wait take turns, and each one's callers are served in order. */
export class RateLimiter {
  readonly #clock: Clock;
  readonly #perMs: number;
  readonly #burst: number;
  /** The tenant whose turn is next comes first. */
  readonly #waiting = new Map<string, Set<() => void>>();
  #tokens: number;
  #refilled: number;
  #cancelTimer: Cancel | undefined;

  constructor(clock: Clock, perSecond: number, burst: number) {
    this.#clock = clock;
    this.#perMs = perSecond / 1000;
    this.#burst = burst;
    this.#tokens = burst;
    this.#refilled = clock.now();
  }

  waitingIn(tenant: string): number {
    return this.#waiting.get(tenant)?.size ?? 0;
  }

  /** Ends early, without a token or an error, when the signal aborts. */
  async take(tenant: string, signal?: AbortSignal): Promise<void> {
    if (signal?.aborted || (this.#waiting.size === 0 && this.#takeToken())) return;
    await new Promise<void>((resolve) => {
      const callers = this.#waiting.get(tenant) ?? new Set();
      const leave = (): void => {
        signal?.removeEventListener('abort', giveUp);
        if (callers.delete(leave) && callers.size === 0) this.#waiting.delete(tenant);
        resolve();
      };
      const giveUp = (): void => {
        leave();
        this.#serve();
      };
      signal?.addEventListener('abort', giveUp);
      this.#waiting.set(tenant, callers.add(leave));
      this.#serve();
    });
  }

  /** Gives back a token whose use should not count. */
  refund(): void {
    this.#tokens++;
    this.#serve();
  }

  #takeToken(): boolean {
    const now = this.#clock.now();
    this.#tokens = Math.min(this.#burst, this.#tokens + (now - this.#refilled) * this.#perMs);
    this.#refilled = now;
    if (this.#tokens < 1) return false;
    this.#tokens--;
    return true;
  }

  #serve(): void {
    this.#cancelTimer?.();
    for (const [tenant, callers] of this.#waiting) {
      if (!this.#takeToken()) {
        this.#cancelTimer = this.#clock.after(Math.ceil((1 - this.#tokens) / this.#perMs), () =>
          this.#serve(),
        );
        return;
      }
      const [leave] = callers;
      leave?.();
      if (this.#waiting.delete(tenant)) this.#waiting.set(tenant, callers);
    }
  }
}
