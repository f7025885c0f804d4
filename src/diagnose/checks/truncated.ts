import { buildSubsets } from '../../plan/endpoints/subsets.ts';
import { countAddresses, MAX_ADDRESSES } from '../../plan/endpoints/truncate.ts';
import { stockShare } from '../../plan/shares.ts';
import { plural } from '../../runtime/text.ts';
import type { Check } from '../check.ts';

export const truncated: Check = {
  code: 'truncated',
  *find({ assessment }) {
    const count =
      assessment.action === 'manage'
        ? countAddresses(buildSubsets(assessment.routing.adds ? stockShare(assessment) : assessment))
        : 0;
    if (count <= MAX_ADDRESSES) return;
    yield {
      severity: 'warning',
      message: `The Endpoints object holds only ${MAX_ADDRESSES} of ${plural(count, 'endpoint')}. The slices hold all.`,
      fix: 'Move whatever still reads Endpoints over to EndpointSlices.',
    };
  },
};
