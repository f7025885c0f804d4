import { hasReason } from '../../plan/verdict.ts';
import { type Check, nodeNames, podNames } from '../check.ts';

export const nodeMissing: Check = {
  code: 'node-missing',
  *find({ live }) {
    const homeless = live.filter((verdict) => hasReason(verdict, 'node-missing'));
    if (homeless.length === 0) return;
    yield {
      severity: 'warning',
      message: `Node ${nodeNames(homeless)} does not exist, so ${podNames(homeless)} must not be in the slices.`,
      fix: 'Register the Node again, or delete the pods so that they are recreated on another Node.',
    };
  },
};
