// Programs make a Lease identity from their host name, which is not always their pod's name.
import type { Pod } from '../../model/objects.ts';
import type { World } from '../world.ts';

const MAX_HOSTNAME = 63;

/** What may follow a name. A dash and a number is another pod of a StatefulSet. */
const SUFFIX = /^(?:$|_|-(?!\d{1,4}(?:$|[_.]|-[a-z]+-)))/;

/** The pods that the identity fits best. Unready ones count, or their namesake would be taken for the holder. */
export function holdersAmong(pods: readonly Pod[], identity: string, world: World): Pod[] {
  const [head = ''] = identity.split('_', 1);
  const named = pods.filter(({ name }) => name === head);
  if (named.length > 0) return named;
  const fits = pods.map((pod) => (pod.finished ? 0 : fitOf(pod, identity)));
  const best = fits.reduce((most, fit) => Math.max(most, fit), 0);
  const holders = pods.filter((_, index) => best > 0 && fits[index] === best);
  return holders.filter((pod) => !namesAnother(head, best, pod, world));
}

/** How many characters of the identity the pod accounts for. */
function fitOf(pod: Pod, identity: string): number {
  const hostname = pod.hostname || pod.name.slice(0, MAX_HOSTNAME).replace(/[-.]+$/, '');
  const nodeName = pod.hostNetwork ? pod.nodeName : '';
  const names = [pod.name, hostname, nodeName, ...nodeName.split('.', 1)];
  // The domain that follows these is not known here.
  const qualified = [pod.subdomain && `${hostname}.${pod.subdomain}.${pod.namespace}.svc`, nodeName];
  const fitting = [
    ...names.filter((name) => identity.startsWith(name) && SUFFIX.test(identity.slice(name.length))),
    ...qualified.filter((name) => identity.startsWith(`${name}.`)),
  ];
  return Math.max(0, ...fitting.map(({ length }) => length));
}

/** A longer part of the identity is the name of some other pod or Node. */
function namesAnother(head: string, fit: number, { namespace, nodeName }: Pod, world: World): boolean {
  // No object's name is longer than 253 characters.
  return [...head.slice(0, 254).matchAll(/[-.]|$/g)].some(({ index }) => {
    const name = head.slice(0, index);
    return (
      index > fit &&
      (world.pod({ namespace, name }) ?? (name === nodeName ? undefined : world.node(name))) !== undefined
    );
  });
}
