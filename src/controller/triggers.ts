import { type Cluster, serviceKeysOf } from '../cluster/cluster.ts';
import type { PublishedFeeds } from '../cluster/live.ts';
import type { NamedLeases } from '../cluster/named-leases.ts';
import { SelectorCache } from '../indexes/selector-cache.ts';
import { keyOf, type Node, type Pod, type Published, type Service } from '../model/objects.ts';
import { INVALID, leaseNamedBy } from '../plan/annotations.ts';
import { claimService } from '../plan/claim.ts';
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
    cluster.stores.pods.onChange((before, after) => this.#onPod(before, after));
    cluster.stores.services.onChange((before, after) => this.#onService(before, after));
    cluster.stores.nodes.onChange((before, after) => this.#onNode(before, after));
    feeds.endpoints.onForeignChange = feeds.slices.onForeignChange = this.#onPublished.bind(this);
    leases.onChange = (key) => this.listener?.serviceChanged(key);
  }

  /** Every Service, and every one that is gone but has left objects behind. */
  allKeys(): Set<string> {
    const { services, endpoints, slices } = this.#cluster.stores;
    const published = [...endpoints.list(), ...slices.list()];
    return new Set([...services.list().map(keyOf), ...published.flatMap(serviceKeysOf)]);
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
    const claim = claimService(after, undefined, this.#settings);
    const rules = claim.action === 'manage' ? claim.rules : undefined;
    // Under a malformed selector, any pod of the namespace may be among those still published.
    this.#selectors.set(service, rules?.selector === INVALID ? [] : rules?.selector);
    const lease = rules && leaseNamedBy(rules);
    this.#leases.follow(key, lease ? { namespace: service.namespace, name: lease } : undefined);
    if (rules && wantsAutoHints(service)) this.#autoHinted.add(key);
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
