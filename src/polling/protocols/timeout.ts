/** Runs a network exchange. Its signal aborts on a timeout, on `stop`, and when it ends, so no socket stays open. */
export async function withTimeout<T>(
  ms: number,
  stop: AbortSignal,
  exchange: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const attempt = new AbortController();
  const timer = setTimeout(() => attempt.abort(new Error(`no answer in ${ms / 1000} s`)), ms);
  const cancel = (): void => attempt.abort(new Error('stopped'));
  stop.addEventListener('abort', cancel);
  try {
    return await exchange(attempt.signal);
  } catch (error) {
    if (attempt.signal.aborted) throw attempt.signal.reason;
    // The message of a socket's error would repeat the address and the port.
    const { code } = error as NodeJS.ErrnoException;
    throw code ? new Error(code, { cause: error }) : error;
  } finally {
    clearTimeout(timer);
    stop.removeEventListener('abort', cancel);
    cancel();
  }
}
