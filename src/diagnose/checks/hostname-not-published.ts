import { type Check, podNames } from '../check.ts';
import { some } from '../finding.ts';

export const hostnameNotPublished: Check = {
  code: 'hostname-not-published',
  *find({ service, live, assessment: { world } }) {
    if (service.clusterIP !== 'None') return;
    // A pod has one subdomain. If another Service answers to it, this one was not meant to.
    const nameless = live.filter(
      ({ pod }) => pod.hostname && !world.service({ namespace: pod.namespace, name: pod.subdomain }),
    );
    if (nameless.length === 0) return;
    const subdomains = some(nameless.map(({ pod }) => `"${pod.subdomain}"`));
    yield {
      severity: 'warning',
      message: `DNS has no name for ${podNames(nameless)}: the subdomain is ${subdomains}, not "${service.name}".`,
      fix: `In ${some(nameless.map(({ owner }) => owner))}, set serviceName (of a StatefulSet) or subdomain to ${service.name}.`,
    };
  },
};
