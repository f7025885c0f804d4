import { hash } from 'node:crypto';
import { sameLabels } from '../../model/fields.ts';
import type { Family } from '../../model/ip.ts';
import { byName, type Service, type Slice } from '../../model/objects.ts';
import { identityOf, routedAddressesOf } from '../../model/published.ts';
import type { Assessment, ManagedAssessment } from '../assess.ts';
import { addressIn } from '../backend.ts';
import { blankMeta, controllerSlices, managerOf, sliceLabels, stampedAnnotations } from '../ownership.ts';
import { endpointOf, Verdict } from '../verdict.ts';
import type { AutoHints, Plan, Write } from '../write.ts';
import { addHints, wantsAutoHints } from './hints.ts';
import { obsoleteSlices } from './obsolete.ts';
import { type Bin, pack, type Wanted } from './packing.ts';

const Stage = { create: 0, update: 1, release: 2, delete: 3 } as const;

export function planSlices(assessment: Assessment, triggerTime = 0): Plan<Slice> {
  if (assessment.action !== 'manage') {
    return { objects: [], writes: obsoleteSlices(assessment).map((slice) => deletion(slice, false)) };
  }
  const current = currentSlices(assessment);
  const plan = planFrom(assessment, current, triggerTime);
  if (!switchesBackend(assessment, current, plan)) return plan;
  // Writes to several slices are not atomic. So first withdraw the old backend, and add the new one next time.
  const verdicts = assessment.verdicts.map(
    ({ backend }) => new Verdict({ ...backend, standby: true }, assessment.service),
  );
  const { objects, writes } = planFrom({ ...assessment, verdicts }, current, triggerTime);
  return { objects, writes, partial: true };
}

/** The slices as they would be created from nothing, so that their names and packing are reproducible. */
export function desiredSlices(assessment: ManagedAssessment): Slice[] {
  return assessment.families.flatMap((family) => {
    const { wanted } = wantedEndpoints(assessment, family, currentSlices(assessment));
    const { kept } = pack(wanted, [], assessment.settings.maxEndpointsPerSlice, () => false);
    const build = sliceBuilder(assessment, family, 0, () => false);
    return kept.map(build);
  });
}

/** Why hints that the Service asks for are not given. */
export function withheldHints(assessment: ManagedAssessment): string | undefined {
  return wantedEndpoints(assessment, assessment.families[0], []).withheld;
}

function currentSlices({ world, service, annotated }: ManagedAssessment): Slice[] {
  const manager = annotated ? 'ours' : 'stock';
  return controllerSlices(world, service)
    .filter((slice) => managerOf(slice) === manager)
    .sort(byName);
}

function planFrom(
  assessment: ManagedAssessment,
  current: readonly Slice[],
  triggerTime: number,
): Plan<Slice> {
  const { service, world, settings } = assessment;
  const labels = sliceLabels(assessment);
  const objects: Slice[] = [];
  const writes: Write<Slice>[] = [];
  const autoHints: AutoHints[] = [];
  for (const family of assessment.families) {
    const { wanted, withheld } = wantedEndpoints(assessment, family, current);
    const existing = current.filter(({ addressType }) => addressType === family);
    if (wantsAutoHints(service)) {
      const published = existing.some(({ endpoints }) => endpoints.some(({ forZone }) => forZone !== ''));
      autoHints.push({ family, published, withheld });
    }
    const isOutdated = (slice: Slice): boolean => !sameLabels(slice.labels, labels);
    const { kept, dropped } = pack(wanted, existing, settings.maxEndpointsPerSlice, isOutdated);
    const isTaken = (name: string): boolean =>
      world.slice({ namespace: service.namespace, name }) !== undefined;
    const build = sliceBuilder(assessment, family, triggerTime, isTaken);
    for (const bin of kept) {
      if (bin.existing && !bin.changed) {
        objects.push(bin.existing);
      } else if (bin.existing || !service.deleting) {
        const object = build(bin);
        const verb = bin.existing ? 'update' : 'create';
        const stage = bin.releases ? Stage.release : Stage[verb];
        objects.push(object);
        writes.push({ verb, object, lane: family, stage, needsEarlierStages: bin.releases });
      }
    }
    for (const { existing, releases } of dropped) if (existing) writes.push(deletion(existing, releases));
  }
  for (const slice of obsoleteSlices(assessment)) writes.push(deletion(slice, true));
  return { objects, writes: writes.sort((a, b) => a.stage - b.stage), autoHints };
}

function deletion(object: Slice, needsEarlierStages: boolean): Write<Slice> {
  return { verb: 'delete', object, lane: object.addressType, stage: Stage.delete, needsEarlierStages };
}

function wantedEndpoints(
  { service, verdicts, world }: ManagedAssessment,
  family: Family,
  current: readonly Slice[],
): { wanted: Map<string, Wanted>; withheld: string | undefined } {
  const wanted = new Map<string, Wanted>();
  for (const verdict of verdicts) {
    const { backend } = verdict;
    if (!verdict.inSlices || addressIn(backend, family) === '') continue;
    wanted.set(backend.id, { endpoint: endpointOf(verdict, family), ports: backend.ports, placed: false });
  }
  const published = current.filter(({ addressType }) => addressType === family);
  return { wanted, withheld: addHints(wanted.values(), service, world, published) };
}

function sliceBuilder(
  assessment: ManagedAssessment,
  family: Family,
  triggerTime: number,
  isTaken: (name: string) => boolean,
): (bin: Bin) => Slice {
  const { namespace, name, uid } = assessment.service;
  const names = freeNames(assessment.service, family, isTaken);
  // A Service from a manifest has no UID yet, and the API refuses an owner without one.
  const owners = uid
    ? [{ apiVersion: 'v1', kind: 'Service', name, uid, controller: true, blockOwnerDeletion: true }]
    : [];
  return ({ existing, ports, endpoints }) => {
    const meta = existing ?? { ...blankMeta({ namespace, name: names.next().value }), owners };
    return {
      ...meta,
      kind: 'EndpointSlice',
      labels: sliceLabels(assessment),
      annotations: stampedAnnotations(meta.annotations, triggerTime),
      addressType: family,
      ports: ports.ports,
      endpoints,
    };
  };
}

/** Names are predictable, so that a create repeated after a lost reply gets a conflict instead of a twin. */
function* freeNames(
  { name, uid }: Service,
  family: Family,
  isTaken: (name: string) => boolean,
): Generator<string, never> {
  const identity = hash('sha256', uid).slice(0, 6);
  for (let ordinal = 0; ; ordinal++) {
    const candidate = `${name}-${identity}-${family.toLowerCase()}-${ordinal}`;
    if (!isTaken(candidate)) yield candidate;
  }
}

function switchesBackend(
  { routing }: ManagedAssessment,
  current: readonly Slice[],
  plan: Plan<Slice>,
): boolean {
  if (plan.writes.length < 2 || !routing.effects.some(({ exclusive }) => exclusive)) return false;
  const routed = (slices: readonly Slice[]): Set<string> =>
    new Set(
      slices.flatMap(routedAddressesOf).map((address) => `${identityOf(address)} ${address.target?.uid}`),
    );
  const before = routed(current);
  return before.size > 0 && [...routed(plan.objects)].some((backend) => !before.has(backend));
}
