// The types of the fields that get read. Other fields may hold anything.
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
  WireServiceDetail,
  WireTemplate,
  WireVolumeAttachment,
  WireWorkload,
} from '../model/wire-details.ts';
import type {
  WireAddress,
  WireCondition,
  WireEndpoints,
  WireFullMeta,
  WireLease,
  WirePort,
  WireSlice,
  WireTarget,
} from '../model/wire.ts';
import type { Manifest } from './documents.ts';
import { UNRENDERED } from './yaml.ts';

type Shape = z.ZodMiniType;

/** Every field of a wire type: a list as `[item]`, and a scalar or a dictionary as its check. */
type Outline<V> = [V] extends [readonly (infer Item)[]]
  ? readonly [Outline<Item>]
  : [V] extends [object]
    ? string extends keyof V
      ? Shape
      : { readonly [K in keyof V]-?: Outline<NonNullable<V[K]>> }
    : z.ZodMiniType<V>;

function compile(outline: object): Shape {
  if (outline instanceof z.ZodMiniType) return outline;
  if (Array.isArray(outline)) return z.array(compile(outline[0] as object));
  const fields = Object.entries(outline as Record<string, object>);
  return z.object(Object.fromEntries(fields.map(([key, field]) => [key, z.nullish(compile(field))])));
}

/** An object's apiVersion and kind have been checked by the time that its shape is. */
const shapeOf = <T>(outline: Outline<Omit<T, 'apiVersion' | 'kind'>> & object): Shape => compile(outline);

const oneOf = (...values: string[]): z.ZodMiniType<string> =>
  z.enum(values, `expected ${values.filter(Boolean).join(' or ')}`);

const text = z.string();
const flag = z.boolean();
const rendered = text.check(z.refine((value) => !value.includes('{{'), UNRENDERED));
const labels = z.record(text, z.nullable(rendered));
const count = z.int().check(z.gte(0, 'expected a number that is not negative'));
const portNumber = z
  .int()
  .check(z.refine((port) => port >= 0 && port <= 65_535, 'expected a port from 1 to 65535'));
const protocol = oneOf('TCP', 'UDP', 'SCTP', '');
const named = { name: text };

const metadata: Outline<WireFullMeta> = {
  name: rendered,
  generateName: text,
  namespace: rendered,
  uid: text,
  resourceVersion: text,
  creationTimestamp: text,
  deletionTimestamp: text,
  labels,
  annotations: z.record(text, text),
  finalizers: [text],
  ownerReferences: [
    { apiVersion: text, kind: text, name: text, uid: text, controller: flag, blockOwnerDeletion: flag },
  ],
  managedFields: [{ manager: text, fieldsV1: { raw: text } }],
};

const container: Outline<WireContainerDetail> = {
  name: text,
  restartPolicy: text,
  ports: [{ name: rendered, containerPort: portNumber, protocol }],
  env: [{ valueFrom: { secretKeyRef: named, configMapKeyRef: named } }],
  envFrom: [{ secretRef: named, configMapRef: named }],
};

const podSpec: Outline<WirePodSpecDetail> = {
  containers: [container],
  initContainers: [container],
  ephemeralContainers: [container],
  nodeName: text,
  hostname: text,
  subdomain: text,
  hostNetwork: flag,
  serviceAccountName: text,
  imagePullSecrets: [named],
  readinessGates: [{ conditionType: text }],
  volumes: [z.object({})],
};

const condition: Outline<WireCondition> = { type: text, status: text, lastTransitionTime: text };
const containerStatus: Outline<WireContainerStatusDetail> = {
  name: text,
  ready: flag,
  state: { waiting: { reason: text }, terminated: { reason: text, exitCode: z.int() } },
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
    selector: {
      matchLabels: labels,
      matchExpressions: [
        { key: text, operator: oneOf('In', 'NotIn', 'Exists', 'DoesNotExist'), values: [text] },
      ],
    },
    template,
    jobTemplate: { spec: { template } },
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
      conditions: [{ ...condition, reason: text, message: text }],
      containerStatuses: [containerStatus],
      initContainerStatuses: [containerStatus],
    },
  }),
  Service: shapeOf<WireServiceDetail>({
    metadata,
    spec: {
      type: oneOf('ClusterIP', 'NodePort', 'LoadBalancer', 'ExternalName', ''),
      selector: labels,
      ports: [{ ...port, targetPort: z.union([portNumber, rendered], 'expected a port number or name') }],
      clusterIP: text,
      clusterIPs: [text],
      externalIPs: [text],
      ipFamilies: [oneOf('IPv4', 'IPv6')],
      ipFamilyPolicy: text,
      publishNotReadyAddresses: flag,
      trafficDistribution: text,
    },
    status: { loadBalancer: { ingress: [{ ip: text }] } },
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

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'a string',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping',
  record: 'a mapping',
};

/** Its errors name types and never values. */
export function checkShape({ object: value, fail }: Manifest, shape: Shape): void {
  const issue = z.safeParse(shape, value, { reportInput: true }).error?.issues[0];
  if (!issue) return;
  const { path, input } = issue;
  if (typeof input === 'string' && /\{\{|\$[{(]/.test(input)) return fail(path, UNRENDERED);
  const field = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`)).join('');
  let cause = issue.message;
  if (issue.code === 'invalid_type') {
    const found =
      typeof input === 'boolean' ? 'a boolean' : TYPE_NAMES[Array.isArray(input) ? 'array' : typeof input];
    const advice = issue.expected === 'string' && typeof input !== 'object' ? '; put it in quotes' : '';
    cause = `expected ${TYPE_NAMES[issue.expected]}, found ${found}${advice}`;
  }
  fail(path, `${value.kind} ${field.slice(1)}: ${cause}`);
}

export function fitsShape(value: unknown, shape: Shape): boolean {
  return z.safeParse(shape, value).success;
}
