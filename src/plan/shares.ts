// A Service whose annotations add to `spec.selector` is published in two shares. Stock's share has the selected pods,
// exactly as stock publishes them, and we write it only in scope `all`. Our share has the additions, in slices of its own.
import { NONE } from '../model/fields.ts';
import type { Published } from '../model/objects.ts';
import { addressesOf, identityOf } from '../model/published.ts';
import type { Assessment, ManagedAssessment } from './assess.ts';
import { managerOf } from './metadata.ts';
import { maintains } from './settings.ts';

/** Whether we write objects of this kind for the Service. */
export function writesKind(assessment: Assessment, kind: Published['kind']): assessment is ManagedAssessment {
  if (assessment.action !== 'manage' || !maintains(assessment.settings, kind)) return false;
  return kind === 'EndpointSlice' || !isBesideStock(assessment);
}

/** Whether stock itself publishes the pods of a Service to which we add. */
export function isBesideStock({ routing, settings }: Pick<Assessment, 'routing' | 'settings'>): boolean {
  return routing?.adds === true && settings.scope === 'annotated';
}

/** The parts of the assessment that are packed into objects of this kind separately. Most Services have one part. */
export function sharesOf(assessment: Assessment, kind: Published['kind']): ManagedAssessment[] {
  if (!writesKind(assessment, kind)) return [];
  if (!assessment.routing.adds) return [assessment];
  const ours = kind === 'EndpointSlice' ? [ourShare(assessment)] : [];
  return isBesideStock(assessment) ? ours : [stockShare(assessment), ...ours];
}

export function stockShare(assessment: ManagedAssessment): ManagedAssessment {
  return {
    ...assessment,
    verdicts: assessment.verdicts.filter(({ backend }) => backend.bySpec),
    observed: NONE,
  };
}

/** When a selector returns, our slices still have its pods. The leader keeps each there until stock lists it. */
function ourShare(assessment: ManagedAssessment): ManagedAssessment {
  const { view, published, verdicts } = assessment;
  const listedBy = (manager: 'ours' | 'stock'): Set<string> =>
    new Set(
      published.objects
        .filter((one) => managerOf(one) === manager)
        .flatMap(addressesOf)
        .map(identityOf),
    );
  const [ours, stocks] = [listedBy('ours'), listedBy('stock')];
  const awaitsStock = (id: string): boolean => view.polls && ours.has(id) && !stocks.has(id);
  const kept = verdicts.filter(({ backend }) => !backend.bySpec || awaitsStock(backend.id));
  return { ...assessment, annotated: true, verdicts: kept };
}
