// Decides whether NetworkPolicies allow a connection, as their API defines it.
import { SelectorCache } from '../../indexes/selector-cache.ts';
import type { Inventory } from '../../inventory/inventory.ts';
import type { PodDetail } from '../../inventory/model/details.ts';
import {
  type Direction,
  type NetworkPolicy,
  opensPort,
  type Peer,
} from '../../inventory/model/network-policy.ts';
import { type Destination, ipIn, type Party } from '../../inventory/path/parties.ts';
import { POLICIES } from '../../inventory/path-kinds.ts';
import { type Family, familyOf, isInRanges } from '../../model/ip.ts';
import { fromKey } from '../../model/objects.ts';
import { matches } from '../../model/selector.ts';
import { fullTitleOf, some } from '../finding.ts';

export interface Ruling {
  readonly result: 'ok' | 'failed' | 'unknown';
  /** The policy that allows the connection, or else all that isolate the pod. */
  readonly policies: readonly NetworkPolicy[];
  readonly detail: string;
}

/** Whether a peer of a rule stands for a party. A string says why that cannot be told. */
type Match = boolean | string;

const HOST_NETWORK = 'the API leaves it to the network plugin how policies treat a pod on the host network';
const UNREAD_POD = 'the address may belong to a pod that could not be read';

export class Policies {
  readonly #inventory: Inventory;
  readonly #selectors = new SelectorCache();

  constructor(inventory: Inventory) {
    this.#inventory = inventory;
    for (const policy of inventory.stores.policies.list()) this.#selectors.set(policy, [policy.selector]);
  }

  get isEmpty(): boolean {
    return this.#selectors.size === 0;
  }

  /** The policies that select the pod in this direction. Most plugins ignore them for a pod on the host network. */
  selecting(pod: PodDetail, direction: Direction): NetworkPolicy[] {
    const keys = this.#selectors.selecting(pod).sort();
    return keys
      .flatMap((key) => this.#inventory.stores.policies.get(fromKey(key)) ?? [])
      .filter((policy) => policy[direction]);
  }

  /** The policies that certainly limit who reaches the pod. */
  isolating(pod: PodDetail): NetworkPolicy[] {
    return pod.hostNetwork ? [] : this.selecting(pod, 'ingress');
  }

  /** Egress is decided by the client's policies, and ingress by the destination's. A connection needs both. */
  ruleOn(direction: Direction, client: Party, destination: Destination): Ruling {
    const [own, other] = direction === 'egress' ? [client, destination.party] : [destination.party, client];
    const policies = own.pod ? this.selecting(own.pod, direction) : [];
    const ruling = (result: Ruling['result'], detail: string): Ruling => ({ result, policies, detail });
    if (!own.pod)
      return own.mayBePod ? ruling('unknown', UNREAD_POD) : ruling('ok', 'NetworkPolicies select only pods');
    if (this.#inventory.gaps.hides(POLICIES.resource.plural, own.pod.namespace))
      return ruling('unknown', `the NetworkPolicies of namespace ${own.pod.namespace} could not be read`);
    if (policies.length === 0) return ruling('ok', `no NetworkPolicy isolates the pod for ${direction}`);

    const doubts = [];
    for (const policy of policies) {
      const found = this.#matchesOf(policy, direction, other, destination);
      if (found.includes(true))
        return { result: 'ok', policies: [policy], detail: `${fullTitleOf(policy)} allows it` };
      doubts.push(...found.filter((match) => typeof match === 'string'));
    }
    const titles = some(policies.map(fullTitleOf));
    const doubt = doubts[0] ?? openQuestion(client, destination.party);
    return doubt
      ? ruling('unknown', `${titles} may forbid it, but ${doubt}`)
      : ruling(
          'failed',
          `the pod is isolated for ${direction} by ${titles}, and no rule allows this connection`,
        );
  }

  #matchesOf(
    policy: NetworkPolicy,
    direction: Direction,
    other: Party,
    { party, port, ip }: Destination,
  ): Match[] {
    return (policy[direction] ?? [])
      .filter((rule) => opensPort(rule, port, party.pod?.ports ?? []))
      .flatMap(({ peers }) =>
        peers.length === 0 ? true : peers.map((peer) => this.#match(peer, policy, other, familyOf(ip))),
      );
  }

  #match(peer: Peer, policy: NetworkPolicy, party: Party, family: Family): Match {
    if (peer.is === 'block') return isInBlock(peer, party, family);
    const { pod } = party;
    if (!pod || !matches(peer.pods, pod.labels)) return false;
    const isThere = peer.namespaces
      ? this.#inventory.selectsNamespace(peer.namespaces, pod.namespace)
      : pod.namespace === policy.namespace;
    if (isThere === undefined) return `the labels of namespace ${pod.namespace} are not known`;
    return isThere && (!pod.hostNetwork || HOST_NETWORK);
  }
}

function isInBlock(
  { range, except, text }: Extract<Peer, { is: 'block' }>,
  party: Party,
  family: Family,
): Match {
  if (!range || familyOf(range[0].toString()) !== family) return false;
  const ip = ipIn(family, party);
  if (ip) return isInRanges([range], ip) && !isInRanges(except, ip);
  // No one can know a pod's address beforehand, so a block of one address is meant for something else.
  if (!party.isHost && range[1] === (family === 'IPv4' ? 32 : 128)) return false;
  const isEverything = range[1] === 0 && except.length === 0;
  return isEverything || `it is not known whether the pod will have an address in ${text}`;
}

/** Why a connection that no rule allows may succeed all the same. */
function openQuestion(client: Party, server: Party): string | undefined {
  if ((client.isHost || server.isHost) && client.nodeName !== '' && client.nodeName === server.nodeName)
    return 'the API does not require policies to hold between a pod and its own Node';
  if (client.pod?.hostNetwork || server.pod?.hostNetwork) return HOST_NETWORK;
  if (client.mayBePod || server.mayBePod) return UNREAD_POD;
  const isItself = client.pod !== undefined && client.pod === server.pod && !client.pod.standIn;
  return isItself ? 'the API lets a pod reach itself' : undefined;
}
