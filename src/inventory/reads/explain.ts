// What `explain` reads of a cluster, beyond the first lists. On a large one, most of it is never needed.
import { namespacesOf, onlyNamed } from '../../kube/resource.ts';
import { Label, OUR_WRITER } from '../../model/keys.ts';
import { fromKey, keyOf, type Named, type Service } from '../../model/objects.ts';
import { addressesOf, podOf } from '../../model/published.ts';
import { formatSelector } from '../../model/selector.ts';
import { isDnsName } from '../../model/selector-parser.ts';
import { routingOf, withFollowed } from '../../plan/claim.ts';
import { watchedSelectors } from '../../plan/routing.ts';
import type { Inventory } from '../inventory.ts';
import { KINDS, WORKLOAD_KINDS } from '../kinds.ts';
import type { Link } from '../links.ts';
import type { ServiceDetail } from '../model/details.ts';
import { aliasedService } from '../model/service-dns.ts';
import { EVENTS, GRANTS, ON_DEMAND_KINDS, POLICIES } from '../path-kinds.ts';
import type { ClusterReader } from './cluster-reader.ts';
import { readLenders } from './lenders.ts';

const { pods, services: servicesKind, slices, endpoints } = KINDS;
const { replicaSets } = WORKLOAD_KINDS;

/** The kinds that grow with the number of pods. */
const BULKY_KINDS = [pods, replicaSets, slices, endpoints];

/** For more Services than this, one list of their namespace is cheaper. */
const MAX_NARROW_READS = 10;
const MAX_SINGLE_PODS = 50;
/** Workloads are all read, so this limits only the search among bare pods and those of operators. */
const SAMPLED_PODS = 250;
/** The searches are limited, because each costs a list across the whole cluster. */
const MAX_SEARCHES_ELSEWHERE = 10;

export function readForAll(reader: ClusterReader): Promise<void> {
  return reader.readKinds(ON_DEMAND_KINDS);
}

/** Lists the small kinds in full, and the bulky ones only for the Services with these names. */
export async function readForNamed(
  reader: ClusterReader,
  inventory: Inventory,
  names: readonly string[],
): Promise<void> {
  const few = names.length > MAX_NARROW_READS ? [] : names.filter(isDnsName);
  // The list of pods is the slowest by far, so it does not wait for the lists of the other kinds.
  const readOwnPods = async (): Promise<void> => {
    await reader.add(
      servicesKind,
      few.flatMap((name) => reader.scopesWith(`metadata.name=${name}`)),
    );
    await readBackends(
      reader,
      inventory,
      inventory.stores.services.list().filter(({ name }) => few.includes(name)),
    );
  };
  await Promise.all([readOwnPods(), reader.readKinds([...ON_DEMAND_KINDS, ...BULKY_KINDS])]);
}

/** Reads the Services in other namespaces that these links and aliases lead to, and the grants for the links. */
export async function readCalled(
  reader: ClusterReader,
  links: readonly Link[],
  services: readonly ServiceDetail[],
): Promise<void> {
  const calls = links.flatMap(({ caller, call }) => (caller.is === 'monitor' ? [] : call));
  const aliased = services.flatMap(({ externalName }) => aliasedService(externalName) ?? []);
  const monitored = [
    ...new Set(links.flatMap(({ caller }) => (caller.is === 'monitor' ? caller : []))),
  ].flatMap(({ namespaces, selector }) =>
    (namespaces ?? [undefined]).map((namespace) => ({
      namespace,
      labelSelector: formatSelector(selector) || undefined,
    })),
  );
  await Promise.all([
    reader.add(servicesKind, [
      ...namespacesOf([...calls.map(({ service }) => service), ...aliased]),
      ...monitored,
    ]),
    reader.add(
      GRANTS,
      namespacesOf(calls.filter(({ needsGrant }) => needsGrant).map(({ service }) => service)),
    ),
  ]);
}

