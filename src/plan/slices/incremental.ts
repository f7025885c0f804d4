import { groupBy } from '../../model/group.ts';
import type { Family } from '../../model/ip.ts';
import type { Slice } from '../../model/objects.ts';
import type { ManagedAssessment } from '../assess.ts';
import { addressIn } from '../backend.ts';
import { assessPods, listsAny, membersOf } from '../incremental.ts';
import { portSet } from '../ports.ts';
import { type Plan, planOf, type Write } from '../write.ts';
import { currentSlices, ofFamily, planFamily } from './plan.ts';

/** Runs the full planner on only the slices that the change can touch. Returns undefined if a full plan is needed. */
export function planSlicesIncrementally(
  changed: ManagedAssessment,
  changedPods: ReadonlySet<string>,
  triggerTime: number,
): Plan<Slice> | undefined {
  const current = currentSlices(changed);
  const [objects, writes]: [Slice[], Write<Slice>[]] = [[], []];
  for (const family of changed.families) {
    const slices = ofFamily(current, family);
    const touched = touchedAmong(slices, family, changed, changedPods);
    const assessment = assessPods(changed, [
      ...changedPods,
      ...[...touched].flatMap((slice) => [...membersOf(slice)]),
    ]);
    if (!assessment) return undefined;
    const plan = planFamily(
      assessment,
      family,
      slices.filter((slice) => touched.has(slice)),
      triggerTime,
    );
    // An empty slice must exist only if the whole family has no endpoint, which these few slices cannot show.
    if (touched.size < slices.length && plan.objects.some(({ endpoints }) => endpoints.length === 0))
      return undefined;
    objects.push(...slices.filter((slice) => !touched.has(slice)), ...plan.objects);
    writes.push(...plan.writes);
  }
  const plan = planOf(objects, writes);
  return { ...plan, continuable: !plan.partial };
}

/** The slices that list a changed pod, and those in which a full plan would put new pods. There is at least one. */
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
