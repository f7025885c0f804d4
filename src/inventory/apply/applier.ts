// Works out which tool manages an object, and so how the next apply will change it.
import type { DryRunPatch } from '../../kube/client/api.ts';
import { Annotation } from '../../model/keys.ts';
import { isMapping, type Mapping } from '../model/mapping.ts';
import { threeWayPatch } from './three-way.ts';

interface ManagedEntry {
  readonly manager?: string;
  readonly operation?: string;
  readonly subresource?: string;
  readonly fieldsV1?: Mapping;
}

export interface LiveObject extends Mapping {
  readonly metadata?: {
    readonly annotations?: Record<string, string>;
    readonly managedFields?: readonly ManagedEntry[];
  };
}

/** These tools report a conflict with another manager as an error. Argo CD and Flux take the field over. */
const YIELDING = ['kubectl', 'helm'];
const SERVER_SIDE_TOOLS = [...YIELDING, 'argocd-controller', 'kustomize-controller', 'helm-controller'];
const CLIENT_SIDE_HELM = ['helm', 'helm-controller'];

/** The request by which the object's present manager would apply the manifest. */
export function applyRequest(
  manifest: Mapping,
  live: LiveObject | undefined,
  isCustom: boolean,
): DryRunPatch {
  const serverSide = (fieldManager = 'kubectl'): DryRunPatch => ({
    type: 'application/apply-patch+yaml',
    patch: manifest,
    options: { fieldManager, force: !YIELDING.includes(fieldManager) },
  });
  const clientSide = (previous: unknown, fieldValidation: string): DryRunPatch => ({
    type: isCustom ? 'application/merge-patch+json' : 'application/strategic-merge-patch+json',
    patch: threeWayPatch(isMapping(previous) ? previous : {}, manifest, !isCustom),
    options: { fieldValidation },
  });
  if (!live) return serverSide();

  const entries = (live.metadata?.managedFields ?? []).filter(({ subresource }) => !subresource);
  const applied = entries.filter(({ operation }) => operation === 'Apply');
  const tool = applied.find(({ manager = '' }) => SERVER_SIDE_TOOLS.includes(manager));
  if (tool) return serverSide(tool.manager);
  const helm = entries.find(({ manager = '' }) => CLIENT_SIDE_HELM.includes(manager));
  if (helm) return clientSide(ownedPart(live, helm.fieldsV1 ?? {}), 'Ignore');
  const lastApplied = live.metadata?.annotations?.[Annotation.lastApplied];
  const pipeline = applied.find(({ fieldsV1 }) => fieldsV1?.['f:spec']);
  return pipeline && !lastApplied ? serverSide(pipeline.manager) : clientSide(parsed(lastApplied), 'Strict');
}

function parsed(json = '{}'): unknown {
  try {
    return JSON.parse(json);
  } catch {
    // Anyone can write the annotation. Without a usable one, an apply removes nothing.
    return {};
  }
}

/** The part of a value that one entry of managedFields names. Helm 3 keeps its last manifest in a Secret, which is not read. */
function ownedPart(value: unknown, fields: Mapping): unknown {
  const children = Object.entries(fields).flatMap(([name, child]) =>
    /^[fk]:/.test(name) && isMapping(child) ? { name: name.slice(2), child } : [],
  );
  if (children.length === 0) return value;
  if (isMapping(value))
    return Object.fromEntries(children.map(({ name, child }) => [name, ownedPart(value[name], child)]));
  const items = Array.isArray(value) ? value.filter(isMapping) : [];
  return children.flatMap(({ name, child }) => {
    const key = Object.entries(parsed(name) as Mapping);
    const item = items.find((one) => key.every(([field, wanted]) => one[field] === wanted));
    return item ? [ownedPart(item, child)] : [];
  });
}
