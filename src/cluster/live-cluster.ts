import type { Connection } from '../kube/connection.ts';
import type { Feed } from '../kube/informer.ts';
import type { Resource } from '../kube/resource.ts';
import type { Meta } from '../model/objects.ts';
import type { Settings } from '../plan/world.ts';
import type { Caches } from './caches.ts';
import { Cluster } from './cluster.ts';
import { MutationCache } from './mutation-cache.ts';
import { followNamedLeases } from './named-leases.ts';
import { ENDPOINTS, NODES, PODS, SERVICES, SLICES } from './resources.ts';

export interface WatchScope {
  /** Empty: all of them. */
  readonly namespaces: readonly string[];
  readonly nodes: boolean;
}

/** The controller's view: kept current by informers, and by the replies to its own writes. */
export class LiveCluster extends Cluster {
  readonly mutations = {
    endpoints: new MutationCache(this.stores.endpoints),
    slices: new MutationCache(this.stores.slices),
  };

  startCaches(connection: Connection, caches: Caches, scope: WatchScope, settings: Settings): void {
    const namespaces = scope.namespaces.length > 0 ? scope.namespaces : [undefined];
    const start = <T extends Meta>(resource: Resource<T>, feed: Feed<T>): void => {
      for (const namespace of resource.clusterScoped ? [undefined] : namespaces) {
        caches.start(resource, { namespace }, feed, 'all');
      }
    };
    this.knowsNodes = scope.nodes;
    followNamedLeases(connection, caches, this.stores, settings);
    start(PODS, this.stores.pods);
    start(SERVICES, this.stores.services);
    if (scope.nodes) start(NODES, this.stores.nodes);
    // Both published kinds are watched even if one is maintained: each takes part in decisions about the other.
    start(ENDPOINTS, this.mutations.endpoints);
    start(SLICES, this.mutations.slices);
  }
}
