import { isBatch } from '../../inventory/model/workload.ts';
import type { Selector } from '../../model/selector.ts';
import { statedSelector } from '../../plan/routing.ts';
import { type Check, isIdleByDesign, type Subject, unlessCovered } from '../check.ts';
import { type Problem, some, titleOf } from '../finding.ts';

export const noMatchingPods: Check = {
  code: 'no-matching-pods',
  explainsOutage: true,
  *find(subject) {
    const { assessment, pods } = subject;
    const selector = assessment.action === 'manage' && statedSelector(assessment.routing);
    if (selector && pods.length === 0) yield unlessCovered(subject, whyNone(subject, selector));
  },
};

function whyNone(subject: Subject, selector: Selector): Problem {
  const { service, workloads, nearMisses, causes } = subject;
  if (workloads.length === 0) return nearMisses.explain(service, selector);
  const names = some(workloads.map(titleOf));
  if (isIdleByDesign(subject)) {
    const state = workloads.some(isBatch) ? 'is not running' : 'is scaled to zero';
    return {
      severity: 'note',
      message: `${names} ${state}.`,
      fix: 'Scale it up, unless it is meant to have no pods.',
      culprits: workloads,
    };
  }
  const cause = workloads.map((workload) => causes.whyNoPods(workload)).find(Boolean);
  // A DaemonSet without pods may be intended, because no Node may fit it.
  const isDaemon = !cause && workloads.every(({ kind }) => kind === 'DaemonSet');
  const guess = isDaemon
    ? 'Check its nodeSelector, affinity and tolerations.'
    : 'It reports no failure. Check that its controller is running.';
  return {
    severity: isDaemon ? 'warning' : 'error',
    message: `${names} matches, but has no pods.${cause ? ` ${cause}.` : ''}`,
    fix: cause ? 'Fix the cause that is quoted. Its controller retries by itself.' : guess,
    culprits: workloads,
  };
}
