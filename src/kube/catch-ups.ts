import type { Cancel, Clock } from '../runtime/clock.ts';
import type { Cursor, Checkpoint } from './cursor.ts';

export interface CatchUp {
  /** Undefined until the server has said what its present version is. A list that starts later ends the wait anyway. */
  checkpoint: Checkpoint | undefined;
  isOverdue: boolean;
  readonly cancelTimer: Cancel;
  readonly resolve: () => void;
}

/** The callers that wait for an informer to reach a checkpoint. */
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

  /** Whether the watch has failed to reach a checkpoint in time. */
  get needsList(): boolean {
    return this.all.some(({ isOverdue }) => isOverdue);
  }

  add(checkpoint: Checkpoint | undefined, patienceMs: number, resolve: () => void): CatchUp {
    const cancelTimer = this.#clock.after(patienceMs, () => {
      catchUp.isOverdue = true;
      this.#onOverdue();
    });
    const catchUp: CatchUp = { checkpoint, isOverdue: false, cancelTimer, resolve };
    this.#waiting.add(catchUp);
    return catchUp;
  }

  releaseReached(cursor: Cursor | undefined): void {
    for (const catchUp of this.#waiting) {
      if (catchUp.checkpoint && cursor?.hasReached(catchUp.checkpoint)) this.release([catchUp]);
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
