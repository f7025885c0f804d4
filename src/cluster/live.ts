import { type Connection, type Feed, Informer } from '../kube/informer.ts';
import { ENDPOINTS, NODES, PODS, type Resource, SERVICES, SLICES } from '../kube/resources.ts';
import type { Endpoints, Meta, Slice } from '../model/objects.ts';
import type { Cluster } from './cluster.ts';
import { MutationCache } from './mutation-cache.ts';

export interface WatchScope {
  /** Empty: all of them. */
  readonly namespaces: readonly string[];
  readonly nodes: boolean;
}

export interface PublishedFeeds {
  readonly endpoints: MutationCache<Endpoints>;
  readonly slices: MutationCache<Slice>;
}

export function publishedFeeds({ stores }: Cluster): PublishedFeeds {
  return { endpoints: new MutationCache(stores.endpoints), slices: new MutationCache(stores.slices) };
}

/** Starts the informers that keep a controller's Cluster current. */
export function watchCluster(
  connection: Connection,
  cluster: Cluster,
  feeds: PublishedFeeds,
  scope: WatchScope,
): Informer[] {
  const namespaces = scope.namespaces.length > 0 ? scope.namespaces : [undefined];
  const watch = <T extends Meta>(resource: Resource<T>, feed: Feed<T>): Informer[] =>
    (resource.clusterScoped ? [undefined] : namespaces).map(
      (namespace) => new Informer(connection, resource, { namespace }, feed),
    );
  cluster.knowsNodes = scope.nodes;
  // Both published kinds are watched even if one is maintained: each takes part in decisions about the other.
  return [
    ...watch(PODS, cluster.stores.pods),
    ...watch(SERVICES, cluster.stores.services),
    ...(scope.nodes ? watch(NODES, cluster.stores.nodes) : []),
    ...watch(ENDPOINTS, feeds.endpoints),
    ...watch(SLICES, feeds.slices),
  ];
}
