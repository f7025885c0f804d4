import type { ProtobufResource } from '../kube/resource.ts';
import { projectNode, projectPod, projectService } from '../model/project.ts';
import { projectEndpoints, projectSlice } from '../model/published.ts';
import * as messages from './messages.ts';

export const PODS = resource('v1', 'pods', messages.POD, projectPod);
export const SERVICES = resource('v1', 'services', messages.SERVICE, projectService);
export const NODES = { ...resource('v1', 'nodes', messages.NODE, projectNode), clusterScoped: true } as const;
export const ENDPOINTS = resource('v1', 'endpoints', messages.ENDPOINTS, projectEndpoints);
export const SLICES = resource('discovery.k8s.io/v1', 'endpointslices', messages.SLICE, projectSlice);

/** Each message is named after its kind. */
function resource<T>(
  apiVersion: string,
  plural: string,
  message: ProtobufResource<T>['message'],
  project: ProtobufResource<T>['project'],
): ProtobufResource<T> {
  return { apiVersion, kind: message.name, plural, message, project };
}
