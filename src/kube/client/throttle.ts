import PQueue from 'p-queue';
import { type Clock, sleep } from '../../runtime/clock.ts';
import { ApiError } from '../errors.ts';

/** API Priority and Fairness queues this many requests of one user without refusing any. */
const MAX_IN_FLIGHT = 8;
/** The same limit as kubectl's. */
const MAX_RETRIES = 10;
const DEFAULT_WAIT_MS = 1_000;

/** Runs one request, including any wait for its turn. */
export type Throttle = <T>(request: () => Promise<T>, signal: AbortSignal | undefined) => Promise<T>;

/**
 * For the one-off commands, which have no workqueue to retry for them. A request that the server asks to wait keeps
 * its place in flight, so the others slow down too. `deadlineMs` limits the sum of a request's waits.
 */
export function politeThrottle(clock: Clock, deadlineMs = 0): Throttle {
  const inFlight = new PQueue({ concurrency: MAX_IN_FLIGHT });
  return (request, signal) =>
    inFlight.add(async () => {
      for (let [retries, waitedMs] = [0, 0]; ; retries++) {
        try {
          return await request();
        } catch (error) {
          const ms = waitAfter(error);
          waitedMs += ms;
          if (ms === 0 || retries === MAX_RETRIES || waitedMs >= (deadlineMs || Infinity)) throw error;
          await sleep(clock, ms, signal);
        }
      }
    });
}

/** How long the server asks the client to wait. 0 if it does not ask for a retry. */
function waitAfter(error: unknown): number {
  if (!(error instanceof ApiError)) return 0;
  if (error.code === 429) return error.retryAfterMs || DEFAULT_WAIT_MS;
  return error.code >= 500 ? error.retryAfterMs : 0;
}
