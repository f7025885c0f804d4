import type { Check } from '../check.ts';
import { some } from '../finding.ts';
import { examineObjects } from '../stale-objects.ts';

export const staleEndpoint: Check = {
  code: 'stale-endpoint',
  *find(subject) {
    const { assessment, inventory } = subject;
    // Without a single real pod in the files, the pods were probably not exported.
    const isSure = !inventory.offline || inventory.hasRealPods;
    for (const { object, stale, isAbandoned, deletion } of examineObjects(subject)) {
      if (stale.length === 0) continue;
      const remedy = (): string => {
        if (object.deleting)
          return `It is being deleted, and a finalizer holds it: ${some(object.finalizers)}.`;
        if (assessment.action === 'manage') return 'Check that the controller that manages it is running.';
        if (!deletion)
          return "Have its owner update it, and keep the object: its annotations may hold that program's state.";
        return isAbandoned ? `Delete it: ${deletion}` : 'Have its owner update it.';
      };
      yield {
        severity: isSure ? 'error' : 'warning',
        message: `${object.kind} ${object.name} lists ${some(stale)}.${isAbandoned ? ' The Service has no selector, so nothing updates it.' : ''}`,
        fix: remedy(),
      };
    }
  },
};
