// Projections: the few fields of each API object that matter here. They are never changed once made.
// An absent string is '', so that null, absent and empty compare equal.
import type { Family } from './ip.ts';
import type { Selector } from './selector.ts';

/** Labels are a Map and not an object, because `constructor` is a legal label key. */
export type Labels = ReadonlyMap<string, string>;

export interface Named {
  /** '' for a cluster-scoped object. */
  readonly namespace: string;
  readonly name: string;
}

export interface Meta extends Named {
  readonly uid: string;
  readonly resourceVersion: string;
}

export interface Port {
  readonly name: string;
  readonly port: number;
  readonly protocol: string;
  readonly appProtocol: string;
}

export interface ServicePort extends Port {
  readonly targetPort: number | string;
}

/** Why the value of an annotation was not kept. */
export type Unusable =
  | { readonly misspeltAs: string }
  /** `isShared`: the length is that of several annotations together. */
  | { readonly length: number; readonly limit: number; readonly isShared: boolean };

export interface UnknownKey {
  readonly key: string;
  /** The known key of which this is a near miss. */
  readonly meant: string | undefined;
}

export interface Service extends Meta {
  readonly labels: Labels;
  /** Only the annotations that can affect endpoints. */
  readonly annotations: Labels;
  /** The annotations that count as present with a bad value, by their right keys. */
  readonly unusable: ReadonlyMap<string, Unusable>;
  /** The first few keys that look like ours and are not. */
  readonly unknownKeys: readonly UnknownKey[];
  /** Seconds since the epoch, like every time in a projection. */
  readonly created: number;
  readonly deleting: boolean;
  readonly type: string;
  readonly clusterIP: string;
  /** Empty in manifests and in objects that predate dual stack. */
  readonly families: readonly Family[];
  readonly requiresDualStack: boolean;
  readonly selector: Selector | undefined;
  readonly ports: readonly ServicePort[];
  readonly publishNotReady: boolean;
  readonly trafficDistribution: string;
}

export interface ContainerPort {
  readonly name: string;
  readonly port: number;
  readonly protocol: string;
}

/** A container that runs for the pod's whole life: a regular one or a native sidecar. */
export interface Container {
  readonly name: string;
  readonly ready: boolean;
  /** The container waits to be started, or has exited. */
  readonly stopped: boolean;
}

/** A pod has the fields of a `TargetRef`, so it serves as the targetRef of its own addresses. */
export interface Pod extends Meta {
  readonly kind: 'Pod';
  readonly labels: Labels;
  readonly created: number;
  readonly terminating: boolean;
  /** The pod's phase is Running. One of its containers may have stopped all the same. */
  readonly running: boolean;
  /** The pod's phase is Succeeded or Failed. */
  readonly finished: boolean;
  readonly ready: boolean;
  readonly readyChanged: number;
  /** A readiness gate is not True. */
  readonly gated: boolean;
  readonly ipv4: string;
  readonly ipv6: string;
  readonly nodeName: string;
  readonly hostname: string;
  /** The host name that the pod's programs see, if set. It has no effect on DNS records. */
  readonly hostnameOverride: string;
  readonly subdomain: string;
  readonly hostNetwork: boolean;
  readonly ports: readonly ContainerPort[];
  readonly containers: readonly Container[];
  /** Multus's annotation, unparsed: read it with `networksOf`. Null if it was too long to keep. */
  readonly networkStatus: string | null | undefined;
}

export interface Node extends Meta {
  readonly labels: Labels;
  readonly created: number;
  readonly deleting: boolean;
  /** The first InternalIP of each family. */
  readonly ipv4: string;
  readonly ipv6: string;
  readonly zone: string;
  /** The status of the Ready condition: True, False, Unknown, or '' before the first report. */
  readonly readiness: string;
  readonly controlPlane: boolean;
  readonly milliCpu: number;
}

/** The object that an address belongs to. */
export interface TargetRef extends Named {
  readonly kind: string;
  readonly uid: string;
  /** The target is a pod in another namespace than the Service's, so its name alone does not identify it. */
  readonly isForeign?: true;
}

export interface Address {
  readonly ip: string;
  /** The further addresses that another writer has given to an endpoint of a slice. kube-proxy ignores them. */
  readonly extraIps?: readonly string[] | undefined;
  readonly hostname: string;
  readonly nodeName: string;
  readonly target: TargetRef | undefined;
}

export interface Endpoint extends Address {
  readonly ready: boolean;
  readonly serving: boolean;
  readonly terminating: boolean;
  readonly zone: string;
  /** Another writer may give several hints, which are joined by commas. No zone's or Node's name has a comma. */
  readonly forZone: string;
  readonly forNode: string;
}

export interface OwnerReference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
  readonly controller?: boolean;
  readonly blockOwnerDeletion?: boolean;
}

/** Holds all the metadata that an update has to carry through. */
export interface PublishedMeta extends Meta {
  readonly generateName: string;
  readonly labels: Labels;
  /** The labels that admission added and no client wrote. */
  readonly injectedLabels: Labels;
  readonly annotations: Labels;
  readonly finalizers: readonly string[];
  readonly owners: readonly OwnerReference[];
  readonly deleting: boolean;
  /** The field manager that last wrote the addresses. */
  readonly writer: string;
}

export interface Subset {
  readonly ports: readonly Port[];
  readonly ready: readonly Address[];
  readonly notReady: readonly Address[];
}

export interface Endpoints extends PublishedMeta {
  readonly kind: 'Endpoints';
  readonly subsets: readonly Subset[];
}

export interface Slice extends PublishedMeta {
  readonly kind: 'EndpointSlice';
  readonly addressType: string;
  /** The field manager that last wrote the ports. */
  readonly portsWriter?: string;
  readonly ports: readonly Port[];
  readonly endpoints: readonly Endpoint[];
}

export type Published = Endpoints | Slice;

export interface Lease extends Meta {
  /** '' once the Lease has been released. */
  readonly holder: string;
  readonly renewed: number;
  readonly durationSeconds: number;
}

/**
 * The present state of a Lease that a Service names. `overdue`: by its own timestamps it expired shortly before it was
 * first seen, which a slow clock would also explain. `unknown`: it could not be read yet.
 */
export type LeaseState =
  | { readonly status: 'held' | 'overdue'; readonly holder: string }
  | { readonly status: 'missing' | 'released' | 'expired' }
  | { readonly status: 'unknown'; readonly refusal?: string };

export function keyOf({ namespace, name }: Named): string {
  return `${namespace}/${name}`;
}

export function fromKey(key: string): Named {
  const slash = key.indexOf('/');
  return { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

export function namespaceOf(key: string): string {
  return key.slice(0, key.indexOf('/'));
}

/** Compares by code unit, so that no order depends on the locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function byName(a: Named, b: Named): number {
  return compareText(a.namespace, b.namespace) || compareText(a.name, b.name);
}
