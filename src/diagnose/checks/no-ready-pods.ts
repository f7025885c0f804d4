import { reasonText } from '../../cluster/inventory/verdict-text.ts';
import { groupBy } from '../../model/group.ts';
import { statedSelector } from '../../plan/routing.ts';
import { hasReason } from '../../plan/verdict.ts';
import { type Check, isIdleByDesign, podNames } from '../check.ts';
import { some } from '../finding.ts';

export const noReadyPods: Check = {
  code: 'no-ready-pods',
  *find(subject) {
    const { service, assessment, pods, live } = subject;
    const [first] = live.length > 0 ? live : pods;
    if (!first || assessment.action !== 'manage' || !statedSelector(assessment.routing)) return;
    if (assessment.verdicts.some(({ state }) => state === 'ready')) return;
    // That is all there is to say, and port-not-found says it.
    if (live.length > 0 && live.every((verdict) => hasReason(verdict, 'no-ports'))) return;

    // Leases and secondary addresses exist only at run time.
    const isGuess = pods.every(({ pod, backend }) => pod.standIn && backend.healthy);
    const isWindingDown = isIdleByDesign(subject) && live.every(({ pod }) => pod.terminating);
    const reasons = [...groupBy(pods, reasonText)].map(([reason, group]) => `${podNames(group)}: ${reason}.`);
    yield {
      severity: isGuess || isWindingDown ? 'note' : 'error',
      message: `No selected pod is ready. ${some(reasons, 3, ' ')}`,
      fix: isGuess
        ? 'Check again on the cluster.'
        : `Start with: kubectl describe pod ${first.pod.name} -n ${service.namespace}`,
    };
  },
};
