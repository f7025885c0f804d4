import { serviceKeysOf } from '../cluster/view/cluster.ts';
import { Followers } from '../cluster/view/followers.ts';
import type { LiveCluster } from '../cluster/view/live-cluster.ts';
import { servicesByLease } from '../cluster/watches/named-leases.ts';
import { SelectorCache } from '../indexes/selector-cache.ts';
import { NONE } from '../model/fields.ts';
import {
  fromKey,
  keyOf,
  type Meta,
  type Named,
  namespaceOf,
  type Node,
  type Published,
  type Service,
} from '../model/objects.ts';
import type { ProbeResult } from '../model/polling.ts';
import { matches, type Selector } from '../model/selector.ts';
import { claimService, namedBy, routingOf } from '../plan/claim.ts';
import { managerOf } from '../plan/metadata.ts';
import { needsPods, watchedNodes, watchedSelectors } from '../plan/routing.ts';
import type { Settings } from '../plan/settings.ts';
import { wantsAutoHints } from '../plan/slices/hints.ts';
import { affectedServices, differs, type PodChange, podChangeOf } from './pod-diff.ts';

/** After a `withdrawal`, some backend may have traffic that it must lose. A `remark` is news that is unlikely to move any. */
export type ServiceChange = 'withdrawal' | 'change' | 'remark';

/** Is told which Services need a sync. */
export interface Listener {
  serviceChanged(key: string, change?: ServiceChange): void;
  podChanged(key: string, change: PodChange): void;
  /** Someone else wrote or deleted one of the Service's published objects. */
  publishedChanged(key: string, before: Published | undefined, after: Published | undefined): void;
}

/** Turns changes to objects into the keys of the Services to sync. It must cover every input of an assessment. */
export class Triggers {
  readonly #cluster: LiveCluster;
  readonly #settings: Settings;
  readonly #selectors = new SelectorCache();
  readonly #followers: Followers;
  readonly #nodeSelectors = new Map<string, Selector>();
  /** The Services with Auto hints. Those hints depend on every Node, not only on the Nodes of their pods. */
  readonly #autoHinted = new Set<string>();
  readonly #listeners = new Set<Listener>();

