// Writes to several slices are not atomic, so moving traffic from some backends to others needs an order.
import type { Slice } from '../../model/objects.ts';
import { identityOf, servingAddressesOf } from '../../model/published.ts';
import type { ManagedAssessment } from '../assess.ts';
import { isExclusive, isGapless } from '../routing.ts';
import { type Plan, Stage, type Write } from '../write.ts';
import { slicesInOurCare } from './leftovers.ts';

/** Whether the plan makes another backend active. A move to or from a fallback does not count, as it must leave no gap. */
export function switchesActive(assessment: ManagedAssessment, plan: Plan<Slice>): boolean {
  if (plan.writes.length < 2 || !isExclusive(assessment.routing)) return false;
  const tiers = new Map(assessment.verdicts.map(({ backend }) => [backend.id, backend.tier]));
  const serving = (slices: readonly Slice[]): Map<string, number> =>
    new Map(
      slices
        .flatMap(servingAddressesOf)
        .map((address) => [
          `${identityOf(address)} ${address.target?.uid}`,
          tiers.get(identityOf(address)) ?? 0,
        ]),
    );
  const before = serving(slicesInOurCare(assessment));
  const tiersBefore = new Set(before.values());
  return [...serving(plan.objects)].some(([backend, tier]) => !before.has(backend) && tiersBefore.has(tier));
}

/** A write that takes a slice's last ready endpoint away waits for the others, and needs them to succeed. */
export function withoutGap(
  { routing, service, view }: ManagedAssessment,
  writes: Write<Slice>[],
): Write<Slice>[] {
  if (writes.length < 2 || !isGapless(routing)) return writes;
  const takesTraffic = (slice: Slice | undefined): boolean =>
    slice !== undefined &&
    (slice.ports.length > 0 || service.ports.length === 0) &&
    slice.endpoints.some(({ ready }) => ready);
  return writes.map((write) => {
    const { verb, object, stage } = write;
    const withdraws = takesTraffic(view.slice(object)) && (verb === 'delete' || !takesTraffic(object));
    return withdraws
      ? { ...write, stage: Math.max(stage, Stage.withdrawal), needsEarlierStages: true }
      : write;
  });
}
