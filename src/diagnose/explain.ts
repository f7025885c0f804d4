import type { Inventory } from '../cluster/inventory/inventory.ts';
import { reasonText } from '../cluster/inventory/verdict-text.ts';
import { MultiMap } from '../indexes/multimap.ts';
import type { Owner, PodDetail, Workload } from '../model/details.ts';
import { byName, compareText, keyOf, type Named, type Service, type ServicePort } from '../model/objects.ts';
import type { ManagedAssessment } from '../plan/assess.ts';
import { addressIn } from '../plan/backend.ts';
import { servesPort } from '../plan/ports.ts';
import type { Verdict } from '../plan/verdict.ts';
import { PodVerdict, type StaleFilter, type Subject } from './check.ts';
import { CHECKS } from './checks/index.ts';
import { type Finding, SEVERITIES, titleOf } from './finding.ts';
import { NearMisses } from './near-miss.ts';

export interface BackendReport {
  readonly name: string;
  /** A backend that only serves is `unready` here, with `serving` set. */
  readonly state: Exclude<Verdict['state'], 'serving'>;
  readonly serving: boolean;
  readonly reason: string;
  readonly addresses: readonly string[];
  readonly node: string;
  readonly owner: Pick<Owner, 'kind' | 'name'>;
  readonly standIn: boolean;
}

export interface PortReport extends ServicePort {
  /** How many ready backends serve it. */
  readonly ready: number;
}

export interface ServiceReport extends Named {
  /** How the Service gets its endpoints, in a few words. */
  readonly selection: string;
  readonly managed: boolean;
  readonly ports: readonly PortReport[];
  readonly pods: readonly BackendReport[];
  readonly findings: readonly Finding[];
}

export function explainServices(
  inventory: Inventory,
  services: readonly Service[],
  countsAsStale: StaleFilter,
): ServiceReport[] {
  const nearMisses = new NearMisses(inventory);
  const workloadsOf = workloadsByService(inventory);
  return services.map((service) => {
    const assessment = inventory.assess(service);
    const managed = assessment.action === 'manage' ? assessment : undefined;
    const verdicts = (managed?.verdicts ?? []).toSorted((a, b) => compareText(a.backend.id, b.backend.id));
    const pods = verdicts.flatMap((verdict) => {
      const { pod } = verdict.backend;
      return pod ? [new PodVerdict(verdict, pod, titleOf(inventory.owners.topOwnerOf(pod)))] : [];
    });
    const live = pods.filter(({ pod }) => !pod.finished);
    const workloads = managed ? [...workloadsOf.get(keyOf(service))].sort(byName) : [];
    const ready = verdicts.filter(({ state }) => state === 'ready');
    return {
      namespace: service.namespace,
      name: service.name,
      selection: selectionOf(service, managed),
      managed: managed !== undefined,
      ports: service.ports.map((port) => ({
        ...port,
        ready: ready.filter(({ backend }) => servesPort(backend.ports, port)).length,
      })),
      pods: managed ? verdicts.map((verdict) => backendReport(verdict, managed, inventory)) : [],
      findings: findingsOn({
        service,
        assessment,
        pods,
        live,
        workloads,
        inventory,
        nearMisses,
        countsAsStale,
      }),
    };
  });
}

function findingsOn(subject: Subject): Finding[] {
  const findings = CHECKS.flatMap((check) =>
    [...check.find(subject)].map((problem) => ({ code: check.code, ...problem })),
  );
  return findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
}

function workloadsByService(inventory: Inventory): MultiMap<string, Workload> {
  const byService = new MultiMap<string, Workload>();
  for (const workload of inventory.workloads()) {
    if (workload.controller) continue;
    const services = inventory.servicesSelecting({
      namespace: workload.namespace,
      labels: workload.podLabels,
    });
    for (const service of services) byService.add(keyOf(service), workload);
  }
  return byService;
}

function selectionOf(service: Service, managed: ManagedAssessment | undefined): string {
  if (service.type === 'ExternalName') return 'ExternalName: a DNS alias, without endpoints';
  if (!managed) return 'no selector in force: its endpoints come from elsewhere';
  return managed.routing.selections.map(({ description }) => description).join('; ');
}

function backendReport(
  verdict: Verdict<PodDetail>,
  { service, families }: ManagedAssessment,
  { owners }: Inventory,
): BackendReport {
  const { backend, state } = verdict;
  const { pod, target } = backend;
  const { kind, name } = pod ? owners.topOwnerOf(pod) : (target ?? { kind: 'Service', name: service.name });
  return {
    name: backend.id,
    state: state === 'serving' ? 'unready' : state,
    serving: verdict.serving && state !== 'left-out',
    reason: reasonText(verdict),
    addresses: families.map((family) => addressIn(backend, family)).filter(Boolean),
    node: backend.nodeName,
    owner: { kind, name },
    standIn: pod?.standIn ?? false,
  };
}
