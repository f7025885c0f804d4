import type { Connection } from '../kube/connection.ts';
import type { Meta } from '../model/objects.ts';
import type { Settings } from '../plan/world.ts';
import type { Caches } from './caches.ts';
import { Cluster } from './cluster.ts';
import { Collection, type CollectionOptions, WIDE } from './collection.ts';
import { Coverage } from './coverage.ts';
import { Demand } from './demand.ts';
import { MutationCache } from './mutation-cache.ts';
import { followNamedLeases } from './named-leases.ts';
import { OwnWrites } from './own-writes.ts';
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
  readonly ownWrites = { endpoints: new OwnWrites(ENDPOINTS), slices: new OwnWrites(SLICES) };
  readonly coverage = new Coverage();

  startCaches(connection: Connection, caches: Caches, scope: WatchScope, settings: Settings): void {
    const { stores, mutations, ownWrites, coverage } = this;
    const collect = <T extends Meta>(options: CollectionOptions<T>): Collection<T> =>
      new Collection(caches, options, () => {
        // Else every pod on a new Node would be dropped, for as long as the right is missing.
        this.knowsNodes = scope.nodes && !nodes.cacheFor(WIDE)?.informer.refusal;
        coverage.announce();
      });
    const pods = collect({ resource: PODS, store: stores.pods });
    const nodes = collect({ resource: NODES, store: stores.nodes });
    // Both published kinds are watched even if one is maintained: each takes part in decisions about the other.
    const published = [
      collect({ resource: ownWrites.endpoints.resource, store: stores.endpoints, feed: mutations.endpoints }),
      collect({ resource: ownWrites.slices.resource, store: stores.slices, feed: mutations.slices }),
    ];
    const cover = (namespaces: ReadonlySet<string>): void => {
      for (const collection of [pods, ...published]) collection.cover(namespaces);
      nodes.cover(new Set(scope.nodes && namespaces.size > 0 ? [WIDE] : []));
      coverage.announce();
    };

    const mayGoWide = scope.namespaces.length === 0;
    const options = { clock: connection.clock, stopped: caches.stopped, mayGoWide, cover };
    const demand = settings.scope === 'annotated' ? new Demand(stores, settings, options) : undefined;
    const always = [
      collect({ resource: SERVICES, store: stores.services }),
      ...(demand?.markers.map(collect) ?? []),
    ];
    coverage.follow({
      pods,
      nodes,
      others: [...always, ...published],
      needs: (namespace) => demand?.has(namespace) ?? true,
    });

    this.knowsNodes = scope.nodes;
    followNamedLeases(connection, caches, stores, settings);
    const everywhere = new Set(mayGoWide ? [WIDE] : scope.namespaces);
    if (!demand) cover(everywhere);
    for (const collection of always) collection.cover(everywhere);
  }
}
