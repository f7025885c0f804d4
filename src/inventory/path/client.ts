// The argument of `--from`, and the pods or the address that it stands for.
import { byName, keyOf } from '../../model/objects.ts';
import { isDnsLabel, isDnsName } from '../../model/selector-parser.ts';
import { UserError } from '../../runtime/errors.ts';
import { ipFromLog } from '../addresses.ts';
import { OTHER_NAMESPACES } from '../gaps.ts';
import type { Input } from '../input.ts';
import type { Inventory } from '../inventory.ts';
import { isTypeOf } from '../kinds.ts';
import { podDetail, type PodDetail } from '../model/details.ts';
import type { Workload } from '../model/workload.ts';
import { ownedPods, parseTypeAndName, type TypeAndName, workloadsNamed } from '../type-and-name.ts';
import { type Party, partyOf } from './parties.ts';

export type ClientName =
  | { readonly is: 'ip'; readonly ip: string }
  /** Without a namespace, the command's own is meant. */
  | ({ readonly is: 'object'; readonly namespace: string | undefined } & TypeAndName);

export function parseClient(text: string): ClientName {
  const ip = ipFromLog(text);
  if (ip) return { is: 'ip', ip };
  const parts = text.split('/');
  const namespace = parts.length === 3 ? parts.shift() : undefined;
  const [type, name = ''] = parts;
  if (parts.length !== 2 || !type || !isDnsName(name) || !isDnsLabel(namespace ?? 'default'))
    throw new UserError(
      `expected --from as TYPE/NAME, NAMESPACE/TYPE/NAME or an IP, such as pod/web-0 or shop/deploy/web, but got "${text}"`,
    );
  const object = parseTypeAndName(parts.join('/'));
  if (isTypeOf('Service', object.type))
    throw new UserError('a Service sends no requests: give --from a pod, a workload or an IP');
  return { is: 'object', namespace, ...object };
}

/** One party for each of the client's pods, with the running ones first. It is empty if the client does not exist. */
export function clientParties(client: ClientName, input: Input): Party[] {
  const { inventory } = input;
  if (client.is === 'ip') return [holderOf(client.ip, inventory)];
  const namespace = client.namespace ?? input.namespace;
  const owned = ownedPods(inventory, client, namespace);
  const live = owned.filter(({ finished }) => !finished);
  const templates = live.length > 0 ? [] : workloadsNamed(inventory, client, namespace).map(standInFor);
  const pods = [live, templates, owned].find(({ length }) => length > 0) ?? [];
  const namespaces = [...new Set(pods.map((pod) => pod.namespace))].sort();
  if (namespaces.length > 1)
    throw new UserError(
      `${titleOfClient(client)} exists in namespaces ${namespaces.join(', ')}: write --from NAMESPACE/TYPE/NAME`,
    );
  const rank = ({ running, terminating }: PodDetail): number => Number(!running || terminating);
  return pods.sort((a, b) => rank(a) - rank(b) || byName(a, b)).map((pod) => partyOfClient(pod, inventory));
}

export function titleOfClient(client: ClientName): string {
  return client.is === 'ip'
    ? client.ip
    : [client.namespace, client.type, client.name].filter(Boolean).join('/');
}

/** A stand-in goes by its workload, because no pod has its name. */
export function partyOfClient(pod: PodDetail, { owners }: Inventory): Party {
  const { kind, name } = pod.standIn ? owners.topOwnerOf(pod) : pod;
  return partyOf(pod, `${kind} ${keyOf({ namespace: pod.namespace, name })}`);
}

function standInFor({ kind, namespace, name, uid, podLabels, template }: Workload): PodDetail {
  const pod = podDetail({ metadata: { namespace, name }, spec: template?.spec });
  return { ...pod, labels: podLabels, controller: { kind, name, uid }, standIn: true };
}

function holderOf(ip: string, { stores, gaps }: Inventory): Party {
  const node = stores.nodes.list().find(({ addresses }) => addresses.some((own) => own.ip === ip));
  if (node) return { title: `Node ${node.name}`, ips: [ip], nodeName: node.name, isHost: true };
  const pod = stores.pods
    .list()
    .find((one) => !one.standIn && !one.finished && [one.ipv4, one.ipv6].includes(ip));
  if (pod) return { ...partyOf(pod), ips: [ip] };
  return {
    title: ip,
    ips: [ip],
    nodeName: '',
    isHost: false,
    mayBePod: gaps.hides('pods', OTHER_NAMESPACES),
  };
}
