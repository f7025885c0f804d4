// The further fields and kinds that only the read-only commands read. The compiler checks that the manifest shapes have
// each field. These are read as JSON, except `WireReportedPod`: pods are so many that they need protobuf.
import type {
  Dictionary,
  Extend,
  IntOrString,
  List,
  Loose,
  NameRef,
  WireCondition,
  WireContainer,
  WireContainerStatus,
  WireFullMeta,
  WireFullObject,
  WireNode,
  WirePod,
  WirePodSpec,
  WirePodStatus,
  WireService,
  WireServiceSpec,
} from '../../model/wire.ts';

export type NamespacedRef = Loose<{ namespace: string; name: string }>;

export type WireServiceDetail = Extend<
  WireService,
  {
    spec: Extend<
      WireServiceSpec,
      {
        externalIPs: readonly string[];
        externalName: string;
        internalTrafficPolicy: string;
        externalTrafficPolicy: string;
      }
    >;
    status: Loose<{ loadBalancer: Loose<{ ingress: List<{ ip: string; hostname: string }> }> }>;
  }
>;

type WireProbed = Loose<{ port: number | string }>;
export type WireProbe = Loose<{ httpGet: WireProbed; tcpSocket: WireProbed; grpc: WireProbed }>;
/** A probe as protobuf has it, with its handler in a nested message. */
type NestedProbe = Loose<{
  handler: Loose<{
    httpGet: Loose<{ port: IntOrString }>;
    tcpSocket: Loose<{ port: IntOrString }>;
    grpc: Loose<{ port: number }>;
  }>;
}>;
export type WireProbedContainer = Extend<
  WireContainer,
  { readinessProbe: NestedProbe; livenessProbe: NestedProbe }
>;
export type WireExplainedCondition = Extend<WireCondition, { reason: string; message: string }>;
export type WireExit = Loose<{ reason: string; exitCode: number }>;

export type WireContainerDetail = Extend<
  WireContainer,
  {
    env: List<{ valueFrom: Loose<{ secretKeyRef: NameRef; configMapKeyRef: NameRef }> }>;
    envFrom: List<{ secretRef: NameRef; configMapRef: NameRef }>;
    readinessProbe: WireProbe;
    livenessProbe: WireProbe;
    lifecycle: Loose<{ preStop: Readonly<Record<string, unknown>> }>;
  }
>;

export type WireContainerStatusDetail = Extend<
  WireContainerStatus,
  {
    state: Loose<{ waiting: Loose<{ reason: string; message: string }>; terminated: WireExit }>;
    lastState: Loose<{ terminated: WireExit }>;
  }
>;

/** One key names the volume's source. */
export type WireVolume = Readonly<Record<string, unknown>>;

export type WirePodSpecDetail = Extend<
  WirePodSpec,
  {
    containers: readonly WireContainerDetail[];
    initContainers: readonly WireContainerDetail[];
    ephemeralContainers: readonly WireContainerDetail[];
    dnsPolicy: string;
    serviceAccountName: string;
    imagePullSecrets: readonly NameRef[];
    volumes: readonly WireVolume[];
  }
>;

type WirePodStatusDetail = Extend<
  WirePodStatus,
  {
    conditions: readonly WireExplainedCondition[];
    containerStatuses: readonly WireContainerStatusDetail[];
    initContainerStatuses: readonly WireContainerStatusDetail[];
  }
>;

export type WirePodDetail = Extend<
  WirePod,
  { metadata: WireFullMeta; spec: WirePodSpecDetail; status: WirePodStatusDetail }
>;

/** The fields of a pod that the read-only commands decode from protobuf. */
export type WireReportedPod = Extend<
  WirePod,
  {
    metadata: Omit<WireFullMeta, 'generateName' | 'finalizers' | 'managedFields'>;
    spec: Extend<
      WirePodSpec,
      {
        containers: readonly WireProbedContainer[];
        initContainers: readonly WireProbedContainer[];
        dnsPolicy: string;
      }
    >;
    status: WirePodStatusDetail;
  }
>;

export type WireNodeDetail = Extend<
  WireNode,
  {
    spec: Loose<{ configSource: Loose<{ configMap: NamespacedRef }> }>;
  }
>;

export type WireLabelSelector = Loose<{
  matchLabels: Dictionary;
  matchExpressions: List<{ key: string; operator: string; values: readonly string[] }>;
}>;

export type WireTemplate = Loose<{ metadata: WireFullMeta; spec: WirePodSpecDetail }>;

export type WireWorkload = Extend<
  WireFullObject,
  {
    spec: Loose<{
      replicas: number;
      parallelism: number;
      serviceName: string;
      ordinals: Loose<{ start: number }>;
      /** A ReplicationController has a plain dictionary here. */
      selector: WireLabelSelector;
      template: WireTemplate;
      jobTemplate: Loose<{ spec: Loose<{ template: WireTemplate }> }>;
    }>;
    status: Loose<{
      observedGeneration: number;
      replicas: number;
      readyReplicas: number;
      /** A DaemonSet has this field and the next in place of the two above. */
      currentNumberScheduled: number;
      numberReady: number;
      desiredNumberScheduled: number;
      conditions: readonly WireExplainedCondition[];
    }>;
  }
>;

export type WireClaim = Extend<WireFullObject, { spec: Loose<{ volumeName: string }> }>;

/** A PersistentVolume's spec can also be read as a WireVolume. */
export type WirePersistentVolume = Extend<WireFullObject, { spec: Loose<{ claimRef: NamespacedRef }> }>;

export type WireVolumeAttachment = Extend<WireFullObject, { spec: Loose<{ nodeName: string }> }>;

export type WireEvent = Extend<
  WireFullObject,
  {
    type: string;
    reason: string;
    message: string;
    involvedObject: Loose<{ kind: string; name: string; uid: string }>;
    lastTimestamp: string;
    eventTime: string;
    count: number;
    series: Loose<{ lastObservedTime: string; count: number }>;
    source: Loose<{ component: string }>;
  }
>;

export type WirePolicyPeer = Loose<{
  podSelector: WireLabelSelector;
  namespaceSelector: WireLabelSelector;
  ipBlock: Loose<{ cidr: string; except: readonly string[] }>;
}>;

export type WirePolicyPort = Loose<{ port: number | string; endPort: number; protocol: string }>;

export type WireNetworkPolicy = Extend<
  WireFullObject,
  {
    spec: Loose<{
      podSelector: WireLabelSelector;
      policyTypes: readonly string[];
      ingress: List<{ from: readonly WirePolicyPeer[]; ports: readonly WirePolicyPort[] }>;
      egress: List<{ to: readonly WirePolicyPeer[]; ports: readonly WirePolicyPort[] }>;
    }>;
  }
>;
