import { groupBy } from '../../model/group.ts';
import { statedSelector } from '../../plan/routing.ts';
import { hasReason } from '../../plan/verdict.ts';
import { type Check, isIdleByDesign, ownersOf, podNames, type PodVerdict } from '../check.ts';
import { some, titleOf } from '../finding.ts';

export const noReadyPods: Check = {
  code: 'no-ready-pods',
  explainsOutage: true,
  *find(subject) {
    const { assessment, pods, live, workloads, causes } = subject;
    const [first] = live.length > 0 ? live : pods;
    if (!first || assessment.action !== 'manage' || !statedSelector(assessment.routing)) return;
    if (assessment.verdicts.some(({ state }) => state === 'ready')) return;
    // That is all there is to say, and port-not-found says it.
    if (live.length > 0 && live.every((verdict) => hasReason(verdict, 'no-ports'))) return;

    // Leases and secondary addresses exist only at run time.
    const isGuess = pods.every(({ pod, backend }) => pod.standIn && backend.healthy);
    const isWindingDown = isIdleByDesign(subject) && live.every(({ pod }) => pod.terminating);
    const reasons = [...groupBy(pods, (verdict) => causes.reasonFor(verdict))].map(
      ([reason, group]) => `${podNames(group)}: ${reason}.`,
    );
    const refusals = workloads.flatMap((workload) =>
      workload.failure ? ` ${titleOf(workload)} cannot add pods: ${workload.failure}.` : [],
    );
    yield {
      severity: isGuess || isWindingDown ? 'note' : 'error',
      message: `No selected pod is ready. ${some(reasons, 3, ' ')}${some(refusals, 1)}`,
      fix: isGuess ? 'Check again on the cluster.' : fixFor(first),
      isGuess,
      culprits: ownersOf(pods),
    };
  },
};

function fixFor({ pod }: PodVerdict): string {
  const logs = `kubectl logs ${pod.name} -n ${pod.namespace} --all-containers`;
  if (pod.whyUnready.includes('CrashLoopBackOff')) return `See why it exits: ${logs} --previous`;
  if (pod.whyUnready.includes('probes'))
    return `Correct the probe, or see why the program does not pass it: ${logs}`;
  return 'Remove that cause. A pod gets traffic as soon as it is ready.';
}
