import type { Endpoints, Slice } from '../../model/objects.ts';
import { identityOf } from '../../model/published.ts';
import type { ManagedAssessment } from '../assess.ts';
import { assessPods, listsAny, membersOf } from '../incremental.ts';
import { portSet } from '../ports.ts';
import { watchedSelectors } from '../routing.ts';
import type { Plan } from '../write.ts';
import { planSubsets } from './plan.ts';
import { buildSubsets } from './subsets.ts';
import { MAX_ADDRESSES } from './truncate.ts';

/**
 * Plans an Endpoints that is truncated to the ready addresses of one subset. Most changes are to pods that it does not
 * list, and a listed pod that leaves can be replaced by any ready one. Returns undefined if a full plan is needed.
 */
export function planEndpointsIncrementally(
  partial: ManagedAssessment,
  changed: ReadonlySet<string>,
  triggerTime: number,
): Plan<Endpoints> | undefined {
  const { id, view, routing } = partial;
  const published = view.endpoints(id);
  const [before] = published?.subsets ?? [];
  if (!published || !before) return undefined;
  const listed = membersOf(published);
  const isSpare = (name: string): boolean => !listed.has(name) && !changed.has(name);
  const spares = someReady(view.slicesOf(id), isSpare, changed.size + 1);
  const assessment = assessPods(partial, [...changed, ...spares]);
  const [subset, another] = assessment ? buildSubsets(assessment) : [];
  if (!assessment || !subset || another || portSet(subset.ports).key !== portSet(before.ports).key)
    return undefined;

  if (!listsAny(published, changed)) return { objects: [published], writes: [], continuable: true };
  const ready = before.ready.filter((address) => !changed.has(identityOf(address))).concat(subset.ready);
  if (ready.length <= MAX_ADDRESSES) return undefined;
  const selected = watchedSelectors(routing).flatMap((selector) => view.podsMatching(id.namespace, selector));
  return { ...planSubsets(assessment, [{ ...subset, ready }], triggerTime), serviceSize: selected.length };
}

/** Finds ready pods in the slices. They are only candidates, and are then assessed like any other pod. */
function someReady(slices: readonly Slice[], test: (name: string) => boolean, count: number): Set<string> {
  const names = new Set<string>();
  for (const { endpoints } of slices) {
    for (const endpoint of endpoints) {
      const name = identityOf(endpoint);
      if (endpoint.ready && test(name) && names.add(name).size === count) return names;
    }
  }
  return names;
}
