// Chooses the backend that says that it is the primary. docs/reference/primaries.md has the rules as a table.
import { compareText } from '../../model/objects.ts';
import type { Backend } from '../backend.ts';
import type { RuleContext } from '../phases.ts';
import { type Reason, wordsFor } from '../reason.ts';
import { isLeftOut } from '../verdict.ts';
import {
  type Answer,
  answerOf,
  isUnreachable,
  keepAsking,
  type RoleQuestion,
  says,
  warnOfUnreachable,
} from './answers.ts';
import { type Choice, type Contenders, hostsAmong, incumbentsAmong } from './election.ts';

interface Decision {
  /** Several hold the traffic only while a Service that has just opted in waits for an answer. */
  readonly holders: readonly Answer[];
  readonly because: Reason;
  /** The answers do not show which backends are standbys. */
  readonly isInDoubt?: boolean;
}

export function byOwnClaim(question: RoleQuestion, contenders: Contenders, context: RuleContext): Choice {
  const { leads, addressesOf } = hostsAmong(contenders, context);
  const asked = contenders.all
    .filter((backend) => leads(backend) && !isLeftOut(backend, context.service))
    .sort((a, b) => compareText(a.id, b.id));
  const answers = asked.map((backend) => answerOf(backend, question, context));
  const claims = answers.filter((answer) => says(answer, 'primary'));
  const isWaiting = answers.some(({ isPending }) => isPending);
  const isCalm = claims.length === 1 || (claims.length === 0 && isWaiting);

  const incumbents = new Set(incumbentsAmong(asked, context));
  const holders = answers.filter((answer) => incumbents.has(answer.backend) && !says(answer, 'not-primary'));
  const decision = decide(answers, holders, (backend) => contenders.candidates.includes(backend));
  if (decision.isInDoubt) context.doubts.push(decision.because);
  const reported = answers.map((answer) =>
    decision.holders.includes(answer) ? answer : withoutOldClaim(answer),
  );
  for (const { backend, observation } of reported) backend.role = observation;
  keepAsking(reported, isCalm ? '' : `claimed by ${idsOf(claims).join()}`, context);
  warnOfTrouble(question, reported, decision, context);
  return {
    chosen: decision.holders.flatMap(({ backend }) => addressesOf(backend)),
    named: decision.holders.length === 1 ? decision.holders[0]?.backend : undefined,
    because: decision.because,
    isWaiting,
  };
}

/** A silent backend that has no traffic is reported as unreachable. Its last claim would make a killed primary look like a rival. */
function withoutOldClaim<A extends Answer>(answer: A): A {
  const { observation, isSilent, silence: detail } = answer;
  if (!isSilent || observation?.outcome !== 'primary') return answer;
  return { ...answer, observation: { outcome: 'unreachable', detail, timeline: observation.timeline } };
}

/** `holders` are the backends that have the traffic, and have not said that they are no primary. */
function decide(
  answers: readonly Answer[],
  holders: readonly Answer[],
  canServe: (backend: Backend) => boolean,
): Decision {
  const isFit = ({ backend }: Answer): boolean => canServe(backend) && !backend.terminating;
  const winning = (winner: Answer, because?: Reason): Decision => ({
    holders: [winner],
    because: (canServe(winner.backend) && because) || {
      code: 'primary',
      id: winner.backend.id,
      isReady: canServe(winner.backend),
    },
  });
  // The timeline of a silent holder counts too, so that a server from before its promotion never displaces it.
  const claims = answers.filter((answer) => says(answer, 'primary'));
  const timeline = [...claims, ...holders].reduce(
    (most, one) => Math.max(most, one.observation?.timeline ?? 0),
    0,
  );
  const isCurrent = ({ observation }: Answer): boolean => (observation?.timeline ?? timeline) === timeline;
  const byTimeline = ({ backend: { id } }: Answer): Reason | undefined =>
    claims.every(isCurrent) ? undefined : { code: 'newest-timeline', id, timeline };
  const undecided = {
    holders: holders.filter(isCurrent),
    because: { code: 'primary-unknown' },
    isInDoubt: true,
  } as const;

  let claimants = claims.filter(isCurrent);
  const [incumbent, ...otherHolders] = undecided.holders;
  if (incumbent && otherHolders.length === 0) {
    claimants = claimants.filter((answer) => answer !== incumbent);
    if (!claimants.some((rival) => isFit(rival) && yields(incumbent, rival, isFit(incumbent)))) {
      const contested: Reason | undefined =
        claimants.length > 0 ? { code: 'incumbent-contested', id: incumbent.backend.id } : undefined;
      const isKnown = incumbent.observation?.outcome === 'primary';
      return winning(
        incumbent,
        contested ?? byTimeline(incumbent) ?? (isKnown ? undefined : undecided.because),
      );
    }
  }
  // Without waiting for every first answer, the quicker of two primaries would be chosen for good.
  if (answers.some(({ isPending }) => isPending)) return undecided;
  if (claimants.some(isFit)) claimants = claimants.filter(isFit);
  const [first, second] = claimants;
  if (second)
    return {
      ...undecided,
      holders: [],
      because: { code: 'several-primaries', ids: idsOf(claimants).slice(0, 3) },
    };
  if (first) return winning(first, byTimeline(first));
  const hasAnswer = answers.some((answer) => says(answer, 'not-primary'));
  if (answers.length > 0 && (undecided.holders.length > 0 || !hasAnswer)) return undecided;
  return { holders: [], because: { code: answers.length > 0 ? 'no-primary' : 'no-backends' } };
}

/**
 * An incumbent in trouble yields to a new claim at once, because that is a promotion. A claim that has stood beside its
 * own is more likely a former primary, so one lost reply or failed readiness probe is not enough for that rival.
 */
function yields(incumbent: Answer, rival: Answer, isFit: boolean): boolean {
  if (incumbent.backend.terminating) return true;
  if (incumbent.isPending) return false;
  return isUnreachable(incumbent) || (!rival.isSettled && (incumbent.isSilent || !isFit));
}

function warnOfTrouble(
  question: RoleQuestion,
  answers: readonly Answer[],
  { holders, because }: Decision,
  context: RuleContext,
): void {
  const lasting = answers.filter(
    ({ observation, isSettled }) => observation?.outcome === 'primary' && isSettled,
  );
  if (lasting.length > 1) {
    const rivalry = wordsFor({ code: 'several-primaries', ids: idsOf(lasting).slice(0, 3) });
    const outcome = holders.length === 1 ? `The choice stands, as ${wordsFor(because)}` : 'None is chosen';
    context.warnings.push({
      reason: 'SeveralPrimaries',
      message: `At the same time, ${rivalry}. ${outcome}.`,
    });
  }
  const unreachable = answers.filter(isUnreachable);
  if (holders.some(isUnreachable) || (unreachable.length > 0 && unreachable.length === answers.length))
    warnOfUnreachable(question, unreachable, context);
}

function idsOf(answers: readonly Answer[]): string[] {
  return answers.map(({ backend }) => backend.id);
}
