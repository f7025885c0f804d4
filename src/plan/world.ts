import type { Cidr } from '../model/ip.ts';
import type { Endpoints, LeaseState, Named, Node, Pod, Published, Service, Slice } from '../model/objects.ts';
import type { ProbeResult, Resolution } from '../model/polling.ts';
import type { Selector } from '../model/selector.ts';
import type { ZoneCapacity } from '../model/zones.ts';

/** Everything the planner may read. Planning is synchronous, so one plan sees one state. */
export interface World<P extends Pod = Pod> {
  /** When false, pods are published without zones, and none is dropped for a missing Node. */
  readonly knowsNodes: boolean;
  /** When false, nobody resolves names or probes, and what is published stands in for both. */
  readonly polls: boolean;
  service(id: Named): Service | undefined;
  endpoints(id: Named): Endpoints | undefined;
  /** Every slice labelled with the Service's name, whoever manages it. */
  slicesOf(service: Named): readonly Slice[];
  slice(id: Named): Slice | undefined;
  pod(id: Named): P | undefined;
  podsMatching(namespace: string, selector: Selector): readonly P[];
  node(name: string): Node | undefined;
  nodesMatching(selector: Selector): readonly Node[];
  zoneCapacity(): ZoneCapacity;
  lease(id: Named): LeaseState;
  /** Undefined until the query has been tried once. */
  resolution(service: Named, queryId: string): Resolution | undefined;
  /** Likewise. */
  probeResult(service: Named, queryId: string): ProbeResult | undefined;
}

export type Ranges = ReadonlyMap<string, readonly Cidr[]>;

export const EVERY_NAMESPACE = '*';

/** What the operator allows. `any` is for the read-only commands, which need not know the controller's flags. */
export interface Allowances {
  /** By network. */
  readonly allowedNetworks: Ranges | 'any';
  /** Namespaces. */
  readonly allowedNodes: readonly string[] | 'any';
  /** By namespace. */
  readonly allowedAddresses: Ranges | 'any';
}

export interface Settings extends Allowances {
  readonly scope: 'annotated' | 'all';
  readonly maintainsEndpoints: boolean;
  readonly maintainsSlices: boolean;
  readonly maxEndpointsPerSlice: number;
  readonly stockLabelsEndpoints: boolean;
}

export function maintains(settings: Settings, kind: Published['kind']): boolean {
  return kind === 'Endpoints' ? settings.maintainsEndpoints : settings.maintainsSlices;
}

/** Stock labels its Endpoints from Kubernetes 1.33 on. An older one would strip the label again. */
export function stockLabelsEndpoints(serverMinorVersion: number): boolean {
  return serverMinorVersion >= 33;
}

export const WARNING_REASONS = [
  'InvalidAnnotation',
  'UnknownAnnotation',
  'AnnotationIgnored',
  'ForeignEndpoints',
  'UnpublishableAddress',
  'LeaseUnreadable',
  'NameUnresolved',
  'NoActivePod',
  'FailingOpen',
] as const;

/** Something that the Service's author should hear about. `reason` is the Event's. */
export interface Warning {
  readonly reason: (typeof WARNING_REASONS)[number];
  readonly message: string;
}
