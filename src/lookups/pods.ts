import type { Inventory } from '../inventory/inventory.ts';
import { isTypeOf } from '../inventory/kinds.ts';
import type { PodDetail } from '../inventory/model/details.ts';
import { ownedPods, type TypeAndName, verdictsOfEach, workloadsNamed } from '../inventory/type-and-name.ts';
import { byName } from '../model/objects.ts';
import { matches, type Selector } from '../model/selector.ts';
import { isReady, isServing } from '../plan/verdict.ts';
import { UserError } from '../runtime/errors.ts';
import { podSummariser, type PodSummary } from './pod-summary.ts';

export interface FoundPod extends PodSummary {
  /** Set only with --by-selector. */
  readonly owned?: boolean;
}

export interface PodQuery {
  readonly namespace: string | undefined;
  readonly target: TypeAndName | undefined;
  readonly bySelector: boolean;
  readonly selector: Selector;
  readonly node: string | undefined;
  /** For a Service, whether the pod gets its traffic. For a workload, whether the pod is Ready. */
  readonly ready: boolean;
}

export function findPods(inventory: Inventory, query: PodQuery): FoundPod[] {
  const { namespace, target, selector, node } = query;
  const owned = target && ownedPods(inventory, target, namespace);
  const pods =
    target && query.bySelector
      ? selectedPods(inventory, target, namespace)
      : (owned ?? narrowest(inventory, query));
  const ownedSet = new Set(owned);
  const summarise = podSummariser(inventory);
  return pods
    .filter((pod) => matches(selector, pod.labels) && (node === undefined || pod.nodeName === node))
    .filter(query.ready ? readinessTest(inventory, query) : () => true)
    .sort(byName)
    .map((pod) => ({ ...summarise(pod), ...(query.bySelector && { owned: ownedSet.has(pod) }) }));
}

export function isService(target: TypeAndName | undefined): target is TypeAndName {
  return target !== undefined && isTypeOf('Service', target.type);
}

function readinessTest(inventory: Inventory, { target, namespace }: PodQuery): (pod: PodDetail) => boolean {
  if (!isService(target)) return ({ ready, terminating, finished }) => ready && !terminating && !finished;
  // As in kube-proxy, terminating pods that still serve get the traffic only while no pod is ready.
  const routed = verdictsOfEach(inventory, target.name, namespace).flatMap((verdicts) =>
    verdicts.filter(verdicts.some(isReady) ? isReady : isServing),
  );
  const pods = new Set(routed.map(({ backend }) => backend.pod));
  return (pod) => pods.has(pod);
}

function narrowest({ cluster, stores }: Inventory, { namespace, selector, node }: PodQuery): PodDetail[] {
  if (node !== undefined) return [...cluster.podsByNode.get(node)];
  return namespace === undefined ? stores.pods.list() : cluster.podsMatching(namespace, selector);
}

function selectedPods(inventory: Inventory, target: TypeAndName, namespace: string | undefined): PodDetail[] {
  if (!target.kind && !inventory.offline)
    throw new UserError(`--by-selector cannot read the selector of a ${target.type}`);
  return workloadsNamed(inventory, target, namespace).flatMap((workload) =>
    workload.selector ? inventory.cluster.podsMatching(workload.namespace, workload.selector) : [],
  );
}
