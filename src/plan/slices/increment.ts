import { groupBy } from '../../model/group.ts';
import type { Family } from '../../model/ip.ts';
import type { Slice } from '../../model/objects.ts';
import type { ManagedAssessment } from '../assess.ts';
import { addressIn } from '../backend.ts';
import { assessWith, type Increment, listsAny, membersOf } from '../increment.ts';
import { portSet } from '../ports.ts';
import { type Plan, planOf, type Write } from '../write.ts';
import { currentSlices, ofFamily, planFamily } from './plan.ts';

/** Runs the whole planner on the few slices that the change can touch. Undefined if those are not enough. */
export function planSliceIncrement(increment: Increment, triggerTime: number): Plan<Slice> | undefined {
  const changed = assessWith(increment);
  if (!changed) return undefined;
  const current = currentSlices(changed);
  const [objects, writes]: [Slice[], Write<Slice>[]] = [[], []];
  for (const family of changed.families) {
    const slices = ofFamily(current, family);
    const touched = touchedAmong(slices, family, changed, increment.changed);
    const assessment = assessWith(
      increment,
      [...touched].flatMap((slice) => [...membersOf(slice)]),
    );
    if (!assessment) return undefined;
    const plan = planFamily(
      assessment,
      family,
      slices.filter((slice) => touched.has(slice)),
      triggerTime,
    );
    // An empty slice stands for a family without endpoints, which a few of its slices cannot tell.
    if (touched.size < slices.length && plan.objects.some(({ endpoints }) => endpoints.length === 0))
      return undefined;
    objects.push(...slices.filter((slice) => !touched.has(slice)), ...plan.objects);
    writes.push(...plan.writes);
  }
  const plan = planOf(objects, writes);
  return { ...plan, continuable: !plan.partial };
}

/** Those that list a changed pod, and those in which the whole planner would put the newcomers. At least one. */
function touchedAmong(
  slices: readonly Slice[],
  family: Family,
  { verdicts, settings }: ManagedAssessment,
  changed: ReadonlySet<string>,
): Set<Slice> {
  const capacity = settings.maxEndpointsPerSlice;
  const hasPorts = ({ ports }: Slice, key: string): boolean => portSet(ports).key === key;
  const holding = slices.filter((slice) => listsAny(slice, changed));
  const newcomers = verdicts.filter(
    ({ inSlices, backend }) =>
      inSlices &&
      addressIn(backend, family) !== '' &&
      !holding.some((slice) => membersOf(slice).has(backend.id) && hasPorts(slice, backend.ports.key)),
  );
  const receiving = [...groupBy(newcomers, ({ backend }) => backend.ports.key)].flatMap(([key, { length }]) =>
    slices
      .filter(
        (slice) =>
          slice.endpoints.length + (length % capacity || capacity) <= capacity && hasPorts(slice, key),
      )
      .sort((a, b) => b.endpoints.length - a.endpoints.length)
      .slice(0, 1),
  );
  return new Set(holding.length + receiving.length > 0 ? [...holding, ...receiving] : slices.slice(0, 1));
}
