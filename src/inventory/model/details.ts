// Fuller projections for the read-only commands. The controller holds none of this.
import { labelsOf, metaOf } from '../../model/fields.ts';
import { shared } from '../../model/intern.ts';
import { canonicalIp } from '../../model/ip.ts';
import { Annotation } from '../../model/keys.ts';
import type { Labels, Meta, Named, Node, Pod, Service } from '../../model/objects.ts';
import { longRunningContainers, projectNode, projectPod, projectService } from '../../model/project.ts';
import type { Dictionary, WireFullObject } from '../../model/wire.ts';
import { distinctReferences, podReferences, type Reference, volumeSecrets } from './references.ts';
import { READY, type Unreadiness, unreadinessOf } from './why-unready.ts';
import type {
  WireClaim,
  WireContainerDetail,
  WireNodeDetail,
  WirePersistentVolume,
  WirePodDetail,
  WireProbe,
  WireProbedContainer,
  WireReportedPod,
  WireServiceDetail,
  WireVolumeAttachment,
} from './wire-details.ts';

export interface Owner {
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
}

export interface PodDetail extends Pod, Unreadiness {
  readonly phase: string;
  readonly controller: Owner | undefined;
  /** The port numbers that the pod's probes call. */
  readonly probedPorts: readonly number[];
  readonly isHook: boolean;
  /** The kubelet makes the cluster's DNS Service the pod's resolver. */
  readonly usesClusterDns: boolean;
  /** Empty for a pod that was read as protobuf. */
  readonly references: readonly Reference[];
  /** The pod was made up from a workload's manifest. Its addresses and its status are not real. */
  readonly standIn: boolean;
}

/** The Node name of a stand-in whose template names no Node. */
export const STAND_IN_NODE = 'stand-in';

export const ALB_TARGET_TYPE = 'alb.ingress.kubernetes.io/target-type';
const GOOGLE_ENDPOINT_GROUPS = 'cloud.google.com/neg';

export interface NamespaceDetail extends Meta {
  readonly labels: Labels;
}

export interface RoledAddress {
  readonly ip: string;
  readonly role: string;
}

export interface ServiceDetail extends Service {
  readonly externalName: string;
  /** Which of the two traffic policies are `Local`. */
  readonly localPolicies: readonly ('internal' | 'external')[];
  /** The Service exists in a cluster as a LoadBalancer, and has no external address yet. */
  readonly awaitsBalancer: boolean;
  readonly albTargetType: string;
  /** The cloud load balancer that the Service itself asks for, if that one sends requests straight to pods. */
  readonly podBalancer: string | undefined;
  /** Google's Ingress controller would send requests straight to the pods. */
  readonly usesGoogleEndpointGroups: boolean;
  readonly addresses: readonly RoledAddress[];
}

export interface NodeDetail extends Node {
  readonly addresses: readonly RoledAddress[];
  readonly configSource: Named | undefined;
}

export interface VolumeClaim extends Meta {
  readonly volumeName: string;
}

export interface PersistentVolume extends Meta {
  readonly claim: Named | undefined;
  readonly secrets: readonly Reference[];
}

export interface VolumeAttachment extends Meta {
  readonly nodeName: string;
}

export function controllerOf({ metadata }: WireFullObject): Owner | undefined {
  const owner = metadata?.ownerReferences?.find(({ controller }) => controller);
  return owner && { kind: shared(owner.kind), name: shared(owner.name), uid: shared(owner.uid) };
}

export function podDetail(wire: WirePodDetail | WireReportedPod): PodDetail {
  const pod = projectPod(wire);
  // The pod is extended in place: with 10,000 pods, an object spread would take longer than the rest of the projection.
  return Object.assign(pod, pod.ready ? READY : unreadinessOf(wire), {
    phase: shared(wire.status?.phase),
    controller: controllerOf(wire),
    probedPorts: probedPorts(longRunningContainers(wire)),
    isHook: isHook(wire),
    usesClusterDns: usesClusterDns(wire.spec?.dnsPolicy || 'ClusterFirst', pod.hostNetwork),
    references: podReferences(wire as WirePodDetail),
    standIn: false,
  });
}

function usesClusterDns(dnsPolicy: string, hostNetwork: boolean): boolean {
  return dnsPolicy === 'ClusterFirstWithHostNet' || (dnsPolicy === 'ClusterFirst' && !hostNetwork);
}

