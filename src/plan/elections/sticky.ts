import { titleOfBackend } from '../backend.ts';
import type { RuleContext } from '../phases.ts';
import { type Choice, type Contenders, hostsAmong } from './election.ts';

/** The backend that has the traffic keeps it for as long as it can serve. */
export function sticky({ all, candidates }: Contenders, context: RuleContext): Choice {
  const { service, published } = context;
  const { leads, addressesOf } = hostsAmong({ all, candidates }, context);
  const lasting = candidates.filter((backend) => leads(backend) && !backend.terminating);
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
      because: {
        code: 'preferred',
        id: first.id,
        kind: first.loan && !first.pod ? undefined : first.target?.kind,
        forItsPorts,
      },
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
