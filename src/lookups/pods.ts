import type { Inventory } from '../cluster/inventory/inventory.ts';
import { isTypeOf, type Kind, WORKLOAD_KINDS } from '../cluster/inventory/kinds.ts';
import { verdictsById } from '../cluster/inventory/verdict-text.ts';
import type { PodDetail } from '../model/details.ts';
import { byName } from '../model/objects.ts';
import { matches, type Selector } from '../model/selector.ts';
import { isReady, isServing, type Verdict } from '../plan/verdict.ts';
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
  return pods
    .filter((pod) => matches(selector, pod.labels) && (node === undefined || pod.nodeName === node))
    .filter(query.ready ? readinessTest(inventory, query) : () => true)
    .sort(byName)
    .map((pod) => ({ ...summarise(pod), ...(query.bySelector && { owned: ownedSet.has(pod) }) }));
}

export function isService(target: Target | undefined): target is Target {
  return target !== undefined && isTypeOf('Service', target.type);
}

function readinessTest(inventory: Inventory, { target, namespace }: PodQuery): (pod: PodDetail) => boolean {
  if (!isService(target)) return ({ ready, terminating, finished }) => ready && !terminating && !finished;
  // As kube-proxy does.
  const routed = verdictsOfEach(inventory, target.name, namespace).flatMap((verdicts) =>
    verdicts.filter(verdicts.some(isReady) ? isReady : isServing),
  );
  const pods = new Set(routed.map(({ backend }) => backend.pod));
  return (pod) => pods.has(pod);
}

/** Of each Service of that name. */
function verdictsOfEach(
  inventory: Inventory,
  name: string,
  namespace: string | undefined,
): Verdict<PodDetail>[][] {
  const services = inventory.stores.services.list(namespace).filter((service) => service.name === name);
  return services.map((service) => [...verdictsById(inventory.assess(service)).values()]);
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
    return verdictsOfEach(inventory, name, namespace)
      .flat()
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
