import type { Observation, RoleQuery, RoleResult } from '../model/polling.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Attempt, Poll } from './poller.ts';
import type { Ask } from './protocols/protocol.ts';

export const ROLE_TIMEOUT_MS = 1_000;
export const ROLE_QUESTIONS_PER_SECOND = 2_000;

const PERIOD_MS = 1_000;
/** While the primary is in doubt, the backends that answer are asked this many times as often. */
const URGENT_SPEED_UP = 5;
/** This outlasts the default fail-over times of Patroni and of Sentinel, which are 30 s. */
const URGENT_FOR_MS = 60_000;
const SETTLED_AFTER_PERIODS = 3;

/** A no counts at once. A new claim needs `successes` answers in a row, and silence needs `failures`. */
export function askingRole(
  poll: Pick<Poll<RoleQuery>, 'query'>,
  clock: Clock,
  ask: Ask,
): Attempt<RoleResult> {
  const { periodMs = PERIOD_MS, failures, successes } = poll.query.options;
  let standing = { observation: poll.query.recorded, since: -Infinity };
  let latest: { reply?: Observation; repeats: number } = { repeats: 0 };
  let urgent = { urgency: '', since: 0 };
  let hasPhase = false;
  return async () => {
    const [reply, now] = [await ask(), clock.now()];
    const isSilent = reply.outcome === 'unreachable';
    latest = { reply, repeats: isSameState(reply, latest.reply) ? latest.repeats + 1 : 1 };
    const needed =
      reply.outcome === 'not-primary' ? 1 : !isSilent ? successes : standing.observation ? failures : 1;
    const isSame = isSameState(reply, standing.observation);
    if (isSame || latest.repeats >= needed) {
      const timeline = isSilent ? standing.observation?.timeline : reply.timeline;
      standing = {
        observation: { outcome: reply.outcome, detail: reply.detail, timeline },
        since: isSame ? standing.since : now,
      };
    }

    const { urgency } = poll.query;
    if (urgency !== urgent.urgency) urgent = { urgency, since: now };
    const isUrgent = urgency !== '' && !isSilent && now - urgent.since < URGENT_FOR_MS;
    // The second question comes after a random part of the period, which spreads the later ones over it.
    const againInMs = isUrgent ? periodMs / URGENT_SPEED_UP : hasPhase ? periodMs : periodMs * Math.random();
    hasPhase = !isUrgent;
    const { observation, since } = standing;
    const isSettled = now - since >= SETTLED_AFTER_PERIODS * periodMs;
    const silence = isSilent && observation?.outcome === 'primary' ? reply.detail : undefined;
    return { value: observation && { observation, isSilent, silence, isSettled }, againInMs };
  };
}

/** The cause of a silence or of a no may change within one state. */
function isSameState(a: Observation, b: Observation | undefined): boolean {
  if (a.outcome !== b?.outcome) return false;
  return a.outcome === 'names' ? a.detail === b.detail : a.outcome !== 'primary' || a.timeline === b.timeline;
}
