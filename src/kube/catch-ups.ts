import type { Cancel, Clock } from '../runtime/clock.ts';
import type { Cursor, Mark } from './cursor.ts';

export interface CatchUp {
  /** Undefined until it is known. A list that starts later ends the wait in any case. */
  mark: Mark | undefined;
  isOverdue: boolean;
  readonly cancelTimer: Cancel;
  readonly resolve: () => void;
}

/** Those who wait for an informer to reach a mark. */
export class CatchUps {
  readonly #clock: Clock;
  readonly #onOverdue: () => void;
  readonly #waiting = new Set<CatchUp>();

  constructor(clock: Clock, onOverdue: () => void) {
    this.#clock = clock;
    this.#onOverdue = onOverdue;
  }

  get all(): CatchUp[] {
    return [...this.#waiting];
  }

  /** The watch has not reached a mark in time. */
  get needsList(): boolean {
    return this.all.some(({ isOverdue }) => isOverdue);
  }

  add(mark: Mark | undefined, patienceMs: number, resolve: () => void): CatchUp {
    const cancelTimer = this.#clock.after(patienceMs, () => {
      catchUp.isOverdue = true;
      this.#onOverdue();
    });
    const catchUp: CatchUp = { mark, isOverdue: false, cancelTimer, resolve };
    this.#waiting.add(catchUp);
    return catchUp;
  }

  releaseReached(cursor: Cursor | undefined): void {
    for (const catchUp of this.#waiting) {
      if (catchUp.mark && cursor?.hasReached(catchUp.mark)) this.release([catchUp]);
    }
  }

  release(catchUps: readonly CatchUp[]): void {
    for (const catchUp of catchUps) {
      this.#waiting.delete(catchUp);
      catchUp.cancelTimer();
      catchUp.resolve();
    }
  }
}
