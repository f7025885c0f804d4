// Decides what happens to a Service's old slices: which are deleted, and which get upkeep until then.
import type { Service, Slice } from '../../model/objects.ts';
import { identityOf, podOf } from '../../model/published.ts';
import { matches, type Selector } from '../../model/selector.ts';
import type { Assessment, ManagedAssessment } from '../assess.ts';
import type { ClusterView } from '../cluster-view.ts';
import { controllerSlices, isInScope, isOwnedBy, managerOf } from '../metadata.ts';
import { isBesideStock, writesKind } from '../shares.ts';
import { upkeepOf } from '../upkeep.ts';
import { leftoverWrite, removal, type Write } from '../write.ts';

/** The slices from which we must withdraw dead addresses. Slices of other managers are never among them. */
export function slicesInOurCare(assessment: Assessment): Slice[] {
  return assessment.view.slicesOf(assessment.id).filter((slice) => isInOurCare(slice, assessment));
}

/** Whether the slice is one of those that the Service's endpoints are packed into. */
export function isCurrent(slice: Slice, assessment: Assessment): boolean {
  if (!writesKind(assessment, 'EndpointSlice')) return false;
  const { annotated, routing } = assessment;
  const isWritten = {
    ours: annotated || routing.adds === true,
    stock: !annotated && !isBesideStock(assessment),
    other: false,
  };
  return (
    !slice.deleting &&
    isWritten[managerOf(slice)] &&
    isOwnedBy(slice, assessment.service) &&
    assessment.families.some((family) => family === slice.addressType)
  );
}

export function leftoverWrites(assessment: Assessment): Write<Slice>[] {
  const cared = slicesInOurCare(assessment);
  const leftovers = cared.filter((slice) => !isCurrent(slice, assessment));
  const obsolete = new Set(leftovers.filter((slice) => isObsolete(slice, assessment)));
  const staying = new Set(leftovers.filter((slice) => !obsolete.has(slice)).map(({ name }) => name));
  const kept =
    staying.size > 0 ? upkeepOf(assessment, cared, true).filter(({ name }) => staying.has(name)) : [];
  return [
    ...[...obsolete].flatMap((slice) => removal(slice, assessment.action === 'manage')),
    ...kept.map((slice) => leftoverWrite('update', slice)),
  ];
}

function isInOurCare(slice: Slice, assessment: Assessment): boolean {
  const { action, service, routing, settings } = assessment;
  const manager = managerOf(slice);
  if (manager === 'other' || (action === 'keep-off' && !routing)) return false;
  if (manager === 'stock' && isBesideStock(assessment)) return false;
  if (manager === 'stock' && service && isOwnedBy(slice, service)) {
    // Stock leaves its slices behind when the selector is removed.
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
  // If we write no slices, stock's old slices are all that kube-proxy has, so they stay.
  if (!assessment.settings.maintainsSlices) return false;
  if (!assessment.service || !isOwnedBy(slice, assessment.service)) return true;
  switch (assessment.action) {
    case 'clean-up':
      return true;
    case 'keep-off':
      return false;
    case 'give-back':
      return isReplacedByStock(slice, assessment.service, assessment.selector, assessment.view);
    case 'manage':
      return !assessment.annotated || managerOf(slice) === 'ours' || hasTakenOverEndpoints(assessment);
  }
}

/** Stock's slices are kept until we have taken over the Endpoints of an annotated Service. */
export function hasStockSlices(view: ClusterView, service: Service): boolean {
  return controllerSlices(view, service).some((slice) => managerOf(slice) === 'stock');
}

function hasTakenOverEndpoints({ view, id, settings }: ManagedAssessment): boolean {
  const endpoints = view.endpoints(id);
  return !settings.maintainsEndpoints || (endpoints !== undefined && managerOf(endpoints) === 'ours');
}

/** Stock creates its slices one at a time, so they replace ours only once they list all of its ready pods. */
export function isReplacedByStock(
  slice: Slice,
  service: Service,
  selector: Selector,
  view: ClusterView,
): boolean {
  const stock = controllerSlices(view, service).filter(
    (other) => managerOf(other) === 'stock' && !other.deleting,
  );
  const covered = new Set(stock.flatMap(({ endpoints }) => endpoints).map(identityOf));
  return (
    stock.length > 0 &&
    slice.endpoints.every((endpoint) => {
      const name = podOf(endpoint)?.name;
      if (!endpoint.ready || !name) return true;
      const pod = view.pod({ namespace: service.namespace, name });
      return covered.has(name) || !pod?.ready || pod.finished || !matches(selector, pod.labels);
    })
  );
}
