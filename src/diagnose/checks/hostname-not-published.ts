import { type Check, ownersOf, podNames } from '../check.ts';
import { some, titleOf } from '../finding.ts';

export const hostnameNotPublished: Check = {
  code: 'hostname-not-published',
  *find({ service, live, assessment: { view } }) {
    if (service.clusterIP !== 'None') return;
    const anonymous = live.filter(({ pod }) => pod.subdomain === service.name && !pod.hostname);
    if (anonymous.length > 0) {
      yield {
        severity: 'note',
        message: `DNS has no name for ${podNames(anonymous)}: a subdomain is set, but no hostname.`,
        fix: 'If clients need a name for each pod, use a StatefulSet, or set spec.hostname.',
        culprits: ownersOf(anonymous),
      };
    }
    // A pod has only one subdomain. If that names another Service, this Service was not meant to give the pod a DNS name.
    const nameless = live.filter(
      ({ pod }) => pod.hostname && !view.service({ namespace: pod.namespace, name: pod.subdomain }),
    );
    if (nameless.length === 0) return;
    const subdomains = some(nameless.map(({ pod }) => `"${pod.subdomain}"`));
    yield {
      severity: 'warning',
      message: `DNS has no name for ${podNames(nameless)}: the subdomain is ${subdomains}, not "${service.name}".`,
      fix: `In ${some(ownersOf(nameless).map(titleOf))}, set serviceName (of a StatefulSet) or subdomain to ${service.name}.`,
      culprits: ownersOf(nameless),
    };
  },
};
