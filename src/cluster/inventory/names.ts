import type { Api } from '../../kube/client/api.ts';
import { ignoreForbidden } from '../../kube/errors.ts';
import type { Resource } from '../../kube/resource.ts';

const NAMES: Record<'namespaces' | 'services', Resource<string>> = {
  namespaces: { ...nameOnly('Namespace', 'namespaces'), clusterScoped: true },
  services: nameOnly('Service', 'services'),
};

function nameOnly(kind: string, plural: string): Resource<string> {
  return { apiVersion: 'v1', kind, plural, project: ({ metadata }) => metadata?.name ?? '' };
}

/** None, if the caller may not list them. */
export async function namesOf(api: Api, plural: keyof typeof NAMES, namespace?: string): Promise<string[]> {
  const names = new Set<string>();
  await api.list(NAMES[plural], { namespace }, (name) => void names.add(name)).catch(ignoreForbidden);
  return [...names].sort();
}

/** False too, if the caller may not ask. */
export async function isNamespaceMissing(api: Api, name: string): Promise<boolean> {
  const isMissing = api.get(NAMES.namespaces, { namespace: '', name }).then((found) => !found);
  return (await isMissing.catch(ignoreForbidden)) ?? false;
}
