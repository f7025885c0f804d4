import yaml from 'js-yaml';
import type { Origin } from '../model/origin.ts';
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
  // Merges copy keys while parsing, before the limit on aliases can be checked.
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
  /** By document, where its last `kind` stands, if it has several. */
  readonly #secondKinds = new WeakMap<object, number>();

  constructor({ text, ...input }: InputFile) {
    this.#input = input;
    // kubectl also takes JSON objects that follow one another. No JSON string can hold `{"x`, and a lone CR
    // starts a line for the parser without counting as one of the file's.
    this.#text = /^[\s-]*\{/.test(text) ? text.replace(/\}(?=\s*\{\s*"\w)/g, '}\r--- ') : text;
    this.#lines = new Lines(this.#text);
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
    const listener = (event: yaml.EventType, { position, result }: yaml.State): void => {
      if (event === 'close') return close(result);
      open.push(position);
      onProgress?.(position / this.#text.length);
      // `{{ x }}` happens to be valid YAML: a mapping whose key is a mapping.
      directive.lastIndex = position;
      if (directive.test(this.#text)) this.#fail(directive.lastIndex, UNRENDERED);
    };
    try {
      return yaml.loadAll(this.#text, null, { ...OPTIONS, listener });
    } catch (error) {
      if (!(error instanceof yaml.YAMLException)) throw error;
      return this.#failToParse(error, open.at(-1) ?? error.mark.position);
    }
  }

  /** Returns what works it out, as most objects never need theirs. */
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

  /** Names the line of the field, or of its nearest parent. It parses again, so that good input pays nothing. */
  failAtField(document: number, path: Path, cause: string): never {
    const stream: Placed = { offset: 0, children: [] };
    const open = [stream];
    const listener = (event: yaml.EventType, { position, result }: yaml.State): void => {
      if (event === 'open') return void open.push({ offset: position, children: [] });
      const node = open.pop() as Placed;
      // In block context, the parser opens a flow collection twice.
      const [inner] = node.children;
      open
        .at(-1)
        ?.children.push(
          inner && inner.value === result ? inner : Object.assign(node, { value: result as unknown }),
        );
    };
    yaml.loadAll(this.#text, null, { ...OPTIONS, listener });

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

  #failToParse({ mark: { position }, reason }: yaml.YAMLException, nodeStart: number): never {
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
