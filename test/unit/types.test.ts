import { relative } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';

const [WIRE, DETAILS] = ['src/model/wire.ts', 'src/inventory/model/wire-details.ts'];
const [MESSAGES, SHAPES] = ['src/cluster/messages.ts', 'src/manifests/shapes.ts'];
const { options } = ts.parseJsonConfigFileContent(
  ts.readConfigFile('tsconfig.json', ts.sys.readFile).config,
  ts.sys,
  '.',
);

const parsed = new Map();

/** The files in which the compiler finds an error, with `edits` laid over the tree. */
function broken(roots, edits) {
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => edits[relative('.', path)] ?? ts.sys.readFile(path);
  // Parsing the libraries' types is most of the work, so the files that no test edits are parsed only once.
  const parse = host.getSourceFile;
  host.getSourceFile = (path, ...rest) => {
    if (!path.includes('node_modules')) return parse(path, ...rest);
    if (!parsed.has(path)) parsed.set(path, parse(path, ...rest));
    return parsed.get(path);
  };
  const program = ts.createProgram(roots, options, host);
  return roots.filter((path) => program.getSemanticDiagnostics(program.getSourceFile(path)).length > 0);
}

test.each([
  ['a new field of the controller', WIRE, 'subdomain: string;', '$& priority: number;', [MESSAGES, SHAPES]],
  ['a field of another type', WIRE, 'subdomain: string;', 'subdomain: boolean;', [MESSAGES, SHAPES]],
  ['a field that has gone', WIRE, 'subdomain: string;', '', [MESSAGES, SHAPES]],
  [
    'a new field of the read-only commands',
    DETAILS,
    'serviceAccountName: string;',
    '$& hostPID: boolean;',
    [SHAPES],
  ],
])('the compiler notices %s', (_, file, text, replacement, expected) => {
  expect(broken([MESSAGES, SHAPES], { [file]: ts.sys.readFile(file).replace(text, replacement) })).toEqual(
    expected,
  );
});

test('the examples of a rule, a source and a check compile', () => {
  const blocks = [...ts.sys.readFile('docs/contributing.md').matchAll(/^```ts\n\/\/ (\S+)\n(.*?)^```/gms)];
  const examples = Object.fromEntries(blocks.map(([, path, code]) => [path, code]));
  expect([blocks.length, broken(Object.keys(examples), examples)]).toEqual([3, []]);
});
