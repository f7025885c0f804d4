import { isDown } from '../../plan/backend.ts';
import { isReady } from '../../plan/verdict.ts';
import { type Check, nodeNames, podNames } from '../check.ts';

export const nodeNotReady: Check = {
  code: 'node-not-ready',
  *find({ live }) {
    const stranded = live.filter(({ state, backend }) => state !== 'left-out' && isDown(backend.node));
    if (stranded.length === 0) return;
    const risk = stranded.some(isReady) ? ', which still gets traffic' : '';
    yield {
      severity: 'warning',
      message: `Node ${nodeNames(stranded)} is not Ready, and runs ${podNames(stranded)}${risk}.`,
      fix: 'Bring back its kubelet, or drain the Node so that the pods are recreated on another Node.',
    };
  },
};
