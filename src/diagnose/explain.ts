import type { Owner, PodDetail } from '../model/details.ts';
import { Annotation } from '../model/keys.ts';
import { byName, type Named, type Service, type ServicePort } from '../model/objects.ts';
import { formatSelector } from '../model/selector.ts';
import { INVALID } from '../plan/annotations.ts';
import type { Assessment, ManagedAssessment } from '../plan/assess.ts';
import { addressIn } from '../plan/member.ts';
import { resolvePort } from '../plan/ports.ts';
import type { Warning } from '../plan/world.ts';
import type { Inventory } from '../cluster/inventory/inventory.ts';
import { type Finding, SEVERITIES } from './finding.ts';
import { podChecker } from './checks/pod-checks.ts';
import { checkPublished, type StaleFilter } from './checks/published-checks.ts';
import { type Verdict, verdictOn } from '../cluster/inventory/verdict-text.ts';

export interface PodReport extends Verdict {
  readonly name: string;
  readonly addresses: readonly string[];
  readonly node: string;
  readonly owner: Pick<Owner, 'kind' | 'name'>;
  readonly standIn: boolean;
}

export interface PortReport extends ServicePort {
  /** How many ready pods serve it. */
  readonly ready: number;
}

export interface ServiceReport extends Named {
  /** How the Service gets its endpoints, in a few words. */
  readonly selection: string;
  readonly managed: boolean;
  readonly ports: readonly PortReport[];
  readonly pods: readonly PodReport[];
  readonly findings: readonly Finding[];
}

const WARNING_FINDINGS: Record<Warning['reason'], Omit<Finding, 'message'>> = {
  InvalidAnnotation: {
    code: 'invalid-annotation',
    severity: 'error',
    fix: 'Correct the value, or remove the annotation.',
  },
  UnknownAnnotation: {
    code: 'invalid-annotation',
    severity: 'warning',
    fix: 'Correct the key, or remove it.',
  },
  AnnotationIgnored: {
    code: 'invalid-annotation',
    severity: 'warning',
    fix: `Remove it, or use ${Annotation.selector} in place of spec.selector.`,
  },
  ForeignEndpoints: {
    code: 'foreign-slice',
    severity: 'warning',
    fix: 'Keep one of the two: the Endpoints or the annotation.',
  },
  UnpublishableAddress: {
    code: 'unpublishable-address',
    severity: 'warning',
    fix: 'Check what the network plugin assigns.',
  },
};

export function explainServices(
  inventory: Inventory,
  services: readonly Service[],
  counts: StaleFilter,
): ServiceReport[] {
  const checkPods = podChecker(inventory);
  return services.map((service) => {
    const assessment = sorted(inventory.assess(service));
    const managed = assessment.action === 'manage' ? assessment : undefined;
    const findings = [
      ...assessment.warnings.map(({ reason, message }) => ({ ...WARNING_FINDINGS[reason], message })),
      ...(managed ? checkPods(managed) : []),
      ...checkPublished(assessment, inventory, counts),
    ];
    const ready = (managed?.members ?? []).filter((member) => verdictOn(member, service).state === 'ready');
    return {
      namespace: service.namespace,
      name: service.name,
      selection: selectionOf(service, managed),
      managed: managed !== undefined,
      ports: service.ports.map((port) => ({
        ...port,
        ready: ready.filter(({ pod }) => resolvePort(port, pod.ports) !== undefined).length,
      })),
      pods: managed ? podReports(managed, inventory) : [],
      findings: findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity)),
    };
  });
}

function sorted(assessment: Assessment<PodDetail>): Assessment<PodDetail> {
  if (assessment.action !== 'manage') return assessment;
  return { ...assessment, members: assessment.members.toSorted((a, b) => byName(a.pod, b.pod)) };
}

function selectionOf(service: Service, managed: ManagedAssessment | undefined): string {
  if (service.type === 'ExternalName') return 'ExternalName: a DNS alias, without endpoints';
  if (!managed) return 'no selector in force: its endpoints come from elsewhere';
  const { selector } = managed.rules;
  if (selector === INVALID) return 'malformed selector: keeps the pods that are published';
  return `selects ${formatSelector(selector)}${managed.annotated ? ' by annotation' : ''}`;
}

function podReports(
  { service, members, families }: ManagedAssessment<PodDetail>,
  { owners }: Inventory,
): PodReport[] {
  return members.map((member) => {
    const { pod } = member;
    const { kind, name } = owners.topOwnerOf(pod);
    return {
      name: pod.name,
      ...verdictOn(member, service),
      addresses: families.map((family) => addressIn(member, family)).filter(Boolean),
      node: pod.nodeName,
      owner: { kind, name },
      standIn: pod.standIn,
    };
  });
}
