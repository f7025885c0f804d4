// The types of the fields that get read. Other fields may hold anything.
import * as z from 'zod/mini';
import { type Manifest, UNRENDERED } from './documents.ts';

type Shape = z.ZodMiniType;

const object = (fields: Record<string, Shape>): Shape =>
  z.object(Object.fromEntries(Object.entries(fields).map(([key, shape]) => [key, z.nullish(shape)])));
const list = (fields: Record<string, Shape>): Shape => z.array(object(fields));
const oneOf = (...values: string[]): Shape =>
  z.enum(values, `expected ${values.filter(Boolean).join(' or ')}`);

const text = z.string();
const texts = z.array(text);
const flag = z.boolean();
const rendered = text.check(z.refine((value) => !value.includes('{{'), UNRENDERED));
const labels = z.record(text, z.nullable(rendered));
const count = z.int().check(z.gte(0, 'expected a number that is not negative'));
const portNumber = z
  .int()
  .check(z.refine((port) => port >= 0 && port <= 65_535, 'expected a port from 1 to 65535'));
const protocol = oneOf('TCP', 'UDP', 'SCTP', '');
const named = object({ name: text });

const metadata = object({
  name: rendered,
  generateName: text,
  namespace: rendered,
  uid: text,
  resourceVersion: text,
  creationTimestamp: text,
  deletionTimestamp: text,
  labels,
  annotations: z.record(text, text),
  finalizers: texts,
  ownerReferences: list({ apiVersion: text, kind: text, name: text, uid: text, controller: flag }),
  managedFields: list({ manager: text, fieldsV1: object({}) }),
});

const containers = list({
  name: text,
  restartPolicy: text,
  ports: list({ name: rendered, containerPort: portNumber, protocol }),
  env: list({ valueFrom: object({ secretKeyRef: named, configMapKeyRef: named }) }),
  envFrom: list({ secretRef: named, configMapRef: named }),
});

const podSpec = object({
  containers,
  initContainers: containers,
  ephemeralContainers: containers,
  nodeName: text,
  hostname: text,
  subdomain: text,
  hostNetwork: flag,
  serviceAccountName: text,
  imagePullSecrets: z.array(named),
  readinessGates: list({ conditionType: text }),
  volumes: list({}),
});

const conditions = list({ type: text, status: text, reason: text, message: text, lastTransitionTime: text });
const containerStatuses = list({ name: text, ready: flag, state: object({}) });
const template = object({ metadata, spec: podSpec });
const ports = list({ name: text, port: portNumber, protocol, appProtocol: text });
const targetRef = object({ kind: text, namespace: text, name: text, uid: text });
const addresses = list({ ip: text, hostname: text, nodeName: text, targetRef });
const namespaced = object({ namespace: text, name: text });

export const WORKLOAD_SHAPE = object({
  metadata,
  spec: object({
    replicas: count,
    parallelism: count,
    serviceName: text,
    ordinals: object({ start: count }),
    selector: object({
      matchLabels: labels,
      matchExpressions: list({
        key: text,
        operator: oneOf('In', 'NotIn', 'Exists', 'DoesNotExist'),
        values: texts,
      }),
    }),
    template,
    jobTemplate: object({ spec: object({ template }) }),
  }),
});

export const SHAPES: Readonly<Record<string, Shape>> = {
  Pod: object({
    metadata,
    spec: podSpec,
    status: object({
      phase: text,
      podIP: text,
      podIPs: list({ ip: text }),
      conditions,
      containerStatuses,
      initContainerStatuses: containerStatuses,
    }),
  }),
  Service: object({
    metadata,
    spec: object({
      type: oneOf('ClusterIP', 'NodePort', 'LoadBalancer', 'ExternalName', ''),
      selector: labels,
      ports: list({
        name: text,
        port: portNumber,
        protocol,
        appProtocol: text,
        targetPort: z.union([portNumber, rendered], 'expected a port number or name'),
      }),
      clusterIP: text,
      clusterIPs: texts,
      externalIPs: texts,
      ipFamilies: z.array(oneOf('IPv4', 'IPv6')),
      ipFamilyPolicy: text,
      publishNotReadyAddresses: flag,
      trafficDistribution: text,
    }),
    status: object({ loadBalancer: object({ ingress: list({ ip: text }) }) }),
  }),
  Node: object({
    metadata,
    spec: object({ configSource: object({ configMap: namespaced }) }),
    status: object({
      allocatable: object({ cpu: z.union([text, z.number()], 'expected a quantity') }),
      conditions,
      addresses: list({ type: text, address: text }),
    }),
  }),
  Endpoints: object({ metadata, subsets: list({ addresses, notReadyAddresses: addresses, ports }) }),
  EndpointSlice: object({
    metadata,
    addressType: text,
    ports,
    endpoints: list({
      addresses: texts,
      conditions: object({ ready: flag, serving: flag, terminating: flag }),
      hostname: text,
      nodeName: text,
      zone: text,
      targetRef,
      hints: object({ forZones: z.array(named), forNodes: z.array(named) }),
    }),
  }),
  Lease: object({
    metadata,
    spec: object({ holderIdentity: text, leaseDurationSeconds: count, acquireTime: text, renewTime: text }),
  }),
  PersistentVolumeClaim: object({ metadata, spec: object({ volumeName: text }) }),
  PersistentVolume: object({ metadata, spec: object({ claimRef: namespaced }) }),
  VolumeAttachment: object({ metadata, spec: object({ nodeName: text }) }),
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
