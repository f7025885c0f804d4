// What `whois` and `node` read of a cluster. The API server filters wherever that gives the same answer.
import { namespacesOf, type Scope } from '../../kube/resource.ts';
import { groupBy } from '../../model/group.ts';
import type { Named } from '../../model/objects.ts';
import { addressesOf, ipsOfAddress, podOf } from '../../model/published.ts';
import { formatSelector, type Requirement, type Selector } from '../../model/selector.ts';
import { isDnsName } from '../../model/selector-parser.ts';
import { routingOf, withFollowed } from '../../plan/claim.ts';
import { optsIn, watchedSelectors } from '../../plan/routing.ts';
import type { AddressIndex } from '../addresses.ts';
import type { Inventory } from '../inventory.ts';
import { KINDS, OWNER_KINDS, REFERRING_PODS } from '../kinds.ts';
import type { PodDetail } from '../model/details.ts';
import type { ClusterReader } from './cluster-reader.ts';
import { readLenders } from './lenders.ts';

/** With more namespaces than this, one list of them all is quicker. */
const MAX_NAMESPACES = 10;
/** This limit on a selector's values keeps a URL well within what proxies accept. */
const MAX_VALUES = 100;
/** Each filter by IP is a scan on the API server, and one list of all pods is quicker than many scans. */
const MAX_FILTERED_IPS = 8;

const FILTERED_KINDS = [
  KINDS.pods,
  REFERRING_PODS,
  KINDS.services,
  KINDS.endpoints,
  KINDS.slices,
  ...OWNER_KINDS,
];

export async function readNode(reader: ClusterReader, inventory: Inventory, name: string): Promise<void> {
  const onNode = isDnsName(name) ? reader.scopesWith(`spec.nodeName=${name}`) : [];
  const readPods = async (): Promise<void> => {
    await Promise.all([reader.add(REFERRING_PODS, onNode), reader.add(KINDS.services, reader.scopes)]);
    await readAround(reader, inventory, inventory.stores.pods.list());
  };
  await Promise.all([readPods(), reader.readKinds(FILTERED_KINDS)]);
}

export async function readHolders(
  reader: ClusterReader,
  inventory: Inventory,
  index: AddressIndex,
  ips: readonly string[],
): Promise<void> {
  const filtered = ips.length > MAX_FILTERED_IPS ? [] : ips;
  const readPods = async (): Promise<void> => {
    await reader.add(
      KINDS.pods,
      filtered.flatMap((ip) => reader.scopesWith(`status.podIP=${ip}`)),
    );
    if (!ips.every((ip) => [...index.pods.get(ip)].some(rulesOutOthers)))
      await reader.add(KINDS.pods, reader.scopes);
  };
  await Promise.all([
    readPods(),
    reader.readKinds(FILTERED_KINDS),
    ...[KINDS.services, KINDS.endpoints, KINDS.slices].map((kind) => reader.add(kind, reader.scopes)),
  ]);
  // A pod that is published but has not been read would count as deleted.
  const namesUnreadPod = (ip: string): boolean =>
    [...index.slices.get(ip), ...index.endpoints.get(ip)].some((object) =>
      addressesOf(object).some((address) => {
        const pod = ipsOfAddress(address).includes(ip) && podOf(address);
        return pod && !inventory.cluster.pod({ ...pod, namespace: pod.namespace || object.namespace });
      }),
    );
  if (ips.some(namesUnreadPod)) await reader.add(KINDS.pods, reader.scopes);
  await readAround(
    reader,
    inventory,
    ips.flatMap((ip) => [...index.pods.get(ip)]),
  );
}

/**
 * The server can filter only by a pod's first IP. If that finds a live pod on the pod network, the IP is of the first
 * family. If the pod has no network-status either, Multus is not in use. So no other pod can have the IP.
 */
function rulesOutOthers({ finished, hostNetwork, networkStatus }: PodDetail): boolean {
  return !finished && !hostNetwork && networkStatus === undefined;
}

/** Reads what the answer says about these pods: their owners, and the inputs of their Services' verdicts. */
async function readAround(
  reader: ClusterReader,
  inventory: Inventory,
  pods: readonly PodDetail[],
): Promise<void> {
  const { cluster, settings } = inventory;
  const selecting = pods
    .flatMap((pod) => [...inventory.servicesSelecting(pod), ...inventory.servicesFollowing(pod)])
    .flatMap((id) => cluster.service(id) ?? []);
  const services = withFollowed(selecting, cluster, settings);
  const selectors = services.flatMap((service) => watchedSelectors(routingOf(service, settings)));
  const labelSelectors = covering(selectors);
  await Promise.all([
    reader.add(
      KINDS.pods,
      placesOf(services).flatMap((scope) =>
        labelSelectors.map((labelSelector) => ({ ...scope, labelSelector })),
      ),
    ),
    // Only the verdicts of a Service that opts in can depend on what is published.
    ...[KINDS.endpoints, KINDS.slices].map((kind) => reader.add(kind, placesOf(services.filter(optsIn)))),
    reader.addLeases(services),
    readLenders(reader, inventory, services),
    ...OWNER_KINDS.map((kind) => reader.add(kind, placesOf(pods.filter(({ controller }) => controller)))),
  ]);
}

function placesOf(objects: readonly Named[]): Scope[] {
  const scopes = namespacesOf(objects);
  return scopes.length > MAX_NAMESPACES ? [{}] : scopes;
}

/** A few label selectors that between them match all that these do. Undefined matches everything. */
function covering(selectors: readonly Selector[]): (string | undefined)[] {
  const byValue = selectors.map((selector) => selector.filter(({ operator }) => operator === 'in'));
  const variety = new Map(
    [...groupBy(byValue.flat(), ({ key }) => key)].map(([key, terms]) => [
      key,
      new Set(terms.flatMap(({ values }) => values)).size,
    ]),
  );
  // The key with the most values tells the Services apart best.
  const rank = ({ key }: Requirement): number => variety.get(key) ?? 0;
  const chosen = byValue.flatMap((terms) => terms.toSorted((a, b) => rank(b) - rank(a)).slice(0, 1));
  const merged = [...groupBy(chosen, ({ key }) => key).values()].map((terms) => ({
    ...terms[0],
    values: [...new Set(terms.flatMap(({ values }) => values))],
  }));
  const isFew = merged.length <= 4 && merged.every(({ values }) => values.length <= MAX_VALUES);
  return chosen.length === selectors.length && isFew
    ? merged.map((term) => formatSelector([term]))
    : [undefined];
}
