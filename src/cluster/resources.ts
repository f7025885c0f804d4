import type { Resource } from '../kube/resource.ts';
import type { Endpoints, Node, Pod, Service, Slice } from '../model/objects.ts';
import { projectNode, projectPod, projectService } from '../model/project.ts';
import { projectEndpoints, projectSlice } from '../model/published.ts';
import * as messages from './messages.ts';

export const PODS: Resource<Pod> = {
  apiVersion: 'v1',
  kind: 'Pod',
  plural: 'pods',
  message: messages.POD,
  project: projectPod,
};

export const SERVICES: Resource<Service> = {
  apiVersion: 'v1',
  kind: 'Service',
  plural: 'services',
  message: messages.SERVICE,
  project: projectService,
};

export const NODES: Resource<Node> = {
  apiVersion: 'v1',
  kind: 'Node',
  plural: 'nodes',
  clusterScoped: true,
  message: messages.NODE,
  project: projectNode,
};

export const ENDPOINTS: Resource<Endpoints> = {
  apiVersion: 'v1',
  kind: 'Endpoints',
  plural: 'endpoints',
  message: messages.ENDPOINTS,
  project: projectEndpoints,
};

export const SLICES: Resource<Slice> = {
  apiVersion: 'discovery.k8s.io/v1',
  kind: 'EndpointSlice',
  plural: 'endpointslices',
  message: messages.SLICE,
  project: projectSlice,
};
