import { hash } from 'node:crypto';
import { sameLabels } from '../../model/fields.ts';
import type { Family } from '../../model/ip.ts';
import { byName, type Slice } from '../../model/objects.ts';
import type { Assessment, ManagedAssessment } from '../assess.ts';
import { addressIn } from '../backend.ts';
import { allowsIncremental } from '../incremental.ts';
import { blankMeta, managerOf, sliceLabels, stampedAnnotations, withInjected } from '../metadata.ts';
import { sharesOf, writesKind } from '../shares.ts';
import { sameStateAnnotations, stateAnnotator } from '../state-annotations.ts';
import { upkeepOf } from '../upkeep.ts';
import { endpointOf } from '../verdict.ts';
import { type Plan, planOf, removal, Stage, type Write, writeOf } from '../write.ts';
import { addHints, wantsAutoHints } from './hints.ts';
import { isCurrent, leftoverWrites, slicesInOurCare } from './leftovers.ts';
import { type Bin, pack, type Wanted } from './packing.ts';
import { switchesActive, withoutGap } from './switches.ts';

/** With fewer slices, an incremental plan would look at nearly every pod, and so save nothing. */
const MIN_SLICES_TO_CONTINUE = 3;

export function planSlices(assessment: Assessment, triggerTime = 0): Plan<Slice> {
  if (!writesKind(assessment, 'EndpointSlice')) return planOf([], leftoverWrites(assessment));
  const current = currentSlices(assessment);
  const plan = planFrom(assessment, current, triggerTime);
  // Writes to several slices are not atomic. So first withdraw the old backend, and add the new one next time.
  const withdrawals = switchesActive(assessment, plan) ? sliceUpkeep(assessment, false) : [];
  const serviceSize = assessment.verdicts.length;
  if (withdrawals.length > 0) return { objects: current, writes: withdrawals, partial: true, serviceSize };
  const continuable =
    !plan.partial &&
    plan.objects.length >= MIN_SLICES_TO_CONTINUE &&
    allowsIncremental(assessment) &&
    slicesInOurCare(assessment).length === current.length;
  return continuable ? { ...plan, continuable } : { ...plan, serviceSize };
}

/** Plans the upkeep of every slice that we are responsible for. */
export function sliceUpkeep(assessment: Assessment, mayPromote: boolean): Write<Slice>[] {
  return upkeepOf(assessment, slicesInOurCare(assessment), mayPromote).map((slice) =>
    writeOf('update', slice, { needsLiveService: !isCurrent(slice, assessment) }),
  );
}

/** The slices as they would be created from nothing, so that their names and packing are reproducible. */
export function desiredSlices(share: ManagedAssessment): Slice[] {
  return share.families.flatMap((family) => {
    const { wanted } = wantedEndpoints(share, family, ofFamily(ofShare(currentSlices(share), share), family));
    const { kept } = pack(wanted, [], share.settings.maxEndpointsPerSlice, () => false);
    const build = sliceBuilder(share, family, 0, () => false);
    return kept.map(build);
  });
}

/** Why hints that the Service asks for are not given. */
export function withheldHints(assessment: ManagedAssessment): string | undefined {
  return wantedEndpoints(assessment, assessment.families[0], []).withheld;
}

export function currentSlices(assessment: ManagedAssessment): Slice[] {
  const slices = assessment.view.slicesOf(assessment.id);
  return slices.filter((slice) => isCurrent(slice, assessment)).sort(byName);
}

function planFrom(
  assessment: ManagedAssessment,
  current: readonly Slice[],
  triggerTime: number,
): Plan<Slice> {
  const plans = sharesOf(assessment, 'EndpointSlice').flatMap((share) =>
    share.families.map((family) =>
      planFamily(share, family, ofFamily(ofShare(current, share), family), triggerTime),
    ),
  );
  const writes = withoutGap(
    assessment,
    plans.flatMap(({ writes }) => writes),
  ).concat(leftoverWrites(assessment));
  const plan = planOf(
    plans.flatMap(({ objects }) => objects),
    writes,
  );
  // What may be added depends on what stock's share lists, so a write to that share calls for another plan.
  const changesStockShare =
    assessment.routing.adds && writes.some(({ object }) => managerOf(object) === 'stock');
  return {
    ...plan,
    partial: changesStockShare === true || plan.partial,
    autoHints: plans.flatMap(({ autoHints = [] }) => autoHints),
  };
}

