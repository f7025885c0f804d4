import { withheldHints } from '../../plan/slices/plan.ts';
import type { Check } from '../check.ts';

export const hintsWithheld: Check = {
  code: 'hints-withheld',
  *find({ assessment, live, hosts }) {
    if (assessment.action !== 'manage' || !assessment.view.knowsNodes) return;
    if (live.length + hosts.length === 0 || live.some(({ pod }) => pod.standIn)) return;
    const reason = withheldHints(assessment);
    if (!reason) return;
    yield {
      severity: 'warning',
      message: `Topology hints are withheld: ${reason}.`,
      fix: 'Label every Node with topology.kubernetes.io/zone. With topology-mode Auto, add replicas or use trafficDistribution.',
    };
  },
};
