import { statedSelector } from '../../plan/routing.ts';
import { type Check, isBatch, isIdleByDesign } from '../check.ts';
import { some, titleOf } from '../finding.ts';

export const noMatchingPods: Check = {
  code: 'no-matching-pods',
  find(subject) {
    const { service, assessment, pods, workloads, nearMisses } = subject;
    const selector = assessment.action === 'manage' && statedSelector(assessment.routing);
    if (!selector || pods.length > 0) return [];
    const [workload] = workloads;
    if (!workload) return [nearMisses.explain(service, selector)];
    const names = some(workloads.map(titleOf));
    if (isIdleByDesign(subject)) {
      const state = workloads.some(isBatch) ? 'is not running' : 'is scaled to zero';
      return [{ severity: 'note', message: `${names} ${state}.`, fix: 'Nothing, if that is meant.' }];
    }
    const fix = `See why: kubectl describe ${workload.kind.toLowerCase()} ${workload.name} -n ${workload.namespace}`;
    // A DaemonSet may rightly fit no Node.
    const severity = workloads.every(({ kind }) => kind === 'DaemonSet') ? 'warning' : 'error';
    return [{ severity, message: `${names} matches, but has no pods.`, fix }];
  },
};
