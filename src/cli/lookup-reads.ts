// What `whois` and `node` read of a cluster. The API server filters wherever that gives the same answer.
import type { Inventory } from '../cluster/inventory/inventory.ts';
import { KINDS, OWNER_KINDS, REFERRING_PODS } from '../cluster/inventory/kinds.ts';
import type { LiveSource } from '../cluster/inventory/live-source.ts';
import { namespacesOf, type Scope } from '../kube/resource.ts';
import type { AddressIndex } from '../lookups/addresses.ts';
import type { PodDetail } from '../model/details.ts';
import { groupBy } from '../model/group.ts';
import type { Named } from '../model/objects.ts';
import { addressesOf, ipsOfAddress, podOf } from '../model/published.ts';
import { isDnsName } from '../model/selector-parser.ts';
import { formatSelector, type Requirement, type Selector } from '../model/selector.ts';
import { routingOf, withFollowed } from '../plan/claim.ts';
import { optsIn, watchedSelectors } from '../plan/routing.ts';

/** With more namespaces than this, one list of them all is quicker. */
const MAX_NAMESPACES = 10;
/** Keeps a URL well within what proxies take. */
const MAX_VALUES = 100;
/** Each is a scan on the API server, and one list of all pods is quicker than many of those. */
const MAX_FILTERED_IPS = 8;

export async function readNode(live: LiveSource, inventory: Inventory, name: string): Promise<void> {
  const onNode = isDnsName(name) ? withField(live, `spec.nodeName=${name}`) : [];
  await Promise.all([live.add(REFERRING_PODS, onNode), live.add(KINDS.services, live.scopes)]);
  await readAround(live, inventory, inventory.stores.pods.list());
}

export async function readHolders(
  live: LiveSource,
  inventory: Inventory,
  index: AddressIndex,
  ips: readonly string[],
): Promise<void> {
  const filtered = ips.length > MAX_FILTERED_IPS ? [] : ips;
  const readPods = async (): Promise<void> => {
    await live.add(
      KINDS.pods,
      filtered.flatMap((ip) => withField(live, `status.podIP=${ip}`)),
    );
    if (!ips.every((ip) => [...index.pods.get(ip)].some(rulesOutOthers)))
      await live.add(KINDS.pods, live.scopes);
  };
  await Promise.all([
    readPods(),
    ...[KINDS.services, KINDS.endpoints, KINDS.slices].map((kind) => live.add(kind, live.scopes)),
  ]);
  // A pod that has not been read would count as gone.
  const namesUnreadPod = (ip: string): boolean =>
    [...index.slices.get(ip), ...index.endpoints.get(ip)].some((object) =>
      addressesOf(object).some((address) => {
        const pod = ipsOfAddress(address).includes(ip) && podOf(address);
        return pod && !inventory.cluster.pod({ ...pod, namespace: pod.namespace || object.namespace });
      }),
    );
  if (ips.some(namesUnreadPod)) await live.add(KINDS.pods, live.scopes);
  await readAround(
    live,
    inventory,
    ips.flatMap((ip) => [...index.pods.get(ip)]),
  );
}

/**
 * The server can filter only by a pod's first IP. A pod found that way shows that the IP is of the pod network's
 * first family, and one without a network-status that no Multus hands out secondary addresses.
 */
function rulesOutOthers({ finished, hostNetwork, networkStatus }: PodDetail): boolean {
  return !finished && !hostNetwork && networkStatus === undefined;
}

function withField(live: LiveSource, fieldSelector: string): Scope[] {
  return live.scopes.map((scope) => ({ ...scope, fieldSelector }));
}

/** All that is said of these pods: their owners, and what their Services' verdicts rest on. */
async function readAround(live: LiveSource, inventory: Inventory, pods: readonly PodDetail[]): Promise<void> {
  const { cluster, settings } = inventory;
  const selecting = pods
    .flatMap((pod) => inventory.servicesSelecting(pod))
    .flatMap((id) => cluster.service(id) ?? []);
  const services = withFollowed(selecting, cluster, settings);
  const selectors = services.flatMap((service) => {
    const routing = routingOf(service, settings);
    return routing ? watchedSelectors(routing) : [];
  });
  const labelSelectors = covering(selectors);
  await Promise.all([
    live.add(
      KINDS.pods,
      placesOf(services).flatMap((scope) =>
        labelSelectors.map((labelSelector) => ({ ...scope, labelSelector })),
      ),
    ),
    // Only the verdicts of a Service that opts in can rest on what is published.
    ...[KINDS.endpoints, KINDS.slices].map((kind) => live.add(kind, placesOf(services.filter(optsIn)))),
    ...OWNER_KINDS.map((kind) => live.add(kind, placesOf(pods.filter(({ controller }) => controller)))),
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