  constructor(cluster: LiveCluster, settings: Settings) {
    const { pods, services, nodes, leases, endpoints, slices } = cluster.stores;
    const { resolutions, probeResults, roleResults } = cluster.stores;
    this.#cluster = cluster;
    this.#settings = settings;
    const byLease = servicesByLease(services, settings);
    this.#followers = new Followers(cluster.stores, settings);
    services.addIndex((before, after) => {
      const service = changed(before, after);
      if (!service) return;
      this.#follow(service, after);
      for (const id of [before, after].flatMap((one) => namedBy(one, 'services', settings)))
        this.#follow(id, services.get(id));
    });
    for (const store of settings.scope === 'annotated' ? [endpoints, slices] : []) {
      store.subscribe((before: Published | undefined, after: Published | undefined) => {
        if (isOurs(before) === isOurs(after)) return;
        for (const id of keysOfChange(before, after).map(fromKey)) this.#follow(id, services.get(id));
      });
    }

    pods.subscribe((before, after) => {
      const keys = (): string[] => affectedServices(before, after, this.#selectors);
      this.#tell(keys, (listener, key) => listener.podChanged(key, podChangeOf(before, after)));
    });
    services.subscribe((before, after) => {
      const service = changed(before, after);
      if (service) this.#servicesChanged(() => [keyOf(service)]);
    });
    nodes.subscribe((before, after) => {
      const isLost = before?.readiness === 'True' && after?.readiness !== 'True';
      if (changed(before, after))
        this.#servicesChanged(() => this.#servicesOfNode(before, after), isLost ? 'withdrawal' : 'change');
    });
    let { knowsNodes } = cluster;
    cluster.coverage.subscribe(() => {
      if (knowsNodes !== cluster.knowsNodes) this.#servicesChanged(() => cluster.serviceKeys());
      knowsNodes = cluster.knowsNodes;
    });
    this.#followLenderCaches();
    leases.subscribe((_, lease) => {
      if (lease) this.#servicesChanged(() => [...byLease.get(keyOf(lease))].map(keyOf), 'withdrawal');
    });
    resolutions.subscribe((_, answer) => answer && this.#servicesChanged(() => [keyOf(answer.service)]));
    probeResults.subscribe((before, after) => {
      if (after) this.#servicesChanged(() => [keyOf(after.service)], probeChange(before?.value, after.value));
    });
    roleResults.subscribe(
      (_, answer) => answer && this.#servicesChanged(() => [keyOf(answer.service)], 'withdrawal'),
    );
    // A Service that follows another is synced after our own writes too, because those record the active backend.
    for (const store of [endpoints, slices]) {
      store.subscribe((before: Published | undefined, after: Published | undefined) => {
        if (!this.#followers.isEmpty)
          this.#servicesChanged(() => this.#followers.behind(keysOfChange(before, after)));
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

  /** Returns a function that unsubscribes. */
  subscribe(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** The pods of a Service that stock manages matter only to its followers, and while our old objects wait to be replaced. */
  #follow(id: Named, service: Service | undefined): void {
    const { action, routing } = claimService(service, undefined, this.#settings);
    const published = (): (Published | undefined)[] => [
      this.#cluster.endpoints(id),
      ...this.#cluster.slicesOf(id),
    ];
    const followers = this.#followers.isEmpty ? NONE : this.#followers.of(keyOf(id));
    const isFollowed = routing && (action === 'manage' || followers.length > 0 || published().some(isOurs));
    // Endpoints that no selector explains may name any pod. The empty selector matches them all.
    const lendsAnyPod = !routing && followers.some((key) => this.#needsPods(key));
    this.#selectors.set(id, isFollowed ? watchedSelectors(routing) : lendsAnyPod ? [[]] : []);
    const nodeSelector = isFollowed ? watchedNodes(routing) : undefined;
    if (nodeSelector) this.#nodeSelectors.set(keyOf(id), nodeSelector);
    else this.#nodeSelectors.delete(keyOf(id));
    this.#autoHinted[service && action === 'manage' && wantsAutoHints(service) ? 'add' : 'delete'](keyOf(id));
  }

  #needsPods(key: string): boolean {
    return needsPods(routingOf(this.#cluster.service(fromKey(key)), this.#settings));
  }

  /** A borrower keeps what is published while its lender's caches load, and so needs a sync once they are complete. */
  #followLenderCaches(): void {
    const cluster = this.#cluster;
    const progressOf = (key: string): number =>
      Number(cluster.hasRead('services', namespaceOf(key))) +
      Number(cluster.hasRead('published', namespaceOf(key)));
    let before = new Map<string, number>();
    cluster.coverage.subscribe(() => {
      const now = new Map([...this.#followers.followed].map((key) => [key, progressOf(key)]));
      const advanced = [...now].flatMap(([key, progress]) => (progress > (before.get(key) ?? 0) ? key : []));
      before = now;
      this.#servicesChanged(() => this.#followers.behind(advanced));
    });
  }

  #servicesChanged(keys: () => Iterable<string>, change: ServiceChange = 'change'): void {
    this.#tell(keys, (listener, key) => listener.serviceChanged(key, change));
  }

  /** `keys` is a function, so that no keys are computed during the first list, when there is no listener yet. */
  #tell(keys: () => Iterable<string>, tell: (listener: Listener, key: string) => void): void {
    if (this.#listeners.size === 0) return;
    const direct = [...keys()];
    const followers = this.#followers.isEmpty ? NONE : this.#followers.behind(direct);
    for (const listener of this.#listeners) {
      for (const key of direct) tell(listener, key);
      for (const key of followers) listener.serviceChanged(key);
    }
  }

  #servicesOfNode(before: Node | undefined, after: Node | undefined): Set<string> {
    const keys = new Set<string>();
    for (const [key, selector] of this.#nodeSelectors) {
      if ([before, after].some((node) => node && matches(selector, node.labels))) keys.add(key);
    }
    // A Node's labels, addresses and deletion matter only to the Services that publish the Node itself.
    if (before && after && !differs(before, after, 'labels', 'deleting', 'ipv4', 'ipv6')) return keys;
    for (const key of this.#autoHinted) keys.add(key);
    for (const pod of this.#cluster.podsByNode.get((after ?? before)?.name ?? '')) {
      for (const key of this.#selectors.selecting(pod)) keys.add(key);
    }
    return keys;
  }
}

/** A backend that had traffic before its first probe starts with a pass, so a first failure withdraws nothing. */
function probeChange(before: ProbeResult | undefined, after: ProbeResult): ServiceChange {
  const passed = before !== undefined && before.failure === undefined;
  return after.failure === undefined ? 'change' : passed ? 'withdrawal' : 'remark';
}

function isOurs(object: Published | undefined): boolean {
  return object !== undefined && managerOf(object) === 'ours';
}

function keysOfChange(before: Published | undefined, after: Published | undefined): string[] {
  return [...new Set([before, after].flatMap((object) => (object ? serviceKeysOf(object) : [])))];
}

/** Returns the object, unless only its resourceVersion has changed. */
function changed<T extends Meta>(before: T | undefined, after: T | undefined): T | undefined {
  return before && after && !differs(before, after) ? undefined : (after ?? before);
}
