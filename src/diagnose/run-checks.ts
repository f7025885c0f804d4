// Runs the checks.
import { MultiMap } from '../indexes/multimap.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { type Link, Links } from '../inventory/links.ts';
import type { ServiceDetail } from '../inventory/model/details.ts';
import { type Reference, referenceKey, serviceReference } from '../inventory/model/references.ts';
import type { Workload } from '../inventory/model/workload.ts';
import { groupBy } from '../model/group.ts';
import { byName, compareText, keyOf } from '../model/objects.ts';
import { matches } from '../model/selector.ts';
import { Causes } from './causes.ts';
import { type Check, type Confirm, PodVerdict, type Subject, type Surroundings } from './check.ts';
import { CHECKS, LINK_CHECKS, MANIFEST_CHECKS } from './checks/index.ts';
import { bySeverity, type Finding, type Problem } from './finding.ts';
import { NearMisses } from './near-miss/near-misses.ts';
import { escalating } from './outage.ts';
import { Policies } from './policies.ts';
import { judgedKind, type Publication, publicationOf } from './publication.ts';
import { reportOn, type ServiceReport } from './report.ts';

const SERVICE_CHECKS = CHECKS.map((check) => (check.explainsOutage ? escalating(check) : check));

/** The objects that the user has asked about. */
export interface Focus {
  readonly services: readonly ServiceDetail[];
  /** Whether findings count on this object, which is none of those Services, and on calls from it or to it. */
  includes(object: Reference): boolean;
}

export interface Explanation {
  readonly services: readonly ServiceReport[];
  /** The findings that belong to none of these Services, such as a call to a Service that does not exist. */
  readonly others: readonly Finding[];
}

export function isInFocus({ caller, call }: Link, focus: Focus): boolean {
  return (
    focus.includes(caller) || (call.service.name !== '' && focus.includes(serviceReference(call.service)))
  );
}

export function runChecks(inventory: Inventory, focus: Focus, confirm: Confirm): Explanation {
  const surroundings = {
    inventory,
    confirm,
    links: new Links(inventory),
    policies: new Policies(inventory),
    causes: new Causes(inventory),
    nearMisses: new NearMisses(inventory),
  };
  const workloadsOf = workloadsByService(inventory);
  const kind = judgedKind(inventory);
  const onLinks = (links: readonly Link[]): Finding[] =>
    distinct(links.flatMap((link) => run(LINK_CHECKS, { ...surroundings, link }, link.caller, inventory)));
  const onManifest = (key: string): Finding[] => {
    const manifest = inventory.manifests.get(key);
    return manifest ? run(MANIFEST_CHECKS, manifest, manifest, inventory) : [];
  };

  const services = focus.services.map((service) => {
    const subject = subjectOf(service, surroundings, workloadsOf, kind);
    const findings = [
      ...onManifest(referenceKey(serviceReference(service))),
      ...run(SERVICE_CHECKS, subject, serviceReference(service), inventory),
      ...onLinks(subject.callers),
    ];
    return reportOn(subject, findings.sort(bySeverity));
  });
  const reported = new Set(focus.services.map((service) => referenceKey(serviceReference(service))));
  const otherLinks = surroundings.links.all.filter(
    (link) => isInFocus(link, focus) && !reported.has(referenceKey(serviceReference(link.call.service))),
  );
  const otherManifests = [...inventory.manifests].filter(
    ([key, object]) => !reported.has(key) && focus.includes(object),
  );
  const others = [...otherManifests.flatMap(([key]) => onManifest(key)), ...onLinks(otherLinks)];
  return { services, others: others.sort(bySeverity) };
}

function subjectOf(
  service: ServiceDetail,
  surroundings: Surroundings,
  workloadsOf: MultiMap<string, Workload>,
  kind: Publication['kind'],
): Subject {
  const { inventory, links } = surroundings;
  const assessment = inventory.assess(service);
  const isManaged = assessment.action === 'manage';
  const verdicts = isManaged ? assessment.verdicts : [];
  const allPods = verdicts
    .flatMap((verdict) => {
      const { pod } = verdict.backend;
      return pod
        ? new PodVerdict(verdict, pod, { ...inventory.owners.topOwnerOf(pod), namespace: pod.namespace })
        : [];
    })
    .sort((a, b) => compareText(a.pod.name, b.pod.name));
  const pods = allPods.filter(({ backend }) => backend.tier === 0);
  return {
    ...surroundings,
    service,
    assessment,
    pods,
    live: pods.filter(({ pod }) => !pod.finished),
    fallbacks: allPods.filter(({ backend }) => backend.tier > 0),
    hosts: verdicts
      .filter(({ backend }) => !backend.pod)
      .sort((a, b) => compareText(a.backend.id, b.backend.id)),
    workloads: isManaged ? [...workloadsOf.get(keyOf(service))].sort(byName) : [],
    publication: publicationOf(inventory, service, kind),
    callers: links.to(service),
  };
}

function run<S>(
  checks: readonly Check<S>[],
  given: S,
  { kind, namespace, name }: Reference,
  inventory: Inventory,
): Finding[] {
  const subject = { kind, namespace, name };
  const isIgnored = (code: string, { culprits = [] }: Problem): boolean =>
    inventory.ignores(subject, code) ||
    (culprits.length > 0 && culprits.every((one) => inventory.ignores(one, code)));
  return checks.flatMap((check) =>
    [...check.find(given)]
      .filter((problem) => !isIgnored(check.code, problem))
      .map(({ severity, message, fix }) => {
        const origin = inventory.originOf(subject);
        const place = origin && { file: origin.file, line: origin.line, template: origin.template };
        return { code: check.code, severity, message, fix, subject, ...place };
      }),
  );
}

/** An Ingress often has the same wrong backend under many paths. */
function distinct(findings: readonly Finding[]): Finding[] {
  const groups = groupBy(
    findings,
    ({ subject, code, message }) => `${referenceKey(subject)} ${code} ${message}`,
  );
  return [...groups.values()].map(([first]) => first);
}

function workloadsByService(inventory: Inventory): MultiMap<string, Workload> {
  const byService = new MultiMap<string, Workload>();
  for (const workload of inventory.workloads()) {
    if (inventory.owners.hasKnownParent(workload)) continue;
    const services = inventory.servicesSelecting({
      namespace: workload.namespace,
      labels: workload.podLabels,
    });
    for (const id of services) {
      const service = inventory.cluster.service(id);
      const selector = service && inventory.selectorOf(service);
      // A workload that only a fallback selects is not one of the Service's own.
      if (selector && matches(selector, workload.podLabels)) byService.add(keyOf(id), workload);
    }
  }
  return byService;
}
