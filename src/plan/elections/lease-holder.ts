// Programs make a Lease identity from their host name, which is not always their pod's name.
import type { Pod } from '../../model/objects.ts';
import type { Backend } from '../backend.ts';
import type { ClusterView } from '../cluster-view.ts';

const MAX_HOSTNAME = 63;

/** What may follow a pod's name in an identity. A dash and a small number would name another pod of a StatefulSet. */
const SUFFIX = /^(?:$|_|-(?!\d{1,4}(?:$|[_.]|-[a-z]+-)))/;

/** The pods that fit the identity best. Unready pods count, or a ready pod with a similar name would be chosen. */
export function holdersAmong(backends: readonly Backend[], identity: string, view: ClusterView): Pod[] {
  const pods = backends.flatMap(({ pod }) => pod ?? []);
  const [head = ''] = identity.split('_', 1);
  const named = pods.filter(({ name }) => name === head);
  if (named.length > 0) return named;
  const fits = pods.map((pod) => (pod.finished ? 0 : fitOf(pod, identity)));
  const best = fits.reduce((most, fit) => Math.max(most, fit), 0);
  const holders = pods.filter((_, index) => best > 0 && fits[index] === best);
  return holders.filter((pod) => !namesAnother(head, best, pod, view));
}

/** How many characters at the start of the identity the pod's name, host name or Node explains. */
function fitOf(pod: Pod, identity: string): number {
  const hostname = pod.hostname || pod.name.slice(0, MAX_HOSTNAME).replace(/[-.]+$/, '');
  const nodeName = pod.hostNetwork ? pod.nodeName : '';
  const names = [pod.name, pod.hostnameOverride || hostname, nodeName, ...nodeName.split('.', 1)];
  // The cluster domain that follows these names is not known here, so only their start is compared.
  const qualified = [pod.subdomain && `${hostname}.${pod.subdomain}.${pod.namespace}.svc`, nodeName];
  const fitting = [
    ...names.filter((name) => identity.startsWith(name) && SUFFIX.test(identity.slice(name.length))),
    ...qualified.filter((name) => identity.startsWith(`${name}.`)),
  ];
  return Math.max(0, ...fitting.map(({ length }) => length));
}

/** Whether a longer start of the identity is the name of some other pod or Node. */
function namesAnother(head: string, fit: number, { namespace, nodeName }: Pod, view: ClusterView): boolean {
  // No object's name is longer than 253 characters.
  return [...head.slice(0, 254).matchAll(/[-.]|$/g)].some(({ index }) => {
    const name = head.slice(0, index);
    return (
      index > fit &&
      (view.pod({ namespace, name }) ?? (name === nodeName ? undefined : view.node(name))) !== undefined
    );
  });
}
