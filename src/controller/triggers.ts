import { type Cluster, serviceKeysOf } from '../cluster/cluster.ts';
import type { PublishedFeeds } from '../cluster/live.ts';
import type { NamedLeases } from '../cluster/named-leases.ts';
import { SelectorCache } from '../indexes/selector-cache.ts';
import { keyOf, type Node, type Pod, type Published, type Service } from '../model/objects.ts';
import { routingOf } from '../plan/claim.ts';
import { namedLeases, watchedSelectors } from '../plan/routing.ts';
import { wantsAutoHints } from '../plan/slices/hints.ts';
import type { Settings } from '../plan/world.ts';
import { affectedServices, differs, readyTransition } from './pod-diff.ts';

/** Who is told which Services need a sync. */
export interface Listener {
  serviceChanged(key: string): void;
  podChanged(key: string, triggerTime: number): void;
  /** Someone else wrote or deleted one of the Service's published objects. */
  publishedChanged(key: string, before: Published | undefined, after: Published | undefined): void;
}

/** Turns changes to objects into keys of Services. While the caches fill there is no listener. */
export class Handlers {
  listener: Listener | undefined;
  readonly #cluster: Cluster;
  readonly #settings: Settings;
  readonly #leases: Pick<NamedLeases, 'follow'>;
  readonly #selectors = new SelectorCache();
  /** Their hints depend on every Node, not only on those of their pods. */
  readonly #autoHinted = new Set<string>();

  constructor(
    cluster: Cluster,
    feeds: PublishedFeeds,
    leases: Pick<NamedLeases, 'follow' | 'onChange'>,
    settings: Settings,
  ) {
    this.#cluster = cluster;
    this.#settings = settings;
    this.#leases = leases;
    cluster.stores.pods.subscribe((before, after) => this.#onPod(before, after));
    cluster.stores.services.subscribe((before, after) => this.#onService(before, after));
    cluster.stores.nodes.subscribe((before, after) => this.#onNode(before, after));
    feeds.endpoints.onForeignChange = feeds.slices.onForeignChange = this.#onPublished.bind(this);
    leases.onChange = (key) => this.listener?.serviceChanged(key);
  }

  #onPod(before: Pod | undefined, after: Pod | undefined): void {
    if (!this.listener) return;
    const triggerTime = readyTransition(before, after);
    for (const key of affectedServices(before, after, this.#selectors))
      this.listener.podChanged(key, triggerTime);
  }

  #onService(before: Service | undefined, after: Service | undefined): void {
    const service = after ?? before;
    if (!service || (before && after && !differs(before, after))) return;
    const key = keyOf(service);
    const routing = routingOf(after, this.#settings);
    this.#selectors.set(service, routing ? watchedSelectors(routing) : []);
    this.#leases.follow(key, routing && namedLeases(routing, service)[0]);
    if (routing && wantsAutoHints(service)) this.#autoHinted.add(key);
    else this.#autoHinted.delete(key);
    this.listener?.serviceChanged(key);
  }

  #onNode(before: Node | undefined, after: Node | undefined): void {
    const node = after ?? before;
    if (!this.listener || !node || (before && after && !differs(before, after))) return;
    const keys = new Set(this.#autoHinted);
    for (const pod of this.#cluster.podsByNode.get(node.name)) {
      for (const key of this.#selectors.selecting(pod)) keys.add(key);
    }
    for (const key of keys) this.listener.serviceChanged(key);
  }

  #onPublished(before: Published | undefined, after: Published | undefined): void {
    if (!this.listener) return;
    const keys = new Set([before, after].flatMap((object) => (object ? serviceKeysOf(object) : [])));
    for (const key of keys) this.listener.publishedChanged(key, before, after);
  }
}
