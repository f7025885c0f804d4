// Finds the Services that the arguments of `explain` lead to.
import { type RuleMatch, rulesFor } from '../inventory/front-door/url.ts';
import type { Input } from '../inventory/input.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { isTypeOf } from '../inventory/kinds.ts';
import { Links } from '../inventory/links.ts';
import type { Call } from '../inventory/model/callers.ts';
import type { ServiceDetail } from '../inventory/model/details.ts';
import { type Reference, referenceKey } from '../inventory/model/references.ts';
import { noSuch, suggestion } from '../inventory/spelling.ts';
import { ownedPods, workloadsNamed } from '../inventory/type-and-name.ts';
import { byName, keyOf, type Named } from '../model/objects.ts';
import { formatSelector, matches } from '../model/selector.ts';
import { UserError } from '../runtime/errors.ts';
import { fullTitleOf, some } from './finding.ts';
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
    const includes = (object: Reference): boolean =>
      (input.cluster?.covers(object.namespace) ?? true) ||
      input.inventory.manifests.has(referenceKey(object));
    return { services: input.ownServices, includes, misses: [] };
  }
  const parts = targets.map((target) => {
    switch (target.is) {
      case 'service':
        return named(target, input);
      case 'url':
        return serving(target, input);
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
    calls: new Set(parts.flatMap(({ calls = [] }) => [...calls])),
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
  const attached = inventory
    .callers()
    .filter((one) => one.is === 'route' && one.parents.some((parent) => keys.has(referenceKey(parent))));
  for (const route of attached) keys.add(referenceKey(route));
  const includes = (object: Reference): boolean => keys.has(referenceKey(object));
  const calls = new Links(inventory).all.flatMap(({ caller, call }) => (includes(caller) ? call : []));
  const misses = calls.length === 0 ? [`${kind} ${name} calls no Service.`] : [];
  return { services: calledServices(calls, inventory), includes, misses };
}

/** A Service whose pods could not be read is left out, because it would seem to have none. */
function calledServices(
  calls: readonly Pick<Call, 'service'>[],
  { cluster, gaps }: Inventory,
): ServiceDetail[] {
  return calls.flatMap(({ service }) =>
    gaps.hides('pods', service.namespace) ? [] : (cluster.service(service) ?? []),
  );
}

function serving(target: TargetOf<'url'>, { inventory, cluster }: Input): TargetFocus {
  const { host, path, service } = target;
  const dialled = calledServices(service ? [{ service }] : [], inventory);
  if (dialled.length > 0) return found(dialled, () => '');
  const { matching, ofHost } = rulesFor(target, inventory);
  const calls = matching.flatMap(({ rule }) => rule.calls);
  const titles = (rules: readonly RuleMatch[]): string =>
    some(rules.map(({ caller }) => fullTitleOf(caller)));
  const miss = (): string => {
    if (matching.length > 0)
      return `${titles(matching)} takes ${host}${path}, and calls no Service: it redirects, or its backend is of another kind.`;
    const paths = some(
      ofHost.flatMap(({ rule }) => rule.paths.map(({ value }) => value)),
      8,
    );
    if (ofHost.length > 0)
      return `${titles(ofHost)} serves ${host}, but no path matches ${path}. The paths are: ${paths}.`;
    const hosts = inventory
      .callers()
      .flatMap((one) => (one.is === 'api-server' ? [] : one.rules.flatMap((rule) => rule.hosts)));
    const inside =
      service && host.split('.').length === 2 ? `, and there is no Service ${keyOf(service)}` : '';
    return `No Ingress or route in ${cluster ? 'the cluster' : 'the input'} serves ${host}${inside}.${suggestion(host, hosts)}`;
  };
  return {
    services: calledServices(calls, inventory),
    includes: () => false,
    calls: new Set(calls),
    misses: calls.length > 0 ? [] : [miss()],
  };
}

function selecting(target: TargetOf<'workload'>, input: Input): TargetFocus {
  const { inventory } = input;
  const namespace = input.namespace;
  const title = `${target.type}/${target.name}`;
  const selectable = [
    ...workloadsNamed(inventory, target, namespace).map((one) => ({ ...one, labels: one.podLabels })),
    ...ownedPods(inventory, target, namespace),
  ];
  const isKnownType = target.kind !== undefined || isTypeOf('Pod', target.type);
  if (selectable.length === 0)
    return found([], () =>
      isKnownType
        ? `There is no ${title} in ${input.place}.`
        : `The kind "${target.type}" is not supported, except as an owner of pods, and no pod in ${input.place} belongs to ${title}. Name the Service that it calls.`,
    );
  const ids = [
    ...selectable.flatMap((one) => inventory.servicesSelecting(one)),
    ...meantFor(target.name, selectable, inventory),
  ];
  return found(
    ids.flatMap((id) => inventory.cluster.service(id) ?? []),
    () => `No Service selects ${isTypeOf('Pod', target.type) ? '' : 'the pods of '}${title}.`,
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
