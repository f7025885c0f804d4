import type { PodDetail } from '../../inventory/model/details.ts';
import { fallback } from '../../plan/rules/fallback.ts';
import { canTakeOver, hasReason, type Verdict } from '../../plan/verdict.ts';
import { byReason, type Check, isRealCluster, listensOn, type Subject } from '../check.ts';
import { type Problem, some } from '../finding.ts';

export const fallbackUnready: Check = {
  code: 'fallback-unready',
  *find(subject) {
    const { service, assessment, fallbacks, inventory } = subject;
    if (assessment.action !== 'manage' || assessment.routing.frozen) return;
    const value = service.annotations.get(fallback.key);
    const isInForce = assessment.annotated || assessment.routing.adds;
    if (value === undefined || !isInForce) return;
    const able = fallbacks.filter(canTakeOver);
    if (able.length > 0) {
      yield* onOtherPorts(subject, able);
      return;
    }
    // In manifests a missing fallback is only a note, because it may come from another chart.
    const mayBeElsewhere = !isRealCluster(subject) && !inventory.hasRealPods;
    const isOutOfSight = fallbacks.every(
      (verdict) =>
        hasReason(verdict, 'lender-unread') ||
        (mayBeElsewhere && hasReason(verdict, 'lender-missing', 'lender-empty')),
    );
    const isEmpty = fallbacks.length === 0;
    const pods = fallbacks.flatMap(({ backend }) => backend.pod ?? []);
    yield {
      severity: (isEmpty ? mayBeElsewhere : isOutOfSight) ? 'note' : 'warning',
      message: `No fallback could take over. ${isEmpty ? `Beyond the Service's own pods, none matches ${value.trim()}.` : byReason(fallbacks, subject)}`,
      fix: "Give the fallback a ready pod that has the Service's ports.",
      culprits: pods.map((pod) => ({ ...inventory.owners.topOwnerOf(pod), namespace: pod.namespace })),
    };
  },
};

/** A numeric targetPort is published for any pod, so fallback pods that listen elsewhere only seem able to take over. */
function* onOtherPorts(
  { service, inventory }: Subject,
  able: readonly Verdict<PodDetail>[],
): Iterable<Problem> {
  const pods = able.flatMap(({ backend: { pod, loan } }) =>
    pod && !loan && pod.ports.length > 0 && !service.ports.some((port) => listensOn(pod, port)) ? pod : [],
  );
  if (pods.length < able.length || service.ports.length === 0) return;
  const declared = some(
    pods.flatMap(({ ports }) => ports.map(({ port, protocol }) => `${port}/${protocol}`)),
  );
  yield {
    severity: 'warning',
    message: `The fallback's pods declare ${declared}, but would get requests on ${some(service.ports.map(({ targetPort }) => String(targetPort)))}.`,
    fix: 'Give the port one name in both workloads, and use that name as the targetPort.',
    culprits: pods.map((pod) => ({ ...inventory.owners.topOwnerOf(pod), namespace: pod.namespace })),
  };
}
