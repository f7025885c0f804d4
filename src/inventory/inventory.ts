import { Followers } from '../cluster/view/followers.ts';
import { SelectorCache } from '../indexes/selector-cache.ts';
import { Store } from '../indexes/store.ts';
import { Annotation } from '../model/keys.ts';
import { byName, fromKey, type Named, type Published, type Service } from '../model/objects.ts';
import { matches, type Selector } from '../model/selector.ts';
import type { WireObject } from '../model/wire.ts';
import { assess, type Assessment, needsPolling } from '../plan/assess.ts';
import { routingOf } from '../plan/claim.ts';
import { desiredObjects } from '../plan/desired.ts';
import { optsIn, statedSelector, watchedSelectors } from '../plan/routing.ts';
import type { Allowances, Settings } from '../plan/settings.ts';
import type { ControllerLeases } from './controllers.ts';
import { Dump } from './dump.ts';
import { Gaps } from './gaps.ts';
import type { ApiCaller } from './model/api-callers.ts';
import type {
  NamespaceDetail,
  PersistentVolume,
  PodDetail,
  ServiceDetail,
  VolumeAttachment,
  VolumeClaim,
} from './model/details.ts';
import type { ClusterEvent } from './model/event.ts';
import type { Gateway, Grant } from './model/gateway.ts';
import type { Ingress, IngressClass } from './model/ingress.ts';
import type { Monitor } from './model/monitor.ts';
import type { NetworkPolicy } from './model/network-policy.ts';
import type { Manifested, Origin } from './model/origin.ts';
import { type Reference, referenceKey } from './model/references.ts';
import type { Route } from './model/route.ts';
import type { CustomResource, Workload } from './model/workload.ts';
import { Owners } from './owners.ts';
import { PredictingCluster } from './predicting-cluster.ts';

export type Caller = Ingress | Route | ApiCaller;

export type PlanningFlags = Allowances &
  Pick<Settings, 'maxEndpointsPerSlice'> &
  Partial<Pick<Settings, 'maintainsEndpoints' | 'maintainsSlices'>>;

const NAMESPACE_NAME_LABEL = 'kubernetes.io/metadata.name';

