import type { Check } from '../check.ts';

export const loadBalancerPending: Check = {
  code: 'load-balancer-pending',
  *find({ service, causes }) {
    if (!service.awaitsBalancer) return;
    const cause = causes.whyNoBalancer(service);
    yield {
      severity: 'warning',
      message: `The load balancer has no address.${cause ? ` The last Warning Event says: ${cause}.` : ''}`,
      fix: cause
        ? 'Fix the cause that is quoted. Its controller retries by itself.'
        : 'Wait, if it is new. Otherwise check that a cloud controller, MetalLB or the like serves its loadBalancerClass.',
    };
  },
};
