// Compares what is published after a `BorrowingHistory` with what the docs promise. It shares no code with the product.
import { listedIn, managerOf, routedIn } from './audit.ts';
import { isBorrower } from './borrowing-history.ts';
import type { Client, Json } from './client.ts';

interface Offer {
  /** The UID of a pod or Node, or else an IP. */
  id: string;
  /** A pod's namespace and name, which a later pod can have too. */
  name?: string;
  ip: string;
  ready: boolean;
}

const idOf = ({ ip, targetRef }: Json): string => targetRef?.uid ?? ip;
const nameOf = ({ namespace, name }: Json): string => `${namespace}/${name}`;
const annotationOf = (service: Json, key: string): string | undefined =>
  service?.metadata.annotations?.[`endpointer.dev/${key}`];
const slicesOf = (kube: Client, namespace: string, name: string) =>
  kube.list('EndpointSlice', namespace, `kubernetes.io/service-name=${name}`);

/** Every borrower's faults at rest. Also notes in `seen` which situations came about, so that a blind audit shows. */
export async function auditBorrowers(kube: Client, namespace: string, seen: Set<string>) {
  const faults: string[] = [];
  const borrowers = (await kube.list('Service', namespace)).filter(({ metadata }) =>
    isBorrower(metadata.name),
  );
  for (const service of borrowers) {
    const { name, uid, annotations } = service.metadata;
    const fault = (text: string) =>
      faults.push(`${name} ${text}, for ${JSON.stringify([service.spec.selector, annotations])}`);
    const slices = (await slicesOf(kube, namespace, name)).filter(
      ({ metadata }) => metadata.ownerReferences?.[0].uid === uid,
    );
    const { wanted, selected } = await wantedOf(kube, service, seen);
    const ready = slices
      .flatMap(routedIn)
      .filter((route) => route.ready)
      .map(idOf);
    if (String(ready.sort()) !== String(wanted.sort())) fault(`routes to [${ready}], not [${wanted}]`);
    if (!service.spec.selector) continue;

    const ours = slices.filter((slice) => managerOf(slice) === 'endpointer.dev');
    const endpoints = await kube.get('Endpoints', namespace, name);
    for (const object of [
      ...slices.filter((slice) => !ours.includes(slice)),
      ...(endpoints ? [endpoints] : []),
    ]) {
      const listed = listedIn(object);
      const title = `${object.kind} ${object.metadata.name} (${managerOf(object)})`;
      if (ours.flatMap(listedIn).some(({ ip }) => listed.some((other) => other.ip === ip)))
        fault(`repeats an address of ${title}`);
      if (listed.some((address) => !selected.includes(idOf(address)))) fault(`has an addition in ${title}`);
    }
    if (ours.flatMap(routedIn).length > 0) seen.add('an addition beside a selector');
  }
  return faults;
}

async function wantedOf(kube: Client, service: Json, seen: Set<string>) {
  const { namespace } = service.metadata;
  const pairs = service.spec.selector && Object.entries(service.spec.selector).map((pair) => pair.join('='));
  const selector = pairs?.join() ?? annotationOf(service, 'spec-selector');
  const pods = (selector ? await kube.list('Pod', namespace, selector) : []).map(
    ({ metadata, status }): Offer => ({
      id: metadata.uid,
      name: nameOf(metadata),
      ip: status.podIP,
      ready: status.conditions?.[0].status === 'True' && !metadata.deletionTimestamp,
    }),
  );
  const uids = new Set((await kube.list('Pod', namespace)).map(({ metadata }) => metadata.uid));
  const lent = async (lenders: string[]) => {
    const offers = (
      await Promise.all(lenders.map((lender) => offersOf(kube, namespace, lender, seen)))
    ).flat();
    const present = [...pods, ...offers.filter(({ id }) => uids.has(id))];
    const isSuperseded = ({ id, name }: Offer) => present.some((one) => one.name === name && one.id !== id);
    return offers.filter((offer) => offer.ready && !isSuperseded(offer));
  };
  const address = annotationOf(service, 'addresses');
  const added = [
    ...(address ? [{ id: address, ip: address, ready: true }] : []),
    ...(await lent(annotationOf(service, 'services')?.split(',') ?? [])),
  ];
  const isNew = ({ id, ip }: Offer) => !pods.some((pod) => pod.id === id || (pairs && pod.ip === ip));
  let tier = [...pods.filter(({ ready }) => ready), ...added.filter(isNew)];
  for (const entry of annotationOf(service, 'fallback')?.split(';') ?? []) {
    if (tier.length > 0) break;
    tier = (await lent([entry.replace('service:', '')])).filter((offer) => !pairs || isNew(offer));
    if (tier.length > 0) seen.add('a fallback Service in use');
  }
  return { wanted: [...new Set(tier.map(({ id }) => id))], selected: pods.map(({ id }) => id) };
}

async function offersOf(kube: Client, home: string, lender: string, seen: Set<string>): Promise<Offer[]> {
  const [namespace, name] = lender.includes('/') ? lender.split('/') : [home, lender];
  const service = await kube.get('Service', namespace, name);
  const consents = namespace === home || ['*', home].includes(annotationOf(service, 'share-with') ?? '');
  if (namespace !== home) seen.add(consents ? 'consent' : 'a refusal');
  if (!service || !consents) return [];
  const slices = await slicesOf(kube, namespace, name);
  const objects = slices.length > 0 ? slices : [(await kube.get('Endpoints', namespace, name)) ?? {}];
  return objects.flatMap(routedIn).map((route) => ({
    id: idOf(route),
    name: route.targetRef && nameOf(route.targetRef),
    ip: route.ip,
    ready: route.ready,
  }));
}
