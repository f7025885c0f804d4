import { distance } from 'fastest-levenshtein';
import { type Check, ownersOf, podNames, type PodVerdict, type Subject } from '../check.ts';
import { some, titleOf } from '../finding.ts';

/** A Service of such a name lets peers find each other by their addresses, which needs no name for each pod. */
const FOR_DISCOVERY = /discovery|gossip|memberlist|metrics/;

export const hostnameNotPublished: Check = {
  code: 'hostname-not-published',
  *find(subject) {
    const {
      service,
      live,
      assessment: { view },
    } = subject;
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
    if (nameless.length === 0 || !isMeantToName(subject, nameless)) return;
    const subdomains = some(nameless.map(({ pod }) => `"${pod.subdomain}"`));
    yield {
      severity: FOR_DISCOVERY.test(service.name) ? 'note' : 'warning',
      message: `DNS has no name for ${podNames(nameless)}: the subdomain is ${subdomains}, not "${service.name}".`,
      fix: `In ${some(ownersOf(nameless).map(titleOf))}, set serviceName (of a StatefulSet) or subdomain to ${service.name}.`,
      culprits: ownersOf(nameless),
    };
  },
};

/** False for a Service that gathers unlike workloads, as for gossip, or if another headless one fits the pods better. */
function isMeantToName({ service, live, inventory }: Subject, [first]: readonly PodVerdict[]): boolean {
  if (!first || live.some(({ pod }) => pod.subdomain !== first.pod.subdomain)) return false;
  const editsTo = (name: string): number => distance(name, first.pod.subdomain || first.owner.name);
  return !inventory
    .servicesSelecting(first.pod)
    .some(
      (id) => inventory.cluster.service(id)?.clusterIP === 'None' && editsTo(id.name) < editsTo(service.name),
    );
}
