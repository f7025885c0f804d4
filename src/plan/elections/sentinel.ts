// Chooses the backend that a majority of the Redis Sentinels names as the master.
import { groupBy } from '../../model/group.ts';
import { RoutingKey } from '../../model/keys.ts';
import { compareText } from '../../model/objects.ts';
import type { Backend } from '../backend.ts';
import type { RuleContext } from '../phases.ts';
import type { Reason } from '../reason.ts';
import { isLeftOut } from '../verdict.ts';
import { invalidAnnotationWarning } from '../warning.ts';
import {
  type Answer,
  answerOf,
  isUnreachable,
  keepAsking,
  type RoleQuestion,
  says,
  warnOfUnreachable,
} from './answers.ts';
import { asPublished, type Choice, type Contenders, hostsAmong, incumbentsAmong } from './election.ts';
import { type HostMatch, hostMatcher } from './host-match.ts';

/** `serviceName` names the Service of the Sentinels. Without it, they are this Service's own backends. */
export function bySentinels(
  question: RoleQuestion,
  serviceName: string | undefined,
  contenders: Contenders,
  context: RuleContext,
): Choice {
  const sentinels = serviceName === undefined ? contenders.all : context.backendsOf(serviceName);
  if (!sentinels) {
    const problem = `there is no Service ${serviceName} that has a selector, Nodes or addresses`;
    context.warnings.push(invalidAnnotationWarning(RoutingKey.active, problem));
    return asPublished(contenders, context, { code: 'annotation-invalid' });
  }
  const answers = electorateOf(sentinels, context).map((backend) => answerOf(backend, question, context));
  const own = new Map(contenders.all.map((backend) => [backend.id, backend]));
  for (const { backend, observation } of answers) {
    const same = own.get(backend.id);
    if (same) same.role = observation;
  }

  const { leads, addressesOf } = hostsAmong(contenders, context);
  const hosts = contenders.all.filter((backend) => leads(backend) && !isLeftOut(backend, context.service));
  const votes = tally(answers, hostMatcher(hosts, context));
  const isCalm = votes.length <= 1 && !answers.some(({ isSilent }) => isSilent);
  keepAsking(
    answers,
    isCalm ? '' : `votes: ${votes.map(({ host, voters }) => `${host} ${voters.length}`).join()}`,
    context,
  );
  warnOfDisagreement(votes, context);

  const majority = votes.find(({ voters }) => voters.length > answers.length / 2);
  if (majority && majority.match !== 'unresolved') {
    const { host, voters, match } = majority;
    const named = match === 'none' ? undefined : match;
    const chosen = addressesOf(named);
    return {
      chosen,
      named,
      because: {
        code: 'sentinels-name',
        host,
        votes: voters.length,
        total: answers.length,
        isReady: chosen.length > 0,
      },
    };
  }
  const unreachable = answers.filter(isUnreachable);
  if (unreachable.length > 0) warnOfUnreachable(question, unreachable, context);
  if (answers.length === 0 && hosts.length > 0)
    context.warnings.push({
      reason: 'BackendsUnreachable',
      message: `${question.text} has no Sentinel to ask.`,
    });
  const incumbents = incumbentsAmong(hosts, context);
  const because: Reason = majority
    ? { code: 'master-unresolved', host: majority.host }
    : { code: 'no-majority' };
  if (incumbents.length !== 1) context.doubts.push(because);
  return {
    chosen: incumbents.flatMap(addressesOf),
    named: incumbents.length === 1 ? incumbents[0] : undefined,
    because,
    isWaiting: majority !== undefined || answers.some(({ isPending }) => isPending),
  };
}

/** An unready or silent Sentinel counts too. Otherwise a Sentinel that is cut off with us would be its own majority. */
function electorateOf(backends: readonly Backend[], context: RuleContext): Backend[] {
  const { leads } = hostsAmong({ all: backends, candidates: [] }, context);
  return backends
    .filter((one) => leads(one) && !one.exclusion && !one.terminating && !one.outgoing && one.tier === 0)
    .sort((a, b) => compareText(a.id, b.id));
}

interface Vote {
  readonly host: string;
  readonly match: HostMatch;
  readonly voters: readonly Answer[];
}

/** Two Sentinels agree if they name the same backend, even if one of them gives its IP and the other its name. */
function tally(answers: readonly Answer[], matchOf: (host: string) => HostMatch): Vote[] {
  const ballots = answers
    .filter((answer) => says(answer, 'names'))
    .map((voter) => ({ voter, host: voter.observation?.detail ?? '' }))
    .map((ballot) => ({ ...ballot, match: matchOf(ballot.host) }));
  const groups = groupBy(ballots, ({ host, match }) =>
    typeof match === 'string' ? `host ${host}` : match.id,
  );
  return [...groups.values()].map((group) => ({ ...group[0], voters: group.map(({ voter }) => voter) }));
}

function warnOfDisagreement(votes: readonly Vote[], { warnings }: RuleContext): void {
  const lasting = votes.filter(
    ({ voters, match }) => match !== 'unresolved' && voters.some(({ isSettled }) => isSettled),
  );
  if (lasting.length < 2) return;
  const counts = lasting.slice(0, 3).map(({ host, voters }) => `${voters.length} for ${host}`);
  const message = `The Sentinels name different masters: ${counts.join(', ')}. Only a majority moves the traffic.`;
  warnings.push({ reason: 'SeveralPrimaries', message });
}
