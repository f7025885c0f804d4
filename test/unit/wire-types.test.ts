import { relative } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';

const [WIRE, DETAILS] = ['src/model/wire.ts', 'src/model/wire-details.ts'];
const [MESSAGES, SHAPES] = ['src/cluster/messages.ts', 'src/manifests/shapes.ts'];
const { options } = ts.parseJsonConfigFileContent(
  ts.readConfigFile('tsconfig.json', ts.sys.readFile).config,
  ts.sys,
  '.',
);

/** The files in which the compiler finds an error after this edit. */
function brokenBy(file, text, replacement) {
  const host = ts.createCompilerHost(options);
  host.readFile = (path) =>
    path.endsWith(file) ? ts.sys.readFile(path).replace(text, replacement) : ts.sys.readFile(path);
  const program = ts.createProgram([MESSAGES, SHAPES], options, host);
  const errors = [MESSAGES, SHAPES].flatMap((path) =>
    program.getSemanticDiagnostics(program.getSourceFile(path)),
  );
  return [...new Set(errors.map(({ file }) => relative('.', file.fileName)))];
}

test.each([
  ['a new field of the controller', WIRE, 'subdomain: string;', '$& priority: number;', [MESSAGES, SHAPES]],
  ['a field of another type', WIRE, 'subdomain: string;', 'subdomain: boolean;', [MESSAGES, SHAPES]],
  ['a field that has gone', WIRE, 'subdomain: string;', '', [MESSAGES, SHAPES]],
  [
    'a new field of the read-only commands',
    DETAILS,
    'hostNetwork: boolean;',
    '$& hostPID: boolean;',
    [SHAPES],
  ],
])('the compiler notices %s', (_, file, text, replacement, expected) => {
  expect(brokenBy(file, text, replacement)).toEqual(expected);
});
