import type { ManifestCheck } from '../check.ts';

export const unknownField: ManifestCheck = {
  code: 'unknown-field',
  find: ({ misspellings }) =>
    misspellings.map(({ field, meant }) => ({
      severity: 'error',
      message: `A Service has no field ${field}. The API server refuses it, or drops it.`,
      fix: `Write ${meant}.`,
    })),
};
