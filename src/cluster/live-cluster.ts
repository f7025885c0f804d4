import type { Connection } from '../kube/connection.ts';
import type { Feed } from '../kube/informer.ts';
import type { Resource } from '../kube/resource.ts';
import type { Meta } from '../model/objects.ts';
import type { Settings } from '../plan/world.ts';
import type { Cache } from './cache.ts';
import type { Caches } from './caches.ts';
import { Cluster } from './cluster.ts';
import { Coverage } from './coverage.ts';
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
  readonly coverage = new Coverage();

  startCaches(connection: Connection, caches: Caches, scope: WatchScope, settings: Settings): void {
    followNamedLeases(connection, caches, this.stores, settings);
    for (const namespace of scope.namespaces.length > 0 ? scope.namespaces : [undefined]) {
      const start = <T extends Meta>(resource: Resource<T>, feed: Feed<T>): Cache =>
        caches.start(resource, { namespace }, feed, 'all');
      this.coverage.addUnit(namespace ?? '', {
        pods: start(PODS, this.stores.pods),
        // Both published kinds are watched even if one is maintained: each takes part in decisions about the other.
        others: [
          start(SERVICES, this.stores.services),
          start(ENDPOINTS, this.mutations.endpoints),
          start(SLICES, this.mutations.slices),
        ],
      });
    }
    this.knowsNodes = scope.nodes;
    if (!scope.nodes) return;
    const nodes = caches.start(NODES, {}, this.stores.nodes, 'all');
    // Else every pod on a new Node would be dropped, for as long as the right is missing.
    nodes.subscribe(() => (this.knowsNodes = !nodes.informer.refusal));
    this.coverage.addNodes(nodes);
  }
}
