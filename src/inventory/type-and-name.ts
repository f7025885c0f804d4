// Arguments such as `deploy/web` or `svc/web`, and the objects that they stand for.
import type { Verdict } from '../plan/verdict.ts';
import { UserError } from '../runtime/errors.ts';
import type { Inventory } from './inventory.ts';
import { type InventoryKind, isTypeOf, WORKLOAD_KINDS } from './kinds.ts';
import type { PodDetail } from './model/details.ts';
import { verdictsById } from './verdict-text.ts';

/** `kind` is missing for a custom resource, whose `type` is compared with the pods' owner references. */
export interface TypeAndName {
  readonly type: string;
  readonly kind: InventoryKind | undefined;
  readonly name: string;
}

/** Takes kubectl's spellings: `deploy/web`, `deployments/web`, `Deployment.apps/web`. */
export function parseTypeAndName(text: string): TypeAndName {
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

/** The verdicts of each Service with this name, in one namespace or in all. */
export function verdictsOfEach(
  inventory: Inventory,
  name: string,
  namespace: string | undefined,
): Verdict<PodDetail>[][] {
  const services = inventory.stores.services.list(namespace).filter((service) => service.name === name);
  return services.map((service) => [...verdictsById(inventory.assess(service)).values()]);
}

export function workloadsNamed(
  inventory: Inventory,
  { type, kind, name }: TypeAndName,
  namespace: string | undefined,
): ReturnType<Inventory['workloads']> {
  const isOfType = (other: string): boolean => (kind ? other === kind.resource.kind : isTypeOf(other, type));
  return inventory
    .workloads(namespace)
    .filter((workload) => workload.name === name && isOfType(workload.kind));
}

export function ownedPods(
  inventory: Inventory,
  target: TypeAndName,
  namespace: string | undefined,
): PodDetail[] {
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
