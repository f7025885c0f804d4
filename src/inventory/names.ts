import type { Api } from '../kube/client/api.ts';
import { ignoreForbidden } from '../kube/errors.ts';
import type { WireObject } from '../model/wire.ts';
import { jsonResource } from './kinds.ts';

const nameOf = ({ metadata }: WireObject): string => metadata?.name ?? '';
const NAMES = {
  namespaces: { ...jsonResource('v1', 'Namespace', nameOf), clusterScoped: true as const },
  services: jsonResource('v1', 'Service', nameOf),
};

/** Returns no names if the caller may not list them. */
export async function namesOf(api: Api, plural: keyof typeof NAMES, namespace?: string): Promise<string[]> {
  const names = new Set<string>();
  await api.list(NAMES[plural], { namespace }, (name) => void names.add(name)).catch(ignoreForbidden);
  return [...names].sort();
}

export interface MissingNamespace {
  readonly name: string;
  /** The namespaces that do exist, as far as the caller may list them. */
  readonly others: readonly string[];
}

/** Undefined if the namespace exists, or if the caller may not ask. */
export async function missingNamespace(
  api: Api,
  name: string | undefined,
): Promise<MissingNamespace | undefined> {
  if (name === undefined) return undefined;
  const isMissing = api.get(NAMES.namespaces, { namespace: '', name }).then((found) => !found);
  return (await isMissing.catch(ignoreForbidden))
    ? { name, others: await namesOf(api, 'namespaces') }
    : undefined;
}
