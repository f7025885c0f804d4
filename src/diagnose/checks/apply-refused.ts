import type { ManifestCheck } from '../check.ts';
import { fullTitleOf } from '../finding.ts';

export const applyRefused: ManifestCheck = {
  code: 'apply-refused',
  find: (manifest) =>
    manifest.refusals.map(({ cause, isUncertain }) => ({
      severity: isUncertain ? 'warning' : 'error',
      message: `The API server ${isUncertain ? 'may' : 'would'} refuse ${fullTitleOf(manifest)}: ${cause}.`,
      fix: cause.includes('immutable')
        ? 'Keep that field as it is, or give the object a new name. The other manifests would be applied without this one.'
        : 'Correct the manifest. The others would be applied without this one.',
    })),
};
