import type { Store } from '../../indexes/store.ts';
import type { Resource } from '../../kube/resource.ts';
import {
  nodeDetail,
  podDetail,
  projectClaim,
  projectPersistentVolume,
  projectVolumeAttachment,
  serviceDetail,
} from '../../model/details.ts';
import type { Meta } from '../../model/objects.ts';
import type { WireObject } from '../../model/wire.ts';
import { projectWorkload } from '../../model/workload.ts';
import { ENDPOINTS, NODES, PODS, SERVICES, SLICES } from '../resources.ts';
import type { Inventory } from './inventory.ts';
import { REPORTED_POD } from './pod-message.ts';

/** A kind that the read-only commands can load, and where it goes. */
export interface Kind {
  readonly resource: Resource;
  readonly shortName?: string | undefined;
  /** Set for a kind that a cluster may lack or fail to serve: the versions to try after the resource's own. */
  readonly olderVersions?: readonly string[];
  /** Its objects can refer to other namespaces than their own. */
  readonly crossesNamespaces?: true;
  store(inventory: Inventory): Store<Meta>;
}

export function kind<T extends Meta>(
  resource: Resource<T>,
  store: (inventory: Inventory) => Store<T>,
  shortName?: string,
): Kind {
  return { resource, shortName, store: store as unknown as Kind['store'] };
}

/** As JSON: the protobuf schema has only the controller's fields. */
function detailed<T>(resource: Resource<unknown>, project: (object: WireObject) => T): Resource<T> {
  return { ...resource, message: undefined, project };
}

function workload(apiVersion: string, name: string, shortName?: string): Kind {
  const project = (object: WireObject): ReturnType<typeof projectWorkload> => projectWorkload(name, object);
  const resource = { apiVersion, kind: name, plural: `${name.toLowerCase()}s`, project };
  return kind(resource, (inventory) => inventory.workloadsOf(name), shortName);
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

export const KINDS = {
  pods: kind({ ...PODS, message: REPORTED_POD, project: podDetail }, ({ stores }) => stores.pods),
  services: kind(detailed(SERVICES, serviceDetail), ({ stores }) => stores.services),
  nodes: kind(detailed(NODES, nodeDetail), ({ stores }) => stores.nodes),
  endpoints: kind(ENDPOINTS, ({ stores }) => stores.endpoints),
  slices: kind(SLICES, ({ stores }) => stores.slices),
  claims: kind(
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      plural: 'persistentvolumeclaims',
      project: projectClaim,
    },
    ({ stores }) => stores.claims,
  ),
  volumes: kind(
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      plural: 'persistentvolumes',
      clusterScoped: true,
      project: projectPersistentVolume,
    },
    ({ stores }) => stores.volumes,
  ),
  attachments: kind(
    {
      apiVersion: 'storage.k8s.io/v1',
      kind: 'VolumeAttachment',
      plural: 'volumeattachments',
      clusterScoped: true,
      project: projectVolumeAttachment,
    },
    ({ stores }) => stores.attachments,
  ),
};

/** Pods with their references, which takes JSON and several times as long. */
export const REFERRING_PODS = kind(detailed(PODS, podDetail), ({ stores }) => stores.pods);

/** Takes kubectl's spellings in lower case: `ingress`, `ingresses`, `networkpolicies`. */
export function isTypeOf(kind: string, type: string): boolean {
  const singular = kind.toLowerCase();
  return [singular, `${singular}s`, `${singular}es`, singular.replace(/y$/, 'ies')].includes(type);
}

/** Enough to find any pod's top owner: the others own their pods directly. */
export const OWNER_KINDS = [WORKLOAD_KINDS.replicaSets, WORKLOAD_KINDS.deployments, WORKLOAD_KINDS.jobs];

/** With the pods and the named Leases, all that a verdict rests on. */
export const ROUTING_KINDS = [KINDS.services, KINDS.nodes, KINDS.endpoints, KINDS.slices];
