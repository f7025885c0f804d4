// Services depend on each other through `standbys-of`, `services` and `fallback: service:`.
import { keyOf, type Named, type Service } from '../model/objects.ts';
import { lendsTo } from './borrowing/consent.ts';
import { formatLender } from './borrowing/lender-name.ts';
import { claimService } from './claim.ts';
import type { ClusterView } from './cluster-view.ts';
import { traitsOf } from './routing.ts';
import type { Settings } from './settings.ts';

/** Chains are limited, because one change passes through every Service in them. */
const MAX_CHAIN = 8;

/** Why `start` may not depend on `first`. A cycle that does not include `start` is reported on the Services in it. */
export function chainProblem(
  start: Service,
  first: Named,
  view: ClusterView,
  settings: Settings,
): string | undefined {
  // A Service is searched again only if it is reached by a longer chain, so the cost is linear in their number.
  const longest = new Map<string, number>();
  const search = (id: Named, chain: readonly string[]): string | undefined => {
    const name = formatLender(id, start.namespace);
    if (keyOf(id) === keyOf(start)) return `it makes a cycle: ${[...chain, name].join(', ')}`;
    if (chain.includes(name) || chain.length <= (longest.get(name) ?? 0)) return undefined;
    if (chain.length >= MAX_CHAIN) return `it begins a chain of more than ${MAX_CHAIN} Services`;
    longest.set(name, chain.length);
    for (const next of dependenciesOf(id, view, settings)) {
      const problem = search(next, [...chain, name]);
      if (problem) return problem;
    }
    return undefined;
  };
  return search(first, [start.name]);
}

function dependenciesOf(id: Named, view: ClusterView, settings: Settings): Named[] {
  const { namespace } = id;
  const { routing } = claimService(view.service(id), undefined, settings);
  return (routing ? traitsOf(routing) : []).flatMap(({ follows, lenders = [] }) => [
    ...(follows === undefined ? [] : [{ namespace, name: follows }]),
    ...lenders.filter((lender) => lendsTo(view.service(lender), namespace)),
  ]);
}
