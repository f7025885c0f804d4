import { ENDPOINTS, PODS, SLICES } from '../cluster/resources.ts';
import type { Store } from '../indexes/store.ts';
import type { Resource } from '../kube/resource.ts';
import type { Meta } from '../model/objects.ts';
import type { Inventory } from './inventory.ts';
import {
  nodeDetail,
  podDetail,
  projectClaim,
  projectPersistentVolume,
  projectVolumeAttachment,
  serviceDetail,
} from './model/details.ts';
import { projectWorkload } from './model/workload.ts';
import { REPORTED_POD } from './pod-message.ts';

export interface KindTraits {
  readonly shortName?: string | undefined;
  /** Set for a kind that a cluster may lack or fail to serve: the versions to try after the resource's own. */
  readonly olderVersions?: readonly string[];
  /** An object of this kind can refer to other namespaces than its own. */
  readonly crossesNamespaces?: true;
}

/** A kind that the read-only commands can load, and the store that takes its objects. */
export interface InventoryKind extends KindTraits {
  readonly resource: Resource;
  store(inventory: Inventory): Store<Meta>;
}

export function kind<T extends Meta>(
  resource: Resource<T>,
  store: (inventory: Inventory) => Store<T>,
  traits?: KindTraits,
): InventoryKind {
  return { resource, store: store as unknown as InventoryKind['store'], ...traits };
}

/** Most kinds are read as JSON, because the protobuf messages have only the fields that the controller uses. */
export function jsonResource<T>(
  apiVersion: string,
  kind: string,
  project: Resource<T>['project'],
): Resource<T> {
  return { apiVersion, kind, plural: pluralOf(kind), project };
}

export function clusterScoped({ resource, ...rest }: InventoryKind): InventoryKind {
  return { ...rest, resource: { ...resource, clusterScoped: true } };
}

function pluralOf(kind: string): string {
  return `${kind
    .toLowerCase()
    .replace(/s$/, 'se')
    .replace(/(?<![aeiou])y$/, 'ie')}s`;
}

function workload(apiVersion: string, name: string, shortName?: string): InventoryKind {
  const resource = jsonResource(apiVersion, name, (object) => projectWorkload(name, object));
  return kind(resource, (inventory) => inventory.workloadsOf(name), { shortName });
}

export const WORKLOAD_KINDS = {
  deployments: workload('apps/v1', 'Deployment', 'deploy'),
  replicaSets: workload('apps/v1', 'ReplicaSet', 'rs'),
  statefulSets: workload('apps/v1', 'StatefulSet', 'sts'),
  daemonSets: workload('apps/v1', 'DaemonSet', 'ds'),
  jobs: workload('batch/v1', 'Job'),
  cronJobs: workload('batch/v1', 'CronJob', 'cj'),
  replicationControllers: workload('v1', 'ReplicationController', 'rc'),
};

const VOLUME = jsonResource('v1', 'PersistentVolume', projectPersistentVolume);
const ATTACHMENT = jsonResource('storage.k8s.io/v1', 'VolumeAttachment', projectVolumeAttachment);

export const KINDS = {
  pods: kind({ ...PODS, message: REPORTED_POD, project: podDetail }, ({ stores }) => stores.pods),
  services: kind(jsonResource('v1', 'Service', serviceDetail), ({ stores }) => stores.services),
  nodes: clusterScoped(kind(jsonResource('v1', 'Node', nodeDetail), ({ stores }) => stores.nodes)),
  endpoints: kind(ENDPOINTS, ({ stores }) => stores.endpoints),
  slices: kind(SLICES, ({ stores }) => stores.slices),
  claims: kind(jsonResource('v1', 'PersistentVolumeClaim', projectClaim), ({ stores }) => stores.claims),
  volumes: clusterScoped(kind(VOLUME, ({ stores }) => stores.volumes)),
  attachments: clusterScoped(kind(ATTACHMENT, ({ stores }) => stores.attachments)),
};

/** Pods with the Secrets and other objects that they refer to. They are read as JSON, which takes several times as long. */
export const REFERRING_PODS = kind(jsonResource('v1', 'Pod', podDetail), ({ stores }) => stores.pods);

/** Takes kubectl's spellings in lower case: `ingress`, `ingresses`, `networkpolicies`. */
export function isTypeOf(kind: string, type: string): boolean {
  return type === kind.toLowerCase() || type === pluralOf(kind);
}

/** These kinds suffice to find any pod's top owner, because the other workloads own their pods directly. */
export const OWNER_KINDS = [WORKLOAD_KINDS.replicaSets, WORKLOAD_KINDS.deployments, WORKLOAD_KINDS.jobs];

/** With the pods and the named Leases, these kinds are all that a verdict depends on. */
export const ROUTING_KINDS = [KINDS.services, KINDS.nodes, KINDS.endpoints, KINDS.slices];
