import { conditionOf, labelsOf, metaOf } from '../../model/fields.ts';
import type { Labels, Meta } from '../../model/objects.ts';
import type { Selector } from '../../model/selector.ts';
import { controllerOf, type Owner, type PodDetail } from './details.ts';
import { labelSelector } from './label-selector.ts';
import type { Reference } from './references.ts';
import { causeText } from './why-unready.ts';
import type { WireTemplate, WireWorkload } from './wire-details.ts';

export interface Workload extends Meta {
  readonly kind: string;
  readonly controller: Owner | undefined;
  readonly replicas: number;
  readonly selector: Selector | undefined;
  readonly podLabels: Labels;
  /** Not kept for a Deployment's ReplicaSets, which are many. */
  readonly template: WireTemplate | undefined;
  /** Why the workload cannot create pods, if its status says so. */
  readonly failure: string;
  /** A DaemonSet's count of the Nodes that should run its pod, and of those where it is ready. */
  readonly nodes: { readonly wanted: number; readonly ready: number } | undefined;
  /** The template is a custom resource's, to which its operator may add ports and labels. */
  readonly isPartial?: boolean;
}

/** An object of a kind that we do not know. Its operator may make pods. */
export interface CustomResource extends Reference {
  /** The sets of labels that the resource's spec gives to the objects that its operator makes. */
  readonly labelSets: readonly Labels[];
}

export function templateOf({ spec }: WireWorkload): WireTemplate | undefined {
  return spec?.template ?? spec?.jobTemplate?.spec?.template ?? undefined;
}

export function projectWorkload(kind: string, wire: WireWorkload): Workload {
  const template = templateOf(wire);
  const labels = template?.metadata?.labels;
  // Old API versions, and Jobs in manifests, leave the selector to be made from the template.
  const selector = labelSelector(wire.spec?.selector ?? labels ?? {});
  const controller = controllerOf(wire);
  const failure = conditionOf(wire.status?.conditions, 'ReplicaFailure');
  const wanted = wire.status?.desiredNumberScheduled;
  return {
    ...metaOf(wire),
    kind,
    controller,
    replicas: wire.spec?.replicas ?? wire.spec?.parallelism ?? 1,
    selector: selector.length > 0 ? selector : undefined,
    podLabels: labelsOf(labels),
    template: kind === 'ReplicaSet' && controller ? undefined : template,
    failure: failure?.status === 'True' ? causeText(failure) : '',
    nodes: wanted == null ? undefined : { wanted, ready: wire.status?.numberReady ?? 0 },
  };
}

export function isBatch({ kind }: { kind: string }): boolean {
  return kind === 'Job' || kind === 'CronJob';
}

export function runsToCompletion({ isHook, controller }: PodDetail): boolean {
  return isHook || (controller !== undefined && isBatch(controller));
}
