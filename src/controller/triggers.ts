import { serviceKeysOf } from '../cluster/cluster.ts';
import type { LiveCluster } from '../cluster/live-cluster.ts';
import { servicesByLease } from '../cluster/named-leases.ts';
import { indexBy, type KeyedIndex } from '../indexes/keyed-index.ts';
import { SelectorCache } from '../indexes/selector-cache.ts';
import { NONE } from '../model/fields.ts';
import {
  fromKey,
  keyOf,
  type Meta,
  type Named,
  type Node,
  type Published,
  type Service,
} from '../model/objects.ts';
import { matches, type Selector } from '../model/selector.ts';
import { claimService, servicesFollowedBy } from '../plan/claim.ts';
import { managerOf } from '../plan/ownership.ts';
import { watchedNodes, watchedSelectors } from '../plan/routing.ts';
import { wantsAutoHints } from '../plan/slices/hints.ts';
import type { Settings } from '../plan/world.ts';
import { affectedServices, differs, type PodChange, podChangeOf } from './pod-diff.ts';

/** Who is told which Services need a sync. */
export interface Listener {
  /** `withdraws`: some backend may have traffic that it must now lose. */
  serviceChanged(key: string, withdraws?: boolean): void;
  podChanged(key: string, change: PodChange): void;
  /** Someone else wrote or deleted one of the Service's published objects. */
  publishedChanged(key: string, before: Published | undefined, after: Published | undefined): void;
}

/** Turns changes to objects into keys of Services. It must cover all that an assessment reads. */
export class Triggers {
  readonly #cluster: LiveCluster;
  readonly #settings: Settings;
  readonly #selectors = new SelectorCache();
  readonly #byLease: KeyedIndex<Service>;
  /** By the key of the Service that they follow. */
  readonly #followers: KeyedIndex<Service>;
  readonly #nodeSelectors = new Map<string, Selector>();
  /** Their hints depend on every Node, not only on those of their pods. */
  readonly #autoHinted = new Set<string>();
  readonly #listeners = new Set<Listener>();

