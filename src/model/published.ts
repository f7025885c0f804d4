// Endpoints and EndpointSlices, from the wire and back to it.
import { labelsOf, metaOf, NO_LABELS, NONE } from './fields.ts';
import { shared } from './intern.ts';
import { canonicalIp } from './ip.ts';
import { type ManagedFields, managedFieldsOf, unmanagedLabels, writerOf } from './managed-fields.ts';
import type {
  Address,
  Endpoint,
  Endpoints,
  Port,
  Published,
  PublishedMeta,
  Slice,
  TargetRef,
} from './objects.ts';
import type {
  NameRef,
  WireAddress,
  WireEndpoint,
  WireEndpoints,
  WireFullMeta,
  WireFullObject,
  WirePort,
  WireSlice,
  WireTarget,
} from './wire.ts';

// The metadata is extended in place, because an object spread would cost more than the rest of this function.
export function projectEndpoints(endpoints: WireEndpoints): Endpoints {
  const project = (address: WireAddress): Address => projectAddress(address, endpoints);
  return Object.assign(publishedMeta(endpoints, managedFieldsOf(endpoints), 'subsets'), {
    kind: 'Endpoints' as const,
    subsets: (endpoints.subsets ?? []).map((subset) => ({
      ports: (subset.ports ?? []).map(projectPort),
      ready: (subset.addresses ?? []).map(project),
      notReady: (subset.notReadyAddresses ?? []).map(project),
    })),
  });
}

export function projectSlice(slice: WireSlice): Slice {
  const managedFields = managedFieldsOf(slice);
  return Object.assign(publishedMeta(slice, managedFields, 'endpoints'), {
    kind: 'EndpointSlice' as const,
    addressType: shared(slice.addressType),
    portsWriter: writerOf(managedFields, 'ports'),
    ports: (slice.ports ?? []).map(projectPort),
    endpoints: (slice.endpoints ?? []).map((endpoint) => projectEndpoint(endpoint, slice)),
  });
}

function publishedMeta(
  object: WireFullObject,
  managedFields: ManagedFields,
  addressField: string,
): PublishedMeta {
  const { metadata } = object;
  const { namespace, name, uid, resourceVersion } = metaOf(object);
  const labels = labelsOf(metadata?.labels);
  const annotations = Object.entries(metadata?.annotations ?? {});
  return {
    namespace,
    name,
    uid,
    resourceVersion,
    generateName: metadata?.generateName ?? '',
    labels,
    injectedLabels: unmanagedLabels(managedFields, labels),
    annotations: annotations.length > 0 ? new Map(annotations) : NO_LABELS,
    finalizers: metadata?.finalizers?.length ? metadata.finalizers : NONE,
    owners: (metadata?.ownerReferences ?? []).map((owner) => ({
      apiVersion: shared(owner.apiVersion),
      kind: shared(owner.kind),
      name: owner.name ?? '',
      uid: owner.uid ?? '',
      controller: owner.controller || undefined,
      blockOwnerDeletion: owner.blockOwnerDeletion || undefined,
    })),
    deleting: Boolean(metadata?.deletionTimestamp),
    writer: writerOf(managedFields, addressField),
  };
}

function projectPort({ name, port, protocol, appProtocol }: WirePort): Port {
  return {
    name: shared(name),
    port: port ?? 0,
    protocol: shared(protocol || 'TCP'),
    appProtocol: shared(appProtocol),
  };
}

function projectTarget(
  target: WireTarget | null | undefined,
  { metadata }: WireFullObject,
): TargetRef | undefined {
  if (!target?.name) return undefined;
  const { kind, namespace, name, uid } = target;
  return seenFrom(metadata?.namespace ?? '', {
    kind: shared(kind),
    namespace: shared(namespace),
    name,
    uid: uid ?? '',
  });
}

/** The target as the Services of this namespace refer to it. */
export function seenFrom(home: string, target: TargetRef): TargetRef {
  const { kind, namespace, name, uid } = target;
  const isForeign = kind === 'Pod' && namespace !== home && namespace !== '' && home !== '';
  if (isForeign) return { kind, namespace, name, uid, isForeign };
  return target.isForeign ? { kind, namespace, name, uid } : target;
}

function projectAddress({ ip, hostname, nodeName, targetRef }: WireAddress, object: WireFullObject): Address {
  return {
    ip: ip ?? '',
    hostname: hostname ?? '',
    nodeName: shared(nodeName),
    target: projectTarget(targetRef, object),
  };
}

function projectEndpoint(endpoint: WireEndpoint, slice: WireSlice): Endpoint {
  const { addresses, conditions, hints } = endpoint;
  return {
    ip: addresses?.[0] ?? '',
    extraIps: addresses && addresses.length > 1 ? addresses.slice(1) : undefined,
    hostname: endpoint.hostname ?? '',
    nodeName: shared(endpoint.nodeName),
    target: projectTarget(endpoint.targetRef, slice),
    // The API defines an absent `ready` or `serving` as true.
    ready: conditions?.ready ?? true,
    serving: conditions?.serving ?? true,
    terminating: conditions?.terminating ?? false,
    zone: shared(endpoint.zone),
    forZone: shared(hints?.forZones?.map(({ name }) => name).join(',')),
    forNode: shared(hints?.forNodes?.map(({ name }) => name).join(',')),
  };
}

