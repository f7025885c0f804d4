import { RoutingKey } from '../../model/keys.ts';
import { compareText } from '../../model/objects.ts';
import { isDnsName } from '../../model/selector-parser.ts';
import { addressIn, type Backend, isSameHost, titleOfBackend } from '../backend.ts';
import { familiesOf } from '../families.ts';
import { holdersAmong } from '../lease-holder.ts';
import { type ParsedRule, type Rule, type RuleContext, type Tiers, unexpected } from '../phases.ts';
import { type Reason, wordsFor } from '../reason.ts';
import { isServing, Verdict } from '../verdict.ts';

/** One backend gets the traffic, and the others stand by. */
export const active: Rule = {
  key: RoutingKey.active,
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
  /** The backend that a pin or a Lease names. It is listed even while it is unhealthy, as it is no standby. */
  readonly named?: Backend | undefined;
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

function sticky({ all, candidates }: Contenders, context: RuleContext): Choice {
  const { service, published } = context;
  const { leading, addressesOf } = hostsAmong({ all, candidates }, context);
  const lasting = leading.filter(({ terminating }) => !terminating);
  // Backends with all ports are preferred, because a port that the active backend lacks would have no endpoint.
  const complete = lasting.filter(({ ports }) => ports.ports.length === service.ports.length);
  const eligible = complete.length > 0 ? complete : lasting;

  const incumbent =
    eligible.find((backend) => published.routesTo(backend)) ??
    eligible.find((backend) => published.routesToName(backend));
  if (incumbent) return { chosen: addressesOf(incumbent), because: { code: 'incumbent', id: incumbent.id } };
  const [first] = eligible;
  // Without waiting for a preferred backend's first answer, the quickest to answer would be chosen for good.
  const awaited = all.find(({ pending, rank }) => pending && rank < (first?.rank ?? Infinity));
  if (first && !awaited) {
    const forItsPorts = eligible.length < lasting.length;
    return {
      chosen: addressesOf(first),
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

/**
 * A DNS name is one host, with a backend for each of its addresses. As for a Node, an address of the Service's first
 * family stands for the host. Only one address of each family is active, because several may be several machines.
 */
function hostsAmong(
  { all, candidates }: Contenders,
  { service, published }: RuleContext,
): { leading: Backend[]; addressesOf: (leader: Backend) => Backend[] } {
  const [family] = familiesOf(service, all);
  const isOfFirstFamily = (backend: Backend): boolean => addressIn(backend, family) !== '';
  const led = new Set(
    all
      .filter((backend) => !backend.exclusion && isOfFirstFamily(backend))
      .flatMap(({ entries = [] }) => entries),
  );
  const isSecondary = (backend: Backend): boolean =>
    !isOfFirstFamily(backend) && (backend.entries?.some((entry) => led.has(entry)) ?? false);
  return {
    leading: candidates.filter((backend) => !isSecondary(backend)),
    addressesOf(leader) {
      const others = candidates.filter((backend) => isSecondary(backend) && isSameHost(backend, leader));
      const second = others.find((backend) => published.routesTo(backend)) ?? others[0];
      return second ? [leader, second] : [leader];
    },
  };
}

function pinned(name: string, { all, candidates }: Contenders): Choice {
  const named = all.find(({ pod }) => pod?.name === name);
  const chosen = candidates.filter((backend) => backend === named);
  return { chosen, named, because: { code: 'pinned', pod: name, isReady: chosen.length > 0 } };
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
  const named = contenders.all.find(({ pod }) => pod && pod === holders[0]);
  const chosen = contenders.candidates.filter((backend) => backend === named);
  if (state.status === 'held')
    return { chosen, named, because: { code: 'lease-held', lease, holder, isReady: chosen.length > 0 } };
  // An overdue holder may only have a slow clock. It keeps the traffic if it has it, but does not gain it.
  return chosen.some((backend) => published.routesTo(backend))
    ? { chosen, because: { code: 'lease-overdue', lease, holder } }
    : { chosen: [], because: { code: 'lease-not-held', lease, status: 'expired' } };
}

/** Keeps every backend that has traffic, even several: a typo in a new annotation must not withdraw any of them. */
function asPublished(
  { candidates }: Contenders,
  { published, doubts }: RuleContext,
  because: Reason,
): Choice {
  doubts.push(because);
  const chosen = candidates.filter((backend) => published.routesTo(backend));
  // A name that has traffic keeps it at its new address.
  for (const backend of candidates.filter((one) => published.routesToName(one))) {
    if (!chosen.some((other) => isSameHost(other, backend) && !other.ipv4 === !backend.ipv4))
      chosen.push(backend);
  }
  return { chosen, because };
}