function ofShare(slices: readonly Slice[], { annotated }: ManagedAssessment): Slice[] {
  return slices.filter((slice) => managerOf(slice) === (annotated ? 'ours' : 'stock'));
}

function isAddition({ annotated, routing }: ManagedAssessment): boolean {
  return annotated && routing.adds === true;
}

export function ofFamily(slices: readonly Slice[], family: Family): Slice[] {
  return slices.filter(({ addressType }) => addressType === family);
}

/** Packs the assessed backends into these slices, and into new ones. The resulting writes are not ordered yet. */
export function planFamily(
  assessment: ManagedAssessment,
  family: Family,
  existing: readonly Slice[],
  triggerTime: number,
): Plan<Slice> {
  const { service, view, settings } = assessment;
  const labels = sliceLabels(service, assessment.annotated);
  const annotate = stateAnnotator(assessment, family);
  const isOutdated = (slice: Slice): boolean =>
    !sameLabels(slice.labels, withInjected(labels, slice)) ||
    !sameStateAnnotations(
      slice.annotations,
      annotate(slice.annotations, () => slice.endpoints),
    );
  const { wanted, withheld } = wantedEndpoints(assessment, family, existing);
  const { kept, dropped } = pack(wanted, existing, settings.maxEndpointsPerSlice, isOutdated);
  const isTaken = (name: string): boolean => view.slice({ namespace: service.namespace, name }) !== undefined;
  const build = sliceBuilder(assessment, family, triggerTime, isTaken);

  const objects: Slice[] = [];
  const writes: Write<Slice>[] = [];
  for (const bin of kept) {
    if (bin.existing && !bin.changed) {
      objects.push(bin.existing);
    } else if (bin.existing || !service.deleting) {
      const object = build(bin);
      const order = bin.releases ? { stage: Stage.release, needsEarlierStages: true } : undefined;
      objects.push(object);
      writes.push(writeOf(bin.existing ? 'update' : 'create', object, order));
    }
  }
  for (const bin of dropped) if (bin.existing) writes.push(...removal(bin.existing, bin.releases));
  if (!wantsAutoHints(service) || isAddition(assessment)) return { objects, writes };
  const published = existing.some(({ endpoints }) => endpoints.some(({ forZone }) => forZone !== ''));
  return { objects, writes, autoHints: [{ family, published, withheld }] };
}

function wantedEndpoints(
  { service, verdicts, view }: ManagedAssessment,
  family: Family,
  published: readonly Slice[],
): { wanted: Map<string, Wanted>; withheld: string | undefined } {
  const wanted = new Map<string, Wanted>();
  for (const verdict of verdicts) {
    const { backend } = verdict;
    if (!verdict.inSlices || addressIn(backend, family) === '') continue;
    wanted.set(backend.id, { endpoint: endpointOf(verdict, family), ports: backend.ports, placed: false });
  }
  return { wanted, withheld: addHints(wanted.values(), service, view, published) };
}

function sliceBuilder(
  assessment: ManagedAssessment,
  family: Family,
  triggerTime: number,
  isTaken: (name: string) => boolean,
): (bin: Bin) => Slice {
  const { namespace, name, uid } = assessment.service;
  const names = freeNames(assessment, family, isTaken);
  const annotate = stateAnnotator(assessment, family);
  // A Service from a manifest has no UID yet, and the API refuses an owner without one.
  const owners = uid
    ? [{ apiVersion: 'v1', kind: 'Service', name, uid, controller: true, blockOwnerDeletion: true }]
    : [];
  return ({ existing, ports, endpoints }) => {
    const meta = existing ?? { ...blankMeta({ namespace, name: names.next().value }), owners };
    return {
      ...meta,
      kind: 'EndpointSlice',
      labels: withInjected(sliceLabels(assessment.service, assessment.annotated), meta),
      annotations: annotate(stampedAnnotations(meta.annotations, triggerTime), () => endpoints),
      addressType: family,
      ports: ports.ports,
      endpoints,
    };
  };
}

/** Names are predictable, so that a create that is repeated after a lost reply gets a conflict and makes no duplicate. */
function* freeNames(
  share: ManagedAssessment,
  family: Family,
  isTaken: (name: string) => boolean,
): Generator<string, never> {
  const { name, uid } = share.service;
  const identity = hash('sha256', uid).slice(0, 6) + (isAddition(share) ? '-added' : '');
  for (let ordinal = 0; ; ordinal++) {
    const candidate = `${name}-${identity}-${family.toLowerCase()}-${ordinal}`;
    if (!isTaken(candidate)) yield candidate;
  }
}
