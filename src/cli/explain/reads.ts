// What `explain` reads of a cluster, beyond the first lists. On a large one, most of it is never needed.
import type { Inventory } from '../../cluster/inventory/inventory.ts';
import { KINDS, WORKLOAD_KINDS } from '../../cluster/inventory/kinds.ts';
import type { LiveSource } from '../../cluster/inventory/live-source.ts';
import { EVENTS, GRANTS, POLICIES } from '../../cluster/inventory/path-kinds.ts';
import { type Focus, isInFocus } from '../../diagnose/explain.ts';
import { Links } from '../../diagnose/links.ts';
import { namespacesOf, onlyNamed } from '../../kube/resource.ts';
import { Label } from '../../model/keys.ts';
import { fromKey, keyOf, type Named, type Service } from '../../model/objects.ts';
import { addressesOf, podOf } from '../../model/published.ts';
import { referenceKey, serviceReference } from '../../model/references.ts';
import { isDnsName } from '../../model/selector-parser.ts';
import { formatSelector } from '../../model/selector.ts';
import { aliasedService } from '../../model/service-dns.ts';
import { routingOf, withFollowed } from '../../plan/claim.ts';
import { watchedSelectors } from '../../plan/routing.ts';

const { pods, services: servicesKind, slices, endpoints } = KINDS;
const { replicaSets } = WORKLOAD_KINDS;

/** The kinds that grow with the number of pods. */
export const BULKY_KINDS = [pods, replicaSets, slices, endpoints];

/** For more Services than this, one list of their namespace is cheaper. */
const MAX_NARROW_READS = 10;
const MAX_SINGLE_PODS = 50;
/** Workloads are all read, so this limits only the search among bare pods and those of operators. */
const SAMPLED_PODS = 250;
/** Each costs a list across the whole cluster. */
const MAX_SEARCHES_ELSEWHERE = 10;

export async function readNamed(live: LiveSource, names: readonly string[]): Promise<void> {
  const few = names.length > MAX_NARROW_READS ? [] : names.filter(isDnsName);
  await live.add(
    servicesKind,
    live.scopes.flatMap((scope) => few.map((name) => ({ ...scope, fieldSelector: `metadata.name=${name}` }))),
  );
}

/** The Services in other namespaces that what is in focus refers to, and the grants for that. */
export async function readCalled(live: LiveSource, inventory: Inventory, focus: Focus): Promise<void> {
  const inFocus = new Set(focus.services.map((service) => referenceKey(serviceReference(service))));
  const links = new Links(inventory).all.filter(
    (link) => isInFocus(link, focus) || inFocus.has(referenceKey(serviceReference(link.call.service))),
  );
  const calls = links.filter(({ monitor }) => !monitor).map(({ call }) => call);
  const aliased = focus.services.flatMap(({ externalName }) => aliasedService(externalName) ?? []);
  const monitored = [...new Set(links.flatMap(({ monitor }) => monitor ?? []))].flatMap(
    ({ namespaces, selector }) =>
      (namespaces ?? [undefined]).map((namespace) => ({
        namespace,
        labelSelector: formatSelector(selector) || undefined,
      })),
  );
  await Promise.all([
    live.add(servicesKind, [
      ...namespacesOf([...calls.map(({ service }) => service), ...aliased]),
      ...monitored,
    ]),
    live.add(
      GRANTS,
      namespacesOf(calls.filter(({ needsGrant }) => needsGrant).map(({ service }) => service)),
    ),
  ]);
}

/** The pods and published objects of these Services, and of those that they follow. */
export async function readBackends(
  live: LiveSource,
  inventory: Inventory,
  wanted: readonly Service[],
): Promise<void> {
  const { cluster, settings } = inventory;
  const services = withFollowed(wanted, cluster, settings);
  const readWhole = (some: readonly Service[]): Promise<void>[] =>
    BULKY_KINDS.map((kind) => live.add(kind, namespacesOf(some)));
  const readNarrowly = (service: Service): Promise<void>[] => {
    const { namespace, name } = service;
    const routing = routingOf(service, settings);
    const selected = (routing ? watchedSelectors(routing) : []).map((selector) => ({
      namespace,
      labelSelector: formatSelector(selector) || undefined,
    }));
    const ownSlices = { namespace, labelSelector: `${Label.serviceName}=${name}` };
    return [
      live.add(pods, selected),
      live.add(replicaSets, selected),
      live.add(slices, [ownSlices]),
      live.add(endpoints, [onlyNamed(service)]),
    ];
  };
  const foreign = namespacesOf(services).filter(({ namespace }) => !live.covers(namespace));
  const surrounding = [...Object.values(WORKLOAD_KINDS), POLICIES].filter((kind) => kind !== replicaSets);
  await Promise.all([
    ...(services.length > MAX_NARROW_READS ? readWhole(services) : services.flatMap(readNarrowly)),
    ...surrounding.map((kind) => live.add(kind, foreign)),
    live.addLeases(services),
  ]);

  // Those that are published but not selected: without them, they would count as gone.
  const unread = services.flatMap((service) =>
    [...cluster.slicesOf(service), cluster.endpoints(service)]
      .flatMap((object) => (object ? addressesOf(object) : []))
      .flatMap((address) => podOf(address) ?? [])
      .map(({ name }) => ({ namespace: service.namespace, name }))
      .filter((id) => isDnsName(id.name) && !cluster.pod(id)),
  );
  const distinct = [...new Set(unread.map(keyOf))].map(fromKey);
  await live.add(pods, distinct.length > MAX_SINGLE_PODS ? namespacesOf(distinct) : distinct.map(onlyNamed));
}

/** What may say why these Services are in trouble. */
export async function readCauses(live: LiveSource, services: readonly Named[]): Promise<void> {
  const scopes = namespacesOf(services);
  const places = live.namespaces === undefined && scopes.length > MAX_NARROW_READS ? [{}] : scopes;
  await live.add(
    EVENTS,
    places.map((scope) => ({ ...scope, fieldSelector: 'type=Warning' })),
  );
}

/** What a selector that matches nothing may have meant: more pods of its namespace, and its matches elsewhere. */
export async function readNearMisses(
  live: LiveSource,
  inventory: Inventory,
  services: readonly Service[],
): Promise<void> {
  const idle = services.flatMap((service) => {
    const selector = inventory.idleSelectorOf(service);
    return selector ? { ...service, labelSelector: formatSelector(selector) } : [];
  });
  const cached = { resourceVersion: '0' } as const;
  const search = async (labelSelector: string): Promise<void> => {
    const places = namespacesOf(await live.sample(pods, { labelSelector }, cached)).slice(
      0,
      MAX_SEARCHES_ELSEWHERE,
    );
    await Promise.all(places.map((scope) => live.sample(servicesKind, scope, cached)));
  };
  await Promise.all([
    ...namespacesOf(idle).map((scope) => live.sample(pods, scope, { limit: SAMPLED_PODS })),
    ...[...new Set(idle.map(({ labelSelector }) => labelSelector))]
      .slice(0, MAX_SEARCHES_ELSEWHERE)
      .map(search),
  ]);
}
