// Everything in which the two published kinds differ for the controller.
import type { LiveCluster } from '../cluster/view/live-cluster.ts';
import type { MutationCache } from '../cluster/view/mutation-cache.ts';
import type { OwnWrites } from '../cluster/view/own-writes.ts';
import type { Endpoints, Named, Published, Slice } from '../model/objects.ts';
import type { Assessment, ManagedAssessment } from '../plan/assess.ts';
import type { ClusterView } from '../plan/cluster-view.ts';
import { planEndpointsIncrementally } from '../plan/endpoints/incremental.ts';
import { endpointsUpkeep, planEndpoints } from '../plan/endpoints/plan.ts';
import type { KindPlanner } from '../plan/incremental.ts';
import { managerOf } from '../plan/metadata.ts';
import { planSlicesIncrementally } from '../plan/slices/incremental.ts';
import { hasStockSlices } from '../plan/slices/leftovers.ts';
import { planSlices, sliceUpkeep } from '../plan/slices/plan.ts';
import type { Write } from '../plan/write.ts';

export type KindName = Published['kind'];

export interface PublishedKind<T extends Published = Published> extends KindPlanner<T> {
  readonly name: KindName;
  /** Stock's name for the workqueue, so that its dashboards carry over. */
  readonly queueName: string;
  /** Stock's reason for the Event about writes that keep failing. */
  readonly failureReason: string;
  /** How long a huge Service waits between two costly syncs, for each of its backends. */
  readonly cooldownMsPerBackend: number;
  /** The API server deletes this kind together with its Service, possibly before our Service watch shows that. */
  readonly isDeletedWithService: boolean;
  mutationsIn(cluster: LiveCluster): Pick<MutationCache<T>, 'get' | 'track'>;
  ownWritesIn(cluster: LiveCluster): Pick<OwnWrites<T>, 'resource' | 'send'>;
  /** The Service's objects of this kind, apart from the slices of other managers. */
  objectsOf(service: Named, view: ClusterView): T[];
  upkeep(assessment: Assessment, mayPromote: boolean): Write<T>[];
  /** Whether what stock has left of the other kind is deleted once this kind has been written. */
  endsTakeOver(assessment: ManagedAssessment): boolean;
}

export const SLICE_KIND: PublishedKind<Slice> = {
  name: 'EndpointSlice',
  queueName: 'endpoint_slice',
  failureReason: 'FailedToUpdateEndpointSlices',
  cooldownMsPerBackend: 0.01,
  isDeletedWithService: false,
  mutationsIn: ({ mutations }) => mutations.slices,
  ownWritesIn: ({ ownWrites }) => ownWrites.slices,
  objectsOf: (service, view) => view.slicesOf(service).filter((slice) => managerOf(slice) !== 'other'),
  plan: planSlices,
  planIncrementally: planSlicesIncrementally,
  upkeep: sliceUpkeep,
  endsTakeOver: ({ annotated, settings }) => annotated && !settings.maintainsEndpoints,
};

export const ENDPOINTS_KIND: PublishedKind<Endpoints> = {
  name: 'Endpoints',
  queueName: 'endpoint',
  failureReason: 'FailedToUpdateEndpoint',
  // A huge Endpoints is truncated anyway, and is the most expensive write that the API server gets from us.
  cooldownMsPerBackend: 0.1,
  isDeletedWithService: true,
  mutationsIn: ({ mutations }) => mutations.endpoints,
  ownWritesIn: ({ ownWrites }) => ownWrites.endpoints,
  objectsOf: (service, view) => [view.endpoints(service) ?? []].flat(),
  plan: planEndpoints,
  planIncrementally: planEndpointsIncrementally,
  upkeep: endpointsUpkeep,
  endsTakeOver: ({ annotated, view, service }) => annotated && hasStockSlices(view, service),
};

export const PUBLISHED_KINDS = [SLICE_KIND, ENDPOINTS_KIND] as const;

export function otherKind({ name }: PublishedKind): PublishedKind {
  return name === SLICE_KIND.name ? ENDPOINTS_KIND : SLICE_KIND;
}

/** The changes that arrive during a cooldown share the next sync. A change that comes alone is still synced at once. */
export function cooldownMs({ cooldownMsPerBackend }: PublishedKind, backends = 0): number {
  return backends > 1_000 ? Math.min(backends * cooldownMsPerBackend, 500) : 0;
}
