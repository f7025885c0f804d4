export type Cancel = () => void;

export interface Clock {
  /** Monotonic milliseconds. They keep counting while the process is frozen. */
  now(): number;
  /** Milliseconds since the epoch. They can jump. */
  wallTime(): number;
  after(ms: number, callback: () => void): Cancel;
  /** Resolves once the event loop has had the chance to handle I/O and timers. */
  nextTurn(): Promise<void>;
}

/** Longer delays overflow Node's timers, which then fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => performance.now(),
  wallTime: () => Date.now(),
  after(ms, callback) {
    const timer = setTimeout(callback, Math.min(ms, MAX_TIMER_MS));
    return () => clearTimeout(timer);
  },
  nextTurn: () => new Promise((resolve) => setImmediate(resolve)),
};

/** Ends early, without an error, when the signal aborts. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = (): void => {
      cancel();
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const cancel = clock.after(ms, wake);
    signal?.addEventListener('abort', wake);
  });
}

/** Waits for the promise, or only until the signal aborts. */
export function untilAborted(promise: Promise<unknown>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const done = (): void => resolve();
    if (signal.aborted) done();
    signal.addEventListener('abort', done);
    void promise.then(done, reject).finally(() => signal.removeEventListener('abort', done));
  });
}
