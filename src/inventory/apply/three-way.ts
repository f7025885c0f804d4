// The patch that `kubectl apply` and Helm 3 send: what the manifest says, and a deletion for what it no longer says.
import { isDeepStrictEqual } from 'node:util';
import { isMapping, type Mapping } from '../model/mapping.ts';

/** The keys by which a strategic merge patch pairs the items of a list. Any other list is replaced as a whole. */
const MERGE_KEYS = new Map([
  ...['containers', 'initContainers', 'env', 'volumes', 'imagePullSecrets', 'webhooks'].map(
    (list) => [list, 'name'] as const,
  ),
  ['volumeMounts', 'mountPath'],
  ['hostAliases', 'ip'],
  ['topologySpreadConstraints', 'topologyKey'],
]);

function mergeKeyOf(field: string, parent: string, kind: string): string | undefined {
  if (field !== 'ports') return MERGE_KEYS.get(field);
  if (/[cC]ontainers$/.test(parent)) return 'containerPort';
  return kind === 'Service' ? 'port' : undefined;
}

const mappingOf = (value: unknown): Mapping => (isMapping(value) ? value : {});
const itemsOf = (value: unknown): Mapping[] => (Array.isArray(value) ? value.filter(isMapping) : []);

/** `previous` is what the same tool applied last. Custom resources take only a plain merge patch, which is not strategic. */
export function threeWayPatch(previous: Mapping, wanted: Mapping, isStrategic: boolean): Mapping {
  const kind = String(wanted['kind']);
  const patchOf = (before: Mapping, after: Mapping, parent: string): Mapping => {
    const removed = Object.keys(before).filter((field) => !Object.hasOwn(after, field));
    const stated = Object.entries(after).flatMap(([field, value]): [string, unknown][] => {
      const key = isStrategic && Array.isArray(value) ? mergeKeyOf(field, parent, kind) : undefined;
      if (key) return listPatch(itemsOf(before[field]), itemsOf(value), field, key);
      return [[field, isMapping(value) ? patchOf(mappingOf(before[field]), value, field) : value]];
    });
    // A strategy and a volume are each one of several alternatives, so what the manifest omits must go.
    const isChoice =
      isStrategic && ['strategy', 'volumes'].includes(parent) && !isDeepStrictEqual(before, after);
    const kept = Object.keys(after).filter((field) => after[field] !== null);
    return Object.fromEntries([
      ...removed.map((field) => [field, null] as const),
      ...stated,
      ...(isChoice && kept.length > 0 ? [['$retainKeys', kept] as const] : []),
    ]);
  };
  const listPatch = (
    before: Mapping[],
    after: Mapping[],
    field: string,
    key: string,
  ): [string, unknown][] => {
    const [earlier, later] = [before, after].map((items) => new Map(items.map((item) => [item[key], item])));
    // A key can repeat, as port 53 does for TCP and UDP. Merging by it would then mix the two items up.
    if (!earlier || later?.size !== after.length || earlier.size < before.length)
      return [[field, [...after, { $patch: 'replace' }]]];
    const items = [
      ...after.map((item) => patchOf(earlier.get(item[key]) ?? {}, item, field)),
      ...before
        .filter((item) => !later.has(item[key]))
        .map((item) => ({ [key]: item[key], $patch: 'delete' })),
    ];
    return [[field, items]];
  };
  return patchOf(previous, wanted, '');
}
