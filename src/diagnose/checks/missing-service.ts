import type { Inventory } from '../../inventory/inventory.ts';
import { isFullySeen, type Link, type Links } from '../../inventory/links.ts';
import type { Monitor } from '../../inventory/model/callers.ts';
import { serviceReference } from '../../inventory/model/references.ts';
import { areSiblings } from '../../inventory/spelling.ts';
import { keyOf } from '../../model/objects.ts';
import { formatSelector, matches } from '../../model/selector.ts';
import type { LinkCheck } from '../check.ts';
import { fullTitleOf, type Problem, some } from '../finding.ts';

const ELSEWHERE = 'Nothing, if another file has the Service. Otherwise';
/** The labels of the Service default/kubernetes, which every cluster has. */
const API_SERVER_LABELS = new Map([
  ['component', 'apiserver'],
  ['provider', 'kubernetes'],
]);

export const missingService: LinkCheck = {
  code: 'missing-service',
  find({ link, links, inventory }) {
    if (link.service) return missingGrant(link, inventory);
    if (!isFullySeen(link, inventory) || keyOf(link.call.service) === 'default/kubernetes') return [];
    return link.monitor ? selectsNothing(link.monitor, inventory) : [namesNothing(link, links, inventory)];
  },
};

function namesNothing({ caller, call }: Link, links: Links, { offline }: Inventory): Problem {
  const near = links.namesNear(call.service).find((name) => !areSiblings(name, call.service.name));
  const sentences = [
    `${fullTitleOf(caller)} calls Service ${keyOf(call.service)}, which ${offline ? 'is not in the input' : 'does not exist'}.`,
    near && `Did you mean ${near}?`,
    call.blocks && `That blocks ${call.blocks}.`,
  ];
  const remedy = offline
    ? `${ELSEWHERE} add the Service, or correct the name.`
    : 'Create the Service, or correct the name.';
  return {
    severity: offline && !near ? 'warning' : 'error',
    message: sentences.filter(Boolean).join(' '),
    fix: near ? `Refer to ${near}, or add the Service.` : remedy,
  };
}

function* selectsNothing(monitor: Monitor, { offline }: Inventory): Iterable<Problem> {
  if (offline && monitor.selector.length > 0 && matches(monitor.selector, API_SERVER_LABELS)) return;
  // The Services in kube-system come with the cluster or from an operator, so manifests rarely hold them.
  const isSystem = monitor.namespace !== 'kube-system' && monitor.namespaces?.join() === 'kube-system';
  const place = monitor.namespaces ? `namespace ${some(monitor.namespaces)}` : 'any namespace';
  const remedy = 'match the labels of the Service itself, not those of its pods.';
  yield {
    severity: !offline ? 'error' : isSystem ? 'note' : 'warning',
    message: `${fullTitleOf(monitor)} selects ${formatSelector(monitor.selector) || 'everything'}, and no Service in ${place} matches.`,
    fix: offline ? `${ELSEWHERE} ${remedy}` : `Make the selector ${remedy}`,
  };
}

function* missingGrant({ caller, call }: Link, { stores, gaps, offline }: Inventory): Iterable<Problem> {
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
    severity: offline ? 'warning' : 'error',
    message: `${fullTitleOf(caller)} may not use Service ${keyOf(call.service)}: no ReferenceGrant allows it.`,
    fix: `Have the owner of namespace ${namespace} add a ReferenceGrant from ${caller.kind} in ${caller.namespace} to that Service.`,
    culprits: [serviceReference(call.service)],
  };
}
