// From targets to the Services that are meant.
import type { Inventory } from '../../cluster/inventory/inventory.ts';
import type { Focus } from '../../diagnose/explain.ts';
import { Links } from '../../diagnose/links.ts';
import { NearMisses } from '../../diagnose/near-miss/near-misses.ts';
import { ownedPods, workloadsNamed } from '../../lookups/pods.ts';
import type { ServiceDetail } from '../../model/details.ts';
import { byName, type Named } from '../../model/objects.ts';
import { type Reference, referenceKey } from '../../model/references.ts';
import { formatSelector, matches } from '../../model/selector.ts';
import { UserError } from '../../runtime/errors.ts';
import { noSuch } from '../missing.ts';
import type { Source } from '../source.ts';
import type { Target } from './targets.ts';

export interface Resolution extends Focus {
  /** A sentence for each target that leads to no Service. */
  readonly misses: readonly string[];
}

type TargetOf<Sort> = Extract<Target, { is: Sort }>;

const found = (services: readonly ServiceDetail[], miss: () => string): Resolution => ({
  services,
  includes: () => false,
  misses: services.length === 0 ? [miss()] : [],
});
const namesOf = (objects: readonly Named[]): string[] => objects.map(({ name }) => name);

/** Without targets, everything. */
export function resolve(targets: readonly Target[], source: Source): Resolution {
  if (targets.length === 0) {
    const includes = ({ namespace }: Named): boolean => source.live?.covers(namespace) ?? true;
    return { services: source.ownServices, includes, misses: [] };
  }
  const parts = targets.map((target) => {
    switch (target.is) {
      case 'service':
        return named(target, source);
      case 'caller':
        return calledBy(target, source);
      case 'workload':
        return selecting(target, source);
      case 'labels':
        return found(
          source.ownServices.filter(({ labels }) => matches(target.selector, labels)),
          () => `No Service in ${source.place} has the labels ${formatSelector(target.selector)}.`,
        );
    }
  });
  return {
    services: [...new Set(parts.flatMap(({ services }) => services))].sort(byName),
    includes: (object) => parts.some((part) => part.includes(object)),
    misses: parts.flatMap(({ misses }) => misses),
  };
}

/** Undefined: any. With --live, the manifests say which namespaces are meant. */
function searchedNamespace({ isPreview, namespace }: Source): string | undefined {
  return isPreview ? undefined : namespace;
}

function named(target: TargetOf<'service'>, source: Source): Resolution {
  const namespace = target.namespace ?? searchedNamespace(source);
  const isThere = (object: Named): boolean => namespace === undefined || object.namespace === namespace;
  const isMeant = (object: Named): boolean => object.name === target.name && isThere(object);
  const known = source.ownServices.filter(isThere);
  const place = namespace ? `namespace ${namespace}` : source.place;
  const miss = (): string => noSuch('Service', target.name, place, namesOf(known));
  return {
    ...found(known.filter(isMeant), miss),
    includes: (object) => object.kind === 'Service' && isMeant(object),
  };
}

function calledBy({ kind: callers, name }: TargetOf<'caller'>, source: Source): Resolution {
  const { inventory } = source;
  const { kind, plural, clusterScoped } = callers.resource;
  const known = callers.store(inventory).list(clusterScoped ? undefined : searchedNamespace(source));
  const keys = new Set(known.filter((one) => one.name === name).map((one) => referenceKey({ ...one, kind })));
  if (keys.size === 0) {
    if (inventory.gaps.hides(plural))
      throw new UserError(`cannot read ${plural}: that is forbidden, or it failed`);
    const place = clusterScoped && source.live ? 'the cluster' : source.place;
    return found([], () => noSuch(kind, name, place, namesOf(known)));
  }
  const includes = (object: Reference): boolean => keys.has(referenceKey(object));
  const links = new Links(inventory).all.filter(({ caller }) => includes(caller));
  // Without its pods, a Service would seem to have none.
  const services = links.flatMap(({ service }) =>
    service && !inventory.gaps.hides('pods', service.namespace) ? service : [],
  );
  return { services, includes, misses: links.length === 0 ? [`${kind} ${name} calls no Service.`] : [] };
}

function selecting(target: TargetOf<'workload'>, source: Source): Resolution {
  const { inventory } = source;
  const namespace = searchedNamespace(source);
  const title = `${target.type}/${target.name}`;
  const selectable = [
    ...workloadsNamed(inventory, target, namespace).map((one) => ({ ...one, labels: one.podLabels })),
    ...ownedPods(inventory, target, namespace),
  ];
  if (selectable.length === 0) return found([], () => `There is no ${title} in ${source.place}.`);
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
