// Fuller projections for the read-only commands. The controller holds none of this.
import { conditionOf, labelsOf, metaOf } from './fields.ts';
import { shared } from './intern.ts';
import { canonicalIp } from './ip.ts';
import { networksOf } from './network-status.ts';
import type { Labels, Meta, Named, Node, Pod, Service } from './objects.ts';
import { longRunningContainers, projectNode, projectPod, projectService } from './project.ts';
import { distinctReferences, podReferences, type Reference, volumeSecrets } from './references.ts';
import { type Requirement, type Selector, selectorFromPairs } from './selector.ts';
import type {
  WireClaim,
  WireContainerStatusDetail,
  WireLabelSelector,
  WireNodeDetail,
  WirePersistentVolume,
  WirePodDetail,
  WireServiceDetail,
  WireTemplate,
  WireVolumeAttachment,
  WireWorkload,
} from './wire-details.ts';
import type { WireFullObject } from './wire.ts';

export interface Owner {
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
}

export interface PodDetail extends Pod {
  readonly phase: string;
  readonly hostNetwork: boolean;
  readonly controller: Owner | undefined;
  /** '' for a Ready pod. */
  readonly whyUnready: string;
  readonly references: readonly Reference[];
  /** Made up from a manifest. Its addresses and its status are not real. */
  readonly standIn: boolean;
}

export interface RoledAddress {
  readonly ip: string;
  readonly role: string;
}

export interface ServiceDetail extends Service {
  readonly addresses: readonly RoledAddress[];
}

export interface NodeDetail extends Node {
  readonly addresses: readonly RoledAddress[];
  readonly configSource: Named | undefined;
}

export interface Workload extends Meta {
  readonly kind: string;
  readonly controller: Owner | undefined;
  readonly replicas: number;
  readonly selector: Selector | undefined;
  readonly podLabels: Labels;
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

function controllerOf({ metadata }: WireFullObject): Owner | undefined {
  const owner = metadata?.ownerReferences?.find(({ controller }) => controller);
  return owner && { kind: shared(owner.kind), name: shared(owner.name), uid: shared(owner.uid) };
}

export function podDetail(wire: WirePodDetail): PodDetail {
  const pod = projectPod(wire);
  return {
    ...pod,
    phase: shared(wire.status?.phase),
    hostNetwork: wire.spec?.hostNetwork === true,
    controller: controllerOf(wire),
    whyUnready: pod.ready ? '' : whyUnready(wire),
    references: podReferences(wire),
    standIn: false,
  };
}

/** Every address that the pod has or claims, on any network. */
export function ipsOfPod(pod: Pod): string[] {
  const networks = networksOf(pod);
  const secondary = typeof networks === 'string' ? [] : networks.flatMap(({ ips }) => ips);
  return [...new Set([pod.ipv4, pod.ipv6, ...secondary])].filter(Boolean);
}

function whyUnready(pod: WirePodDetail): string {
  const { spec, status } = pod;
  const explained = (type: string | null | undefined): string => {
    const { reason, message } = conditionOf(status?.conditions, type) ?? {};
    const text = [reason, message].filter(Boolean).join(': ');
    return text && ` (${text})`;
  };
  if (conditionOf(status?.conditions, 'PodScheduled')?.status === 'False') {
    return `it is not scheduled${explained('PodScheduled')}`;
  }
  const running = new Set(longRunningContainers(pod).map(({ name }) => name));
  const initialising = (status?.initContainerStatuses ?? []).filter(
    ({ name, ready, state }) => !ready && (running.has(name) || state?.terminated?.exitCode !== 0),
  );
  const unready = (status?.containerStatuses ?? []).filter(({ ready }) => !ready);
  const gates = (spec?.readinessGates ?? []).flatMap(({ conditionType: type }) => {
    const gate = conditionOf(status?.conditions, type);
    return gate?.status === 'True'
      ? []
      : [`readiness gate ${type} is ${gate?.status ?? 'not set'}${explained(type)}`];
  });
  const reasons = [
    ...initialising.map((container) => `init ${containerProblem(container)}`),
    ...unready.map(containerProblem),
    ...gates,
  ];
  return reasons.join('; ') || `its Ready condition is not True${explained('Ready')}`;
}

function containerProblem({ name, state }: WireContainerStatusDetail): string {
  if (state?.waiting) return `container ${name} is waiting: ${state.waiting.reason ?? 'no reason given'}`;
  if (state?.terminated) {
    const { exitCode, reason } = state.terminated;
    return `container ${name} exited with code ${exitCode}${reason ? ` (${reason})` : ''}`;
  }
  return `container ${name} is not ready: its probes have not passed`;
}

function roled(role: string, ips: readonly (string | null | undefined)[]): RoledAddress[] {
  return [...new Set(ips.map((ip) => canonicalIp(ip ?? '')))].filter(Boolean).map((ip) => ({ ip, role }));
}

export function serviceDetail(wire: WireServiceDetail): ServiceDetail {
  const { spec, status } = wire;
  const balancers = (status?.loadBalancer?.ingress ?? []).map(({ ip }) => ip);
  return {
    ...projectService(wire),
    addresses: [
      ...roled('cluster IP', [spec?.clusterIP, ...(spec?.clusterIPs ?? [])]),
      ...roled('external IP', spec?.externalIPs ?? []),
      ...roled('load balancer IP', balancers),
    ],
  };
}

export function nodeDetail(wire: WireNodeDetail): NodeDetail {
  const source = wire.spec?.configSource?.configMap;
  return {
    ...projectNode(wire),
    addresses: (wire.status?.addresses ?? []).flatMap(({ type, address }) => roled(type ?? '', [address])),
    configSource: source?.name ? { namespace: source.namespace ?? '', name: source.name } : undefined,
  };
}

export function templateOf({ spec }: WireWorkload): WireTemplate | undefined {
  return spec?.template ?? spec?.jobTemplate?.spec?.template ?? undefined;
}

export function projectWorkload(kind: string, wire: WireWorkload): Workload {
  const labels = templateOf(wire)?.metadata?.labels;
  // Old API versions, and Jobs in manifests, leave the selector to be made from the template.
  const selector = workloadSelector(wire.spec?.selector ?? labels ?? {});
  return {
    ...metaOf(wire),
    kind,
    controller: controllerOf(wire),
    replicas: wire.spec?.replicas ?? wire.spec?.parallelism ?? 1,
    selector: selector.length > 0 ? selector : undefined,
    podLabels: labelsOf(labels),
  };
}

const OPERATORS = new Map<unknown, Requirement['operator']>([
  ['In', 'in'],
  ['NotIn', 'notin'],
  ['Exists', 'exists'],
  ['DoesNotExist', 'absent'],
]);

function workloadSelector(selector: WireLabelSelector | Readonly<Record<string, string>>): Selector {
  if (Object.values(selector).every((value) => typeof value === 'string')) {
    return selectorFromPairs(selector as Record<string, string>);
  }
  const { matchLabels, matchExpressions } = selector as WireLabelSelector;
  const expressions = (matchExpressions ?? []).map(({ key, operator, values }) => ({
    key: key ?? '',
    operator: OPERATORS.get(operator) ?? 'in',
    values: [...new Set(values)],
  }));
  return [...selectorFromPairs(matchLabels ?? {}), ...expressions];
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
