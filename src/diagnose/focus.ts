// Finds the Services that the arguments of `explain` lead to.
import type { Input } from '../inventory/input.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { Links } from '../inventory/links.ts';
import type { ServiceDetail } from '../inventory/model/details.ts';
import { type Reference, referenceKey } from '../inventory/model/references.ts';
import { noSuch } from '../inventory/spelling.ts';
import { ownedPods, workloadsNamed } from '../inventory/type-and-name.ts';
import { byName, type Named } from '../model/objects.ts';
import { formatSelector, matches } from '../model/selector.ts';
import { UserError } from '../runtime/errors.ts';
import { NearMisses } from './near-miss/near-misses.ts';
import type { Focus } from './run-checks.ts';
import type { Target } from './targets.ts';

interface TargetFocus extends Focus {
  /** A sentence for each target that leads to no Service. */
  readonly misses: readonly string[];
}

type TargetOf<Sort> = Extract<Target, { is: Sort }>;

const found = (services: readonly ServiceDetail[], miss: () => string): TargetFocus => ({
  services,
  includes: () => false,
  misses: services.length === 0 ? [miss()] : [],
});
const namesOf = (objects: readonly Named[]): string[] => objects.map(({ name }) => name);

/** Without targets, the focus is on every Service. */
export function focusOn(targets: readonly Target[], input: Input): TargetFocus {
  if (targets.length === 0) {
    const includes = ({ namespace }: Named): boolean => input.cluster?.covers(namespace) ?? true;
    return { services: input.ownServices, includes, misses: [] };
  }
  const parts = targets.map((target) => {
    switch (target.is) {
      case 'service':
        return named(target, input);
      case 'caller':
        return calledBy(target, input);
      case 'workload':
        return selecting(target, input);
      case 'labels':
        return found(
          input.ownServices.filter(({ labels }) => matches(target.selector, labels)),
          () => `No Service in ${input.place} has the labels ${formatSelector(target.selector)}.`,
        );
    }
  });
  return {
    services: [...new Set(parts.flatMap(({ services }) => services))].sort(byName),
    includes: (object) => parts.some((part) => part.includes(object)),
    misses: parts.flatMap(({ misses }) => misses),
  };
}

function named(target: TargetOf<'service'>, input: Input): TargetFocus {
  const namespace = target.namespace ?? input.namespace;
  const isThere = (object: Named): boolean => namespace === undefined || object.namespace === namespace;
  const isMeant = (object: Named): boolean => object.name === target.name && isThere(object);
  const known = input.ownServices.filter(isThere);
  const place = namespace ? `namespace ${namespace}` : input.place;
  const miss = (): string => noSuch('Service', target.name, place, namesOf(known));
  return {
    ...found(known.filter(isMeant), miss),
    includes: (object) => object.kind === 'Service' && isMeant(object),
  };
}

function calledBy({ kind: callers, name }: TargetOf<'caller'>, input: Input): TargetFocus {
  const { inventory } = input;
  const { kind, plural, clusterScoped } = callers.resource;
  const known = callers.store(inventory).list(clusterScoped ? undefined : input.namespace);
  const keys = new Set(known.filter((one) => one.name === name).map((one) => referenceKey({ ...one, kind })));
  if (keys.size === 0) {
    if (inventory.gaps.hides(plural))
      throw new UserError(`cannot read ${plural}: that is forbidden, or it failed`);
    const place = clusterScoped && input.cluster ? 'the cluster' : input.place;
    return found([], () => noSuch(kind, name, place, namesOf(known)));
  }
  const includes = (object: Reference): boolean => keys.has(referenceKey(object));
  const links = new Links(inventory).all.filter(({ caller }) => includes(caller));
  // A Service whose pods could not be read is left out, because it would seem to have none.
  const services = links.flatMap(({ service }) =>
    service && !inventory.gaps.hides('pods', service.namespace) ? service : [],
  );
  return { services, includes, misses: links.length === 0 ? [`${kind} ${name} calls no Service.`] : [] };
}

function selecting(target: TargetOf<'workload'>, input: Input): TargetFocus {
  const { inventory } = input;
  const namespace = input.namespace;
  const title = `${target.type}/${target.name}`;
  const selectable = [
    ...workloadsNamed(inventory, target, namespace).map((one) => ({ ...one, labels: one.podLabels })),
    ...ownedPods(inventory, target, namespace),
  ];
  if (selectable.length === 0) return found([], () => `There is no ${title} in ${input.place}.`);
  const ids = [
    ...selectable.flatMap((one) => inventory.servicesSelecting(one)),
    ...meantFor(target.name, selectable, inventory),
  ];
  return found(
    ids.flatMap((id) => inventory.cluster.service(id) ?? []),
    () => `No Service selects the pods of ${title}.`,
  );
}

/** The Services that select nothing, and were probably meant for this workload. */
function meantFor(name: string, selectable: readonly Named[], inventory: Inventory): ServiceDetail[] {
  const nearMisses = new NearMisses(inventory);
  const namespaces = new Set(selectable.map(({ namespace }) => namespace));
  return [...namespaces]
    .flatMap((namespace) => inventory.stores.services.list(namespace))
    .filter((service) => {
      const selector = inventory.idleSelectorOf(service);
      return selector && nearMisses.nearest(service, selector)?.candidate.name === name;
    });
}
