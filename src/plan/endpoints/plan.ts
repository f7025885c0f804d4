import { Annotation } from '../../model/keys.ts';
import type { Endpoints, Subset } from '../../model/objects.ts';
import { addressesOf } from '../../model/published.ts';
import type { Assessment, ManagedAssessment } from '../assess.ts';
import { byAddress, sameContent } from '../compare.ts';
import { allowsIncremental } from '../incremental.ts';
import {
  blankMeta,
  controllerSlices,
  endpointsLabels,
  isInScope,
  managerOf,
  stampedAnnotations,
  withInjected,
} from '../metadata.ts';
import { isBesideStock, sharesOf, stockShare, writesKind } from '../shares.ts';
import { stateAnnotator } from '../state-annotations.ts';
import { upkeepOf } from '../upkeep.ts';
import { leftoverWrite, type Plan, planOf, removal, type Write, writeOf } from '../write.ts';
import { buildSubsets, inPublishedOrder } from './subsets.ts';
import { countAddresses, MAX_ADDRESSES, truncate } from './truncate.ts';

export function planEndpoints(assessment: Assessment, triggerTime = 0): Plan<Endpoints> {
  const [share] = sharesOf(assessment, 'Endpoints');
  if (share)
    return { ...planSubsets(share, buildSubsets(share), triggerTime), serviceSize: share.verdicts.length };
  const published = assessment.view.endpoints(assessment.id);
  if (!published || !isInOurCare(published, assessment)) return planOf([], []);
  return planOf([], isObsolete(assessment) ? removal(published) : endpointsUpkeep(assessment, true));
}

/** `subsets` are not truncated yet. */
export function planSubsets(
  assessment: ManagedAssessment,
  subsets: readonly Subset[],
  triggerTime: number,
): Plan<Endpoints> {
  const published = assessment.view.endpoints(assessment.id);
  const object = build(assessment, subsets, published, triggerTime);
  const continuable =
    subsets.length === 1 && (subsets[0]?.ready.length ?? 0) > MAX_ADDRESSES && allowsIncremental(assessment);
  if (published && sameContent(object, published)) return { objects: [published], writes: [], continuable };
  return { objects: [object], writes: [writeOf(published ? 'update' : 'create', object)], continuable };
}

export function endpointsUpkeep(assessment: Assessment, mayPromote: boolean): Write<Endpoints>[] {
  const published = assessment.view.endpoints(assessment.id);
  if (!published || !isInOurCare(published, assessment)) return [];
  const isCurrent = writesKind(assessment, 'Endpoints');
  // An Endpoints from before the selector returned can hold additions, which belong only in our slices.
  const share =
    assessment.action === 'manage' && assessment.routing.adds ? stockShare(assessment) : assessment;
  return upkeepOf(share, [published], mayPromote).map((kept) =>
    (isCurrent ? writeOf : leftoverWrite)('update', kept),
  );
}

/** Whether we are responsible for withdrawing dead addresses from this Endpoints. */
function isInOurCare(published: Endpoints, assessment: Assessment): boolean {
  const manager = managerOf(published);
  if (!assessment.settings.maintainsEndpoints) {
    // Stock leaves its Endpoints behind when the selector is removed, and the mirroring controller then publishes it.
    const isStocks = manager === 'stock' || (manager === 'other' && addressesOf(published).length > 0);
    return isStocks && assessment.action === 'manage' && assessment.annotated;
  }
  if (assessment.action === 'manage' && !isBesideStock(assessment)) return true;
  if (assessment.action === 'keep-off') return false;
  // Unlabelled Endpoints are never deleted: some databases keep their state in them.
  return assessment.service ? manager === 'ours' : isInScope(published, assessment.settings);
}

function isObsolete(assessment: Assessment): boolean {
  if (assessment.action !== 'manage') return assessment.action === 'clean-up';
  return !isBesideStock(assessment) && controllerSlices(assessment.view, assessment.service).length > 0;
}

/** The Endpoints as it would be created, without the metadata of one that exists. */
export function desiredEndpoints(assessment: ManagedAssessment): Endpoints {
  const published = assessment.view.endpoints(assessment.id);
  return build(
    assessment,
    buildSubsets(assessment),
    published && { ...published, ...blankMeta(published) },
    0,
  );
}

function build(
  assessment: ManagedAssessment,
  wanted: readonly Subset[],
  published: Endpoints | undefined,
  triggerTime: number,
): Endpoints {
  const meta = published ?? blankMeta(assessment.id);
  const before = published?.subsets ?? [];
  const annotations = stampedAnnotations(meta.annotations, triggerTime);
  const isOverCapacity = countAddresses(wanted) > MAX_ADDRESSES;
  const subsets = isOverCapacity ? truncate(wanted, before) : wanted;
  if (isOverCapacity) annotations.set(Annotation.overCapacity, 'truncated');
  else annotations.delete(Annotation.overCapacity);
  return {
    ...meta,
    kind: 'Endpoints',
    labels: withInjected(
      endpointsLabels(assessment.service, assessment.annotated, assessment.settings),
      meta,
    ),
    annotations: stateAnnotator(assessment, assessment.families[0])(annotations, () =>
      subsets.flatMap(({ ready, notReady }) => [...ready, ...notReady]),
    ),
    subsets: inPublishedOrder(subsets, before).map(({ ports, ready, notReady }) => ({
      ports,
      ready: ready.toSorted(byAddress),
      notReady: notReady.toSorted(byAddress),
    })),
  };
}
