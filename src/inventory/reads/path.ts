// Reads what lies between a client and a Service: the client's pods, policies, cluster DNS and kube-proxy.
import { namespacesOf, onlyNamed, type Scope } from '../../kube/resource.ts';
import { Label } from '../../model/keys.ts';
import { fromKey, keyOf, type Named } from '../../model/objects.ts';
import { formatSelector } from '../../model/selector.ts';
import { isDnsName } from '../../model/selector-parser.ts';
import type { Input } from '../input.ts';
import type { Inventory } from '../inventory.ts';
import { KINDS, OWNER_KINDS, WORKLOAD_KINDS } from '../kinds.ts';
import type { Link } from '../links.ts';
import { peersOf } from '../model/network-policy.ts';
import { podsFoundBy, searchesFor } from '../path/caller-pods.ts';
import { type ClientName, clientParties } from '../path/client.ts';
import { DNS_SERVICES, dnsService, SYSTEM_NAMESPACE } from '../path/cluster-dns.ts';
import { KUBE_PROXY, PROXY_SELECTORS } from '../path/kube-proxy.ts';
import { destinationsOf } from '../path/parties.ts';
import { POLICIES } from '../path-kinds.ts';
import { workloadsNamed } from '../type-and-name.ts';
import type { ClusterReader } from './cluster-reader.ts';
import { readNamespaces } from './front-door.ts';

/** The searches for callers' pods are limited, because most of them cost a list across the whole cluster. */
const MAX_SEARCHES = 20;
const MAX_SINGLE_PODS = 50;

/** Most users may not read the system's namespace, and their answers are not called partial for that. */
export async function readClusterBasics(reader: ClusterReader, inventory: Inventory): Promise<void> {
  await Promise.all([
    ...namespacesOf(DNS_SERVICES).map((scope) => reader.addIfAllowed(KINDS.services, scope)),
    reader.addIfAllowed(WORKLOAD_KINDS.daemonSets, onlyNamed(KUBE_PROXY)),
  ]);
  const dns = dnsService(inventory);
  if (dns)
    await reader.add(KINDS.slices, [
      { namespace: dns.namespace, labelSelector: `${Label.serviceName}=${dns.name}` },
    ]);
}

export async function readCallerPods(
  reader: ClusterReader,
  inventory: Inventory,
  links: readonly Link[],
): Promise<void> {
  const callers = new Set(links.flatMap(({ caller, service }) => (service ? caller : [])));
  const searches = [...callers].flatMap((caller) => searchesFor(caller, inventory));
  const distinct = [...new Map(searches.map((search) => [JSON.stringify(search), search])).values()].slice(
    0,
    MAX_SEARCHES,
  );
  await Promise.all(
    distinct.map(({ namespace, selector }) =>
      reader.addIfAllowed(KINDS.pods, { namespace, labelSelector: formatSelector(selector) }),
    ),
  );
  const pods = distinct.flatMap((search) => podsFoundBy(search, inventory));
  await reader.add(POLICIES, namespacesOf(pods));
  // The API server may call through an agent in the system's namespace.
  const agents = [...callers].some(({ is }) => is === 'api-server') ? [KUBE_PROXY] : [];
  await readSelectedNamespaces(reader, inventory, [
    ...pods,
    ...agents,
    ...links.map(({ call }) => call.service),
  ]);
}

export async function readClientPath(
  input: Input,
  reader: ClusterReader,
  client: ClientName,
  services: readonly Named[],
): Promise<void> {
  const { inventory } = input;
  const dns = dnsService(inventory);
  const dnsSelector = dns && inventory.selectorOf(dns);
  const systemPods = [
    ...PROXY_SELECTORS.map((selector) => ({
      namespace: SYSTEM_NAMESPACE,
      labelSelector: formatSelector(selector),
    })),
    ...(dnsSelector ? [{ namespace: dns.namespace, labelSelector: formatSelector(dnsSelector) }] : []),
  ];
  await Promise.all([
    readClient(input, reader, client),
    reader.add(KINDS.pods, systemPods),
    readBorrowedPods(reader, inventory, services),
  ]);
  const pods = [
    ...clientParties(client, input),
    ...[...services, ...(dns ? [dns] : [])].flatMap((id) =>
      destinationsOf(inventory, id).map(({ party }) => party),
    ),
  ].flatMap(({ pod }) => pod ?? []);
  await reader.add(POLICIES, namespacesOf(pods));
  await readSelectedNamespaces(reader, inventory, pods);
}

async function readClient(
  { inventory, namespace: own }: Input,
  reader: ClusterReader,
  client: ClientName,
): Promise<void> {
  if (client.is === 'ip') {
    // The API server can filter only by a pod's first address, and an IPv6 address is often the second.
    const scope = client.ip.includes(':') ? {} : { fieldSelector: `status.podIP=${client.ip}` };
    return reader.add(KINDS.pods, [scope, ...reader.scopes.map((place) => ({ ...place, ...scope }))]);
  }
  const namespace = client.namespace ?? own;
  const places = namespace ? [{ namespace }] : reader.scopes;
  const named = places.map((place) => ({ ...place, fieldSelector: `metadata.name=${client.name}` }));
  if (client.type === 'pod') return reader.add(KINDS.pods, named);
  if (client.kind) await reader.add(client.kind, named);
  const scopes: Scope[] = client.kind
    ? workloadsNamed(inventory, client, namespace).map(({ namespace, selector = [] }) => ({
        namespace,
        labelSelector: formatSelector(selector) || undefined,
      }))
    : places;
  const owners = client.kind ? OWNER_KINDS : Object.values(WORKLOAD_KINDS);
  await Promise.all([KINDS.pods, ...owners].map((kind) => reader.add(kind, scopes)));
}

function readBorrowedPods(
  reader: ClusterReader,
  inventory: Inventory,
  services: readonly Named[],
): Promise<void> {
  const unread = services
    .flatMap((service) => destinationsOf(inventory, service))
    .flatMap(({ party, target }) =>
      party.mayBePod && target?.namespace && isDnsName(target.name) ? keyOf(target) : [],
    );
  const ids = [...new Set(unread)].map(fromKey);
  return reader.add(KINDS.pods, ids.length > MAX_SINGLE_PODS ? namespacesOf(ids) : ids.map(onlyNamed));
}

/** A namespace's labels are read only if some policy selects by them. */
async function readSelectedNamespaces(
  reader: ClusterReader,
  inventory: Inventory,
  objects: readonly Named[],
): Promise<void> {
  const selectors = inventory.stores.policies
    .list()
    .flatMap(peersOf)
    .flatMap((peer) => (peer.is === 'pods' && peer.namespaces ? [peer.namespaces] : []));
  const names = [...new Set(objects.map(({ namespace }) => namespace))];
  await readNamespaces(
    reader,
    names.filter((name) =>
      selectors.some((selector) => inventory.selectsNamespace(selector, name) === undefined),
    ),
  );
}
