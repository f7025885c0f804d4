import { TimeoutError } from '../errors.ts';
import type { Receiver } from './reply.ts';
import { type Request, REQUEST_TIMEOUT_MS, type Transport } from './transport.ts';

/** The API server's own limit for a request. */
const LONGEST_WAIT_MS = 60_000;
/** After this long a second request is sent. A replica that lost its Lease meanwhile can still regain it within 10 s. */
const HEDGE_MS = 4_000;

/**
 * A read that gets no answer may be lost, or only slow. So the request stays open while further ones are sent, one after
 * another. The first request to receive a byte of its body wins, and the others are cancelled.
 */
export async function streamHedged(
  transport: Transport,
  request: Omit<Request, 'timeoutMs' | 'idleMs'>,
  receive: Receiver,
  onStall?: (error: TimeoutError) => void,
): Promise<void> {
  const attempts = new Set<AbortController>();
  let nextHedge: NodeJS.Timeout | undefined;
  const endRace = (winner?: AbortController): void => {
    clearInterval(nextHedge);
    for (const attempt of attempts) if (attempt !== winner) attempt.abort();
  };
  await new Promise((resolve, reject) => {
    const start = (timeoutMs: number): void => {
      const attempt = new AbortController();
      attempts.add(attempt);
      const signal = request.signal ? AbortSignal.any([attempt.signal, request.signal]) : attempt.signal;
      let take: ReturnType<Receiver> | undefined;
      transport
        .stream({ ...request, timeoutMs, idleMs: REQUEST_TIMEOUT_MS, signal }, (codec) => (chunk) => {
          if (attempt.signal.aborted) return;
          if (!take) endRace(attempt);
          (take ??= receive(codec))(chunk);
        })
        .then(resolve, (error: Error) => {
          const isSilentHedge = !take && timeoutMs < LONGEST_WAIT_MS && error instanceof TimeoutError;
          if (!isSilentHedge && !attempt.signal.aborted) reject(error);
        });
    };
    start(LONGEST_WAIT_MS);
    nextHedge = setInterval(() => {
      onStall?.(new TimeoutError(`${transport.origin} did not answer for ${HEDGE_MS / 1000} s`));
      start(HEDGE_MS);
    }, HEDGE_MS);
  }).finally(endRace);
}
