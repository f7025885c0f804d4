import type { RuleContext } from '../phases.ts';
import { asPublished, type Choice, type Contenders } from './election.ts';
import { holdersAmong } from './lease-holder.ts';

/** The pod that holds the Lease gets the traffic. */
export function byLease(lease: string, contenders: Contenders, context: RuleContext): Choice {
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
