// Writes to several slices are not atomic, so moving traffic from some backends to others needs an order.
import type { Address, Slice } from '../../model/objects.ts';
import { addressesOf, identityOf, servingAddressesOf } from '../../model/published.ts';
import type { ManagedAssessment } from '../assess.ts';
import { isExclusive, isGapless } from '../routing.ts';
import { type Plan, Stage, type Write } from '../write.ts';
import { slicesInOurCare } from './leftovers.ts';

/** Whether the plan makes another backend active. A move to or from a fallback does not count, as it must leave no gap. */
export function switchesActive(assessment: ManagedAssessment, plan: Plan<Slice>): boolean {
  if (plan.writes.length < 2 || !isExclusive(assessment.routing)) return false;
  // A host that moves to another address is still the same host.
  if (assessment.verdicts.some(({ backend, ready }) => ready && assessment.published.routesToName(backend)))
    return false;
  const tiers = new Map(assessment.verdicts.map(({ backend }) => [backend.id, backend.tier]));
  const gainsRival = (addressesIn: (slice: Slice) => readonly Address[]): boolean => {
    const tiersIn = (slices: readonly Slice[]): Map<string, number> =>
      new Map(
        slices
          .flatMap(addressesIn)
          .map((address) => [
            `${identityOf(address)} ${address.target?.uid}`,
            tiers.get(identityOf(address)) ?? 0,
          ]),
      );
    const before = tiersIn(slicesInOurCare(assessment));
    const tiersBefore = new Set(before.values());
    return [...tiersIn(plan.objects)].some(
      ([backend, tier]) => !before.has(backend) && tiersBefore.has(tier),
    );
  };
  // Being listed counts too, because some consumers send traffic to a listed pod as soon as it is Ready.
  return gainsRival(servingAddressesOf) || gainsRival(addressesOf);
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
