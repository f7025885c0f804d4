// The wire types as protobuf, with the numbers that k8s.io/api gives their fields.
import { IDENTITY } from '../kube/wire/envelopes.ts';
import { defineMessage, type Schema } from '../kube/wire/schema.ts';
import type {
  NameRef,
  WireAddress,
  WireCondition,
  WireContainer,
  WireContainerStatus,
  WireEndpoint,
  WireEndpoints,
  WireFullMeta,
  WireMeta,
  WireNode,
  WirePod,
  WirePodSpec,
  WirePodStatus,
  WirePort,
  WireService,
  WireServicePort,
  WireSlice,
  WireTarget,
} from '../model/wire.ts';

/** Protobuf carries an object's apiVersion and kind in the envelope, not in the object. */
export type Body<T> = Omit<T, 'apiVersion' | 'kind'>;

// Seconds are an int64 on the wire. Decoding 32 bits of them avoids a Long object, and works until 2106.
const TIME: Schema<{ seconds: number }> = { seconds: [1, 'uint32'] };

const META: Schema<WireMeta> = {
  ...IDENTITY,
  creationTimestamp: [8, TIME],
  deletionTimestamp: [9, TIME],
  labels: [11, 'string', 'map'],
  annotations: [12, 'string', 'map'],
};

export const OWNED_META: Schema<Omit<WireFullMeta, 'generateName' | 'finalizers' | 'managedFields'>> = {
  ...META,
  ownerReferences: [
    13,
    {
      kind: [1, 'string'],
      name: [3, 'string'],
      uid: [4, 'string'],
      apiVersion: [5, 'string'],
      controller: [6, 'bool'],
      blockOwnerDeletion: [7, 'bool'],
    },
    'repeated',
  ],
};

const FULL_META: Schema<WireFullMeta> = {
  ...OWNED_META,
  generateName: [2, 'string'],
  finalizers: [14, 'string', 'repeated'],
  managedFields: [17, { manager: [1, 'string'], fieldsV1: [7, { raw: [1, 'string'] }] }, 'repeated'],
};

export const CONTAINER: Schema<WireContainer> = {
  name: [1, 'string'],
  ports: [6, { name: [1, 'string'], containerPort: [3, 'int32'], protocol: [4, 'string'] }, 'repeated'],
  restartPolicy: [24, 'string'],
};
export const CONTAINER_STATUS: Schema<WireContainerStatus> = {
  name: [1, 'string'],
  state: [2, { waiting: [1, { reason: [1, 'string'] }], terminated: [3, { exitCode: [1, 'int32'] }] }],
  ready: [4, 'bool'],
};
export const CONDITION: Schema<WireCondition> = {
  type: [1, 'string'],
  status: [2, 'string'],
  lastTransitionTime: [4, TIME],
};

export const POD_SPEC: Schema<WirePodSpec> = {
  containers: [2, CONTAINER, 'repeated'],
  nodeName: [10, 'string'],
  hostNetwork: [11, 'bool'],
  hostname: [16, 'string'],
  subdomain: [17, 'string'],
  initContainers: [20, CONTAINER, 'repeated'],
  readinessGates: [28, { conditionType: [1, 'string'] }, 'repeated'],
  hostnameOverride: [41, 'string'],
};
export const POD_STATUS: Schema<WirePodStatus> = {
  phase: [1, 'string'],
  conditions: [2, CONDITION, 'repeated'],
  podIP: [6, 'string'],
  containerStatuses: [8, CONTAINER_STATUS, 'repeated'],
  initContainerStatuses: [10, CONTAINER_STATUS, 'repeated'],
  podIPs: [12, { ip: [1, 'string'] }, 'repeated'],
};

export const POD = defineMessage<Body<WirePod>>('Pod', {
  metadata: [1, META],
  spec: [2, POD_SPEC],
  status: [3, POD_STATUS],
});

export const INT_OR_STRING = { type: [1, 'int32'], intVal: [2, 'int32'], strVal: [3, 'string'] } as const;

const SERVICE_PORT: Schema<WireServicePort> = {
  name: [1, 'string'],
  protocol: [2, 'string'],
  port: [3, 'int32'],
  targetPort: [4, INT_OR_STRING],
  appProtocol: [6, 'string'],
};

export const SERVICE = defineMessage<Body<WireService>>('Service', {
  metadata: [1, META],
  spec: [
    2,
    {
      ports: [1, SERVICE_PORT, 'repeated'],
      selector: [2, 'string', 'map'],
      clusterIP: [3, 'string'],
      type: [4, 'string'],
      publishNotReadyAddresses: [13, 'bool'],
      ipFamilyPolicy: [17, 'string'],
      clusterIPs: [18, 'string', 'repeated'],
      ipFamilies: [19, 'string', 'repeated'],
      trafficDistribution: [23, 'string'],
    },
  ],
});

export const NODE = defineMessage<Body<WireNode>>('Node', {
  metadata: [1, META],
  status: [
    3,
    {
      allocatable: [2, { string: [1, 'string'] }, 'map'],
      conditions: [4, CONDITION, 'repeated'],
      addresses: [5, { type: [1, 'string'], address: [2, 'string'] }, 'repeated'],
    },
  ],
});

// The last three fields are never read. `own-writes.ts` sends them empty, as the API server does.
const TARGET: Schema<WireTarget & Record<'apiVersion' | 'resourceVersion' | 'fieldPath', string>> = {
  kind: [1, 'string'],
  namespace: [2, 'string'],
  name: [3, 'string'],
  uid: [4, 'string'],
  apiVersion: [5, 'string'],
  resourceVersion: [6, 'string'],
  fieldPath: [7, 'string'],
};
const ADDRESS: Schema<WireAddress> = {
  ip: [1, 'string'],
  targetRef: [2, TARGET],
  hostname: [3, 'string'],
  nodeName: [4, 'string'],
};
const SUBSET_PORT: Schema<WirePort> = {
  name: [1, 'string'],
  port: [2, 'int32'],
  protocol: [3, 'string'],
  appProtocol: [4, 'string'],
};

export const ENDPOINTS = defineMessage<Body<WireEndpoints>>('Endpoints', {
  metadata: [1, FULL_META],
  subsets: [
    2,
    {
      addresses: [1, ADDRESS, 'repeated'],
      notReadyAddresses: [2, ADDRESS, 'repeated'],
      ports: [3, SUBSET_PORT, 'repeated'],
    },
    'repeated',
  ],
});

const HINT: Schema<NameRef> = { name: [1, 'string'] };
const ENDPOINT: Schema<WireEndpoint> = {
  addresses: [1, 'string', 'repeated'],
  conditions: [
    2,
    {
      ready: [1, 'bool', 'true if absent'],
      serving: [2, 'bool', 'true if absent'],
      terminating: [3, 'bool'],
    },
  ],
  hostname: [3, 'string'],
  targetRef: [4, TARGET],
  nodeName: [6, 'string'],
  zone: [7, 'string'],
  hints: [8, { forZones: [1, HINT, 'repeated'], forNodes: [2, HINT, 'repeated'] }],
};
const SLICE_PORT: Schema<WirePort> = {
  name: [1, 'string'],
  protocol: [2, 'string'],
  port: [3, 'int32'],
  appProtocol: [4, 'string'],
};

export const SLICE = defineMessage<Body<WireSlice>>('EndpointSlice', {
  metadata: [1, FULL_META],
  endpoints: [2, ENDPOINT, 'repeated'],
  ports: [3, SLICE_PORT, 'repeated'],
  addressType: [4, 'string'],
});
