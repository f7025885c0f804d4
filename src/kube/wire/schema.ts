// The protobuf fields in use, with the numbers that k8s.io/api gives them. All others are skipped unread.
import protobuf from 'protobufjs/light.js';

/** `TYPE NUMBER`, where `TYPE[]` repeats and `TYPE{}` maps strings to it. `=true` gives a default. */
const MESSAGES = {
  Envelope: { typeMeta: 'TypeMeta 1', raw: 'bytes 2' },
  TypeMeta: { apiVersion: 'string 1', kind: 'string 2' },
  WatchEvent: { type: 'string 1', object: 'RawObject 2' },
  RawObject: { raw: 'bytes 1' },
  ListMeta: { resourceVersion: 'string 2', continue: 'string 3' },
  Status: { message: 'string 3', details: 'StatusDetails 5', code: 'int32 6' },
  StatusDetails: { causes: 'StatusCause[] 4' },
  StatusCause: { reason: 'string 1' },

  // An int64 on the wire. Read as 32 bits it needs no Long, and lasts until 2106.
  Time: { seconds: 'uint32 1' },
  IntOrString: { type: 'int32 1', intVal: 'int32 2', strVal: 'string 3' },
  Quantity: { string: 'string 1' },
  Name: { name: 'string 1' },

  Identified: { metadata: 'Identity 1' },
  Identity: { name: 'string 1', namespace: 'string 3', uid: 'string 5', resourceVersion: 'string 6' },

  Meta: {
    name: 'string 1',
    namespace: 'string 3',
    uid: 'string 5',
    resourceVersion: 'string 6',
    creationTimestamp: 'Time 8',
    deletionTimestamp: 'Time 9',
    labels: 'string{} 11',
    annotations: 'string{} 12',
  },
  PublishedMeta: {
    name: 'string 1',
    generateName: 'string 2',
    namespace: 'string 3',
    uid: 'string 5',
    resourceVersion: 'string 6',
    deletionTimestamp: 'Time 9',
    labels: 'string{} 11',
    annotations: 'string{} 12',
    ownerReferences: 'OwnerReference[] 13',
    finalizers: 'string[] 14',
    managedFields: 'ManagedFields[] 17',
  },
  OwnerReference: {
    kind: 'string 1',
    name: 'string 3',
    uid: 'string 4',
    apiVersion: 'string 5',
    controller: 'bool 6',
    blockOwnerDeletion: 'bool 7',
  },
  ManagedFields: { manager: 'string 1', fieldsV1: 'FieldSet 7' },
  FieldSet: { raw: 'string 1' },

  Pod: { metadata: 'Meta 1', spec: 'PodSpec 2', status: 'PodStatus 3' },
  PodSpec: {
    containers: 'Container[] 2',
    nodeName: 'string 10',
    hostname: 'string 16',
    subdomain: 'string 17',
    initContainers: 'Container[] 20',
    readinessGates: 'ReadinessGate[] 28',
  },
  Container: { name: 'string 1', ports: 'ContainerPort[] 6', restartPolicy: 'string 24' },
  ContainerPort: { name: 'string 1', containerPort: 'int32 3', protocol: 'string 4' },
  ReadinessGate: { conditionType: 'string 1' },
  PodStatus: {
    phase: 'string 1',
    conditions: 'Condition[] 2',
    podIP: 'string 6',
    containerStatuses: 'ContainerStatus[] 8',
    initContainerStatuses: 'ContainerStatus[] 10',
    podIPs: 'PodIP[] 12',
  },
  Condition: { type: 'string 1', status: 'string 2', lastTransitionTime: 'Time 4' },
  ContainerStatus: { name: 'string 1', ready: 'bool 4' },
  PodIP: { ip: 'string 1' },

  Service: { metadata: 'Meta 1', spec: 'ServiceSpec 2' },
  ServiceSpec: {
    ports: 'ServicePort[] 1',
    selector: 'string{} 2',
    clusterIP: 'string 3',
    type: 'string 4',
    publishNotReadyAddresses: 'bool 13',
    ipFamilyPolicy: 'string 17',
    ipFamilies: 'string[] 19',
    trafficDistribution: 'string 23',
  },
  ServicePort: {
    name: 'string 1',
    protocol: 'string 2',
    port: 'int32 3',
    targetPort: 'IntOrString 4',
    appProtocol: 'string 6',
  },

  Node: { metadata: 'Meta 1', status: 'NodeStatus 3' },
  NodeStatus: { allocatable: 'Quantity{} 2', conditions: 'Condition[] 4' },

  Endpoints: { metadata: 'PublishedMeta 1', subsets: 'Subset[] 2' },
  Subset: { addresses: 'Address[] 1', notReadyAddresses: 'Address[] 2', ports: 'SubsetPort[] 3' },
  Address: { ip: 'string 1', targetRef: 'Target 2', hostname: 'string 3', nodeName: 'string 4' },
  SubsetPort: { name: 'string 1', port: 'int32 2', protocol: 'string 3', appProtocol: 'string 4' },
  Target: { kind: 'string 1', namespace: 'string 2', name: 'string 3', uid: 'string 4' },

  EndpointSlice: {
    metadata: 'PublishedMeta 1',
    endpoints: 'Endpoint[] 2',
    ports: 'SlicePort[] 3',
    addressType: 'string 4',
  },
  Endpoint: {
    addresses: 'string[] 1',
    conditions: 'Conditions 2',
    hostname: 'string 3',
    targetRef: 'Target 4',
    nodeName: 'string 6',
    zone: 'string 7',
    hints: 'Hints 8',
  },
  Conditions: { ready: 'bool 1 =true', serving: 'bool 2 =true', terminating: 'bool 3' },
  Hints: { forZones: 'Name[] 1', forNodes: 'Name[] 2' },
  SlicePort: { name: 'string 1', protocol: 'string 2', port: 'int32 3', appProtocol: 'string 4' },
} as const;

export type MessageName = keyof typeof MESSAGES;

function field(definition: string): protobuf.IField | protobuf.IMapField {
  const [shape = '', id, preset] = definition.split(' ');
  const base = { type: shape.replace(/\W+$/, ''), id: Number(id), options: preset ? { default: true } : {} };
  if (shape.endsWith('{}')) return { ...base, keyType: 'string' };
  return shape.endsWith('[]') ? { ...base, rule: 'repeated' } : base;
}

const root = protobuf.Root.fromJSON({
  nested: Object.fromEntries(
    Object.entries(MESSAGES).map(([name, fields]) => [
      name,
      {
        // In proto2 a false or an empty string is written out, which differs from absent in Kubernetes.
        edition: 'proto2',
        fields: Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, field(value)])),
      },
    ]),
  ),
});

const types = Object.fromEntries(
  Object.keys(MESSAGES).map((name) => [name, root.lookupType(name)]),
) as Record<MessageName, protobuf.Type>;

export function decodeMessage(name: MessageName, bytes: Uint8Array): unknown {
  return types[name].decode(bytes);
}

export function encodeMessage(name: MessageName, message: object): Uint8Array {
  return types[name].encode(message).finish();
}
