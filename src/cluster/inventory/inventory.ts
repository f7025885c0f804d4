import { SelectorCache } from '../../indexes/selector-cache.ts';
import { Store } from '../../indexes/store.ts';
import type {
  NodeDetail,
  PersistentVolume,
  PodDetail,
  ServiceDetail,
  VolumeAttachment,
  VolumeClaim,
  Workload,
} from '../../model/details.ts';
import { byName, fromKey, type Named, type Service } from '../../model/objects.ts';
import type { Selector } from '../../model/selector.ts';
import { assess, type Assessment } from '../../plan/assess.ts';
import { routingOf } from '../../plan/claim.ts';
import { statedSelector } from '../../plan/routing.ts';
import type { AllowedNetworks, Settings } from '../../plan/world.ts';
import { Cluster } from '../cluster.ts';
import { Owners } from './owners.ts';

export interface PlanningFlags {
  readonly allowedNetworks: AllowedNetworks;
  readonly maxEndpointsPerSlice: number;
}

/** What the read-only commands know: the controller's view, in more detail, and the kinds around it. */
export class Inventory {
  readonly cluster = new Cluster<PodDetail, ServiceDetail, NodeDetail>();
  readonly stores = {
    ...this.cluster.stores,
    claims: new Store<VolumeClaim>(),
    volumes: new Store<PersistentVolume>(),
    attachments: new Store<VolumeAttachment>(),
  };
  readonly owners = new Owners(this.stores.pods);
  /** The plurals of the kinds that could not be read. */
  readonly forbidden = new Set<string>();
  offline = false;
  /** Of manifests: some Pod among them has a status. */
  hasRealPods = false;
  settings: Settings;

  readonly #workloads = new Map<string, Store<Workload>>();
  readonly #selectors = new SelectorCache();

  constructor(flags: PlanningFlags) {
    this.settings = {
      scope: 'all',
      maintainsEndpoints: true,
      maintainsSlices: true,
      stockLabelsEndpoints: true,
      ...flags,
    };
    this.stores.services.addIndex((before, after) => {
      const selector = after && this.selectorOf(after);
      const service = after ?? before;
      if (service) this.#selectors.set(service, selector ? [selector] : []);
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

  assess(id: Named): Assessment<PodDetail> {
    return assess(id, this.cluster, this.settings);
  }

  selectorOf(service: Service): Selector | undefined {
    const routing = routingOf(service, this.settings);
    return routing && statedSelector(routing);
  }

  servicesSelecting(pod: Pick<PodDetail, 'namespace' | 'labels'>): Named[] {
    return this.#selectors.selecting(pod).map(fromKey).sort(byName);
  }

  /** The names of the Services that the pod serves, or would serve once it is ready. */
  servicesServedBy(pod: PodDetail): string[] {
    return pod.finished ? [] : this.servicesSelecting(pod).map(({ name }) => name);
  }
}
