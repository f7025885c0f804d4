import { indexBy } from '../../indexes/keyed-index.ts';
import { LabelIndex } from '../../indexes/label-index.ts';
import { Store } from '../../indexes/store.ts';
import { Label } from '../../model/keys.ts';
import {
  type Endpoints,
  keyOf,
  type LeaseState,
  type Named,
  type Node,
  type Pod,
  type Published,
  type Service,
  type Slice,
} from '../../model/objects.ts';
import type { ProbeResult, Resolution, RoleResult } from '../../model/polling.ts';
import { matches, type Selector } from '../../model/selector.ts';
import { type ZoneCapacity, zoneCapacity } from '../../model/zones.ts';
import type { ClusterView } from '../../plan/cluster-view.ts';
import { type Answer, answerId } from './answer.ts';

/** The key of the Service that a published object belongs to; none for a slice without the label. */
export function serviceKeysOf(object: Published): string[] {
  const name = object.kind === 'Endpoints' ? object.name : object.labels.get(Label.serviceName);
  return name ? [keyOf({ namespace: object.namespace, name })] : [];
}

/** One view of a cluster with its indexes, whether informers fill it or manifests. The planner reads it. */
export class Cluster<P extends Pod = Pod, S extends Service = Service, N extends Node = Node> {
  readonly stores = {
    pods: new Store<P>(),
    services: new Store<S>(),
    nodes: new Store<N>(),
    endpoints: new Store<Endpoints>(),
    slices: new Store<Slice>(),
    /** This store holds only the Leases that Services name in an annotation. */
    leases: new Store<Named & LeaseState>(),
    resolutions: new Store<Answer<Resolution>>(),
    probeResults: new Store<Answer<ProbeResult>>(),
    roleResults: new Store<Answer<RoleResult>>(),
  };
  readonly podsByNode = indexBy(this.stores.pods, ({ nodeName }) => [nodeName]);
  knowsNodes = true;
  polls = false;
  hasRead: ClusterView['hasRead'] = () => true;

  readonly #podsByLabel = new LabelIndex(this.stores.pods);
  readonly #slicesByService = indexBy(this.stores.slices, serviceKeysOf);
  #zoneCapacity: ZoneCapacity | undefined;

  constructor() {
    this.stores.nodes.addIndex(() => (this.#zoneCapacity = undefined));
  }

  /** The keys of all Services, and of deleted ones that still have published objects. */
  serviceKeys(): Set<string> {
    const { services, endpoints, slices } = this.stores;
    const published = [...endpoints.list(), ...slices.list()];
    return new Set([...services.list().map(keyOf), ...published.flatMap(serviceKeysOf)]);
  }

  service(id: Named): S | undefined {
    return this.stores.services.get(id);
  }

  endpoints(id: Named): Endpoints | undefined {
    return this.stores.endpoints.get(id);
  }

  slicesOf(service: Named): Slice[] {
    return [...this.#slicesByService.get(keyOf(service))];
  }

  slice(id: Named): Slice | undefined {
    return this.stores.slices.get(id);
  }

  publishedFor(service: Named): readonly Published[] {
    const slices = this.slicesOf(service);
    return slices.length > 0 ? slices : [this.endpoints(service) ?? []].flat();
  }

  pod(id: Named): P | undefined {
    return this.stores.pods.get(id);
  }

  podsMatching(namespace: string, selector: Selector): P[] {
    return this.#podsByLabel.matching(namespace, selector);
  }

  node(name: string): N | undefined {
    return this.stores.nodes.inNamespace('').get(name);
  }

  nodesMatching(selector: Selector): N[] {
    return this.stores.nodes.list().filter(({ labels }) => matches(selector, labels));
  }

  zoneCapacity(): ZoneCapacity {
    return (this.#zoneCapacity ??= zoneCapacity(this.stores.nodes.list()));
  }

  lease(id: Named): LeaseState {
    return this.stores.leases.get(id) ?? { status: 'unknown' };
  }

  resolution(service: Named, queryId: string): Resolution | undefined {
    return this.stores.resolutions.get(answerId(service, queryId))?.value;
  }

  probeResult(service: Named, queryId: string): ProbeResult | undefined {
    return this.stores.probeResults.get(answerId(service, queryId))?.value;
  }

  roleResult(service: Named, queryId: string): RoleResult | undefined {
    return this.stores.roleResults.get(answerId(service, queryId))?.value;
  }
}
