import type { Inventory } from '../../inventory/inventory.ts';
import { isFullySeen, type Link } from '../../inventory/links.ts';
import type { Monitor } from '../../inventory/model/monitor.ts';
import { serviceReference } from '../../inventory/model/references.ts';
import { areSiblings } from '../../inventory/spelling.ts';
import { keyOf } from '../../model/objects.ts';
import { formatSelector, matches } from '../../model/selector.ts';
import type { LinkCheck } from '../check.ts';
import { fullTitleOf, type Problem, some, titleOf } from '../finding.ts';
import type { NearMisses } from '../near-miss/near-misses.ts';

const ELSEWHERE = 'Nothing, if another file has the Service. Otherwise';
/** The labels of the Service default/kubernetes, which every cluster has. */
const API_SERVER_LABELS = new Map([
  ['component', 'apiserver'],
  ['provider', 'kubernetes'],
]);

export const missingService: LinkCheck = {
  code: 'missing-service',
  find({ link, links, inventory, nearMisses }) {
    if (link.service) return missingGrant(link, inventory);
    if (!isFullySeen(link, inventory) || keyOf(link.call.service) === 'default/kubernetes') return [];
    const { caller, call } = link;
    if (caller.is === 'monitor') return selectsNothing(caller, inventory, nearMisses);
    return [namesNothing(link, links.namesNear(call.service), inventory, nearMisses)];
  },
};

function namesNothing(
  { caller, call }: Link,
  namesNear: readonly string[],
  inventory: Inventory,
  nearMisses: NearMisses,
): Problem {
  const { service, blocks } = call;
  const isCertain = inventory.holdsAll('services', service.namespace);
  const missing = `${fullTitleOf(caller)} calls Service ${keyOf(service)}, which ${isCertain ? 'does not exist' : 'is not in the input'}.`;
  const maker = isCertain ? undefined : nearMisses.makerOfService(service);
  if (maker)
    return {
      severity: 'note',
      message: `${missing} ${titleOf(maker)} may make it.`,
      fix: 'Check again on the cluster.',
    };
  const near = namesNear.find((name) => !areSiblings(name, service.name));
  const remedy = isCertain
    ? 'Create the Service, or correct the name.'
    : `${ELSEWHERE} add the Service, or correct the name.`;
  return {
    severity: isCertain || near ? 'error' : describes(inventory, service.namespace) ? 'warning' : 'note',
    message: [missing, near && `Did you mean ${near}?`, blocks && `That blocks ${blocks}.`]
      .filter(Boolean)
      .join(' '),
    fix: near ? `Refer to ${near}, or add the Service.` : remedy,
  };
}

/** Files that hold no Service and no workload of a namespace are not meant to describe it. */
function describes(inventory: Inventory, namespace: string): boolean {
  return (
    inventory.stores.services.inNamespace(namespace).size > 0 || inventory.workloads(namespace).length > 0
  );
}

function* selectsNothing(monitor: Monitor, inventory: Inventory, nearMisses: NearMisses): Iterable<Problem> {
  const { namespace, namespaces, selector } = monitor;
  const places = namespaces ?? [namespace];
  const isCertain = places.every((place) => inventory.holdsAll('services', place));
  if (!isCertain && selector.length > 0 && matches(selector, API_SERVER_LABELS)) return;
  // The Services in kube-system come with the cluster or from an operator, so manifests rarely hold them.
  const isSystem = namespace !== 'kube-system' && namespaces?.join() === 'kube-system';
  const isElsewhere =
    isSystem ||
    !places.some((place) => describes(inventory, place)) ||
    nearMisses.makerOfService(monitor) !== undefined;
  const place = namespaces ? `namespace ${some(namespaces)}` : 'any namespace';
  const remedy = 'match the labels of the Service itself, not those of its pods.';
  yield {
    severity: isCertain ? 'error' : isElsewhere ? 'note' : 'warning',
    message: `${fullTitleOf(monitor)} selects ${formatSelector(selector) || 'everything'}, and no Service in ${place} matches.`,
    fix: isCertain ? `Make the selector ${remedy}` : `${ELSEWHERE} ${remedy}`,
  };
}

function* missingGrant({ caller, call }: Link, inventory: Inventory): Iterable<Problem> {
  const { stores, gaps } = inventory;
  const { namespace, name } = call.service;
  if (!call.needsGrant || gaps.hides('referencegrants', namespace)) return;
  const isGranted = stores.grants
    .list(namespace)
    .some(
      ({ from, services }) =>
        from.some((one) => one.kind === caller.kind && one.namespace === caller.namespace) &&
        services.some((granted) => granted === '' || granted === name),
    );
  if (isGranted) return;
  yield {
    severity: inventory.holdsAll('referencegrants', namespace) ? 'error' : 'warning',
    message: `${fullTitleOf(caller)} may not use Service ${keyOf(call.service)}: no ReferenceGrant allows it.`,
    fix: `Have the owner of namespace ${namespace} add a ReferenceGrant from ${caller.kind} in ${caller.namespace} to that Service.`,
    culprits: [serviceReference(call.service)],
  };
}
