// Reads the pod templates and labels of a custom resource, whose schema is unknown.
import { isMapping } from '../inventory/model/mapping.ts';
import type { WireTemplate } from '../inventory/model/wire-details.ts';
import { labelsOf } from '../model/fields.ts';
import type { Labels } from '../model/objects.ts';
import type { Manifest } from './documents.ts';
import { fitsShape } from './shape.ts';
import { WORKLOAD_SHAPE } from './shapes.ts';

/** Any custom resource with a pod template counts as a workload. A template of another shape is ignored, not refused. */
export function customWorkload(object: Manifest['object']): Manifest['object'] | undefined {
  const { spec } = object as { spec?: unknown };
  const template = findTemplate(spec, 3);
  if (!template || !isMapping(spec)) return undefined;
  const replicas = typeof spec['replicas'] === 'number' ? spec['replicas'] : undefined;
  const workload = { ...object, spec: { replicas, template }, status: undefined };
  return fitsShape(workload, WORKLOAD_SHAPE) ? workload : undefined;
}

/** Only a kind that is shaped like a Deployment, such as Argo's Rollout, makes its pods from the template alone. */
export function hasPartialTemplate(object: Manifest['object']): boolean {
  const { spec } = object as { spec?: unknown };
  return !(isMapping(spec) && isMapping(spec['selector']) && isMapping(spec['template']));
}

function findTemplate(value: unknown, depth: number): WireTemplate | undefined {
  if (!isMapping(value)) return undefined;
  const { spec } = value;
  if (isMapping(spec) && Array.isArray(spec['containers'])) return value;
  return depth > 0
    ? Object.values(value)
        .map((child) => findTemplate(child, depth - 1))
        .find(Boolean)
    : undefined;
}

/** Every set of labels in the resource's spec, each merged over the labels of its pod template. */
export function labelSetsIn(object: Manifest['object']): Labels[] {
  const { spec } = object as { spec?: unknown };
  const base = findTemplate(spec, 3)?.metadata?.labels;
  const sets: Labels[] = [];
  const visit = (value: unknown): void => {
    if (typeof value !== 'object' || value === null) return;
    for (const [key, child] of Object.entries(value)) {
      if ((key !== 'labels' && key !== 'podLabels') || !isMapping(child)) visit(child);
      else if (Object.values(child).every((label) => typeof label === 'string'))
        sets.push(labelsOf({ ...base, ...(child as Record<string, string>) }));
    }
  };
  visit(spec);
  return sets;
}