/** Reads the pods and published objects of these Services, and of the Services that they follow. */
export async function readBackends(
  reader: ClusterReader,
  inventory: Inventory,
  wanted: readonly Service[],
): Promise<void> {
  const { cluster, settings } = inventory;
  const services = withFollowed(wanted, cluster, settings);
  const readWhole = (some: readonly Service[]): Promise<void>[] =>
    BULKY_KINDS.map((kind) => reader.add(kind, namespacesOf(some)));
  const readNarrowly = (service: Service): Promise<void>[] => {
    const { namespace, name } = service;
    const selected = watchedSelectors(routingOf(service, settings)).map((selector) => ({
      namespace,
      labelSelector: formatSelector(selector) || undefined,
    }));
    const ownSlices = { namespace, labelSelector: `${Label.serviceName}=${name}` };
    return [
      reader.add(pods, selected),
      reader.add(replicaSets, selected),
      reader.add(slices, [ownSlices]),
      reader.add(endpoints, [onlyNamed(service)]),
    ];
  };
  const foreign = namespacesOf(services).filter(({ namespace }) => !reader.covers(namespace));
  const surrounding = [...Object.values(WORKLOAD_KINDS), POLICIES].filter((kind) => kind !== replicaSets);
  await Promise.all([
    ...(services.length > MAX_NARROW_READS ? readWhole(services) : services.flatMap(readNarrowly)),
    ...surrounding.map((kind) => reader.add(kind, foreign)),
    reader.addLeases(services),
    readLenders(reader, inventory, services),
  ]);

  // Pods that are published but not selected must be read too, or they would count as deleted.
  const unread = services.flatMap((service) =>
    [...cluster.slicesOf(service), cluster.endpoints(service)]
      .flatMap((object) => (object ? addressesOf(object) : []))
      .flatMap((address) => podOf(address) ?? [])
      .filter(({ isForeign }) => !isForeign)
      .map(({ name }) => ({ namespace: service.namespace, name }))
      .filter((id) => isDnsName(id.name) && !cluster.pod(id)),
  );
  const distinct = [...new Set(unread.map(keyOf))].map(fromKey);
  await reader.add(
    pods,
    distinct.length > MAX_SINGLE_PODS ? namespacesOf(distinct) : distinct.map(onlyNamed),
  );
}

/** Reads the Events that may say why these Services are in trouble. */
export async function readCauses(reader: ClusterReader, services: readonly Named[]): Promise<void> {
  const scopes = namespacesOf(services);
  const places = reader.namespaces === undefined && scopes.length > MAX_NARROW_READS ? [{}] : scopes;
  // Our Normal Events show which of our warnings are obsolete.
  const wanted = ['type=Warning', `type=Normal,source=${OUR_WRITER}`];
  await reader.add(
    EVENTS,
    places.flatMap((scope) => wanted.map((fieldSelector) => ({ ...scope, fieldSelector }))),
  );
}

export async function readHistory(reader: ClusterReader, services: readonly Named[]): Promise<void> {
  const ofServices = 'involvedObject.kind=Service';
  const scopes =
    services.length > MAX_NARROW_READS
      ? namespacesOf(services).map((scope) => ({ ...scope, fieldSelector: ofServices }))
      : services.map(({ namespace, name }) => ({
          namespace,
          fieldSelector: `${ofServices},involvedObject.name=${name}`,
        }));
  await reader.add(EVENTS, scopes);
}

/** Reads what a selector that matches nothing may have meant: more pods of its namespace, and its matches elsewhere. */
export async function readNearMisses(
  reader: ClusterReader,
  inventory: Inventory,
  services: readonly Service[],
): Promise<void> {
  const idle = services.flatMap((service) => {
    const selector = inventory.idleSelectorOf(service);
    return selector ? { ...service, labelSelector: formatSelector(selector) } : [];
  });
  const cached = { resourceVersion: '0' } as const;
  const search = async (labelSelector: string): Promise<void> => {
    const places = namespacesOf(await reader.sample(pods, { labelSelector }, cached)).slice(
      0,
      MAX_SEARCHES_ELSEWHERE,
    );
    await Promise.all(places.map((scope) => reader.sample(servicesKind, scope, cached)));
  };
  await Promise.all([
    ...namespacesOf(idle).map((scope) => reader.sample(pods, scope, { limit: SAMPLED_PODS })),
    ...[...new Set(idle.map(({ labelSelector }) => labelSelector))]
      .slice(0, MAX_SEARCHES_ELSEWHERE)
      .map(search),
  ]);
}
