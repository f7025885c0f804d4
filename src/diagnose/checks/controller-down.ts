import { whyDown } from '../../inventory/controllers.ts';
import type { Check } from '../check.ts';

export const controllerDown: Check = {
  code: 'controller-down',
  *find({ service, assessment, controller }) {
    if (controller.is !== 'down' || assessment.action !== 'manage') return;
    const { lease } = controller;
    const effect =
      assessment.routing.adds && !lease?.replacesStock
        ? 'Stock still publishes the selected pods, but what the annotations add is not kept current.'
        : 'Its endpoints are not kept current, and may lead to pods that are gone.';
    yield {
      severity: 'error',
      message: `The Service depends on endpointer, but ${whyDown(lease, service)}. ${effect}`,
      fix: lease
        ? `See why no replica runs: kubectl get deployment,pods -n ${lease.namespace}. If endpointer is gone for good, give the Service a spec.selector, and delete Lease ${lease.name} there.`
        : `Install endpointer, or add ${service.namespace} to the namespaces that it serves.`,
    };
  },
};
