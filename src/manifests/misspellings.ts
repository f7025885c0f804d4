// The API server drops or refuses a field that it does not know. Only fields that resemble a real one are reported here,
// because a later Kubernetes may have added the others.
import { distance } from 'fastest-levenshtein';
import { isMapping } from '../inventory/model/mapping.ts';
import type { Misspelling } from '../inventory/model/origin.ts';

const words = (text: string): string[] => text.trim().split(/\s+/);

const TOP = words('apiVersion kind metadata spec status');
const METADATA = words(`name generateName namespace labels annotations uid resourceVersion generation selfLink
  creationTimestamp deletionTimestamp deletionGracePeriodSeconds ownerReferences finalizers managedFields`);
const SPEC = words(`selector ports type clusterIP clusterIPs externalIPs externalName sessionAffinity
  sessionAffinityConfig loadBalancerIP loadBalancerClass loadBalancerSourceRanges externalTrafficPolicy
  internalTrafficPolicy healthCheckNodePort publishNotReadyAddresses ipFamilies ipFamilyPolicy
  allocateLoadBalancerNodePorts trafficDistribution`);
const PORT = words('name protocol appProtocol port targetPort nodePort');

/** Real fields in the wrong place, as after wrong indentation, and fields that belong to other kinds. */
const MISPLACED = new Map([
  ['selector', 'spec.selector'],
  ['ports', 'spec.ports'],
  ['metadata.spec', 'spec'],
  ['metadata.selector', 'spec.selector'],
  ['spec.matchLabels', 'spec.selector'],
  ['spec.targetPort', 'spec.ports[].targetPort'],
  ['spec.ports[].containerPort', 'spec.ports[].targetPort'],
  ['spec.ports[].selector', 'spec.selector'],
]);

export function misspellingsIn(service: object): Misspelling[] {
  const { metadata, spec } = service as { metadata?: unknown; spec?: { ports?: unknown[] | null } | null };
  const found = [
    ...among(service, '', TOP),
    ...among(metadata, 'metadata.', METADATA),
    ...among(spec, 'spec.', SPEC),
    ...(spec?.ports ?? []).flatMap((port) => among(port, 'spec.ports[].', PORT)),
  ];
  return [...new Map(found.map((one) => [one.field, one])).values()];
}

function among(mapping: unknown, prefix: string, known: readonly string[]): Misspelling[] {
  return Object.keys(isMapping(mapping) ? mapping : {}).flatMap((key) => {
    if (known.includes(key)) return [];
    const edits = (field: string): number => distance(field.toLowerCase(), key.toLowerCase());
    const [near] = known
      .filter((field) => edits(field) <= (field.length > 4 ? 2 : 1))
      .sort((a, b) => edits(a) - edits(b));
    const meant = MISPLACED.get(prefix + key) ?? (near && prefix + near);
    return meant ? { field: prefix + key, meant } : [];
  });
}
