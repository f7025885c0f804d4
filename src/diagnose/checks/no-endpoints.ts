import { pods } from '../../plan/sources/pods.ts';
import type { Check } from '../check.ts';
import { routesOf } from '../publication.ts';

export const noEndpoints: Check = {
  code: 'no-endpoints',
  explainsOutage: true,
  *find({ service, assessment, publication, inventory }) {
    if (assessment.action === 'manage' || service.type === 'ExternalName') return;
    if (!inventory.offline && !publication.kind) return;
    const routes = publication.objects.flatMap(routesOf);
    if (routes.some(({ ready }) => ready)) return;
    // Until the Service exists, nothing has had the chance to write for it.
    const isCertain = routes.length > 0 || (!inventory.offline && service.uid !== '');
    yield {
      severity: isCertain ? 'warning' : 'note',
      message: `The Service has no selector, and ${routes.length > 0 ? 'none of its published addresses is ready' : 'nothing is published for it'}.`,
      fix: `If an operator writes its endpoints, check that one. Otherwise set spec.selector or ${pods.key}, or write an EndpointSlice.`,
    };
  },
};
