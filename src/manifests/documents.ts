import type { WireFullObject } from '../model/wire.ts';
import { UserError } from '../runtime/errors.ts';
import type { InputFile } from './files.ts';
import { splitDocuments } from './split.ts';
import { describeYamlError, lineOf, parseYaml, type Path } from './yaml.ts';

/** How many more values than it has characters a document may come to, once its aliases are expanded. */
export const MAX_ALIAS_GROWTH = 2_000_000;
const MAX_DEPTH = 100;
export const UNRENDERED =
  'this is an unrendered template; render it first, as in: helm template . | endpointer explain -f -';

export interface Manifest {
  readonly object: WireFullObject & { readonly apiVersion: string; readonly kind: string };
  /** Throws an error that names the file and the field's line. */
  readonly fail: (path: Path, cause: string) => never;
}

type Fail = Manifest['fail'];
type Mapping = Record<string, unknown>;

export function isMapping(value: unknown): value is Mapping {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Every object in a file, with Lists opened. `onProgress` gets the share of the file that is read. */
export function* manifestsOf(
  { name, text }: InputFile,
  onProgress?: (share: number) => void,
): Generator<Manifest> {
  for (const { start, end } of splitDocuments(text)) {
    const source = text.slice(start, end);
    const failAt = (line: number, cause: string): never => {
      const firstLine = text.slice(0, start).split(/\r\n?|\n/).length;
      throw new UserError(`${name}:${firstLine + line}: ${cause}`);
    };
    const fail: Fail = (path, cause) => failAt(lineOf(source, path), cause);
    const document = parse(
      source,
      failAt,
      onProgress && ((position) => onProgress((start + position) / text.length)),
    );
    if (document === null || document === undefined) continue;
    normalise(document, source.length + MAX_ALIAS_GROWTH, fail);
    yield* unpack(document, fail, {});
  }
}

function parse(
  source: string,
  failAt: (line: number, cause: string) => never,
  onProgress?: (position: number) => void,
): unknown {
  try {
    if (/^\s*\{/.test(source)) return JSON.parse(source);
  } catch {
    // It may be YAML in flow style. If not, the YAML parser is the one that can name the line.
  }
  try {
    return parseYaml(source, onProgress);
  } catch (error) {
    const { line, cause } = describeYamlError(error);
    // A template's directive often trips the parser only on a later line.
    const nearby = source.split('\n', line + 1).slice(-3);
    const directive = nearby.findIndex((text) => /^\s*(?:- |[^\s:]+:\s+)?\{[{%]/.test(text));
    if (directive >= 0) return failAt(line - (nearby.length - 1 - directive), UNRENDERED);
    return failAt(line, `not valid YAML or JSON: ${cause}`);
  }
}

/** Bounds aliases and depth, spots templates that happen to parse, and reads nulls as the API server does. */
function normalise(document: unknown, budget: number, fail: Fail): void {
  const path: PropertyKey[] = [];
  const visit = (value: unknown): void => {
    if (--budget < 0) fail([], `its aliases expand to over ${MAX_ALIAS_GROWTH} values, which is the limit`);
    if (typeof value !== 'object' || value === null) return;
    if (path.length > MAX_DEPTH) fail([], `it is nested over ${MAX_DEPTH} deep, which is the limit`);
    // `{{ x }}` reads as a mapping whose key is a mapping.
    if (Object.hasOwn(value, '[object Object]')) fail(path, UNRENDERED);
    if (Array.isArray(value) && value.includes(null))
      value.splice(0, Infinity, ...(value.filter((item) => item !== null) as unknown[]));
    const holdsStrings = path.at(-1) === 'annotations' || path.at(-1) === 'labels';
    for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      if (child === null && holdsStrings) (value as Mapping)[key] = '';
      path.push(key);
      visit(child);
      path.pop();
    }
  };
  visit(document);
}

/** The items of a typed list, such as a ServiceList, name no kind themselves. */
function* unpack(value: unknown, fail: Fail, inherited: Mapping): Generator<Manifest> {
  if (!isMapping(value)) return fail([], 'expected a Kubernetes object, with apiVersion and kind');
  const kind = value['kind'] ?? inherited['kind'];
  const apiVersion = value['apiVersion'] ?? inherited['apiVersion'];
  if (typeof kind !== 'string' || kind === '')
    return fail(['kind'], 'this is no Kubernetes object: it has no kind');
  const { items } = value;
  if (kind !== 'List' && !(kind.endsWith('List') && Array.isArray(items))) {
    if (typeof apiVersion !== 'string') return fail(['apiVersion'], 'this object has no apiVersion');
    yield { object: { ...value, apiVersion, kind }, fail };
    return;
  }
  if (items != null && !Array.isArray(items)) return fail(['items'], 'items: expected a list');
  for (const [index, item] of (items ?? []).entries()) {
    const failInItem: Fail = (path, cause) => fail(['items', index, ...path], cause);
    yield* unpack(
      item,
      failInItem,
      kind === 'List' ? {} : { apiVersion, kind: kind.slice(0, -'List'.length) },
    );
  }
}
