import { Annotation } from '../../model/keys.ts';
import type { Endpoints } from '../../model/objects.ts';
import type { Assessment, ManagedAssessment } from '../assess.ts';
import { byAddress, sameContent } from '../compare.ts';
import { blankMeta, endpointsLabels, isInScope, managerOf, stampedAnnotations } from '../ownership.ts';
import { NOTHING, type Plan, type Write } from '../write.ts';
import { buildSubsets, inPublishedOrder } from './subsets.ts';
import { countAddresses, MAX_ADDRESSES, truncate } from './truncate.ts';

export function planEndpoints(assessment: Assessment, triggerTime = 0): Plan<Endpoints> {
  const published = assessment.world.endpoints(assessment.id);
  if (assessment.action === 'manage') {
    const object = build(assessment, published, triggerTime);
    if (published && sameContent(object, published)) return { objects: [published], writes: [] };
    return { objects: [object], writes: [write(published ? 'update' : 'create', object)] };
  }
  if (assessment.action !== 'clean-up' || !published || published.deleting) return NOTHING;
  // Unlabelled Endpoints are never deleted: some databases keep their state in them.
  const abandoned = assessment.service
    ? managerOf(published) === 'ours'
    : isInScope(published, assessment.settings);
  return abandoned ? { objects: [], writes: [write('delete', published)] } : NOTHING;
}

/** The Endpoints as it would be created, without the metadata of one that exists. */
export function desiredEndpoints(assessment: ManagedAssessment): Endpoints {
  const published = assessment.world.endpoints(assessment.id);
  return build(assessment, published && { ...published, ...blankMeta(published) }, 0);
}

function build(
  assessment: ManagedAssessment,
  published: Endpoints | undefined,
  triggerTime: number,
): Endpoints {
  const meta = published ?? blankMeta(assessment.id);
  const before = published?.subsets ?? [];
  const annotations = stampedAnnotations(meta.annotations, triggerTime);
  let subsets = buildSubsets(assessment);
  if (countAddresses(subsets) > MAX_ADDRESSES) {
    subsets = truncate(subsets, before);
    annotations.set(Annotation.overCapacity, 'truncated');
  } else {
    annotations.delete(Annotation.overCapacity);
  }
  return {
    ...meta,
    kind: 'Endpoints',
    labels: endpointsLabels(assessment, assessment.settings),
    annotations,
    subsets: inPublishedOrder(subsets, before).map(({ ports, ready, notReady }) => ({
      ports,
      ready: ready.toSorted(byAddress),
      notReady: notReady.toSorted(byAddress),
    })),
  };
}

function write(verb: Write['verb'], object: Endpoints): Write<Endpoints> {
  return { verb, object, lane: '', stage: 0, needsEarlierStages: false };
}
