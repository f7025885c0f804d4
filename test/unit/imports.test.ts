import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';

/** Each file of a folder with the project's files that it imports, for their types too. */
function importsIn(folder) {
  const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.ts'));
  return new Map(
    files
      .map((file) => join(folder, file))
      .map((path) => [
        path,
        ts
          .preProcessFile(readFileSync(path, 'utf8'))
          .importedFiles.map(({ fileName }) => join(dirname(path), fileName)),
      ]),
  );
}

/** Removes files that import none of the remaining ones until only circles, and what imports them, are left. */
function filesInCircles(imports) {
  const remaining = new Map(imports);
  for (;;) {
    const leaves = [...remaining].filter(([, imported]) => !imported.some((path) => remaining.has(path)));
    if (leaves.length === 0) return [...remaining.keys()];
    for (const [path] of leaves) remaining.delete(path);
  }
}

test('plan/ has no circle of imports', () => {
  const imports = importsIn('src/plan');
  expect(filesInCircles(imports)).toEqual([]);
  imports.get('src/plan/phases.ts').push('src/plan/assess.ts');
  expect(filesInCircles(imports)).toContain('src/plan/rules/active.ts');
});

test('in plan/, only the list of rules imports a rule', () => {
  const isRule = (path) => path.startsWith('src/plan/rules/') && !path.endsWith('/index.ts');
  const importers = [...importsIn('src/plan')].filter(([, imported]) => imported.some(isRule));
  expect(importers.map(([path]) => path)).toEqual(['src/plan/rules/index.ts']);
});
