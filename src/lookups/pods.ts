import type { Inventory } from '../cluster/inventory/inventory.ts';
import { isTypeOf, type Kind, WORKLOAD_KINDS } from '../cluster/inventory/kinds.ts';
import { verdictsById } from '../cluster/inventory/verdict-text.ts';
import type { PodDetail } from '../model/details.ts';
import { byName } from '../model/objects.ts';
import { matches, type Selector } from '../model/selector.ts';
import { UserError } from '../runtime/errors.ts';
import { type PodSummary, podSummariser } from './pod-summary.ts';

export interface FoundPod extends PodSummary {
  /** Only with --by-selector. */
  readonly owned?: boolean;
}

/** `kind` is missing for a custom resource, whose `type` is compared with the pods' owner references. */
export interface Target {
  readonly type: string;
  readonly kind: Kind | undefined;
  readonly name: string;
}

export interface PodQuery {
  readonly namespace: string | undefined;
  readonly target: Target | undefined;
  readonly bySelector: boolean;
  readonly selector: Selector;
  readonly node: string | undefined;
  /** Those that get a named Service's traffic; else those that are Ready. */
  readonly ready: boolean;
}

/** Takes kubectl's spellings: `deploy/web`, `deployments/web`, `Deployment.apps/web`. */
export function parseTarget(text: string): Target {
  const [qualified = '', name, ...rest] = text.split('/');
  const [type = '', ...group] = qualified.toLowerCase().split('.');
  if (!type || !name || rest.length > 0)
    throw new UserError(`expected TYPE/NAME, such as deploy/web, but got "${text}"`);
  const isBuiltIn = group.length === 0 || ['apps', 'batch', 'v1'].includes(group.at(-1) ?? '');
  const kind = Object.values(WORKLOAD_KINDS).find(
    ({ resource, shortName }) => isBuiltIn && (isTypeOf(resource.kind, type) || type === shortName),
  );
  return { type: type === 'po' ? 'pod' : type === 'svc' ? 'service' : type, kind, name };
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
  const isReady = readinessTest(inventory, target);
  return pods
    .filter((pod) => matches(selector, pod.labels) && (node === undefined || pod.nodeName === node))
    .filter((pod) => !query.ready || isReady(pod))
    .sort(byName)
    .map((pod) => ({ ...summarise(pod), ...(query.bySelector && { owned: ownedSet.has(pod) }) }));
}

export function isService(target: Target | undefined): target is Target {
  return target !== undefined && isTypeOf('Service', target.type);
}

function readinessTest(inventory: Inventory, target: Target | undefined): (pod: PodDetail) => boolean {
  if (!isService(target)) return ({ ready, terminating, finished }) => ready && !terminating && !finished;
  const routed = new Map<string, ReadonlySet<PodDetail | undefined>>();
  return (pod) => {
    const { namespace } = pod;
    if (!routed.has(namespace)) {
      const verdicts = [...verdictsById(inventory.assess({ namespace, name: target.name })).values()];
      // As kube-proxy does.
      const wanted = verdicts.some(({ state }) => state === 'ready') ? 'ready' : 'serving';
      routed.set(
        namespace,
        new Set(verdicts.filter(({ state }) => state === wanted).map(({ backend }) => backend.pod)),
      );
    }
    return routed.get(namespace)?.has(pod) ?? false;
  };
}

function narrowest({ cluster, stores }: Inventory, { namespace, selector, node }: PodQuery): PodDetail[] {
  if (node !== undefined) return [...cluster.podsByNode.get(node)];
  return namespace === undefined ? stores.pods.list() : cluster.podsMatching(namespace, selector);
}

export function workloadsNamed(
  inventory: Inventory,
  { type, kind, name }: Target,
  namespace: string | undefined,
): ReturnType<Inventory['workloads']> {
  const isOfType = (other: string): boolean => (kind ? other === kind.resource.kind : isTypeOf(other, type));
  return inventory
    .workloads(namespace)
    .filter((workload) => workload.name === name && isOfType(workload.kind));
}

export function ownedPods(inventory: Inventory, target: Target, namespace: string | undefined): PodDetail[] {
  const { type, kind, name } = target;
  if (isTypeOf('Service', type)) {
    return inventory.stores.services
      .list(namespace)
      .filter((service) => service.name === name)
      .flatMap((service) => [...verdictsById(inventory.assess(service)).values()])
      .flatMap(({ backend: { pod } }) => (pod && !pod.finished ? pod : []));
  }
  const workloads = workloadsNamed(inventory, target, namespace);
  // A file may just not hold the workload. On a cluster, one that was listed and not found owns nothing.
  const isAuthoritative = kind && !inventory.offline && !inventory.gaps.hides(kind.resource.plural);
  if (workloads.length > 0 || isAuthoritative)
    return workloads.flatMap((workload) => inventory.owners.podsOf(workload));
  return inventory.stores.pods.list(namespace).filter((pod) => {
    const chain = [{ kind: 'Pod', name: pod.name }, ...inventory.owners.chainOf(pod)];
    return chain.some((owner) => owner.name === name && isTypeOf(owner.kind, kind?.resource.plural ?? type));
  });
}

function selectedPods(inventory: Inventory, target: Target, namespace: string | undefined): PodDetail[] {
  if (!target.kind && !inventory.offline)
    throw new UserError(`--by-selector cannot read the selector of a ${target.type}`);
  return workloadsNamed(inventory, target, namespace).flatMap((workload) =>
    workload.selector ? inventory.cluster.podsMatching(workload.namespace, workload.selector) : [],
  );
}
