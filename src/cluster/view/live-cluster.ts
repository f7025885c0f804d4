import type { Connection } from '../../kube/connection.ts';
import type { Meta } from '../../model/objects.ts';
import type { Settings } from '../../plan/settings.ts';
import { ENDPOINTS, NODES, PODS, SERVICES, SLICES } from '../resources.ts';
import type { Caches, WatchedStore } from '../watches/caches.ts';
import { Coverage } from '../watches/coverage.ts';
import { Demand, MAX_NARROW } from '../watches/demand.ts';
import { followLendingNamespaces } from '../watches/lender-demand.ts';
import { followNamedLeases } from '../watches/named-leases.ts';
import { watchStore } from '../watches/store-watches.ts';
import { type Keys, type WatchSwitch, WIDE } from '../watches/watch-switch.ts';
import { Cluster } from './cluster.ts';
import { MutationCache } from './mutation-cache.ts';
import { OwnWrites } from './own-writes.ts';

export interface WatchScope {
  /** An empty list stands for all namespaces. */
  readonly namespaces: readonly string[];
  readonly nodes: boolean;
}

/** The controller's view of the cluster. Informers keep it current, and so do the replies to our own writes. */
export class LiveCluster extends Cluster {
  readonly mutations = {
    endpoints: new MutationCache(this.stores.endpoints),
    slices: new MutationCache(this.stores.slices),
  };
  readonly ownWrites = { endpoints: new OwnWrites(ENDPOINTS), slices: new OwnWrites(SLICES) };
  readonly coverage = new Coverage();

  startCaches(connection: Connection, caches: Caches, scope: WatchScope, settings: Settings): void {
    const { stores, mutations, ownWrites, coverage } = this;
    const isClusterWide = scope.namespaces.length === 0;
    const watch = <T extends Meta>(watched: WatchedStore<T>): WatchSwitch =>
      watchStore(connection.clock, caches, watched, {
        maxNarrow: isClusterWide ? MAX_NARROW : Infinity,
        onChange: () => {
          // If forbidden Nodes counted as known, every pod on a new Node would be dropped.
          this.knowsNodes = scope.nodes && !nodes.cacheFor(WIDE)?.informer.refusal;
          coverage.announce();
        },
      });
    const pods = watch({ resource: PODS, store: stores.pods });
    const nodes = watch({ resource: NODES, store: stores.nodes });
    // Both published kinds are watched even if only one is maintained, because each affects the other's plan.
    const published = [
      watch({ resource: ownWrites.endpoints.resource, store: stores.endpoints, feed: mutations.endpoints }),
      watch({ resource: ownWrites.slices.resource, store: stores.slices, feed: mutations.slices }),
    ];
    let [served, lending]: [Keys, Keys] = [new Set(), new Set()];
    const cover = (namespaces: Keys): void => {
      served = namespaces;
      pods.cover(served);
      for (const watches of published)
        watches.cover(lending.size > 0 ? new Set([...served.keys(), ...lending.keys()]) : served);
      nodes.cover(new Set(scope.nodes && served.size > 0 ? [WIDE] : []));
    };

    const demand =
      settings.scope === 'annotated' ? new Demand(stores, settings, connection.clock, cover) : undefined;
    caches.stopped.addEventListener('abort', () => demand?.stop());
    if (demand) {
      followLendingNamespaces(stores, settings, (namespaces) => {
        lending = namespaces;
        cover(served);
      });
    }
    const services = watch({ resource: SERVICES, store: stores.services });
    const always = [services, ...(demand?.labelled.map(watch) ?? [])];
    // A namespace outside the scope has no watch of Services, and counts as having none.
    this.hasRead = (what, namespace) =>
      what === 'services'
        ? (services.cacheFor(namespace)?.isComplete ?? true)
        : published.every((watches) => watches.cacheFor(namespace)?.isComplete);
    const needs = (namespace: string): boolean => demand?.has(namespace) ?? true;
    coverage.follow({ pods, nodes, others: [...always, ...published], needs });

    this.knowsNodes = scope.nodes;
    followNamedLeases(connection, caches, stores, settings);
    const everywhere = new Set(isClusterWide ? [WIDE] : scope.namespaces);
    if (!demand) cover(everywhere);
    for (const watches of always) watches.cover(everywhere);
  }
}
