// Compares what is published after an annotated history with what its Services ask for.
import { HAND_WRITTEN_IP } from './annotated-history.ts';
import { isBorrower } from './borrowing-history.ts';
import type { Client, Json } from './client.ts';
import {
  asksForRoles,
  hasAnyTypo,
  hasFailingName,
  hasTypo,
  intentOf,
  membersOf,
  wantedOf,
} from './intent.ts';
import { publishedObjects } from './oracle.ts';
import type { Outside } from './outside.ts';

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

/** Every address, whatever its conditions. */
export function listedIn({ subsets, endpoints }: Json): { ip: string; targetRef?: Json }[] {
  return [
    ...(subsets ?? []).flatMap(({ addresses = [], notReadyAddresses = [] }: Json) => [
      ...addresses,
      ...notReadyAddresses,
    ]),
    ...(endpoints ?? []).map(({ addresses, targetRef }: Json) => ({ ip: addresses[0], targetRef })),
  ];
}

/** The pods that get traffic from a consumer which ignores the conditions, and goes by each listed pod's own status. */
function reachedByPodStatus(object: Json, pods: Json[]) {
  const isReady = ({ status }: Json) => status.conditions?.[0].status === 'True';
  const ready = new Set(pods.filter(isReady).map(({ metadata }) => metadata.uid));
  return listedIn(object).flatMap((address) => (ready.has(address.targetRef?.uid) ? nameOf(address) : []));
}

export const nameOf = ({ ip, targetRef }: { ip: string; targetRef?: Json }): string => targetRef?.name ?? ip;

/**
 * Every dead or unselected address in what endpointer answers for. With `isAtRest`, also every backend that should
 * get traffic and does not.
 */
export async function audit(
  kube: Client,
  outside: Outside,
  namespace: string,
  scope: string,
  isAtRest: boolean,
) {
  const services = new Map((await kube.list('Service', namespace)).map((one) => [one.metadata.name, one]));
  const objects = await publishedObjects(kube, namespace);
  const pods = await kube.list('Pod', namespace);
  const objectsOf = (name: string) => objects.filter((object) => serviceOf(object) === name);
  const isGoverned = (name: string) =>
    intentOf(services.get(name)).isOptedIn &&
    !objectsOf(name).some((object) => object.kind === 'Endpoints' && isByHand(object));
  const faults: string[] = [];
  for (const name of new Set([...services.keys(), ...objects.map(serviceOf)])) {
    const service = services.get(name);
    // `auditBorrowers` judges these while they exist.
    if (service && isBorrower(name)) continue;
    const intent = intentOf(service);
    const own = objectsOf(name);
    const members = await membersOf(kube, outside, namespace, intent);
    for (const object of isGoverned(name) ? own.filter((one) => managerOf(one) === 'endpointer.dev') : []) {
      const routed = routedIn(object).map(nameOf);
      const reached = reachedByPodStatus(object, pods).filter((pod) => !routed.includes(pod));
      if (isAtRest && reached.length > 0)
        faults.push(
          `${object.kind} ${object.metadata.name} lists ${reached}, which a load balancer would use`,
        );
    }
    for (const object of own.filter((one) => isAnsweredFor(one, service, intent, scope))) {
      for (const route of routedIn(object)) {
        const member = members.find(
          ({ name, uid }) => name === nameOf(route) && uid === route.targetRef?.uid,
        );
        const isAlive =
          member && (member.healthy || intent['fail-open']) && !(route.ready && member.terminating);
        const isDemoted =
          asksForRoles(intent) && !hasAnyTypo(intent) && member?.tier === 0 && member.isPrimary === false;
        if (!isAlive || isDemoted || !member.ips.includes(route.ip))
          faults.push(
            `${object.kind} ${object.metadata.name} routes to ${nameOf(route)} at ${route.ip}, for ${JSON.stringify(intent)}`,
          );
      }
    }

    const other = intent['standbys-of'];
    const followed = intentOf(services.get(other));
    const canFollow =
      isGoverned(other) && followed.active && !hasTypo(followed, 'active') && !isInCycle(name, services);
    const isValid = !hasAnyTypo(intent) && (!other || canFollow);
    if (!isAtRest || !isGoverned(name) || !isValid || hasFailingName(intent, outside)) continue;
    const [inSlices, inEndpoints] = ['EndpointSlice', 'Endpoints'].map((kind) =>
      own
        .filter((object) => object.kind === kind)
        .flatMap(routedIn)
        .filter(({ ready }) => ready)
        .map(nameOf)
        .sort(),
    );
    const elsewhere = other ? objectsOf(other).flatMap(routedIn).map(nameOf) : [];
    // Behind a Service that asks for roles, the history decides which others are left out: rivals, and those that are silent.
    const isKept = (name: string) => !asksForRoles(followed) || inSlices.includes(name);
    const eligible = members.filter((member) => !elsewhere.includes(member.name) && isKept(member.name));
    const wanted = await wantedOf(kube, namespace, intent, eligible, inSlices);
    if (String(inSlices) !== String(wanted.sort()) || String(inEndpoints) !== String(wanted))
      faults.push(
        `${own.map((object) => `${object.metadata.name} (${managerOf(object)})`)} have [${inSlices}] and [${inEndpoints}], not [${wanted}], for ${JSON.stringify(intent)}`,
      );
  }
  return faults;
}

function isInCycle(first: string, services: Map<string, Json>) {
  const seen = new Set<string>();
  let name = first;
  for (; name && !seen.has(name); name = intentOf(services.get(name))['standbys-of']) seen.add(name);
  return name === first;
}

const isByHand = (endpoints: Json) => routedIn(endpoints).some(({ ip }) => ip === HAND_WRITTEN_IP);

function isAnsweredFor(object: Json, service: Json, intent: Json, scope: string) {
  if (managerOf(object) === 'endpointer.dev') return true;
  if (!intent.isOptedIn && !(scope === 'all' && intent.selector)) return false;
  if (object.kind === 'Endpoints') return !isByHand(object);
  const isStocks = managerOf(object) === 'endpointslice-controller.k8s.io';
  return isStocks && (scope === 'all' || object.metadata.ownerReferences[0].uid === service.metadata.uid);
}
