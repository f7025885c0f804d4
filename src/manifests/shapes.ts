// The expected types of the fields that are read from manifests. Other fields may hold anything.
import * as z from 'zod/mini';
import type {
  NamespacedRef,
  WireClaim,
  WireContainerDetail,
  WireContainerStatusDetail,
  WireNodeDetail,
  WirePersistentVolume,
  WirePodDetail,
  WirePodSpecDetail,
  WireProbe,
  WireServiceDetail,
  WireTemplate,
  WireVolumeAttachment,
  WireWorkload,
} from '../inventory/model/wire-details.ts';
import type {
  WireAddress,
  WireEndpoints,
  WireLease,
  WirePort,
  WireSlice,
  WireTarget,
} from '../model/wire.ts';
import {
  compile,
  condition,
  count,
  explainedCondition,
  flag,
  labels,
  metadata,
  oneOf,
  type Outline,
  portNumber,
  portOrName,
  protocol,
  rendered,
  selector,
  type Shape,
  shapeOf,
  text,
} from './shape.ts';

const named = { name: text };

const probed = { port: portOrName };
const probe: Outline<WireProbe> = { httpGet: probed, tcpSocket: probed, grpc: probed };

const container: Outline<WireContainerDetail> = {
  name: text,
  restartPolicy: text,
  ports: [{ name: rendered, containerPort: portNumber, protocol }],
  env: [{ valueFrom: { secretKeyRef: named, configMapKeyRef: named } }],
  envFrom: [{ secretRef: named, configMapRef: named }],
  readinessProbe: probe,
  livenessProbe: probe,
  lifecycle: { preStop: z.object({}) },
};

const podSpec: Outline<WirePodSpecDetail> = {
  containers: [container],
  initContainers: [container],
  ephemeralContainers: [container],
  nodeName: text,
  hostname: text,
  hostnameOverride: text,
  subdomain: text,
  hostNetwork: flag,
  dnsPolicy: text,
  serviceAccountName: text,
  imagePullSecrets: [named],
  readinessGates: [{ conditionType: text }],
  volumes: [z.object({})],
};

const terminated = { reason: text, exitCode: z.int() };
const containerStatus: Outline<WireContainerStatusDetail> = {
  name: text,
  ready: flag,
  state: { waiting: { reason: text, message: text }, terminated },
  lastState: { terminated },
};
const template: Outline<WireTemplate> = { metadata, spec: podSpec };
const port: Outline<WirePort> = { name: text, port: portNumber, protocol, appProtocol: text };
const targetRef: Outline<WireTarget> = { kind: text, namespace: text, name: text, uid: text };
const address: Outline<WireAddress> = { ip: text, hostname: text, nodeName: text, targetRef };
const namespaced: Outline<NamespacedRef> = { namespace: text, name: text };

export const WORKLOAD_SHAPE = shapeOf<WireWorkload>({
  metadata,
  spec: {
    replicas: count,
    parallelism: count,
    serviceName: text,
    ordinals: { start: count },
    selector,
    template,
    jobTemplate: { spec: { template } },
  },
  status: {
    observedGeneration: count,
    replicas: count,
    readyReplicas: count,
    currentNumberScheduled: count,
    numberReady: count,
    desiredNumberScheduled: count,
    conditions: [explainedCondition],
  },
});

export const SHAPES: Readonly<Record<string, Shape>> = {
  Pod: shapeOf<WirePodDetail>({
    metadata,
    spec: podSpec,
    status: {
      phase: text,
      podIP: text,
      podIPs: [{ ip: text }],
      conditions: [explainedCondition],
      containerStatuses: [containerStatus],
      initContainerStatuses: [containerStatus],
    },
  }),
  Service: shapeOf<WireServiceDetail>({
    metadata,
    spec: {
      type: oneOf('ClusterIP', 'NodePort', 'LoadBalancer', 'ExternalName', ''),
      selector: labels,
      ports: [{ ...port, targetPort: portOrName }],
      clusterIP: text,
      clusterIPs: [text],
      externalIPs: [text],
      externalName: text,
      internalTrafficPolicy: text,
      externalTrafficPolicy: text,
      ipFamilies: [oneOf('IPv4', 'IPv6')],
      ipFamilyPolicy: text,
      publishNotReadyAddresses: flag,
      trafficDistribution: text,
    },
    status: { loadBalancer: { ingress: [{ ip: text, hostname: text }] } },
  }),
  Node: shapeOf<WireNodeDetail>({
    metadata,
    spec: { configSource: { configMap: namespaced } },
    status: {
      allocatable: compile({ cpu: z.union([text, z.number()], 'expected a quantity') }),
      conditions: [condition],
      addresses: [{ type: text, address: text }],
    },
  }),
  Endpoints: shapeOf<WireEndpoints>({
    metadata,
    subsets: [{ addresses: [address], notReadyAddresses: [address], ports: [port] }],
  }),
  EndpointSlice: shapeOf<WireSlice>({
    metadata,
    addressType: text,
    ports: [port],
    endpoints: [
      {
        addresses: [text],
        conditions: { ready: flag, serving: flag, terminating: flag },
        hostname: text,
        nodeName: text,
        zone: text,
        targetRef,
        hints: { forZones: [named], forNodes: [named] },
      },
    ],
  }),
  Lease: shapeOf<WireLease>({
    metadata,
    spec: {
      holderIdentity: text,
      leaseDurationSeconds: count,
      acquireTime: text,
      renewTime: text,
      leaseTransitions: count,
    },
  }),
  PersistentVolumeClaim: shapeOf<WireClaim>({ metadata, spec: { volumeName: text } }),
  PersistentVolume: shapeOf<WirePersistentVolume>({ metadata, spec: { claimRef: namespaced } }),
  VolumeAttachment: shapeOf<WireVolumeAttachment>({ metadata, spec: { nodeName: text } }),
};
