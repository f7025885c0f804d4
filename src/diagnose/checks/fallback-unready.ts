import { fallback } from '../../plan/rules/fallback.ts';
import { canTakeOver, hasReason } from '../../plan/verdict.ts';
import { byReason, type Check } from '../check.ts';

export const fallbackUnready: Check = {
  code: 'fallback-unready',
  *find(subject) {
    const { service, assessment, fallbacks, inventory } = subject;
    if (assessment.action !== 'manage' || assessment.routing.frozen) return;
    const value = service.annotations.get(fallback.key);
    const isInForce = assessment.annotated || assessment.routing.adds;
    if (value === undefined || !isInForce || fallbacks.some(canTakeOver)) return;
    // In manifests a missing fallback is only a note, because it may come from another chart.
    const mayBeElsewhere = inventory.offline && !inventory.hasRealPods;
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
