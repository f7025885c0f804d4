// The slices that we answer for beside the Service's current ones: which must go, and which are kept up meanwhile.
import type { Service, Slice } from '../../model/objects.ts';
import { identityOf, podOf } from '../../model/published.ts';
import { matches, type Selector } from '../../model/selector.ts';
import type { Assessment, ManagedAssessment } from '../assess.ts';
import { controllerSlices, isInScope, isOwnedBy, managerOf } from '../ownership.ts';
import { keptUp } from '../upkeep.ts';
import type { World } from '../world.ts';
import { leftoverWrite, removal, type Write } from '../write.ts';

/** Those in which a dead address would be our fault. Other managers' are never among them. */
export function answeredSlices(assessment: Assessment): Slice[] {
  return assessment.world.slicesOf(assessment.id).filter((slice) => answersFor(slice, assessment));
}

/** It is one of those that the Service's endpoints are packed into. */
export function isCurrent(slice: Slice, assessment: Assessment): boolean {
  return (
    assessment.action === 'manage' &&
    assessment.settings.maintainsSlices &&
    !slice.deleting &&
    managerOf(slice) === (assessment.annotated ? 'ours' : 'stock') &&
    isOwnedBy(slice, assessment.service) &&
    assessment.families.some((family) => family === slice.addressType)
  );
}

export function leftoverWrites(assessment: Assessment): Write<Slice>[] {
  const answered = answeredSlices(assessment);
  const leftovers = answered.filter((slice) => !isCurrent(slice, assessment));
  const obsolete = new Set(leftovers.filter((slice) => isObsolete(slice, assessment)));
  const staying = new Set(leftovers.filter((slice) => !obsolete.has(slice)).map(({ name }) => name));
  const kept =
    staying.size > 0 ? keptUp(assessment, answered, true).filter(({ name }) => staying.has(name)) : [];
  return [
    ...[...obsolete].flatMap((slice) => removal(slice, assessment.action === 'manage')),
    ...kept.map((slice) => leftoverWrite('update', slice)),
  ];
}

function answersFor(slice: Slice, assessment: Assessment): boolean {
  const { action, service, routing, settings } = assessment;
  const manager = managerOf(slice);
  if (manager === 'other' || (action === 'keep-off' && !routing)) return false;
  if (manager === 'stock' && service && isOwnedBy(slice, service)) {
    // Stock forgets its slices when the selector goes.
    const hasOptedIn = routing !== undefined && !service.selector;
    return hasOptedIn || (action === 'manage' && settings.maintainsSlices);
  }
  if (!settings.maintainsSlices || !isInScope(slice, settings)) return false;
  return (
    manager === 'ours' ||
    !service ||
    action === 'manage' ||
    slice.owners.some(({ kind }) => kind === 'Service')
  );
}

function isObsolete(slice: Slice, assessment: Assessment): boolean {
  // With none of ours to replace them, stock's old slices are all that kube-proxy has.
  if (!assessment.settings.maintainsSlices) return false;
  if (!assessment.service || !isOwnedBy(slice, assessment.service)) return true;
  switch (assessment.action) {
    case 'clean-up':
      return true;
    case 'keep-off':
      return false;
    case 'hand-over':
      return isReplacedByStock(slice, assessment.service, assessment.selector, assessment.world);
    case 'manage':
      return !assessment.annotated || managerOf(slice) === 'ours' || hasTakenOverEndpoints(assessment);
  }
}

/** Stock's slices stay until the Endpoints of an annotated Service is ours. */
export function hasStockSlices(world: World, service: Service): boolean {
  return controllerSlices(world, service).some((slice) => managerOf(slice) === 'stock');
}

function hasTakenOverEndpoints({ world, id, settings }: ManagedAssessment): boolean {
  const endpoints = world.endpoints(id);
  return !settings.maintainsEndpoints || (endpoints !== undefined && managerOf(endpoints) === 'ours');
}

/** Stock creates its slices one at a time, so the first of them is not enough. */
function isReplacedByStock(slice: Slice, service: Service, selector: Selector, world: World): boolean {
  const stock = controllerSlices(world, service).filter(
    (other) => managerOf(other) === 'stock' && !other.deleting,
  );
  const covered = new Set(stock.flatMap(({ endpoints }) => endpoints).map(identityOf));
  return (
    stock.length > 0 &&
    slice.endpoints.every((endpoint) => {
      const name = podOf(endpoint)?.name;
      if (!endpoint.ready || !name) return true;
      const pod = world.pod({ namespace: service.namespace, name });
      return covered.has(name) || !pod?.ready || pod.finished || !matches(selector, pod.labels);
    })
  );
}
