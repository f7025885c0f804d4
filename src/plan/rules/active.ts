import { compareText } from '../../model/objects.ts';
import { isDnsName } from '../../model/selector-parser.ts';
import { type Context, type Effect, type Rule, unexpected } from '../annotation.ts';
import type { Backend } from '../backend.ts';
import { Verdict } from '../verdict.ts';

/** One backend gets traffic, and the others stand by. */
export const active: Rule = {
  key: 'endpointer.dev/active',
  parse(value) {
    if (value.trim() === 'sticky') return electing(sticky);
    const lease = /^lease\/(.+)$/.exec(value.trim())?.[1] ?? '';
    if (!isDnsName(lease)) throw unexpected('"sticky" or "lease/NAME"', value);
    return { ...electing((candidates, context) => byLease(lease, candidates, context)), leases: [lease] };
  },
  whileInvalid: electing((candidates, context) =>
    asPublished(candidates, context, 'the annotation is fixed'),
  ),
};

interface Choice {
  readonly chosen: readonly Backend[];
  readonly because: string;
}

/** The candidates could all serve, though some may be terminating. The preferred ones come first. */
type Election = (candidates: readonly Backend[], context: Context) => Choice;

function electing(elect: Election): Effect {
  return {
    exclusive: true,
    choose(backends, context) {
      const candidates = backends
        .map((backend) => new Verdict(backend, context.service))
        .filter(({ state, serving }) => serving && state !== 'left-out')
        .map(({ backend }) => backend)
        .sort((a, b) => a.rank - b.rank || compareText(a.id, b.id));
      const { chosen, because } = elect(candidates, context);
      const winners = new Set(chosen);
      for (const backend of backends) backend.standby = !winners.has(backend);
      for (const backend of candidates) {
        const code = backend.standby ? 'standby' : 'active';
        // A terminating backend cannot take over, so it is no standby.
        if (code === 'active' || !backend.terminating) backend.note = { code, text: `${code}: ${because}` };
      }
    },
  };
}

function sticky(candidates: readonly Backend[], { service, record }: Context): Choice {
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
  const [oldest] = eligible;
  const qualifier = eligible.length < lasting.length ? " with all of the Service's ports" : '';
  if (oldest) return choice(oldest, `is the oldest ready pod${qualifier}`);
  const draining = candidates.find(isIncumbent);
  return draining ? choice(draining, 'serves until it has a successor') : { chosen: [], because: '' };
}

function byLease(name: string, candidates: readonly Backend[], context: Context): Choice {
  const lease = context.world.lease({ namespace: context.service.namespace, name });
  if (lease.status === 'unknown') {
    if (lease.refusal) {
      context.warnings.push({
        reason: 'LeaseUnreadable',
        message: `The active pod cannot change: ${lease.refusal}`,
      });
    }
    return asPublished(candidates, context, `Lease ${name} can be read`);
  }
  if (lease.status !== 'held') return { chosen: [], because: `Lease ${name} is ${lease.status}` };
  const [holderName] = lease.holder.split('_', 1);
  const chosen = candidates.filter(({ pod }) => pod?.name === holderName);
  const unfit = chosen.length === 0 ? ', which is no ready pod of this Service' : '';
  return { chosen, because: `Lease ${name} is held by ${lease.holder}${unfit}` };
}

/** All incumbents stay: a typo in a new annotation must not withdraw backends that have traffic. */
function asPublished(candidates: readonly Backend[], { record }: Context, until: string): Choice {
  return {
    chosen: candidates.filter((backend) => record.routesTo(backend)),
    because: `as published, until ${until}`,
  };
}
