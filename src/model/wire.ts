// The fields that the controller reads, as they arrive from JSON, YAML or protobuf. Any may be absent or null. The
// compiler checks that the protobuf messages and the manifest shapes have each of these fields.

// JSON and protobuf differ only in these four types. In each union, the object is protobuf's form.
type Time = string | { readonly seconds: number };
export type IntOrString =
  number | string | { readonly type: number; readonly intVal: number; readonly strVal: string };
type Quantity = number | string | { readonly string: string };
/** Protobuf holds the set as JSON text in `raw`. In JSON, the object's own keys are the fields. */
type FieldSet = { readonly raw?: string };

export type Loose<T> = { readonly [K in keyof T]?: T[K] | null | undefined };
export type List<T> = readonly Loose<T>[];
/** Adds the fields of `More` to `Base`. A field that both have is taken from `More`. */
export type Extend<Base, More> = Loose<Omit<Base, keyof More> & More>;
export type Dictionary = Readonly<Record<string, string>>;
export type NameRef = Loose<{ name: string }>;

export type WireTime = Time | null | undefined;
export type WireQuantity = Quantity | undefined;

export type WireMeta = Loose<{
  name: string;
  namespace: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: Time;
  deletionTimestamp: Time;
  labels: Dictionary;
  annotations: Dictionary;
}>;

/** All the metadata that an update must preserve. Decoding this much would be too expensive for every pod. */
export type WireFullMeta = Extend<
  WireMeta,
  {
    generateName: string;
    finalizers: readonly string[];
    ownerReferences: List<{
      apiVersion: string;
      kind: string;
      name: string;
      uid: string;
      controller: boolean;
      blockOwnerDeletion: boolean;
    }>;
    managedFields: List<{ manager: string; fieldsV1: FieldSet }>;
  }
>;

export type WireObject = Loose<{ apiVersion: string; kind: string; metadata: WireMeta }>;
export type WireFullObject = Extend<WireObject, { metadata: WireFullMeta }>;

export type WireServicePort = Loose<{
  name: string;
  protocol: string;
  appProtocol: string;
  port: number;
  targetPort: IntOrString;
}>;

export type WireServiceSpec = Loose<{
  type: string;
  selector: Dictionary;
  ports: readonly WireServicePort[];
  clusterIP: string;
  clusterIPs: readonly string[];
  ipFamilies: readonly string[];
  ipFamilyPolicy: string;
  publishNotReadyAddresses: boolean;
  trafficDistribution: string;
}>;

export type WireService = Extend<WireObject, { spec: WireServiceSpec }>;

export type WireContainer = Loose<{
  name: string;
  restartPolicy: string;
  ports: List<{ name: string; containerPort: number; protocol: string }>;
}>;

export type WireContainerStatus = Loose<{
  name: string;
  ready: boolean;
  state: Loose<{ waiting: Loose<{ reason: string }>; terminated: Loose<{ exitCode: number }> }>;
}>;
export type WireCondition = Loose<{ type: string; status: string; lastTransitionTime: Time }>;

export type WirePodSpec = Loose<{
  containers: readonly WireContainer[];
  initContainers: readonly WireContainer[];
  nodeName: string;
  hostname: string;
  hostnameOverride: string;
  subdomain: string;
  hostNetwork: boolean;
  readinessGates: List<{ conditionType: string }>;
}>;

export type WirePodStatus = Loose<{
  phase: string;
  podIP: string;
  podIPs: List<{ ip: string }>;
  conditions: readonly WireCondition[];
  containerStatuses: readonly WireContainerStatus[];
  initContainerStatuses: readonly WireContainerStatus[];
}>;

export type WirePod = Extend<WireObject, { spec: WirePodSpec; status: WirePodStatus }>;

export type WireNodeStatus = Loose<{
  allocatable: Readonly<Record<string, Quantity>>;
  addresses: List<{ type: string; address: string }>;
  conditions: readonly WireCondition[];
}>;

export type WireNode = Extend<WireObject, { status: WireNodeStatus }>;

export type WirePort = Loose<{ name: string; port: number; protocol: string; appProtocol: string }>;
export type WireTarget = Loose<{ kind: string; namespace: string; name: string; uid: string }>;
export type WireAddress = Loose<{ ip: string; hostname: string; nodeName: string; targetRef: WireTarget }>;

export type WireEndpoints = Extend<
  WireFullObject,
  {
    subsets: List<{
      addresses: readonly WireAddress[];
      notReadyAddresses: readonly WireAddress[];
      ports: readonly WirePort[];
    }>;
  }
>;

export type WireEndpoint = Loose<{
  addresses: readonly string[];
  conditions: Loose<{ ready: boolean; serving: boolean; terminating: boolean }>;
  hostname: string;
  nodeName: string;
  zone: string;
  targetRef: WireTarget;
  hints: Loose<{ forZones: readonly NameRef[]; forNodes: readonly NameRef[] }>;
}>;

export type WireSlice = Extend<
  WireFullObject,
  { addressType: string; ports: readonly WirePort[]; endpoints: readonly WireEndpoint[] }
>;

/** Leases are sent and received as JSON. */
export type WireLease = Extend<
  WireObject,
  {
    spec: Loose<{
      holderIdentity: string;
      leaseDurationSeconds: number;
      acquireTime: string;
      renewTime: string;
      leaseTransitions: number;
    }>;
  }
>;
