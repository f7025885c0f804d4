import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import type { ProbeQuery, ProbeResult } from '../../model/polling.ts';
import type { Attempt } from './poller.ts';

const TIMEOUT_MS = 2_000;
const FAILURES_UNTIL_UNREADY = 3;

/** With the timeout, this bounds the open sockets to about 1,000. */
export const PROBES_PER_SECOND = 500;

/** Resolves to why the probe failed; to undefined if it passed. */
export type Dial = (query: ProbeQuery, signal: AbortSignal) => Promise<string | undefined>;

export function probing(query: ProbeQuery, periodMs: number, dial: Dial): Attempt<ProbeResult> {
  let failuresLeft = query.wasPassing ? FAILURES_UNTIL_UNREADY : 0;
  let hasPhase = false;
  return async (signal) => {
    const failure = await dial(query, signal);
    failuresLeft = failure === undefined ? FAILURES_UNTIL_UNREADY : failuresLeft - 1;
    // The first probe goes at once. The second sets a random phase, which spreads all later ones over the period.
    const againInMs = hasPhase ? periodMs : periodMs * (0.5 + Math.random());
    hasPhase = true;
    return { value: { failure: failuresLeft > 0 ? undefined : failure }, againInMs };
  };
}

/** As for the kubelet, a status from 200 to 399 passes. Nothing but the status is read. */
export const dial: Dial = async ({ ip: host, port, path }, stop) => {
  const call =
    path === undefined
      ? connect({ host, port })
      : get({ host, port, path, agent: false, headers: { 'user-agent': 'endpointer-probe' } });
  const fail = (why: string) => (): void => void call.destroy(new Error(why));
  const [timer, abort] = [
    setTimeout(fail(`no answer in ${TIMEOUT_MS / 1000} s`), TIMEOUT_MS),
    fail('stopped'),
  ];
  stop.addEventListener('abort', abort);
  // Node closes a request that is answered with an upgrade, and reports no error.
  const closed = once(call, 'close').then(() => Promise.reject(new Error('the connection was closed')));
  try {
    const [reply] = (await Promise.race([
      once(call, path === undefined ? 'connect' : 'response'),
      closed,
    ])) as IncomingMessage[];
    const status = reply?.statusCode ?? 200;
    return status >= 200 && status < 400 ? undefined : `status ${status}`;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code ?? (error as Error).message;
  } finally {
    clearTimeout(timer);
    stop.removeEventListener('abort', abort);
    call.on('error', () => undefined).destroy();
  }
};
