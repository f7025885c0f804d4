import { RoutingKey } from '../../model/keys.ts';
import { compareText } from '../../model/objects.ts';
import { isDnsLabel, isDnsName } from '../../model/selector-parser.ts';
import { answerOf, type RoleQuestion } from '../elections/answers.ts';
import { asPublished, type Choice, type Election, hostsAmong } from '../elections/election.ts';
import { byLease } from '../elections/lease.ts';
import { parsePin } from '../elections/pin.ts';
import { byOwnClaim } from '../elections/primary.ts';
import { bySentinels } from '../elections/sentinel.ts';
import { sticky } from '../elections/sticky.ts';
import {
  type JudgedBackend,
  type ParsedRule,
  type Rule,
  type RuleContext,
  type Tiers,
  unexpected,
} from '../phases.ts';
import { parseQuestion } from '../question.ts';
import { wordsFor } from '../reason.ts';
import { isLeftOut, isServing, Verdict } from '../verdict.ts';

const FORMS =
  'sticky, lease/NAME, pod/NAME, node/NAME, address/ENTRY, redis:PORT, sentinel:[SERVICE:]PORT/MASTER, ' +
  'postgres:PORT, mysql:PORT, http:PORT/PATH or https:PORT/PATH';

/** One backend gets the traffic, and the others stand by. */
export const active: Rule = {
  key: RoutingKey.active,
  parse(value) {
    const text = value.trim();
    const simple = text === 'sticky' ? sticky : parsePin(text);
    const rule = simple ? electing(simple) : (parseLease(text) ?? parseSentinels(text) ?? parseRoles(text));
    if (!rule) throw unexpected(FORMS, value);
    return text.startsWith('pod/') ? { ...rule, needsPods: true } : rule;
  },
  whileInvalid: electing((tier, context) => asPublished(tier, context, { code: 'annotation-invalid' })),
};

function parseLease(text: string): ParsedRule | undefined {
  const [, name = ''] = /^lease\/(.+)$/.exec(text) ?? [];
  if (!isDnsName(name)) return undefined;
  return { ...electing((tier, context) => byLease(name, tier, context)), leases: [name], needsPods: true };
}

function parseSentinels(text: string): ParsedRule | undefined {
  const [, service] = /^sentinel:([^:/]*):/.exec(text) ?? [];
  if (service !== undefined && !isDnsLabel(service)) return undefined;
  const question = parseQuestion(service ? text.replace(`:${service}:`, ':') : text, ['sentinel']);
  if (!question) return undefined;
  const election: Election = (tier, context) => bySentinels({ ...question, text }, service, tier, context);
  return { ...electing(election), services: service ? [service] : [] };
}

function parseRoles(text: string): ParsedRule | undefined {
  const question = parseQuestion(text, ['redis', 'postgres', 'mysql', 'http', 'https']);
  if (!question) return undefined;
  return {
    ...electing((tier, context) => byOwnClaim(question, tier, context)),
    health: (backends, context) => markUnasked(question, backends, context),
  };
}

/** While a new address is `pending`, the one that it replaces keeps its traffic. */
function markUnasked(question: RoleQuestion, backends: readonly JudgedBackend[], context: RuleContext): void {
  const { leads } = hostsAmong({ all: backends, candidates: [] }, context);
  for (const backend of backends) {
    const isAsked = backend.entries && leads(backend) && !isLeftOut(backend, context.service);
    if (isAsked && answerOf(backend, question, context).isPending) backend.pending = true;
  }
}

/** Each fallback also has only one active backend. No pin, Lease or role applies to it, so it is chosen as by `sticky`. */
function electing(elect: Election): ParsedRule {
  return {
    exclusive: true,
    choose([own = [], ...fallbacks], context) {
      const { chosen, because, isWaiting } = decide(elect, own, context);
      for (const fallback of fallbacks) decide(sticky, fallback, context);
      if (chosen.length > 0 || isWaiting) return;
      const message = `Nothing is active${fallbacks.length > 0 ? ' ahead of the fallbacks' : ''}: ${wordsFor(because)}.`;
      context.warnings.push({ reason: 'NoActivePod', message });
    },
  };
}

function decide(elect: Election, all: Tiers[number], context: RuleContext): Choice {
  const candidates = all
    .filter((backend) => isServing(new Verdict(backend, context.service)))
    .sort((a, b) => a.rank - b.rank || compareText(a.id, b.id));
  const choice = elect({ all, candidates }, context);
  const winners = new Set(choice.chosen);
  for (const backend of all) {
    if (winners.has(backend)) continue;
    if (backend === choice.named && !backend.healthy && !backend.terminating) backend.mustBeHealthy = true;
    else backend.standby = true;
  }
  // A terminating backend cannot take over, so it is not described as a standby.
  for (const backend of candidates)
    if (!backend.standby || !backend.terminating) backend.choiceReason = choice.because;
  return choice;
}
