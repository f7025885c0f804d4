// What to say of a name that leads nowhere.
import { isNamespaceMissing, namesOf } from '../cluster/inventory/names.ts';
import type { Api } from '../kube/client/api.ts';
import { Vocabulary } from '../model/spelling.ts';
import { remark } from './output.ts';

/** A sentence with a space before it, or nothing. */
export function suggestion(typed: string, known: readonly string[]): string {
  const [nearest] = new Vocabulary(known).lookAlikes(typed);
  return nearest === undefined ? '' : ` Did you mean "${nearest}"?`;
}

export function noSuch(kind: string, name: string, place: string, known: readonly string[]): string {
  return `There is no ${kind} "${name}" in ${place}.${suggestion(name, known)}`;
}

/** The API server lists a namespace that does not exist as an empty one. Returns whether it said so. */
export async function remarkOnMissingNamespace(api: Api, namespace: string | undefined): Promise<boolean> {
  if (namespace === undefined || !(await isNamespaceMissing(api, namespace))) return false;
  remark(
    `Namespace "${namespace}" does not exist.${suggestion(namespace, await namesOf(api, 'namespaces'))}`,
  );
  return true;
}
