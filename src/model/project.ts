// Projections of the planner's inputs. They also apply the API server's defaults, which manifests lack.
import { conditionOf, labelsOf, metaOf, milliOf, secondsOf } from './fields.ts';
import { Interner, shared } from './intern.ts';
import { canonicalIp, firstOf } from './ip.ts';
import { Annotation, Label } from './keys.ts';
import { MAX_STATUS_LENGTH } from './network-status.ts';
import type { Container, ContainerPort, Lease, Node, Pod, Service, ServicePort } from './objects.ts';
import { selectorFromPairs } from './selector.ts';
import { serviceAnnotationsOf } from './service-annotations.ts';
import type { WireContainer, WireLease, WireNode, WirePod, WireService, WireServicePort } from './wire.ts';

const portLists = new Interner<readonly ContainerPort[]>(0.5);
const containerLists = new Interner<readonly Container[]>(0.5);

export function projectPod(pod: WirePod): Pod {
  const { metadata, spec, status } = pod;
  const { namespace, name, uid, resourceVersion } = metaOf(pod);
  const ready = conditionOf(status?.conditions, 'Ready');
  const listed = status?.podIPs?.length ? status.podIPs : [{ ip: status?.podIP }];
  const ips = listed.map(({ ip }) => (ip ? canonicalIp(ip) : ''));
  const running = longRunningContainers(pod);
  const networkStatus = metadata?.annotations?.[Annotation.networkStatus];
  return {
    kind: 'Pod',
    namespace,
    name,
    uid,
    resourceVersion,
    labels: labelsOf(metadata?.labels),
    created: secondsOf(metadata?.creationTimestamp),
    terminating: Boolean(metadata?.deletionTimestamp),
    running: status?.phase === 'Running',
    finished: status?.phase === 'Succeeded' || status?.phase === 'Failed',
    ready: ready?.status === 'True',
    readyChanged: secondsOf(ready?.lastTransitionTime),
    gated: isGated(pod),
    ipv4: firstOf('IPv4', ips),
    ipv6: firstOf('IPv6', ips),
    nodeName: shared(spec?.nodeName),
    hostname: spec?.hostname ?? '',
    hostnameOverride: spec?.hostnameOverride ?? '',
    subdomain: shared(spec?.subdomain),
    hostNetwork: spec?.hostNetwork === true,
    ports: containerPorts(running),
    containers: containerStates(running, pod),
    networkStatus: (networkStatus?.length ?? 0) > MAX_STATUS_LENGTH ? null : networkStatus,
  };
}

/** Regular containers come first: their ports win over a sidecar's of the same name. */
export function longRunningContainers({ spec }: WirePod): readonly WireContainer[] {
  const regular = spec?.containers ?? [];
  if (!spec?.initContainers?.length) return regular;
  return [...regular, ...spec.initContainers.filter((container) => container.restartPolicy === 'Always')];
}

function containerPorts(containers: readonly WireContainer[]): readonly ContainerPort[] {
  const ports: ContainerPort[] = [];
  for (const container of containers) {
    for (const { name, containerPort, protocol } of container.ports ?? []) {
      ports.push({ name: name ?? '', port: containerPort ?? 0, protocol: protocol || 'TCP' });
    }
  }
  return portLists.get(JSON.stringify(ports), () => ports);
}

function containerStates(running: readonly WireContainer[], { status }: WirePod): readonly Container[] {
  const statuses = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  const byName = new Map(statuses.map((container) => [container.name, container]));
  const containers = running.map(({ name }) => {
    const { ready, state } = byName.get(name) ?? {};
    return { name: name ?? '', ready: ready === true, stopped: Boolean(state?.waiting ?? state?.terminated) };
  });
  return containerLists.get(JSON.stringify(containers), () => containers);
}

function isGated({ spec, status }: WirePod): boolean {
  if (!spec?.readinessGates?.length) return false;
  // Of two conditions of one type, the first counts.
  const statuses = new Map(status?.conditions?.toReversed().map((one) => [one.type, one.status]));
  return spec.readinessGates.some(({ conditionType }) => statuses.get(conditionType) !== 'True');
}

export function projectService(service: WireService): Service {
  const { metadata, spec } = service;
  const selector = selectorFromPairs(spec?.selector ?? {});
  return {
    ...metaOf(service),
    labels: labelsOf(metadata?.labels),
    ...serviceAnnotationsOf(metadata?.annotations ?? {}),
    created: secondsOf(metadata?.creationTimestamp),
    deleting: Boolean(metadata?.deletionTimestamp),
    type: shared(spec?.type || 'ClusterIP'),
    clusterIP: spec?.clusterIP || spec?.clusterIPs?.[0] || '',
    families: (spec?.ipFamilies ?? []).map((family) => (family === 'IPv6' ? 'IPv6' : 'IPv4')),
    requiresDualStack: spec?.ipFamilyPolicy === 'RequireDualStack',
    selector: selector.length > 0 ? selector : undefined,
    ports: (spec?.ports ?? []).map(servicePort),
    publishNotReady: spec?.publishNotReadyAddresses === true,
    trafficDistribution: shared(spec?.trafficDistribution),
  };
}

function servicePort({
  name,
  port,
  protocol,
  appProtocol,
  targetPort: target,
}: WireServicePort): ServicePort {
  const targetPort = typeof target === 'object' ? target?.strVal || target?.intVal : target;
  return {
    name: shared(name),
    port: port ?? 0,
    protocol: shared(protocol || 'TCP'),
    appProtocol: shared(appProtocol),
    targetPort: targetPort || (port ?? 0),
  };
}

export function projectNode(node: WireNode): Node {
  const labels = node.metadata?.labels ?? {};
  const internal = (node.status?.addresses ?? []).filter(({ type }) => type === 'InternalIP');
  const ips = internal.map(({ address }) => canonicalIp(address ?? ''));
  return {
    ...metaOf(node),
    // Interned like the nodeName of its pods, so that a lookup finds the identical string without comparing characters.
    name: shared(node.metadata?.name),
    labels: labelsOf(labels),
    created: secondsOf(node.metadata?.creationTimestamp),
    deleting: Boolean(node.metadata?.deletionTimestamp),
    ipv4: firstOf('IPv4', ips),
    ipv6: firstOf('IPv6', ips),
    zone: shared(labels[Label.zone]),
    readiness: shared(conditionOf(node.status?.conditions, 'Ready')?.status),
    controlPlane:
      'node-role.kubernetes.io/control-plane' in labels || 'node-role.kubernetes.io/master' in labels,
    milliCpu: milliOf(node.status?.allocatable?.['cpu']),
  };
}

export function projectLease(lease: WireLease): Lease {
  return {
    ...metaOf(lease),
    holder: lease.spec?.holderIdentity ?? '',
    renewed: secondsOf(lease.spec?.renewTime ?? lease.spec?.acquireTime),
    durationSeconds: lease.spec?.leaseDurationSeconds ?? 0,
  };
}
