// Runs the checks.
import type { Inventory } from '../inventory/inventory.ts';
import { type Link, Links } from '../inventory/links.ts';
import type { ServiceDetail } from '../inventory/model/details.ts';
import { type Reference, referenceKey, serviceReference } from '../inventory/model/references.ts';
import { groupBy } from '../model/group.ts';
import { Causes } from './causes.ts';
import { type Check, type Confirm } from './check.ts';
import { CHECKS, LINK_CHECKS, MANIFEST_CHECKS } from './checks/index.ts';
import { bySeverity, type Finding, type Problem } from './finding.ts';
import { NearMisses } from './near-miss/near-misses.ts';
import { escalating } from './outage.ts';
import { Policies } from './policies.ts';
import { judgedKind } from './publication.ts';
import { reportOn, type ServiceReport } from './report.ts';
import { subjectOf, workloadsByService } from './subject.ts';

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
    const checks = SERVICE_CHECKS.filter(
      ({ trustsProbes }) => !trustsProbes || subject.unverified.size === 0,
    );
    const findings = [
      ...onManifest(referenceKey(serviceReference(service))),
      ...run(checks, subject, serviceReference(service), inventory),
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
