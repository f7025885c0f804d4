import { isMapping, type Mapping } from '../inventory/model/mapping.ts';
import type { Origin } from '../inventory/model/origin.ts';
import type { WireFullObject } from '../model/wire.ts';
import type { InputFile } from './files.ts';
import { isPassedOver, mayHoldManifests, refuseUnprocessed } from './other-files.ts';
import { MAX_DEPTH, type Path, YamlFile } from './yaml.ts';

/** Once its aliases are expanded, a file may hold this many more values than it has characters. */
const MAX_ALIAS_GROWTH = 2_000_000;

export interface Manifest {
  readonly object: WireFullObject & { readonly apiVersion: string; readonly kind: string };
  /** Throws an error that names the file and the field's line. */
  readonly fail: (path: Path, cause: string) => never;
  readonly origin: () => Origin;
  readonly secondKindLine: number | undefined;
}

type Fail = Manifest['fail'];

/** Every object in a file, with the items of each List. Undefined for a file in a folder that holds something else. */
export function manifestsOf(input: InputFile, onProgress?: (share: number) => void): Manifest[] | undefined {
  if (!mayHoldManifests(input)) return undefined;
  const file = new YamlFile(input);
  const documents = file.documents(onProgress);
  if (isPassedOver(input, documents.filter(isMapping))) return undefined;
  const budget = { values: input.text.length + MAX_ALIAS_GROWTH };
  return documents.flatMap((document, index) => {
    if (document === null) return [];
    const fail: Fail = (path, cause) => file.failAtField(index, path, cause);
    normalise(document, budget, fail);
    return [...unpack(file, document, fail, {})];
  });
}

/** Bounds what aliases expand to, and reads nulls as the API server does. */
function normalise(document: unknown, budget: { values: number }, fail: Fail): void {
  const visit = (value: unknown, field: PropertyKey, depth: number): void => {
    if (--budget.values < 0)
      fail([], `its aliases expand to over ${MAX_ALIAS_GROWTH} values, which is the limit`);
    if (typeof value !== 'object' || value === null) return;
    if (depth > MAX_DEPTH) fail([], `it is nested over ${MAX_DEPTH} deep, which is the limit`);
    if (Array.isArray(value) && value.includes(null))
      for (const item of value.splice(0)) if (item !== null) value.push(item);
    const holdsStrings = field === 'annotations' || field === 'labels';
    for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      if (child === null && holdsStrings) (value as Mapping)[key] = '';
      visit(child, key, depth + 1);
    }
  };
  visit(document, '', 0);
}

/** The items of a typed list, such as a ServiceList, name no kind themselves. */
function* unpack(file: YamlFile, value: unknown, fail: Fail, inherited: Mapping): Generator<Manifest> {
  if (!isMapping(value)) return fail([], 'expected a Kubernetes object, with apiVersion and kind');
  refuseUnprocessed(value, fail);
  const kind = value['kind'] ?? inherited['kind'];
  const apiVersion = value['apiVersion'] ?? inherited['apiVersion'];
  if (typeof kind !== 'string' || kind === '')
    return fail(['kind'], 'this is no Kubernetes object: it has no kind');
  const { items } = value;
  if (kind !== 'List' && !(kind.endsWith('List') && Array.isArray(items))) {
    if (typeof apiVersion !== 'string') return fail(['apiVersion'], 'this object has no apiVersion');
    const [origin, secondKindLine] = [file.locate(value), file.secondKindLine(value)];
    yield { object: { ...value, apiVersion, kind }, fail, origin, secondKindLine };
    return;
  }
  if (items != null && !Array.isArray(items)) return fail(['items'], 'items: expected a list');
  for (const [index, item] of (items ?? []).entries()) {
    const failInItem: Fail = (path, cause) => fail(['items', index, ...path], cause);
    yield* unpack(
      file,
      item,
      failInItem,
      kind === 'List' ? {} : { apiVersion, kind: kind.slice(0, -'List'.length) },
    );
  }
}