/** What the read-only commands know: the controller's view, in more detail, and the kinds around it. */
export class Inventory {
  readonly cluster: PredictingCluster = new PredictingCluster((id) => this.#predict(id));
  readonly stores = {
    ...this.cluster.stores,
    claims: new Store<VolumeClaim>(),
    volumes: new Store<PersistentVolume>(),
    attachments: new Store<VolumeAttachment>(),
    monitors: new Store<Monitor>(),
    gateways: new Store<Gateway>(),
    ingressClasses: new Store<IngressClass>(),
    namespaces: new Store<NamespaceDetail>(),
    grants: new Store<Grant>(),
    policies: new Store<NetworkPolicy>(),
    events: new Store<ClusterEvent>(),
  };
  readonly owners = new Owners(this.stores.pods);
  readonly gaps = new Gaps();
  /** The objects that came from manifests, by `referenceKey`. */
  readonly manifests = new Map<string, Manifested>();
  /** Custom resources are known only from manifests. */
  readonly customResources: CustomResource[] = [];
  /** The kinds in the manifests that no command reads. */
  readonly otherKinds = new Set<string>();
  offline = false;
  readonly dump = new Dump();
  /** With `--live`, the Services as they were before the apply, by `keyOf`. */
  readonly beforeApply = new Map<string, ServiceDetail>();
  /** Whether some Pod in the manifests has a status, as in a dump of a cluster. */
  hasRealPods = false;
  settings: Settings;
  /** Undefined until a Service that may depend on a controller has been seen on a cluster. */
  controllers: ControllerLeases | undefined;
  /** Whether the Service is shown as it would be after an apply, which nothing published reflects yet. */
  previews: (service: Named) => boolean = () => false;

  readonly #workloads = new Map<string, Store<Workload>>();
  readonly #callers = new Map<string, Store<Caller>>();
  readonly #ignoredCodes = new Map<string, readonly string[]>();
  readonly #selectors = new SelectorCache();
  readonly #followers: Followers;

  constructor(flags: PlanningFlags) {
    this.settings = {
      scope: 'all',
      maintainsEndpoints: true,
      maintainsSlices: true,
      stockLabelsEndpoints: true,
      ...flags,
    };
    this.#followers = new Followers(this.cluster.stores, this.settings);
    this.cluster.hasRead = (what, namespace) =>
      !this.gaps.hides(what === 'services' ? what : 'endpointslices', namespace);
    this.stores.services.addIndex((before, after) => {
      const service = after ?? before;
      // The empty selector stands for one that is malformed.
      const selectors = watchedSelectors(routingOf(after, this.settings)).filter(({ length }) => length > 0);
      if (service) this.#selectors.set(service, selectors);
    });
  }

  workloadsOf(kind: string): Store<Workload> {
    let store = this.#workloads.get(kind);
    if (!store) {
      this.#workloads.set(kind, (store = new Store()));
      this.owners.follow(store);
    }
    return store;
  }

  workloads(namespace?: string): Workload[] {
    return [...this.#workloads.values()].flatMap((store) => store.list(namespace));
  }

  callersOf(kind: string): Store<Caller> {
    let store = this.#callers.get(kind);
    if (!store) this.#callers.set(kind, (store = new Store()));
    return store;
  }

  callers(): Caller[] {
    return [...this.#callers.values()].flatMap((store) => store.list());
  }

  /** Whether an object of this kind that the inventory lacks does not exist. Manifests never show that; a dump can. */
  holdsAll(plural: string, namespace = ''): boolean {
    return this.offline ? this.dump.holdsAll(plural, namespace) : !this.gaps.hides(plural, namespace);
  }

  /** Undefined if the answer depends on labels of the namespace that could not be seen. */
  selectsNamespace(selector: Selector, name: string): boolean | undefined {
    const known = this.stores.namespaces.get({ namespace: '', name });
    const decidable = known ? selector : selector.filter(({ key }) => key === NAMESPACE_NAME_LABEL);
    if (!matches(decidable, new Map(known?.labels).set(NAMESPACE_NAME_LABEL, name))) return false;
    return decidable.length === selector.length ? true : undefined;
  }

  /** The annotation may stand on any kind, so it is kept here and not in each projection. */
  noteIgnoredCodes(kind: string, { metadata }: WireObject): void {
    const codes = metadata?.annotations?.[Annotation.ignore]?.split(/[\s,]+/);
    if (!codes && this.#ignoredCodes.size === 0) return;
    const key = referenceKey({ kind, namespace: metadata?.namespace ?? '', name: metadata?.name ?? '' });
    if (codes) this.#ignoredCodes.set(key, codes);
    else this.#ignoredCodes.delete(key);
  }

  ignores(object: Reference, code: string): boolean {
    return this.#ignoredCodes.get(referenceKey(object))?.includes(code) ?? false;
  }

  originOf(object: Reference): Origin | undefined {
    return this.manifests.get(referenceKey(object))?.origin();
  }

  assess(id: Named): Assessment<PodDetail> {
    return assess(id, this.cluster, this.settings);
  }

  /** Whether the Service's verdicts depend on DNS answers or probe results, which only the controller has. */
  needsPolling(id: Named): boolean {
    const service = this.cluster.service(id);
    return service !== undefined && optsIn(service) && needsPolling(this.assess(id));
  }

  selectorOf(service: Service): Selector | undefined {
    const routing = routingOf(service, this.settings);
    return routing && statedSelector(routing);
  }

  /** Returns the Service's selector if it matches no pod. */
  idleSelectorOf(service: Service): Selector | undefined {
    const selector = this.selectorOf(service);
    return selector && this.cluster.podsMatching(service.namespace, selector).length === 0
      ? selector
      : undefined;
  }

  /** The Services that select the pod, including those that select it as a fallback. */
  servicesSelecting(pod: Pick<PodDetail, 'namespace' | 'labels'>): Named[] {
    return this.#selectors.selecting(pod).map(fromKey).sort(byName);
  }

  /** The other Services that may have the pod too, because they depend on one that selects it. */
  servicesFollowing(pod: PodDetail): Named[] {
    if (this.#followers.isEmpty) return [];
    const selecting = this.#selectors.selecting(pod);
    return [...this.#followers.behind(selecting)].filter((key) => !selecting.includes(key)).map(fromKey);
  }

  #predict(id: Named): Published[] | undefined {
    const isUnpublished =
      this.offline &&
      !(this.cluster.service(id)?.uid && this.holdsAll('endpointslices', id.namespace)) &&
      this.cluster.slicesOf(id).length === 0 &&
      !this.cluster.endpoints(id);
    if (!isUnpublished && !this.previews(id)) return undefined;
    const objects = desiredObjects(this.assess(id));
    const slices = objects.filter(({ kind }) => kind === 'EndpointSlice');
    return slices.length > 0 ? slices : objects.length > 0 ? objects : undefined;
  }
}
