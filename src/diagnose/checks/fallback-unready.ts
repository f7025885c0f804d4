import { fallback } from '../../plan/rules/fallback.ts';
import { canTakeOver } from '../../plan/verdict.ts';
import { byReason, type Check, ownersOf } from '../check.ts';

export const fallbackUnready: Check = {
  code: 'fallback-unready',
  *find(subject) {
    const { service, assessment, fallbacks, inventory } = subject;
    if (assessment.action !== 'manage' || !assessment.annotated || assessment.routing.frozen) return;
    const value = service.annotations.get(fallback.key);
    if (value === undefined || fallbacks.some(canTakeOver)) return;
    const isEmpty = fallbacks.length === 0;
    yield {
      // In manifests an empty fallback is only a note, because its pods may come from another chart.
      severity: isEmpty && inventory.offline && !inventory.hasRealPods ? 'note' : 'warning',
      message: `No fallback could take over. ${isEmpty ? `Beyond the Service's own pods, none matches ${value.trim()}.` : byReason(fallbacks, subject)}`,
      fix: "Give the fallback a ready pod that has the Service's ports.",
      culprits: ownersOf(fallbacks),
    };
  },
};
