import type { ProbeQuery, ProbeResult } from '../model/polling.ts';
import { messageOf } from '../runtime/errors.ts';
import type { Attempt } from './poller.ts';
import type { Probe } from './protocols/protocol.ts';
import { withTimeout } from './timeout.ts';

/** Each protocol is loaded when the first probe needs it. */
const PROTOCOLS: Record<ProbeQuery['protocol'], () => Promise<{ probe: Probe }>> = {
  tcp: () => import('./protocols/tcp.ts'),
  http: () => import('./protocols/http.ts'),
};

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
    // The first probe is sent at once. The second comes after a random delay, which spreads the later ones over the period.
    const againInMs = hasPhase ? periodMs : periodMs * (0.5 + Math.random());
    hasPhase = true;
    return { value: { failure: failuresLeft > 0 ? undefined : failure }, againInMs };
  };
}

export const dial: Dial = async (query, stop) => {
  const { probe } = await PROTOCOLS[query.protocol]();
  return withTimeout(TIMEOUT_MS, stop, (signal) => probe(query, signal)).then(() => undefined, messageOf);
};
