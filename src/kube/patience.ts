import { TimeoutError } from './errors.ts';
import { type Receiver, type Request, REQUEST_TIMEOUT_MS, type Transport } from './transport.ts';

/** The API server's own limit for a request. */
const PATIENCE_MS = 60_000;
/** Leaves a replica that has lost its Lease meanwhile the time to take it again within ten seconds. */
const RIVAL_MS = 4_000;

/**
 * A read that gets no answer may be lost, or only slow. So it stays open, while new ones race it one after
 * another. The first to send a byte of its body wins, and only that one is received.
 */
export async function streamPatiently(
  transport: Transport,
  request: Omit<Request, 'timeoutMs' | 'idleMs'>,
  receive: Receiver,
  onStall?: (error: TimeoutError) => void,
): Promise<void> {
  const attempts = new Set<AbortController>();
  let nextRival: NodeJS.Timeout | undefined;
  const endRace = (winner?: AbortController): void => {
    clearInterval(nextRival);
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
          const isSilentRival = !take && timeoutMs < PATIENCE_MS && error instanceof TimeoutError;
          if (!isSilentRival && !attempt.signal.aborted) reject(error);
        });
    };
    start(PATIENCE_MS);
    nextRival = setInterval(() => {
      onStall?.(new TimeoutError(`${transport.origin} did not answer for ${RIVAL_MS / 1000} s`));
      start(RIVAL_MS);
    }, RIVAL_MS);
  }).finally(endRace);
}
