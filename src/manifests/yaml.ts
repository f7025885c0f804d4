// YAML as kubectl reads it: version 1.1, where `yes` is true, and where a repeated key overrides.
import yaml from 'js-yaml';

export type Path = readonly PropertyKey[];

const TRUE = /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const INTEGER = /^[-+]?(?:0b[01_]+|0o[0-7_]+|0x[\da-fA-F_]+|\d[\d_]*)$/;

function integer(text: string): number {
  const digits = text.replace(/^[-+]|_/g, '');
  return (text.startsWith('-') ? -1 : 1) * Number(digits.replace(/^0(?=[0-7]+$)/, '0o'));
}

function scalar(name: string, pattern: RegExp, construct: (text: string) => unknown): yaml.Type {
  return new yaml.Type(`tag:yaml.org,2002:${name}`, {
    kind: 'scalar',
    resolve: (text: string) => pattern.test(text),
    construct,
  });
}

const SCHEMA = yaml.CORE_SCHEMA.extend({
  implicit: [
    scalar('bool', new RegExp(`${TRUE.source}|${FALSE.source}`), (text) => TRUE.test(text)),
    scalar('int', INTEGER, integer),
    scalar('merge', /^<<$/, (text) => text),
  ],
  // Any other tag is ignored.
  explicit: (['scalar', 'sequence', 'mapping'] as const).map(
    (kind) => new yaml.Type('', { kind, multi: true }),
  ),
});

// Merges copy keys while parsing, before the limit on aliases can be checked.
const OPTIONS = { schema: SCHEMA, json: true, maxTotalMergeKeys: 1_000_000 };

export function parseYaml(text: string, onProgress?: (position: number) => void): unknown {
  const listener = onProgress && ((_event: unknown, state: yaml.State): void => onProgress(state.position));
  return yaml.load(text, { ...OPTIONS, listener });
}

/** The line, from 0, and the cause. js-yaml's own message shows the text around it, which may be a Secret's. */
export function describeYamlError(error: unknown): { line: number; cause: string } {
  if (!(error instanceof yaml.YAMLException)) return { line: 0, cause: 'it is nested too deeply' };
  const quotesInput =
    /^(unidentified alias|unknown tag|cannot resolve a node|undeclared tag handle|tag name|unacceptable node kind)/;
  return { line: error.mark?.line ?? 0, cause: quotesInput.exec(error.reason)?.[1] ?? error.reason };
}

interface Child {
  readonly value: unknown;
  readonly line: number;
}

/** The line, from 0, of a field or of its nearest parent. It parses again, so that good input pays nothing. */
export function lineOf(text: string, path: Path): number {
  const childrenOf = new Map<unknown, Child[]>();
  const open: { line: number; children: Child[] }[] = [];
  const listener = (event: yaml.EventType, state: yaml.State): void => {
    if (event === 'open') return void open.push({ line: state.line, children: [] });
    const node = open.pop();
    const value: unknown = state.result;
    if (node && typeof value === 'object' && !childrenOf.has(value)) childrenOf.set(value, node.children);
    open.at(-1)?.children.push({ value, line: node?.line ?? state.line });
  };
  let node: unknown;
  try {
    node = yaml.load(text, { ...OPTIONS, listener });
  } catch {
    // Some JSON is not YAML. The document's first line has to do.
    return 0;
  }
  let line = childrenOf.get(node)?.[0]?.line ?? 0;
  for (const step of path) {
    const children = childrenOf.get(node) ?? [];
    const child =
      typeof step === 'number'
        ? children[step]
        : children.find(({ value }, index) => index % 2 === 0 && String(value) === step);
    line = child?.line ?? line;
    node = (node as Record<PropertyKey, unknown> | null | undefined)?.[step];
  }
  return line;
}
