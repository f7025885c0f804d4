// What an annotated history must end in, worked out from the docs. It shares no code with the product, and
// leaves the matching of selectors to the API server.
import { NETWORK_STATUS, TYPOS } from './annotated-history.ts';
import type { Client, Json } from './client.ts';
import { publishedObjects } from './oracle.ts';

export const serviceOf = ({ kind, metadata }: Json): string =>
  kind === 'Endpoints' ? metadata.name : metadata.labels?.['kubernetes.io/service-name'];

export const managerOf = ({ kind, metadata }: Json): string | undefined =>
  metadata.labels?.[`${kind === 'Endpoints' ? 'endpoints' : 'endpointslice'}.kubernetes.io/managed-by`];

/** The addresses that can get traffic. */
export function routedIn({ subsets, endpoints }: Json): { ip: string; targetRef?: Json; ready: boolean }[] {
  const inSubsets = (subsets ?? []).flatMap((subset: Json) => subset.addresses ?? []);
  const inSlice = (endpoints ?? []).filter(({ conditions }: Json) => conditions.ready || conditions.serving);
  return [
    ...inSubsets.map((address: Json) => ({ ...address, ready: true })),
    ...inSlice.map(({ addresses, targetRef, conditions }: Json) => ({
      ip: addresses[0],
      targetRef,
      ready: conditions.ready,
    })),
  ];
}

/**
 * Every dead or unselected address in what endpointer answers for. With `isAtRest`, also every pod that should
 * get traffic and does not.
 */
export async function audit(kube: Client, namespace: string, scope: string, isAtRest: boolean) {
  const services = new Map((await kube.list('Service', namespace)).map((one) => [one.metadata.name, one]));
  const objects = await publishedObjects(kube, namespace);
  const faults: string[] = [];
  for (const name of new Set([...services.keys(), ...objects.map(serviceOf)])) {
    const service = services.get(name);
    const intent = intentOf(service);
    const own = objects.filter((object) => serviceOf(object) === name);
    const answered = own.filter((object) => isAnsweredFor(object, service, intent, scope));
    const selector = intent.selector === TYPOS.selector ? '' : intent.selector;
    const pods = selector === undefined ? [] : await kube.list('Pod', namespace, selector);
    const alive = pods.filter((pod) => isHealthy(pod, intent) && ipsOf(pod, intent).length > 0);
    for (const object of answered) {
      for (const { ip, targetRef, ready } of routedIn(object)) {
        const pod = alive.find(({ metadata }) => metadata.uid === targetRef?.uid);
        if (!pod || !ipsOf(pod, intent).includes(ip) || (ready && pod.metadata.deletionTimestamp))
          faults.push(
            `${object.kind} ${object.metadata.name} routes to ${targetRef?.name} at ${ip}, for ${JSON.stringify(intent)}`,
          );
      }
    }
    const isHandWritten = own.some((object) => object.kind === 'Endpoints' && isByHand(object));
    const isValid = Object.keys(TYPOS).every((key) => intent[key] !== TYPOS[key]);
    if (!isAtRest || !intent.isOptedIn || isHandWritten || !isValid) continue;

    const lasting = alive
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .map(({ metadata }) => metadata.name);
    const holder =
      intent.active?.startsWith('lease/') && (await holderOf(kube, namespace, intent.active.slice(6)));
    const [inSlices, inEndpoints] = ['EndpointSlice', 'Endpoints'].map((kind) =>
      own
        .filter((object) => object.kind === kind)
        .flatMap(routedIn)
        .filter(({ ready }) => ready)
        .map(({ targetRef }) => targetRef?.name)
        .sort(),
    );
    const wanted =
      intent.active === 'sticky'
        ? [inSlices[0] ?? lasting[0]].filter(Boolean)
        : lasting.filter((pod) => !intent.active || pod === holder);
    if (String(inSlices) !== String(wanted.sort()) || String(inEndpoints) !== String(wanted))
      faults.push(
        `${own.map((object) => `${object.metadata.name} (${managerOf(object)})`)} have [${inSlices}] and [${inEndpoints}], not [${wanted}], for ${JSON.stringify(intent)}`,
      );
  }
  return faults;
}

function intentOf(service: Json): Json {
  if (service?.spec.selector)
    return { selector: String(Object.entries(service.spec.selector).map((pair) => pair.join('='))) };
  const values = Object.keys(TYPOS).map((key) => [
    key,
    service?.metadata.annotations?.[`endpointer.dev/${key}`],
  ]);
  return { ...Object.fromEntries(values), isOptedIn: values[0][1] !== undefined };
}

const isByHand = (endpoints: Json) => routedIn(endpoints).some(({ targetRef }) => !targetRef);

function isAnsweredFor(object: Json, service: Json, intent: Json, scope: string) {
  if (managerOf(object) === 'endpointer.dev') return true;
  if (!intent.isOptedIn && !(scope === 'all' && intent.selector)) return false;
  if (object.kind === 'Endpoints') return !isByHand(object);
  const isStocks = managerOf(object) === 'endpointslice-controller.k8s.io';
  return isStocks && (scope === 'all' || object.metadata.ownerReferences[0].uid === service.metadata.uid);
}

function isHealthy({ status }: Json, intent: Json) {
  const containers = (status.containerStatuses ?? []).filter(({ ready }: Json) => ready);
  const wanted = intent['ready-containers'];
  if (!wanted) return status.conditions?.[0].status === 'True';
  return containers.some(({ name }: Json) => name === wanted || wanted === TYPOS['ready-containers']);
}

function ipsOf({ metadata, status }: Json, { network }: Json): string[] {
  const secondary = metadata.annotations?.[NETWORK_STATUS]?.match(/10\.50\.\d+\.\d+/g) ?? [];
  return !network ? [status.podIP] : network === TYPOS.network ? [status.podIP, ...secondary] : secondary;
}

async function holderOf(kube: Client, namespace: string, name: string) {
  const spec = (await kube.get('Lease', namespace, name))?.spec;
  const isHeld = spec && Date.parse(spec.renewTime) + spec.leaseDurationSeconds * 1000 > Date.now();
  return isHeld && spec.holderIdentity?.split('_')[0];
}
