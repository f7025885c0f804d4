import type { Endpoints, LeaseState, Named, Node, Pod, Published, Service, Slice } from '../model/objects.ts';
import type { ProbeResult, Resolution, RoleResult } from '../model/polling.ts';
import type { Selector } from '../model/selector.ts';
import type { ZoneCapacity } from '../model/zones.ts';

/** Everything that the planner may read. Planning is synchronous, so one plan sees one state of the cluster. */
export interface ClusterView<P extends Pod = Pod> {
  /** When false, pods are published without zones, and none is dropped for a missing Node. */
  readonly knowsNodes: boolean;
  /** When false, this process neither resolves names nor probes, and the planner goes by what is published. */
  readonly polls: boolean;
  service(id: Named): Service | undefined;
  endpoints(id: Named): Endpoints | undefined;
  /** Every slice that is labelled with the Service's name, whoever manages it. */
  slicesOf(service: Named): readonly Slice[];
  slice(id: Named): Slice | undefined;
  /** The objects that route the Service's traffic: its slices, or its Endpoints if it has none. */
  publishedFor(service: Named): readonly Published[];
  /** When false, an object of the namespace that is missing from this view may exist all the same. */
  hasRead(what: 'services' | 'published', namespace: string): boolean;
  pod(id: Named): P | undefined;
  podsMatching(namespace: string, selector: Selector): readonly P[];
  node(name: string): Node | undefined;
  nodesMatching(selector: Selector): readonly Node[];
  zoneCapacity(): ZoneCapacity;
  lease(id: Named): LeaseState;
  /** Undefined until the name has been looked up once. */
  resolution(service: Named, queryId: string): Resolution | undefined;
  /** Undefined until the probe has run once. */
  probeResult(service: Named, queryId: string): ProbeResult | undefined;
  /** Undefined until the backend has been asked once. */
  roleResult(service: Named, queryId: string): RoleResult | undefined;
}
