// Runs the checks.
import type { Inventory } from '../cluster/inventory/inventory.ts';
import { MultiMap } from '../indexes/multimap.ts';
import type { ServiceDetail } from '../model/details.ts';
import { groupBy } from '../model/group.ts';
import { byName, compareText, keyOf } from '../model/objects.ts';
import { type Reference, referenceKey, serviceReference } from '../model/references.ts';
import { matches } from '../model/selector.ts';
import type { Workload } from '../model/workload.ts';
import { type Check, PodVerdict, type Subject } from './check.ts';
import { CHECKS, LINK_CHECKS, MANIFEST_CHECKS } from './checks/index.ts';
import { bySeverity, type Finding, type Problem } from './finding.ts';
import type { Link } from './links.ts';
import { escalating } from './outage.ts';
import { judgedKind, type Publication, publicationOf } from './publication.ts';
import { reportOn, type ServiceReport } from './report.ts';
import { type Confirm, type Surroundings, surroundingsOf } from './surroundings.ts';

const SERVICE_CHECKS = CHECKS.map((check) => (check.explainsOutage ? escalating(check) : check));

/** What is asked about. */
export interface Focus {
  readonly services: readonly ServiceDetail[];
  /** Whether an object counts that is none of those Services, or a call from it or to it. */
  includes(object: Reference): boolean;
}

export interface Explanation {
  readonly services: readonly ServiceReport[];
  /** Those on no Service of the above, such as that of a call to one that does not exist. */
  readonly others: readonly Finding[];
}

export function isInFocus({ caller, call }: Link, focus: Focus): boolean {
  return (
    focus.includes(caller) || (call.service.name !== '' && focus.includes(serviceReference(call.service)))
  );
}

export function explain(inventory: Inventory, focus: Focus, confirm: Confirm): Explanation {
  const surroundings = surroundingsOf(inventory, confirm);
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
      // Else it is only a fallback.
      if (selector && matches(selector, workload.podLabels)) byService.add(keyOf(id), workload);
    }
  }
  return byService;
}