/** The object as the API takes it. It has no managedFields, which tells the server to keep them. */
export function toWire(object: Published): WireEndpoints | WireSlice {
  const metadata = wireMeta(object);
  if (object.kind === 'EndpointSlice') {
    return {
      apiVersion: 'discovery.k8s.io/v1',
      kind: object.kind,
      metadata,
      addressType: object.addressType,
      // In a slice, an unnamed port has the name ''.
      ports: object.ports.map((port) => wirePort(port, port.name)),
      endpoints: object.endpoints.map(wireEndpoint),
    };
  }
  const subsets = object.subsets.map(({ ports, ready, notReady }) => ({
    addresses: unlessEmpty(ready.map(wireAddress)),
    notReadyAddresses: unlessEmpty(notReady.map(wireAddress)),
    ports: unlessEmpty(ports.map((port) => wirePort(port, port.name || undefined))),
  }));
  return { apiVersion: 'v1', kind: object.kind, metadata, subsets: unlessEmpty(subsets) };
}

function unlessEmpty<T>(list: readonly T[]): readonly T[] | undefined {
  return list.length > 0 ? list : undefined;
}

function wireMeta(object: PublishedMeta): WireFullMeta {
  return {
    name: object.name,
    generateName: object.generateName || undefined,
    namespace: object.namespace,
    uid: object.uid || undefined,
    resourceVersion: object.resourceVersion || undefined,
    labels: object.labels.size > 0 ? Object.fromEntries(object.labels) : undefined,
    annotations: object.annotations.size > 0 ? Object.fromEntries(object.annotations) : undefined,
    finalizers: unlessEmpty(object.finalizers),
    ownerReferences: unlessEmpty(object.owners),
  };
}

function wirePort({ port, protocol, appProtocol }: Port, name: string | undefined): WirePort {
  return { name, port, protocol, appProtocol: appProtocol || undefined };
}

function wireTarget({ target }: Address): WireTarget | undefined {
  if (!target) return undefined;
  const { kind, namespace, name, uid } = target;
  return { kind, namespace: namespace || undefined, name, uid: uid || undefined };
}

function wireAddress(address: Address): WireAddress {
  return {
    ip: address.ip,
    hostname: address.hostname || undefined,
    nodeName: address.nodeName || undefined,
    targetRef: wireTarget(address),
  };
}

function wireEndpoint(endpoint: Endpoint): WireEndpoint {
  const { ready, serving, terminating, forZone, forNode } = endpoint;
  return {
    addresses: [endpoint.ip, ...(endpoint.extraIps ?? NONE)],
    conditions: { ready, serving, terminating },
    hostname: endpoint.hostname || undefined,
    nodeName: endpoint.nodeName || undefined,
    zone: endpoint.zone || undefined,
    targetRef: wireTarget(endpoint),
    hints: forZone || forNode ? { forZones: wireHints(forZone), forNodes: wireHints(forNode) } : undefined,
  };
}

function wireHints(names: string): NameRef[] | undefined {
  return names ? names.split(',').map((name) => ({ name })) : undefined;
}

/** Every address of either kind, ready or not. */
export function addressesOf(object: Published): readonly Address[] {
  if (object.kind === 'EndpointSlice') return object.endpoints;
  return object.subsets.flatMap(({ ready, notReady }) => [...ready, ...notReady]);
}

export function withoutAddresses<T extends Published>(object: T): T {
  return { ...object, ...(object.kind === 'Endpoints' ? { subsets: NONE } : { endpoints: NONE }) };
}

/** The addresses that can get traffic: the ready ones, and those that still serve while they terminate. */
export function servingAddressesOf(object: Published): readonly Address[] {
  if (object.kind === 'EndpointSlice')
    return object.endpoints.filter(({ ready, serving }) => ready || serving);
  return object.subsets.flatMap(({ ready }) => ready);
}

/** Tells the backends of one Service apart: `web-0`, `Pod/elsewhere/web-0`, `Node/worker-1` or `address/10.0.0.5`. */
export function identityOf({ ip, target }: Pick<Address, 'ip' | 'target'>): string {
  if (!target) return `address/${ip}`;
  if (target.isForeign) return `Pod/${target.namespace}/${target.name}`;
  return target.kind === 'Pod' ? target.name : `${target.kind}/${target.name}`;
}

/** Annotations that writers and deployment tools leave on any object. */
const ROUTINE_ANNOTATION =
  /^(?:(?:endpoints|kubectl)\.kubernetes\.io|meta\.helm\.sh|argocd\.argoproj\.io|endpointer\.dev)\//;

/** Some databases keep a leader lock or their configuration in the annotations of an Endpoints object. */
export function holdsState({ annotations }: Published): boolean {
  return [...annotations.keys()].some((key) => !ROUTINE_ANNOTATION.test(key));
}

/** The pod that the address names, if it names one. */
export function podOf({ target }: Address): TargetRef | undefined {
  return target?.kind === 'Pod' ? target : undefined;
}

export function ipsOfAddress({ ip, extraIps = NONE }: Address): string[] {
  return [ip, ...extraIps].map(canonicalIp).filter(Boolean);
}
