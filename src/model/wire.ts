// API objects as they arrive, from JSON, YAML or protobuf. Any field may be absent or null.
// The encodings differ only in the four types at the top.

type Time = string | { readonly seconds: number };
type IntOrString =
  number | string | { readonly type: number; readonly intVal: number; readonly strVal: string };
type Quantity = number | string | { readonly string: string };
type FieldSet = Readonly<Record<string, unknown>> | { readonly raw: string };

type Loose<T> = { readonly [K in keyof T]?: T[K] | null | undefined };
type Dictionary = Readonly<Record<string, string>>;
type List<T> = readonly Loose<T>[];
type NameRef = Loose<{ name: string }>;

export type WireTime = Time | null | undefined;
export type WireQuantity = Quantity | undefined;

export type WireMeta = Loose<{
  name: string;
  generateName: string;
  namespace: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: Time;
  deletionTimestamp: Time;
  labels: Dictionary;
  annotations: Dictionary;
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
}>;

export type WireObject = Loose<{ apiVersion: string; kind: string; metadata: WireMeta }>;

export type WireServicePort = Loose<{
  name: string;
  protocol: string;
  appProtocol: string;
  port: number;
  targetPort: IntOrString;
}>;

export type WireService = WireObject &
  Loose<{
    spec: Loose<{
      type: string;
      selector: Dictionary;
      ports: readonly WireServicePort[];
      clusterIP: string;
      clusterIPs: readonly string[];
      externalIPs: readonly string[];
      ipFamilies: readonly string[];
      ipFamilyPolicy: string;
      publishNotReadyAddresses: boolean;
      trafficDistribution: string;
    }>;
    status: Loose<{ loadBalancer: Loose<{ ingress: List<{ ip: string }> }> }>;
  }>;

export type WireContainer = Loose<{
  name: string;
  restartPolicy: string;
  ports: List<{ name: string; containerPort: number; protocol: string }>;
  env: List<{ valueFrom: Loose<{ secretKeyRef: NameRef; configMapKeyRef: NameRef }> }>;
  envFrom: List<{ secretRef: NameRef; configMapRef: NameRef }>;
}>;

export type WireContainerStatus = Loose<{
  name: string;
  ready: boolean;
  state: Loose<{
    waiting: Loose<{ reason: string }>;
    terminated: Loose<{ reason: string; exitCode: number }>;
  }>;
}>;

export type WireCondition = Loose<{
  type: string;
  status: string;
  reason: string;
  message: string;
  lastTransitionTime: Time;
}>;

/** One key names the volume's source. */
export type WireVolume = Readonly<Record<string, unknown>>;

export type WirePodSpec = Loose<{
  containers: readonly WireContainer[];
  initContainers: readonly WireContainer[];
  ephemeralContainers: readonly WireContainer[];
  nodeName: string;
  hostname: string;
  subdomain: string;
  hostNetwork: boolean;
  serviceAccountName: string;
  imagePullSecrets: readonly NameRef[];
  readinessGates: List<{ conditionType: string }>;
  volumes: readonly WireVolume[];
}>;

export type WirePod = WireObject &
  Loose<{
    spec: WirePodSpec;
    status: Loose<{
      phase: string;
      podIP: string;
      podIPs: List<{ ip: string }>;
      conditions: readonly WireCondition[];
      containerStatuses: readonly WireContainerStatus[];
      initContainerStatuses: readonly WireContainerStatus[];
    }>;
  }>;

export type WireNode = WireObject &
  Loose<{
    spec: Loose<{ configSource: Loose<{ configMap: Loose<{ namespace: string; name: string }> }> }>;
    status: Loose<{
      allocatable: Readonly<Record<string, Quantity>>;
      conditions: readonly WireCondition[];
      addresses: List<{ type: string; address: string }>;
    }>;
  }>;

export type WirePort = Loose<{ name: string; port: number; protocol: string; appProtocol: string }>;
export type WireTarget = Loose<{ kind: string; namespace: string; name: string; uid: string }>;
export type WireAddress = Loose<{ ip: string; hostname: string; nodeName: string; targetRef: WireTarget }>;

export type WireEndpoints = WireObject &
  Loose<{
    subsets: List<{
      addresses: readonly WireAddress[];
      notReadyAddresses: readonly WireAddress[];
      ports: readonly WirePort[];
    }>;
  }>;

export type WireEndpoint = Loose<{
  addresses: readonly string[];
  conditions: Loose<{ ready: boolean; serving: boolean; terminating: boolean }>;
  hostname: string;
  nodeName: string;
  zone: string;
  targetRef: WireTarget;
  hints: Loose<{ forZones: readonly NameRef[]; forNodes: readonly NameRef[] }>;
}>;

export type WireSlice = WireObject &
  Loose<{ addressType: string; ports: readonly WirePort[]; endpoints: readonly WireEndpoint[] }>;

export type WireLease = WireObject &
  Loose<{
    spec: Loose<{
      holderIdentity: string;
      leaseDurationSeconds: number;
      acquireTime: string;
      renewTime: string;
      leaseTransitions: number;
    }>;
  }>;

export type WireLabelSelector = Loose<{
  matchLabels: Dictionary;
  matchExpressions: List<{ key: string; operator: string; values: readonly string[] }>;
}>;

export type WireTemplate = Loose<{ metadata: WireMeta; spec: WirePodSpec }>;

export type WireWorkload = WireObject &
  Loose<{
    spec: Loose<{
      replicas: number;
      parallelism: number;
      serviceName: string;
      ordinals: Loose<{ start: number }>;
      /** A plain dictionary in a ReplicationController. */
      selector: WireLabelSelector | Dictionary;
      template: WireTemplate;
      jobTemplate: Loose<{ spec: Loose<{ template: WireTemplate }> }>;
    }>;
  }>;

export type WireClaim = WireObject & Loose<{ spec: Loose<{ volumeName: string }> }>;

export type WirePersistentVolume = WireObject &
  Loose<{ spec: WireVolume & Loose<{ claimRef: Loose<{ namespace: string; name: string }> }> }>;

export type WireVolumeAttachment = WireObject & Loose<{ spec: Loose<{ nodeName: string }> }>;
