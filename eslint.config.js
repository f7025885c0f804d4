import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** What each folder of src/ may import. docs/architecture.md gives the reasons. */
const mayImport = {
  model: [],
  runtime: [],
  plan: ['model'],
  indexes: ['model'],
  kube: ['model', 'runtime'],
  cluster: ['model', 'plan', 'indexes', 'kube', 'runtime'],
  polling: ['model', 'plan', 'indexes', 'runtime', 'cluster'],
  controller: ['model', 'plan', 'indexes', 'runtime', 'kube', 'cluster', 'polling'],
  inventory: ['model', 'plan', 'indexes', 'runtime', 'kube', 'cluster'],
  manifests: ['model', 'runtime', 'inventory'],
  dial: ['model', 'runtime', 'kube', 'inventory'],
  diagnose: ['model', 'plan', 'indexes', 'runtime', 'inventory', 'dial'],
  lookups: ['model', 'plan', 'runtime', 'cluster', 'inventory'],
};
const layers = [...Object.keys(mayImport), 'cli'];

const importDirections = Object.entries(mayImport).map(([layer, allowed]) => ({
  files: [`src/${layer}/**`],
  rules: {
    'no-restricted-imports': [
      'error',
      {
        patterns: [
          {
            regex: `^(\\.\\./)+(${layers.filter((other) => other !== layer && !allowed.includes(other)).join('|')})/`,
            message: `src/${layer} may import: ${allowed.join(', ') || 'no other layer'}.`,
          },
        ],
      },
    ],
  },
}));

export default defineConfig(
  { ignores: ['dist', 'e2e-logs'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { files: ['**/*.js'], languageOptions: { globals: { process: 'readonly' } } },
  {
    files: ['src/**'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-non-null-assertion': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
      eqeqeq: ['error', 'always', { null: 'ignore' }],
    },
  },
  importDirections,
);
