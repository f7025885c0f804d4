import type { ManifestCheck } from '../check.ts';
import { titleOf } from '../finding.ts';

export const missingSeparator: ManifestCheck = {
  code: 'missing-separator',
  *find(manifest) {
    const line = manifest.secondKindLine;
    if (line === undefined) return;
    yield {
      severity: 'warning',
      message: `"kind" appears twice in one document, the second time at line ${line}. Only ${titleOf(manifest)} counts, and the object before it is lost.`,
      fix: 'Put a line of --- between the two objects.',
    };
  },
};
