import yaml from 'js-yaml';
import { createScanner } from 'jsonc-parser';
import type { Origin } from '../inventory/model/origin.ts';
import { UserError } from '../runtime/errors.ts';
import type { InputFile } from './files.ts';
import { Lines } from './lines.ts';
import { SCHEMA } from './yaml-schema.ts';

export type Path = readonly PropertyKey[];

export const MAX_DEPTH = 100;
export const UNRENDERED =
  'this is an unrendered template; render it first, as in: helm template . | endpointer explain -f -';

const OPTIONS = {
  schema: SCHEMA,
  // A repeated key overrides, as in kubectl.
  json: true,
  maxDepth: MAX_DEPTH,
  // Merge keys need their own limit, because they copy while parsing, before the limit on aliases is checked.
  maxTotalMergeKeys: 1_000_000,
};

/** A node of a document, and where it starts. The children of a mapping are its keys and values in turn. */
interface Placed {
  readonly offset: number;
  readonly children: Placed[];
  value?: unknown;
}

/** A file of YAML or JSON documents. Its errors name a line and quote nothing, as the text may be a Secret's. */
export class YamlFile {
  readonly #input: Omit<InputFile, 'text'>;
  readonly #text: string;
  readonly #lines: Lines;
  /** Where each mapping with `metadata` starts. */
  readonly #starts = new WeakMap<object, number>();
  /** For a document with several `kind` keys, the offset of the last one. */
  readonly #secondKinds = new WeakMap<object, number>();

  constructor({ text, ...input }: InputFile) {
    this.#input = input;
    this.#text = text;
    this.#lines = new Lines(text);
  }

  documents(onProgress?: (share: number) => void): unknown[] {
    const open: number[] = [];
    const directive = /\s*\{[{%]/y;
    let rootKeys = { kind: [] as number[], metadata: [] as number[] };
    const close = (result: unknown): void => {
      const start = open.pop() ?? 0;
      if (open.length === 1 && (result === 'kind' || result === 'metadata')) rootKeys[result].push(start);
      if (typeof result !== 'object' || result === null) return;
      if ('metadata' in result && !this.#starts.has(result)) this.#starts.set(result, start);
      if (open.length > 0) return;
      const { kind, metadata } = rootKeys;
      if (kind.length > 1 && metadata.length > 1) this.#secondKinds.set(result, kind.at(-1) ?? start);
      rootKeys = { kind: [], metadata: [] };
    };
    return this.#parse((event, position, result) => {
      if (event === 'close') return close(result);
      open.push(position);
      onProgress?.(position / this.#text.length);
      // `{{ x }}` happens to be valid YAML: a mapping whose key is a mapping.
      directive.lastIndex = position;
      if (directive.test(this.#text)) this.#fail(directive.lastIndex, UNRENDERED);
    }, open);
  }

  /** Returns a function that finds the object's origin, because most objects never need theirs. */
  locate(object: object): () => Origin {
    const { name, source, template } = this.#input;
    const start = this.#starts.get(object) ?? 0;
    return () => {
      const line = this.#lines.firstWithContent(start);
      return {
        file: name,
        line,
        isGenerated: source === 'generated',
        template: template ?? this.#lines.helmSourceAt(line),
      };
    };
  }

  secondKindLine(document: object): number | undefined {
    const offset = this.#secondKinds.get(document);
    return offset === undefined ? undefined : this.#lines.firstWithContent(offset);
  }

  /** Throws with the line of the field, or of its nearest parent. It parses again, so that valid input costs nothing. */
  failAtField(document: number, path: Path, cause: string): never {
    const stream: Placed = { offset: 0, children: [] };
    const open = [stream];
    this.#parse((event, position, result) => {
      if (event === 'open') return void open.push({ offset: position, children: [] });
      const node = open.pop() as Placed;
      // In block context, the parser opens a flow collection twice.
      const [inner] = node.children;
      open
        .at(-1)
        ?.children.push(inner && inner.value === result ? inner : Object.assign(node, { value: result }));
    });

    let node = stream.children[document];
    let offset = node?.offset ?? 0;
    for (const step of path) {
      const children = node?.children ?? [];
      const at =
        typeof step === 'number'
          ? step
          : children.findLastIndex(({ value }, index) => index % 2 === 0 && String(value) === step);
      offset = children[at]?.offset ?? offset;
      node = at < 0 ? undefined : children[typeof step === 'number' ? at : at + 1];
    }
    return this.#fail(offset, cause);
  }

  /** `open` holds the offsets of the nodes that are being parsed, for an error's message. */
  #parse(
    onNode: (event: yaml.EventType, offset: number, value: unknown) => void,
    open: readonly number[] = [],
  ): unknown[] {
    return startsOfParts(this.#text).flatMap((start, index, starts) => {
      const listener = (event: yaml.EventType, state: yaml.State): void =>
        onNode(event, start + state.position, state.result);
      try {
        return yaml.loadAll(this.#text.slice(start, starts[index + 1]), null, { ...OPTIONS, listener });
      } catch (error) {
        if (!(error instanceof yaml.YAMLException)) throw error;
        const position = start + error.mark.position;
        return this.#failToParse(error.reason, position, open.at(-1) ?? position);
      }
    });
  }

  #failToParse(reason: string, position: number, nodeStart: number): never {
    // A template's directive often trips the parser only on a later line.
    const lines = this.#text
      .slice(nodeStart, position + 2)
      .split('\n')
      .slice(-3);
    const directive = lines.findIndex((line) => /^\s*\{[{%]/.test(line));
    if (directive >= 0)
      return this.#fail(position + 2 - lines.slice(directive).join('\n').length, UNRENDERED);
    // The parser would quote an alias or a tag, which may be a password that lacks its quotes.
    const isProperty = /^\s*[*!&].*$/.test(this.#text.slice(nodeStart, position).trimEnd());
    const cause = isProperty
      ? 'an alias or tag cannot be used; put text that starts with *, ! or & in quotes'
      : reason;
    return this.#fail(position, `not valid YAML or JSON: ${cause}`);
  }

  #fail(offset: number, cause: string): never {
    throw new UserError(`${this.#input.name}:${this.#lines.at(offset)}: ${cause}`);
  }
}

/** kubectl also takes JSON objects that follow one another. YAML has no such stream, so each is parsed by itself. */
function startsOfParts(text: string): number[] {
  const [scanner, starts] = [createScanner(text, true), [0]];
  for (let depth = 0, objects = 0; ;) {
    scanner.scan();
    const offset = scanner.getTokenOffset();
    if (offset >= text.length || (depth === 0 && text[offset] !== '{')) return starts;
    if (depth === 0 && objects++ > 0) starts.push(offset);
    depth += text[offset] === '{' ? 1 : text[offset] === '}' ? -1 : 0;
  }
}
