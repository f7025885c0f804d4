import { compareText } from '../../model/objects.ts';
import { isDnsName } from '../../model/selector-parser.ts';
import { type Backend, titleOfBackend } from '../backend.ts';
import { holdersAmong } from '../lease-holder.ts';
import { type ParsedRule, type Rule, type RuleContext, type Tiers, unexpected } from '../phases.ts';
import { type Reason, wordsFor } from '../reason.ts';
import { isServing, Verdict } from '../verdict.ts';

/** One backend gets the traffic, and the others stand by. */
export const active: Rule = {
  key: 'endpointer.dev/active',
  parse(value) {
    if (value.trim() === 'sticky') return electing(sticky);
    const [, kind, name = ''] = /^(lease|pod)\/(.+)$/.exec(value.trim()) ?? [];
    if (!isDnsName(name)) throw unexpected('"sticky", "lease/NAME" or "pod/NAME"', value);
    if (kind === 'pod') return electing((tier) => pinned(name, tier));
    return { ...electing((tier, context) => byLease(name, tier, context)), leases: [name] };
  },
  whileInvalid: electing((tier, context) => asPublished(tier, context, { code: 'annotation-invalid' })),
};

interface Contenders {
  readonly all: readonly Backend[];
  /** The backends that could serve, terminating ones included, in order of preference. */
  readonly candidates: readonly Backend[];
}

interface Choice {
  readonly chosen: readonly Backend[];
  readonly because: Reason;
  /** No backend is chosen only because an answer has not arrived yet. That deserves no warning. */
  readonly isWaiting?: boolean;
}

type Election = (contenders: Contenders, context: RuleContext) => Choice;

/** Each fallback also has only one active backend. A pin or a Lease cannot name it, so it is chosen as by `sticky`. */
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
  for (const backend of all) backend.standby = !winners.has(backend);
  // A terminating backend cannot take over, so it is not described as a standby.
  for (const backend of candidates)
    if (!backend.standby || !backend.terminating) backend.choiceReason = choice.because;
  return choice;
}

function sticky({ all, candidates }: Contenders, { service, published }: RuleContext): Choice {
  const lasting = candidates.filter(({ terminating }) => !terminating);
  // Backends with all ports are preferred, because a port that the active backend lacks would have no endpoint.
  const complete = lasting.filter(({ ports }) => ports.ports.length === service.ports.length);
  const eligible = complete.length > 0 ? complete : lasting;

  const incumbent = eligible.find((backend) => published.routesTo(backend));
  if (incumbent) return { chosen: [incumbent], because: { code: 'incumbent', id: incumbent.id } };
  const [first] = eligible;
  // Without waiting for a preferred backend's first answer, the quickest to answer would be chosen for good.
  const awaited = all.find(({ pending, rank }) => pending && rank < (first?.rank ?? Infinity));
  if (first && !awaited) {
    const forItsPorts = eligible.length < lasting.length;
    return {
      chosen: [first],
      because: { code: 'preferred', id: first.id, kind: first.target?.kind, forItsPorts },
    };
  }
  const draining = candidates.find((backend) => backend.terminating && published.routesTo(backend));
  if (draining) return { chosen: [draining], because: { code: 'draining', id: draining.id } };
  if (awaited)
    return {
      chosen: [],
      because: { code: 'awaiting-answer', title: titleOfBackend(awaited) },
      isWaiting: true,
    };
  return { chosen: [], because: { code: all.length > 0 ? 'none-ready' : 'no-backends' } };
}

function pinned(name: string, { candidates }: Contenders): Choice {
  const chosen = candidates.filter(({ pod }) => pod?.name === name);
  return { chosen, because: { code: 'pinned', pod: name, isReady: chosen.length > 0 } };
}

function byLease(lease: string, contenders: Contenders, context: RuleContext): Choice {
  const { service, view, published, warnings } = context;
  const state = view.lease({ namespace: service.namespace, name: lease });
  if (state.status === 'unknown') {
    const { refusal } = state;
    if (refusal)
      warnings.push({ reason: 'LeaseUnreadable', message: `The active pod cannot change: ${refusal}` });
    return { ...asPublished(contenders, context, { code: 'lease-unreadable', lease }), isWaiting: !refusal };
  }
  if (!('holder' in state))
    return { chosen: [], because: { code: 'lease-not-held', lease, status: state.status } };

  const { holder } = state;
  const holders = holdersAmong(contenders.all, holder, view);
  if (holders.length > 1) {
    const pods = holders.map(({ name }) => name).sort();
    return { chosen: [], because: { code: 'lease-ambiguous', lease, holder, pods: pods.slice(0, 2) } };
  }
  const chosen = contenders.candidates.filter(({ pod }) => pod && pod === holders[0]);
  if (state.status === 'held')
    return { chosen, because: { code: 'lease-held', lease, holder, isReady: chosen.length > 0 } };
  // An overdue holder may only have a slow clock. It keeps the traffic if it has it, but does not gain it.
  return chosen.some((backend) => published.routesTo(backend))
    ? { chosen, because: { code: 'lease-overdue', lease, holder } }
    : { chosen: [], because: { code: 'lease-not-held', lease, status: 'expired' } };
}

/** Keeps every backend that has traffic, even several: a typo in a new annotation must not withdraw any of them. */
function asPublished({ candidates }: Contenders, { published }: RuleContext, because: Reason): Choice {
  return { chosen: candidates.filter((backend) => published.routesTo(backend)), because };
}