  constructor(cluster: LiveCluster, settings: Settings) {
    const { pods, services, nodes, leases, endpoints, slices, resolutions, probeResults } = cluster.stores;
    this.#cluster = cluster;
    this.#settings = settings;
    this.#byLease = servicesByLease(services, settings);
    this.#followers = indexBy(services, (service) => servicesFollowedBy(service, settings).map(keyOf));
    services.addIndex((before, after) => {
      const service = changed(before, after);
      if (service) this.#follow(service, after);
    });
    for (const store of settings.scope === 'annotated' ? [endpoints, slices] : []) {
      store.subscribe((before: Published | undefined, after: Published | undefined) => {
        if (isOurs(before) === isOurs(after)) return;
        for (const id of keysOfChange(before, after).map(fromKey)) this.#follow(id, services.get(id));
      });
    }

    pods.subscribe((before, after) =>
      this.#tell(
        () => affectedServices(before, after, this.#selectors),
        (listener, key) => listener.podChanged(key, podChangeOf(before, after)),
      ),
    );
    services.subscribe((before, after) => {
      const service = changed(before, after);
      if (service) this.#tell(() => [keyOf(service)]);
    });
    nodes.subscribe((before, after) => {
      const isLost = before?.readiness === 'True' && after?.readiness !== 'True';
      if (changed(before, after))
        this.#tell(
          () => this.#servicesOfNode(before, after),
          (listener, key) => listener.serviceChanged(key, isLost),
        );
    });
    let { knowsNodes } = cluster;
    cluster.coverage.subscribe(() => {
      if (knowsNodes !== cluster.knowsNodes) this.#tell(() => cluster.serviceKeys());
      knowsNodes = cluster.knowsNodes;
    });
    leases.subscribe(
      (_, lease) =>
        lease &&
        this.#tell(
          () => [...this.#byLease.get(keyOf(lease))].map(keyOf),
          (listener, key) => listener.serviceChanged(key, true),
        ),
    );
    resolutions.subscribe((_, answer) => answer && this.#tell(() => [keyOf(answer.service)]));
    probeResults.subscribe(
      (_, answer) =>
        answer &&
        this.#tell(
          () => [keyOf(answer.service)],
          (listener, key) => listener.serviceChanged(key, answer.value.failure !== undefined),
        ),
    );
    // Our own writes too: they are the memory of a Service's active backend.
    for (const store of [endpoints, slices]) {
      store.subscribe((before: Published | undefined, after: Published | undefined) => {
        if (this.#followers.size > 0) this.#tell(() => this.#followersOf(keysOfChange(before, after)));
      });
    }
    for (const mutations of Object.values(cluster.mutations)) {
      mutations.subscribeToOthers((before: Published | undefined, after: Published | undefined) =>
        this.#tell(
          () => keysOfChange(before, after),
          (listener, key) => listener.publishedChanged(key, before, after),
        ),
      );
    }
  }

  /** Returns what ends the subscription. */
  subscribe(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** The pods of stock's Services matter only while objects of ours wait for stock to replace them. */
  #follow(id: Named, service: Service | undefined): void {
    const { action, routing } = claimService(service, undefined, this.#settings);
    const published = (): (Published | undefined)[] => [
      this.#cluster.endpoints(id),
      ...this.#cluster.slicesOf(id),
    ];
    const isFollowed = routing && (action === 'manage' || published().some(isOurs));
    this.#selectors.set(id, isFollowed ? watchedSelectors(routing) : []);
    const nodeSelector = isFollowed ? watchedNodes(routing) : undefined;
    if (nodeSelector) this.#nodeSelectors.set(keyOf(id), nodeSelector);
    else this.#nodeSelectors.delete(keyOf(id));
    this.#autoHinted[service && action === 'manage' && wantsAutoHints(service) ? 'add' : 'delete'](keyOf(id));
  }

  /** While the caches fill there is no listener, and no key is worked out. */
  #tell(
    keys: () => Iterable<string>,
    tell = (listener: Listener, key: string): void => listener.serviceChanged(key),
  ): void {
    if (this.#listeners.size === 0) return;
    const direct = [...keys()];
    const followers = this.#followers.size > 0 ? this.#followersOf(direct) : NONE;
    for (const listener of this.#listeners) {
      for (const key of direct) tell(listener, key);
      for (const key of followers) listener.serviceChanged(key);
    }
  }

  /** With theirs in turn. */
  #followersOf(keys: readonly string[]): Set<string> {
    const followersOf = (key: string): string[] => [...this.#followers.get(key)].map(keyOf);
    const found = new Set(keys.flatMap(followersOf));
    for (const key of found) for (const follower of followersOf(key)) found.add(follower);
    return found;
  }

  #servicesOfNode(before: Node | undefined, after: Node | undefined): Set<string> {
    const keys = new Set<string>();
    for (const [key, selector] of this.#nodeSelectors) {
      if ([before, after].some((node) => node && matches(selector, node.labels))) keys.add(key);
    }
    // Those fields matter only where the Node itself is published.
    if (before && after && !differs(before, after, 'labels', 'deleting', 'ipv4', 'ipv6')) return keys;
    for (const key of this.#autoHinted) keys.add(key);
    for (const pod of this.#cluster.podsByNode.get((after ?? before)?.name ?? '')) {
      for (const key of this.#selectors.selecting(pod)) keys.add(key);
    }
    return keys;
  }
}

function isOurs(object: Published | undefined): boolean {
  return object !== undefined && managerOf(object) === 'ours';
}

function keysOfChange(before: Published | undefined, after: Published | undefined): string[] {
  return [...new Set([before, after].flatMap((object) => (object ? serviceKeysOf(object) : [])))];
}

/** The object, unless nothing but its version has changed. */
function changed<T extends Meta>(before: T | undefined, after: T | undefined): T | undefined {
  return before && after && !differs(before, after) ? undefined : (after ?? before);
}
