import { groupBy } from '../../model/group.ts';
import { compareText } from '../../model/objects.ts';
import { isDnsName } from '../../model/selector-parser.ts';
import { type Context, type Effect, type Rule, unexpected } from '../annotation.ts';
import { type Backend, titleOfBackend } from '../backend.ts';
import { isServing, Verdict } from '../verdict.ts';
import { holdersAmong } from './lease-holder.ts';

/** One backend gets traffic, and the others stand by. */
export const active: Rule = {
  key: 'endpointer.dev/active',
  parse(value) {
    if (value.trim() === 'sticky') return electing(sticky);
    const [, kind, name = ''] = /^(lease|pod)\/(.+)$/.exec(value.trim()) ?? [];
    if (!isDnsName(name)) throw unexpected('"sticky", "lease/NAME" or "pod/NAME"', value);
    if (kind === 'pod') return electing((field) => pinned(name, field));
    return { ...electing((field, context) => byLease(name, field, context)), leases: [name] };
  },
  whileInvalid: electing((field, context) => asPublished(field, context, 'the annotation is fixed')),
};

/** The backends of one tier. */
interface Field {
  readonly all: readonly Backend[];
  /** They could all serve, though some may be terminating. The preferred ones come first. */
  readonly candidates: readonly Backend[];
}

interface Choice {
  readonly chosen: readonly Backend[];
  readonly because: string;
  /** Nobody is chosen only because an answer is on its way. */
  readonly isWaiting?: boolean;
}

type Election = (field: Field, context: Context) => Choice;

/** Each fallback has one backend that gets its traffic too. No pin or Lease names that, so it is sticky. */
function electing(elect: Election): Effect {
  return {
    exclusive: true,
    choose(backends, context) {
      const tiers = groupBy(backends, ({ tier }) => tier);
      const { chosen, because, isWaiting } = decide(elect, tiers.get(0) ?? [], context);
      for (const [tier, all] of tiers) if (tier > 0) decide(sticky, all, context);
      if (chosen.length > 0 || isWaiting) return;
      const scope = backends.some(({ tier }) => tier > 0) ? ' ahead of the fallbacks' : '';
      context.warnings.push({ reason: 'NoActivePod', message: `Nothing is active${scope}: ${because}.` });
    },
  };
}

function decide(elect: Election, all: readonly Backend[], context: Context): Choice {
  const candidates = all
    .map((backend) => new Verdict(backend, context.service))
    .filter(isServing)
    .map(({ backend }) => backend)
    .sort((a, b) => a.rank - b.rank || compareText(a.id, b.id));
  const choice = elect({ all, candidates }, context);
  const winners = new Set(choice.chosen);
  for (const backend of all) backend.standby = !winners.has(backend);
  for (const backend of candidates) {
    const code = backend.standby ? 'standby' : 'active';
    // A terminating backend cannot take over, so it is no standby.
    if (code === 'active' || !backend.terminating)
      backend.note = { code, text: `${code}: ${choice.because}` };
  }
  return choice;
}

function sticky({ all, candidates }: Field, { service, record }: Context): Choice {
  const choice = (backend: Backend, how: string): Choice => ({
    chosen: [backend],
    because: `${backend.id} ${how}`,
  });
  const isIncumbent = (backend: Backend): boolean => record.routesTo(backend);
  const lasting = candidates.filter(({ terminating }) => !terminating);
  // A port that the active backend lacks has no endpoint at all.
  const complete = lasting.filter(({ ports }) => ports.ports.length === service.ports.length);
  const eligible = complete.length > 0 ? complete : lasting;

  const incumbent = eligible.find(isIncumbent);
  if (incumbent) return choice(incumbent, 'was chosen earlier and is still ready');
  const [first] = eligible;
  // Else the quickest to answer would be chosen, and for good.
  const awaited = all.find(({ pending, rank }) => pending && rank < (first?.rank ?? Infinity));
  if (first && !awaited) {
    const how = first.target ? `the oldest ready ${first.pod ? 'pod' : 'Node'}` : 'the first ready address';
    return choice(
      first,
      `is ${how}${eligible.length < lasting.length ? " with all of the Service's ports" : ''}`,
    );
  }
  const draining = candidates.find((backend) => backend.terminating && isIncumbent(backend));
  if (draining) return choice(draining, 'serves until it has a successor');
  if (awaited)
    return { chosen: [], because: `${titleOfBackend(awaited)} is still being tried`, isWaiting: true };
  return { chosen: [], because: all.length > 0 ? 'no backend is ready' : 'the Service has no backend' };
}

function pinned(name: string, { candidates }: Field): Choice {
  const chosen = candidates.filter(({ pod }) => pod?.name === name);
  return { chosen, because: `the Service is pinned to ${name}${unlessChosen(chosen)}` };
}

function byLease(name: string, field: Field, context: Context): Choice {
  const { service, world, record, warnings } = context;
  const lease = world.lease({ namespace: service.namespace, name });
  if (lease.status === 'unknown') {
    if (lease.refusal)
      warnings.push({ reason: 'LeaseUnreadable', message: `The active pod cannot change: ${lease.refusal}` });
    return { ...asPublished(field, context, `Lease ${name} can be read`), isWaiting: !lease.refusal };
  }
  if (!('holder' in lease)) return { chosen: [], because: `Lease ${name} is ${lease.status}` };

  const held = `Lease ${name} is held by ${lease.holder}`;
  const holders = holdersAmong(
    field.all.flatMap(({ pod }) => pod ?? []),
    lease.holder,
    world,
  );
  if (holders.length > 1) {
    const [first, second] = holders.map((pod) => pod.name).sort();
    return { chosen: [], because: `${held}, which fits ${first} and ${second} equally` };
  }
  const chosen = field.candidates.filter(({ pod }) => pod && pod === holders[0]);
  if (lease.status === 'held') return { chosen, because: held + unlessChosen(chosen) };
  // The holder's clock may be slow, so it keeps the traffic that it has. It gains none.
  return chosen.some((backend) => record.routesTo(backend))
    ? { chosen, because: `${held}, though its renewal looks overdue` }
    : { chosen: [], because: `Lease ${name} is expired` };
}

function unlessChosen(chosen: readonly Backend[]): string {
  return chosen.length === 0 ? ', which is no ready pod of this Service' : '';
}

/** All incumbents stay: a typo in a new annotation must not withdraw backends that have traffic. */
function asPublished({ candidates }: Field, { record }: Context, until: string): Choice {
  return {
    chosen: candidates.filter((backend) => record.routesTo(backend)),
    because: `as published, until ${until}`,
  };
}
