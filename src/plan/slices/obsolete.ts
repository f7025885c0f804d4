import type { Service, Slice } from '../../model/objects.ts';
import { identityOf, podOf } from '../../model/published.ts';
import { matches, type Selector } from '../../model/selector.ts';
import type { Assessment, ManagedAssessment } from '../assess.ts';
import { controllerSlices, isInScope, isOwnedBy, managerOf } from '../ownership.ts';
import type { World } from '../world.ts';

/** The slices to delete because of whose they are, whatever they hold. Other managers' are never among them. */
export function obsoleteSlices(assessment: Assessment): Slice[] {
  return assessment.world
    .slicesOf(assessment.id)
    .filter((slice) => !slice.deleting && managerOf(slice) !== 'other' && isObsolete(slice, assessment));
}

function isObsolete(slice: Slice, assessment: Assessment): boolean {
  if (assessment.action === 'keep-off') return false;
  const { service, settings, world } = assessment;
  if (!service) return isInScope(slice, settings);
  const ours = managerOf(slice) === 'ours';
  if (!isOwnedBy(slice, service)) {
    const ofEarlierService = slice.owners.some(({ kind }) => kind === 'Service');
    return ours || (isInScope(slice, settings) && (ofEarlierService || assessment.action === 'manage'));
  }
  switch (assessment.action) {
    case 'clean-up':
      return ours;
    case 'hand-over':
      return ours && isReplacedByStock(slice, service, assessment.selector, world);
    case 'manage':
      if (ours === assessment.annotated)
        return !assessment.families.some((family) => family === slice.addressType);
      return ours || hasTakenOverEndpoints(assessment);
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
  const stock = controllerSlices(world, service).filter((other) => managerOf(other) === 'stock');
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
