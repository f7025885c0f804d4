// Reads what decides whether an Ingress or a route is served.
import { namespacesOf, onlyNamed } from '../../kube/resource.ts';
import type { Named } from '../../model/objects.ts';
import { isDnsLabel } from '../../model/selector-parser.ts';
import type { Caller, Inventory } from '../inventory.ts';
import { KINDS } from '../kinds.ts';
import { EVENTS, GATEWAYS, INGRESS_CLASSES, INGRESSES, NAMESPACES } from '../path-kinds.ts';
import type { ClusterReader } from './cluster-reader.ts';

/** For more namespaces than this, one list across the cluster is cheaper. */
const MAX_NAMESPACES = 10;

export async function readFrontDoor(
  reader: ClusterReader,
  inventory: Inventory,
  callers: readonly Caller[],
): Promise<void> {
  const routes = callers.filter((caller) => caller.is === 'route');
  const gatewaysOf = ({ parents }: (typeof routes)[number]): typeof parents =>
    parents.filter(({ isGateway }) => isGateway);
  const places = namespacesOf(callers.filter(({ is }) => is === 'ingress'));
  const scopes = reader.namespaces === undefined && places.length > MAX_NAMESPACES ? [{}] : places;
  await Promise.all([
    reader.add(INGRESS_CLASSES, places.length > 0 ? [{}] : []),
    reader.add(
      EVENTS,
      scopes.map((scope) => ({ ...scope, fieldSelector: 'involvedObject.kind=Ingress' })),
    ),
    reader.add(GATEWAYS, namespacesOf(routes.flatMap(gatewaysOf))),
  ]);
  const selected = routes.filter((route) =>
    gatewaysOf(route).some((parent) =>
      inventory.stores.gateways.get(parent)?.listeners.some(({ from }) => typeof from !== 'string'),
    ),
  );
  await readNamespaces(
    reader,
    selected.map(({ namespace }) => namespace),
  );
}

/** Whoever has a URL rarely knows the namespace that serves it. `services` are what its host may mean inside the cluster. */
export async function readForUrls(
  reader: ClusterReader,
  inventory: Inventory,
  services: readonly Named[],
): Promise<void> {
  await Promise.all([
    reader.addEverywhere(INGRESSES),
    reader.add(KINDS.services, services.map(onlyNamed)),
    readFrontDoor(
      reader,
      inventory,
      inventory.callers().filter(({ is }) => is === 'route'),
    ),
  ]);
}

export async function readNamespaces(reader: ClusterReader, names: readonly string[]): Promise<void> {
  const distinct = [...new Set(names)].filter(isDnsLabel);
  const narrow = distinct.map((name) => onlyNamed({ namespace: '', name }));
  await reader.add(NAMESPACES, distinct.length > MAX_NAMESPACES ? [{}] : narrow);
}
