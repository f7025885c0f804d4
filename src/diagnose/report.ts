// One Service's answer, in the shape of `explain -o json`.
import type { Owner, PodDetail } from '../inventory/model/details.ts';
import { formatIngressRule } from '../inventory/model/network-policy.ts';
import type { Reference } from '../inventory/model/references.ts';
import { timestampOf } from '../model/fields.ts';
import { byName, compareText, type Named, type ServicePort } from '../model/objects.ts';
import type { ManagedAssessment } from '../plan/assess.ts';
import { addressIn } from '../plan/backend.ts';
import { servesPort } from '../plan/ports.ts';
import { formatIps, formatPort, type ListedAddress, listedAddresses } from '../plan/rows.ts';
import { isReady, isServing, type Verdict } from '../plan/verdict.ts';
import type { Subject } from './check.ts';
import type { Finding } from './finding.ts';
import type { StepReport } from './path/step.ts';

export interface BackendReport {
  readonly name: string;
  /** A backend that only serves is `unready` here, with `serving` set. `unknown`: only the controller, which is down, could tell. */
  readonly state: Exclude<Verdict['state'], 'serving'> | 'unknown';
  readonly serving: boolean;
  /** Only a rule keeps the traffic from this `unready` backend, so it is not listed at all. */
  readonly withheld: boolean;
  readonly reason: string;
  readonly addresses: readonly string[];
  readonly node: string;
  readonly owner: Pick<Owner, 'kind' | 'name'>;
  readonly standIn: boolean;
}

export interface PortReport extends ServicePort {
  /** How many ready backends serve the port. */
  readonly ready: number;
  /** How many backends are published as ready on the port. Undefined if the published objects could not be read. */
  readonly published: number | undefined;
}

export interface CallerReport extends Reference {
  readonly via: string;
  readonly port: number | string | undefined;
  readonly blocks: string | undefined;
}

export interface AddressReport {
  readonly address: string;
  readonly ports: readonly string[];
  readonly ready: boolean;
  /** The object that lists the address, as KIND/NAME. */
  readonly source: string;
}

export interface HistoryEntry {
  readonly time: string;
  readonly reason: string;
  readonly message: string;
  readonly count: number;
}

export interface ServiceReport extends Named {
  /** How the Service gets its endpoints, in a few words. */
  readonly selection: string;
  readonly managed: boolean;
  readonly externalName: string | undefined;
  readonly callers: readonly CallerReport[];
  readonly ports: readonly PortReport[];
  readonly pods: readonly BackendReport[];
  /** Set only for a Service whose endpoints no selector or annotation decides. */
  readonly published: readonly AddressReport[] | undefined;
  readonly policies: readonly { readonly name: string; readonly admits: readonly string[] }[];
  readonly history: readonly HistoryEntry[];
  /** Set only with `--from` or `--connect`. */
  readonly steps: readonly StepReport[] | undefined;
  readonly findings: readonly Finding[];
}

export function reportOn(subject: Subject, findings: readonly Finding[]): ServiceReport {
  const { service, assessment, publication, callers, live, policies, causes, unverified, steps } = subject;
  const managed = assessment.action === 'manage' ? assessment : undefined;
  const verdicts = (managed?.verdicts ?? []).toSorted((a, b) => compareText(a.backend.id, b.backend.id));
  const ready = verdicts.filter((verdict) => isReady(verdict) && !unverified.has(verdict.backend.id));
  const isAlias = service.type === 'ExternalName';
  const publishedOn = (port: ServicePort): number =>
    new Set(
      publication.listed
        .filter((entry) => entry.ready && servesPort(entry, port))
        .map(({ address }) => address.target?.name ?? address.ip),
    ).size;
  return {
    namespace: service.namespace,
    name: service.name,
    selection: selectionOf(subject),
    managed: managed !== undefined,
    externalName: isAlias ? service.externalName : undefined,
    callers: callers.map(({ caller: { kind, namespace, name }, call: { via, port, blocks } }) => ({
      kind,
      namespace,
      name,
      via,
      port,
      blocks,
    })),
    ports: service.ports.map((port) => ({
      ...port,
      ready: ready.filter(({ backend }) => servesPort(backend.ports, port)).length,
      published: publication.kind && !isAlias ? publishedOn(port) : undefined,
    })),
    pods: managed ? verdicts.map((verdict) => backendReport(verdict, managed, subject)) : [],
    published:
      managed || isAlias ? undefined : publication.objects.flatMap(listedAddresses).map(addressReport),
    policies: [...new Set(live.flatMap(({ pod }) => policies.isolating(pod)))]
      .sort(byName)
      .map(({ name, ingress = [] }) => ({ name, admits: ingress.map(formatIngressRule) })),
    history: causes.historyOf(service).map(({ lastSeen, reason, message, count }) => ({
      time: timestampOf(lastSeen),
      reason,
      message,
      count,
    })),
    steps:
      steps.length > 0
        ? steps.map(({ step, target, result, detail }) => ({ step, target, result, detail }))
        : undefined,
    findings,
  };
}

function selectionOf({ service, assessment }: Subject): string {
  if (service.type === 'ExternalName') return `ExternalName: a DNS alias of ${service.externalName}`;
  if (assessment.action !== 'manage') return 'no selector applies: its endpoints come from elsewhere';
  return assessment.routing.sources.map(({ description }) => description).join('; ');
}

function addressReport({ object, address, ports, ready }: ListedAddress): AddressReport {
  return {
    address: formatIps(address),
    ports: ports.map(formatPort),
    ready,
    source: `${object.kind}/${object.name}`,
  };
}

function backendReport(
  verdict: Verdict<PodDetail>,
  { service, families }: ManagedAssessment,
  { inventory, causes, unverified }: Subject,
): BackendReport {
  const { backend, state } = verdict;
  const { pod, target } = backend;
  const { kind, name } = pod
    ? inventory.owners.topOwnerOf(pod)
    : (target ?? { kind: 'Service', name: service.name });
  const isKnown = !unverified.has(backend.id);
  return {
    name: backend.id,
    state: !isKnown ? 'unknown' : state === 'serving' ? 'unready' : state,
    serving: isKnown && isServing(verdict),
    withheld: isKnown && verdict.showsAsWithheld,
    reason: isKnown
      ? causes.reasonFor(verdict)
      : `nothing checks it; it was last known to get ${isServing(verdict) ? '' : 'no '}traffic`,
    addresses: families.map((family) => addressIn(backend, family)).filter(Boolean),
    node: backend.nodeName,
    owner: { kind, name },
    standIn: pod?.standIn ?? false,
  };
}
