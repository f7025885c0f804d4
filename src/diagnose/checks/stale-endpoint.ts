import type { Check } from '../check.ts';
import { some } from '../finding.ts';
import { publishedObjects } from '../published-objects.ts';

export const staleEndpoint: Check = {
  code: 'stale-endpoint',
  *find(subject) {
    const { assessment, inventory } = subject;
    // Without a single real pod in the files, the pods were probably not exported.
    const isSure = !inventory.offline || inventory.hasRealPods;
    for (const { object, stale, isAbandoned, deletion } of publishedObjects(subject)) {
      if (stale.length === 0) continue;
      yield {
        severity: isSure ? 'error' : 'warning',
        message: `${object.kind} ${object.name} lists ${some(stale)}.${isAbandoned ? ' The Service has no selector, so nothing updates it.' : ''}`,
        fix:
          assessment.action === 'manage'
            ? 'Check that the controller that manages it is running.'
            : `Delete it: ${deletion}`,
      };
    }
  },
};
