// Small API objects, for tests and tools.
import type { Json } from './client.ts';

export const readiness = (ready: boolean, at = new Date()) => ({
  conditions: [
    {
      type: 'Ready',
      status: ready ? 'True' : 'False',
      lastTransitionTime: at.toISOString().replace(/\.\d+/, ''),
    },
  ],
});

export const addresses = (...ips: string[]) => ({ podIP: ips[0], podIPs: ips.map((ip) => ({ ip })) });

export function pod(namespace: string, name: string, options: Json = {}): Json {
  const {
    ips = [],
    ready = true,
    labels = { app: 'web' },
    ports = [{ name: 'http', containerPort: 8080 }],
  } = options;
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { namespace, name, labels, ...options.metadata },
    spec: {
      nodeName: options.node ?? 'node-a',
      containers: [{ name: 'app', image: 'app', ports }],
      ...options.spec,
    },
    status: { phase: 'Running', ...addresses(...ips), ...readiness(ready), ...options.status },
  };
}

/** It selects `app=web`; by annotation, if there is `ours`, where null leaves one out. */
export function service(namespace: string, name: string, { ours, spec, metadata }: Json = {}): Json {
  const annotations =
    ours &&
    Object.entries({ selector: 'app=web', ...ours })
      .filter(([, value]) => value !== null)
      .map(([key, value]) => [`endpointer.dev/${key}`, value]);
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace, name, annotations: annotations && Object.fromEntries(annotations), ...metadata },
    spec: {
      selector: ours ? undefined : { app: 'web' },
      ports: [{ name: 'http', port: 80, targetPort: 'http' }],
      ...spec,
    },
  };
}

export function node(name: string, zone?: string, cpu = '4'): Json {
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: zone ? { 'topology.kubernetes.io/zone': zone } : {} },
    status: { allocatable: { cpu }, capacity: { cpu }, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

export const nodeStatus = (ips: string[], ready = true) => ({
  addresses: [
    { type: 'ExternalIP', address: '198.51.100.1' },
    ...ips.map((address) => ({ type: 'InternalIP', address })),
  ],
  conditions: [{ type: 'Ready', status: ready ? 'True' : 'Unknown' }],
});

/** A Node to be published. As part of the control plane, it counts for no zone's capacity. */
export function hostNode(
  name: string,
  ips: string[],
  { labels = { pool: 'a' }, ready = true, metadata }: Json = {},
): Json {
  const role = { 'node-role.kubernetes.io/control-plane': '' };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { ...role, ...labels }, ...metadata },
    status: nodeStatus(ips, ready),
  };
}

export const namespace = (name: string): Json => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name },
});

/** It refuses every new slice. Its status is set here, as no quota controller runs. */
export function fullQuota(namespace: string): Json {
  const none = { 'count/endpointslices.discovery.k8s.io': '0' };
  return {
    kind: 'ResourceQuota',
    metadata: { namespace, name: 'full' },
    spec: { hard: none },
    status: { hard: none, used: none },
  };
}
