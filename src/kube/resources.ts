import type { Endpoints, Lease, Meta, Node, Pod, Service, Slice } from '../model/objects.ts';
import { projectLease, projectNode, projectPod, projectService } from '../model/project.ts';
import { projectEndpoints, projectSlice } from '../model/published.ts';
import type { WireObject } from '../model/wire.ts';
import type { MessageName } from './wire/schema.ts';

export interface Resource<T = Meta> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly clusterScoped?: true;
  /** Without a protobuf schema, it travels as JSON. */
  readonly message?: MessageName | undefined;
  readonly project: (object: WireObject) => T;
}

export const PODS: Resource<Pod> = {
  apiVersion: 'v1',
  kind: 'Pod',
  plural: 'pods',
  message: 'Pod',
  project: projectPod,
};

export const SERVICES: Resource<Service> = {
  apiVersion: 'v1',
  kind: 'Service',
  plural: 'services',
  message: 'Service',
  project: projectService,
};

export const NODES: Resource<Node> = {
  apiVersion: 'v1',
  kind: 'Node',
  plural: 'nodes',
  clusterScoped: true,
  message: 'Node',
  project: projectNode,
};

export const ENDPOINTS: Resource<Endpoints> = {
  apiVersion: 'v1',
  kind: 'Endpoints',
  plural: 'endpoints',
  message: 'Endpoints',
  project: projectEndpoints,
};

export const SLICES: Resource<Slice> = {
  apiVersion: 'discovery.k8s.io/v1',
  kind: 'EndpointSlice',
  plural: 'endpointslices',
  message: 'EndpointSlice',
  project: projectSlice,
};

export const LEASES: Resource<Lease> = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  plural: 'leases',
  project: projectLease,
};

export function pathOf(
  { apiVersion, plural, clusterScoped }: Resource<unknown>,
  namespace?: string,
  name?: string,
): string {
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const scope = namespace && !clusterScoped ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${root}${scope}/${plural}${name ? `/${encodeURIComponent(name)}` : ''}`;
}
