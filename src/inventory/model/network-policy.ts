import { metaOf } from '../../model/fields.ts';
import type { ContainerPort, Meta } from '../../model/objects.ts';
import { formatSelector, type Selector } from '../../model/selector.ts';
import type { Loose } from '../../model/wire.ts';
import { labelSelector } from './label-selector.ts';
import type { WireLabelSelector, WireNetworkPolicy } from './wire-details.ts';

interface PortRange {
  /** Undefined stands for every port of the protocol. */
  readonly port: number | string | undefined;
  readonly endPort: number | undefined;
  readonly protocol: string;
}

export interface IngressRule {
  /** An empty list stands for every port. */
  readonly ports: readonly PortRange[];
  /** The allowed peers, in words. An empty list stands for anyone. */
  readonly peers: readonly string[];
}

export interface NetworkPolicy extends Meta {
  /** The pods that the policy isolates for ingress. Undefined if it governs only egress. */
  readonly isolates: Selector | undefined;
  readonly rules: readonly IngressRule[];
}

export function projectNetworkPolicy(wire: WireNetworkPolicy): NetworkPolicy {
  const { podSelector, policyTypes, ingress } = wire.spec ?? {};
  const governsIngress = !policyTypes?.length || policyTypes.includes('Ingress');
  return {
    ...metaOf(wire),
    isolates: governsIngress ? labelSelector(podSelector ?? {}) : undefined,
    rules: (ingress ?? []).map(({ ports, from }) => ({
      ports: (ports ?? []).map(({ port, endPort, protocol }) => ({
        port: port ?? undefined,
        endPort: endPort ?? undefined,
        protocol: protocol || 'TCP',
      })),
      peers: (from ?? []).map((peer) => peer.ipBlock?.cidr ?? peerText(peer)),
    })),
  };
}

function peerText(peer: Loose<Record<'podSelector' | 'namespaceSelector', WireLabelSelector>>): string {
  const among = (things: string, selector: WireLabelSelector): string => {
    const text = formatSelector(labelSelector(selector));
    return text ? `${things} with ${text}` : `all ${things}`;
  };
  const place = peer.namespaceSelector ? among('namespaces', peer.namespaceSelector) : 'its namespace';
  return `${among('pods', peer.podSelector ?? {})} in ${place}`;
}

/** `declared` are the ports of the pod, by which a rule's port names are resolved. */
export function opensPort(
  { ports }: IngressRule,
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

export function formatRule({ ports, peers }: IngressRule): string {
  const ranges = ports.map(
    ({ port = 'any', endPort, protocol }) => `${port}${endPort ? `-${endPort}` : ''}/${protocol}`,
  );
  return `${ranges.join(', ') || 'any port'} from ${peers.join(' or ') || 'anyone'}`;
}