/** Whether Helm or Argo CD runs the object only once, around a release or as a test. */
function isHook({ metadata }: WireFullObject): boolean {
  return [Annotation.helmHook, Annotation.argoHook].some((key) => metadata?.annotations?.[key]);
}

function probedPorts(containers: readonly (WireContainerDetail | WireProbedContainer)[]): number[] {
  const ports = [];
  for (const { readinessProbe, livenessProbe } of containers) {
    for (const probe of [readinessProbe, livenessProbe]) {
      const handler = probe && 'handler' in probe ? probe.handler : (probe as WireProbe | undefined);
      const port = (handler?.httpGet ?? handler?.tcpSocket ?? handler?.grpc)?.port;
      const number = typeof port === 'object' ? port?.intVal : port;
      if (number && typeof number === 'number') ports.push(number);
    }
  }
  return ports;
}

function roled(role: string, ips: readonly (string | null | undefined)[]): RoledAddress[] {
  return [...new Set(ips.map((ip) => canonicalIp(ip ?? '')))].filter(Boolean).map((ip) => ({ ip, role }));
}

export function serviceDetail(wire: WireServiceDetail): ServiceDetail {
  const { spec, status } = wire;
  const balancers = (status?.loadBalancer?.ingress ?? []).map(({ ip }) => ip);
  const service = projectService(wire);
  const annotations = wire.metadata?.annotations ?? {};
  const hasAddress = balancers.length > 0 || Boolean(spec?.externalIPs?.length);
  return {
    ...service,
    externalName: spec?.externalName ?? '',
    localPolicies: (['internal', 'external'] as const).filter(
      (side) => spec?.[`${side}TrafficPolicy`] === 'Local',
    ),
    awaitsBalancer: service.type === 'LoadBalancer' && service.uid !== '' && !hasAddress,
    albTargetType: annotations[ALB_TARGET_TYPE] ?? '',
    podBalancer: podBalancerOf(service, annotations),
    usesGoogleEndpointGroups: /"ingress"\s*:\s*true/.test(annotations[GOOGLE_ENDPOINT_GROUPS] ?? ''),
    addresses: [
      ...roled('cluster IP', [spec?.clusterIP, ...(spec?.clusterIPs ?? [])]),
      ...roled('external IP', spec?.externalIPs ?? []),
      ...roled('load balancer IP', balancers),
    ],
  };
}

function podBalancerOf({ type }: Service, annotations: Dictionary): string | undefined {
  if (annotations[GOOGLE_ENDPOINT_GROUPS]?.includes('exposed_ports'))
    return "Google's network endpoint group";
  const aws = (key: string): string | undefined =>
    annotations[`service.beta.kubernetes.io/aws-load-balancer-${key}`];
  const hasIpTargets = aws('nlb-target-type') === 'ip' || aws('type') === 'nlb-ip';
  return type === 'LoadBalancer' && hasIpTargets ? "AWS's network load balancer with IP targets" : undefined;
}

export function namespaceDetail(wire: WireFullObject): NamespaceDetail {
  return { ...metaOf(wire), labels: labelsOf(wire.metadata?.labels) };
}

export function nodeDetail(wire: WireNodeDetail): NodeDetail {
  const source = wire.spec?.configSource?.configMap;
  return {
    ...projectNode(wire),
    addresses: (wire.status?.addresses ?? []).flatMap(({ type, address }) => roled(type ?? '', [address])),
    configSource: source?.name ? { namespace: source.namespace ?? '', name: source.name } : undefined,
  };
}

export function projectClaim(wire: WireClaim): VolumeClaim {
  return { ...metaOf(wire), volumeName: wire.spec?.volumeName ?? '' };
}

export function projectPersistentVolume(wire: WirePersistentVolume): PersistentVolume {
  const { namespace, name } = wire.spec?.claimRef ?? {};
  return {
    ...metaOf(wire),
    claim: name ? { namespace: namespace ?? '', name } : undefined,
    secrets: distinctReferences(volumeSecrets(wire.spec ?? {}, namespace ?? '')),
  };
}

export function projectVolumeAttachment(wire: WireVolumeAttachment): VolumeAttachment {
  return { ...metaOf(wire), nodeName: wire.spec?.nodeName ?? '' };
}
