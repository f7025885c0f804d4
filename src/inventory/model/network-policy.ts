import { metaOf } from '../../model/fields.ts';
import { type Cidr, parseCidr } from '../../model/ip.ts';
import type { ContainerPort, Meta } from '../../model/objects.ts';
import { formatSelector, type Selector } from '../../model/selector.ts';
import { labelSelector } from './label-selector.ts';
import type { WireNetworkPolicy, WirePolicyPeer, WirePolicyPort } from './wire-details.ts';

export type Direction = 'ingress' | 'egress';

interface PortRange {
  /** Undefined stands for every port of the protocol. */
  readonly port: number | string | undefined;
  readonly endPort: number | undefined;
  readonly protocol: string;
}

export type Peer =
  /** `range` is undefined if the text is no CIDR. Such a block matches nothing. */
  | {
      readonly is: 'block';
      readonly range: Cidr | undefined;
      readonly except: readonly Cidr[];
      readonly text: string;
    }
  /** Without `namespaces`, the pods are those of the policy's own namespace. */
  | { readonly is: 'pods'; readonly pods: Selector; readonly namespaces: Selector | undefined };

export interface PolicyRule {
  /** An empty list stands for every port. */
  readonly ports: readonly PortRange[];
  /** An empty list stands for anyone. */
  readonly peers: readonly Peer[];
}

/** The rules of a direction are undefined if the policy does not isolate its pods in that direction. */
export interface NetworkPolicy extends Meta, Readonly<Record<Direction, readonly PolicyRule[] | undefined>> {
  readonly kind: 'NetworkPolicy';
  readonly selector: Selector;
}

export function projectNetworkPolicy(wire: WireNetworkPolicy): NetworkPolicy {
  const { podSelector, policyTypes, ingress, egress } = wire.spec ?? {};
  // These are the API server's defaults. An empty list of egress rules does not isolate.
  const types = policyTypes?.length ? policyTypes : ['Ingress', ...(egress?.length ? ['Egress'] : [])];
  return {
    ...metaOf(wire),
    kind: 'NetworkPolicy',
    selector: labelSelector(podSelector ?? {}),
    ingress: types.includes('Ingress')
      ? (ingress ?? []).map(({ ports, from }) => ruleOf(ports, from))
      : undefined,
    egress: types.includes('Egress') ? (egress ?? []).map(({ ports, to }) => ruleOf(ports, to)) : undefined,
  };
}

function ruleOf(
  ports: readonly WirePolicyPort[] | null | undefined,
  peers: readonly WirePolicyPeer[] | null | undefined,
): PolicyRule {
  return {
    ports: (ports ?? []).map(({ port, endPort, protocol }) => ({
      port: port ?? undefined,
      endPort: endPort ?? undefined,
      protocol: protocol || 'TCP',
    })),
    peers: (peers ?? []).map(peerOf),
  };
}

function peerOf({ ipBlock, podSelector, namespaceSelector }: WirePolicyPeer): Peer {
  if (!ipBlock)
    return {
      is: 'pods',
      pods: labelSelector(podSelector ?? {}),
      namespaces: namespaceSelector ? labelSelector(namespaceSelector) : undefined,
    };
  const [cidr, except] = [ipBlock.cidr ?? '', ipBlock.except ?? []];
  return {
    is: 'block',
    range: parseCidr(cidr),
    except: except.map(parseCidr).filter((range) => range !== undefined),
    text: except.length > 0 ? `${cidr} except ${except.join(', ')}` : cidr,
  };
}

/** `declared` are the ports of the destination pod, by which a rule's port names are resolved. */
export function opensPort(
  { ports }: PolicyRule,
  target: Pick<ContainerPort, 'port' | 'protocol'>,
  declared: readonly ContainerPort[],
): boolean {
  const covers = ({ port, endPort }: PortRange): boolean =>
    typeof port === 'string'
      ? declared.some(
          (own) => own.name === port && own.port === target.port && own.protocol === target.protocol,
        )
      : port === undefined || (target.port >= port && target.port <= (endPort ?? port));
  return ports.length === 0 || ports.some((range) => range.protocol === target.protocol && covers(range));
}

export function formatIngressRule({ ports, peers }: PolicyRule): string {
  const ranges = ports.map(
    ({ port = 'any', endPort, protocol }) => `${port}${endPort ? `-${endPort}` : ''}/${protocol}`,
  );
  return `${ranges.join(', ') || 'any port'} from ${peers.map(formatPeer).join(' or ') || 'anyone'}`;
}

function formatPeer(peer: Peer): string {
  if (peer.is === 'block') return peer.text;
  const among = (things: string, selector: Selector): string =>
    selector.length > 0 ? `${things} with ${formatSelector(selector)}` : `all ${things}`;
  const place = peer.namespaces ? among('namespaces', peer.namespaces) : 'its namespace';
  return `${among('pods', peer.pods)} in ${place}`;
}

/** The peers of all of a policy's rules, in both directions. */
export function peersOf({ ingress = [], egress = [] }: NetworkPolicy): Peer[] {
  return [...ingress, ...egress].flatMap(({ peers }) => peers);
}
