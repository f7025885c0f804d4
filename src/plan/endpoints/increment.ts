import type { Endpoints, Slice } from '../../model/objects.ts';
import { identityOf } from '../../model/published.ts';
import { assessWith, type Increment, listsAny, membersOf } from '../increment.ts';
import { portSet } from '../ports.ts';
import type { Plan } from '../write.ts';
import { planWith } from './plan.ts';
import { buildSubsets } from './subsets.ts';
import { MAX_ADDRESSES } from './truncate.ts';

/**
 * For an Endpoints that is truncated to ready addresses of one subset. Most changes are to pods that it does not
 * list, and a listed pod that leaves needs only some successor. Undefined if it would no longer be of that shape.
 */
export function planEndpointsIncrement(
  increment: Increment,
  triggerTime: number,
): Plan<Endpoints> | undefined {
  const { id, world, changed } = increment;
  const published = world.endpoints(id);
  const [before] = published?.subsets ?? [];
  if (!published || !before) return undefined;
  const listed = membersOf(published);
  const isSpare = (name: string): boolean => !listed.has(name) && !changed.has(name);
  const assessment = assessWith(increment, someReady(world.slicesOf(id), isSpare, changed.size + 1));
  const [subset, another] = assessment ? buildSubsets(assessment) : [];
  if (!assessment || !subset || another || portSet(subset.ports).key !== portSet(before.ports).key)
    return undefined;

  if (!listsAny(published, changed)) return { objects: [published], writes: [], continuable: true };
  const ready = before.ready.filter((address) => !changed.has(identityOf(address))).concat(subset.ready);
  return ready.length > MAX_ADDRESSES ? planWith(assessment, [{ ...subset, ready }], triggerTime) : undefined;
}

/** The slices only suggest where to look: those pods are assessed like any other. */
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
