import { statedSelector } from '../../plan/routing.ts';
import { hasReason, isReady } from '../../plan/verdict.ts';
import {
  byReason,
  type Check,
  isIdleByDesign,
  isUnpublishedYet,
  ownersOf,
  type PodVerdict,
  restsOnPolling,
  unlessCovered,
} from '../check.ts';
import { some, titleOf } from '../finding.ts';

export const noReadyPods: Check = {
  code: 'no-ready-pods',
  explainsOutage: true,
  trustsProbes: true,
  *find(subject) {
    const { assessment, pods, live, hosts, workloads } = subject;
    const [first] = live.length > 0 ? live : pods;
    if (!first || assessment.action !== 'manage' || !statedSelector(assessment.routing)) return;
    if (pods.some(isReady) || hosts.some(isReady)) return;
    // If every pod lacks the ports, port-not-found reports the whole cause.
    if (live.length > 0 && live.every((verdict) => hasReason(verdict, 'no-ports'))) return;

    // Manifests cannot show Leases, secondary addresses or roles, which exist only at run time.
    const isUnasked =
      assessment.observed.length === 0 && restsOnPolling(subject) && isUnpublishedYet(subject);
    const isGuess =
      pods.every(({ pod, backend }) => pod.standIn && backend.healthy) ||
      (isUnasked && pods.some(({ backend }) => backend.healthy));
    const isWindingDown = isIdleByDesign(subject) && live.every(({ pod }) => pod.terminating);
    const refusals = workloads.flatMap((workload) =>
      workload.failure ? ` ${titleOf(workload)} cannot add pods: ${workload.failure}.` : [],
    );
    yield unlessCovered(subject, {
      severity: isGuess || isWindingDown ? 'note' : 'error',
      message: `No selected pod is ready. ${byReason(pods, subject)}${some(refusals, 1)}`,
      fix: isGuess ? 'Check again on the cluster.' : fixFor(first),
      isGuess,
      culprits: ownersOf(pods),
    });
  },
};

function fixFor({ pod }: PodVerdict): string {
  const logs = `kubectl logs ${pod.name} -n ${pod.namespace} --all-containers`;
  if (pod.unreadyCause === 'crash-loop') return `See why it exits: ${logs} --previous`;
  if (pod.unreadyCause === 'probes')
    return `Correct the probe, or see why the program does not pass it: ${logs}`;
  return 'Fix that cause. A pod gets traffic as soon as it is ready.';
}
