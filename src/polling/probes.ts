import type { ProbeQuery, ProbeResult } from '../model/polling.ts';
import type { Attempt, Poll } from './poller.ts';
import type { Ask } from './protocols/protocol.ts';

export const PROBE_TIMEOUT_MS = 2_000;

/** With the default timeout, this bounds the open sockets to about 1,000. */
export const PROBES_PER_SECOND = 500;

/** A backend's health changes only after several results in a row. */
export function probing(
  poll: Pick<Poll<ProbeQuery>, 'query'>,
  defaultPeriodMs: number,
  ask: Ask,
): Attempt<ProbeResult> {
  const { periodMs = defaultPeriodMs, failures, successes } = poll.query.options;
  let isPassing = poll.query.wasPassing;
  let failure = '';
  /** How many results in a row have contradicted `isPassing`. */
  let contrary = 0;
  let hasPhase = false;
  return async () => {
    const { outcome, detail = '' } = await ask();
    const silence = outcome === 'unreachable' ? detail : undefined;
    const isExcused = silence !== undefined && poll.query.isExcused;
    if (outcome !== 'passes') failure = detail;
    contrary = (outcome === 'passes') === isPassing ? 0 : contrary + 1;
    if (isExcused || contrary >= (isPassing ? failures : successes))
      [isPassing, contrary] = [isExcused || !isPassing, 0];
    // The first probe is sent at once. The second comes after a random delay, which spreads the later ones over the period.
    const againInMs = hasPhase ? periodMs : periodMs * (0.5 + Math.random());
    hasPhase = true;
    // A new backend that has not passed often enough yet has no result.
    const value = isPassing ? { failure: undefined, silence } : failure ? { failure, silence } : undefined;
    return { value, againInMs };
  };
}
