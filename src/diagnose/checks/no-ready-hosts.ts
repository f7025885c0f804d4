import { formatSelector } from '../../model/selector.ts';
import { BY_A_RULE } from '../../plan/reason.ts';
import { watchedNodes } from '../../plan/routing.ts';
import { hasReason, isReady, type Verdict } from '../../plan/verdict.ts';
import {
  byReason,
  type Check,
  isBorrowed,
  isRealCluster,
  isUnpublishedYet,
  restsOnPolling,
  unlessCovered,
} from '../check.ts';

const lacksAddress = (verdict: Verdict): boolean =>
  verdict.backend.exclusion !== undefined && !hasReason(verdict, 'listed-by-stock', ...BY_A_RULE);

export const noReadyHosts: Check = {
  code: 'no-ready-hosts',
  explainsOutage: true,
  trustsProbes: true,
  *find(subject) {
    const { service, assessment, hosts, pods, causes } = subject;
    if (assessment.action !== 'manage') return;
    const { view, routing } = assessment;
    const nodeSelector = watchedNodes(routing);
    const lacksNodes = nodeSelector?.length && !hosts.some(({ backend }) => backend.target);
    const isServed = pods.some(isReady) || hosts.some(isReady);
    // A backend that lacks the ports is skipped, because port-not-found reports it.
    const failing = hosts.filter(
      (verdict) => !hasReason(verdict, 'no-ports') && (!isServed || lacksAddress(verdict)),
    );
    if (!lacksNodes && failing.length === 0) return;

    const goesByPublished = restsOnPolling(subject) || (nodeSelector !== undefined && !view.knowsNodes);
    const isOutOfSight = (verdict: Verdict): boolean =>
      hasReason(verdict, 'lender-unread') ||
      (!isRealCluster(subject) && hasReason(verdict, 'lender-missing', 'lender-empty'));
    const isGuess =
      (goesByPublished && isUnpublishedYet(subject)) || (!lacksNodes && failing.every(isOutOfSight));
    const isLent = !lacksNodes && failing.every(isBorrowed);
    const [some, none] = isLent
      ? ['Some of the named Services give no endpoint.', 'No backend of the named Services is ready.']
      : ['Some of the Nodes or addresses give no endpoint.', 'No Node or address is ready.'];
    const cause = goesByPublished && causes.whyUnpublished(service);
    const sentences = [
      isServed ? some : none,
      lacksNodes &&
        `No Node ${view.knowsNodes ? 'matches' : 'is published for'} ${formatSelector(nodeSelector)}.`,
      byReason(failing, subject),
      cause && `The last Warning Event says: ${cause}.`,
    ];
    const problem = {
      severity: isGuess ? 'note' : isServed ? 'warning' : 'error',
      message: sentences.filter(Boolean).join(' '),
      fix: isGuess
        ? 'Check again on the cluster, once this is applied.'
        : goesByPublished
          ? "Check that endpointer is running, that the operator has allowed this, and that endpointer's pods can resolve and reach the hosts."
          : isLent
            ? 'Correct the annotation, or run endpointer explain on the Service that it names.'
            : 'Correct the annotation, or bring the hosts back.',
      isGuess,
    } as const;
    yield isServed ? problem : unlessCovered(subject, problem);
  },
};
