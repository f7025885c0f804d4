import type { Clock } from '../runtime/clock.ts';

export interface Debt {
  /** When the oldest unpublished change arrived. */
  readonly since: number;
  /** The earliest Ready transition among the changes, in seconds since the epoch; 0 if there is none. */
  readonly triggerTime: number;
}

/** Which Services have changes that are not published yet. It feeds metrics and the trigger time, never a plan. */
export class Backlog {
  readonly #clock: Clock;
  readonly #waiting = new Map<string, Debt>();
  readonly #syncing = new Map<string, Debt>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get oldestAgeMs(): number {
    const now = this.#clock.now();
    const debts = [...this.#waiting.values(), ...this.#syncing.values()];
    return debts.reduce((oldest, { since }) => Math.max(oldest, now - since), 0);
  }

  note(key: string, triggerTime = 0, since = this.#clock.now()): void {
    const known = this.#waiting.get(key) ?? { since, triggerTime };
    this.#waiting.set(key, {
      since: Math.min(known.since, since),
      triggerTime: Math.min(known.triggerTime || triggerTime, triggerTime || known.triggerTime),
    });
  }

  /** Changes that arrive from now on belong to the next sync. */
  begin(key: string): Debt {
    const debt = this.#waiting.get(key) ?? { since: this.#clock.now(), triggerTime: 0 };
    this.#waiting.delete(key);
    this.#syncing.set(key, debt);
    return debt;
  }

  end(key: string, published: boolean): void {
    const debt = this.#syncing.get(key);
    this.#syncing.delete(key);
    if (debt && !published) this.note(key, debt.triggerTime, debt.since);
  }
}
