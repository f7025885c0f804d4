import { listedAddresses } from '../../plan/rows.ts';
import { pods } from '../../plan/sources/pods.ts';
import type { Check } from '../check.ts';

export const noEndpoints: Check = {
  code: 'no-endpoints',
  explainsOutage: true,
  *find({ service, assessment, publication, inventory }) {
    if (assessment.action === 'manage' || service.type === 'ExternalName') return;
    if (!inventory.offline && !publication.kind) return;
    const listed = publication.objects.flatMap(listedAddresses);
    if (listed.some(({ ready }) => ready)) return;
    // For a Service that exists only as a manifest, no controller has had the chance to write endpoints yet.
    const isCertain = listed.length > 0 || (publication.kind !== undefined && service.uid !== '');
    yield {
      severity: isCertain ? 'warning' : 'note',
      message: `The Service has no selector, and ${listed.length > 0 ? 'none of its published addresses is ready' : 'nothing is published for it'}.`,
      fix: `If an operator writes its endpoints, check that operator. Otherwise set spec.selector or ${pods.key}, or write an EndpointSlice.`,
    };
  },
};
