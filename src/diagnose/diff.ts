import type { Inventory } from '../cluster/inventory/inventory.ts';
import { reasonText, verdictsById } from '../cluster/inventory/verdict-text.ts';
import type { PodDetail } from '../model/details.ts';
import { keyOf, type Named } from '../model/objects.ts';
import type { Assessment } from '../plan/assess.ts';
import { type Difference, driftOf } from '../plan/drift.ts';

export interface Change extends Difference {
  /** Why the backend is as it is desired, where there is something to say. */
  readonly reason: string;
}

export interface ServiceDiff extends Named {
  readonly changes: readonly Change[];
  /** Only of an apply: the Service has a ready endpoint now, and would have none. */
  readonly losesAll?: boolean;
}

export function withReasons(assessment: Assessment<PodDetail>, differences: readonly Difference[]): Change[] {
  const verdicts = verdictsById(assessment);
  const reasonFor = ({ backend, pod }: Difference): string => {
    if (!assessment.service) return 'the Service is gone';
    if (assessment.action === 'keep-off')
      return 'hand-written Endpoints are in the way, so slices are only kept up';
    if (assessment.action !== 'manage') return 'the Service has no selector in force';
    if (backend === '') return 'the object is missing; it would be empty';
    const verdict = verdicts.get(backend);
    if (verdict) return reasonText(verdict);
    return pod ? 'no selected pod has this address' : 'no source gives this address';
  };
  return differences.map((difference) => ({ ...difference, reason: reasonFor(difference) }));
}

export function diffService(inventory: Inventory, { namespace, name }: Named): ServiceDiff {
  const assessment = inventory.assess({ namespace, name });
  // In files, an empty object that is missing has more likely not been exported.
  const isCertain = ({ action, backend }: Difference): boolean =>
    !inventory.offline || action !== 'add' || backend !== '';
  return { namespace, name, changes: withReasons(assessment, driftOf(assessment).filter(isCertain)) };
}

/** Keeps the changes that both looks saw alike. The rest was a controller at work. */
export function confirmed(first: readonly ServiceDiff[], second: readonly ServiceDiff[]): ServiceDiff[] {
  const signature = (service: Named, change: Change): string => `${keyOf(service)} ${JSON.stringify(change)}`;
  const seen = new Set(
    first.flatMap((service) => service.changes.map((change) => signature(service, change))),
  );
  return second.map((service) => ({
    ...service,
    changes: service.changes.filter((change) => seen.has(signature(service, change))),
  }));
}
