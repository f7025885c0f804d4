// Runs the checks.
import type { Dialled } from '../dial/dial.ts';
import type { Caller, Inventory } from '../inventory/inventory.ts';
import { type Link, Links } from '../inventory/links.ts';
import type { Call } from '../inventory/model/callers.ts';
import type { ServiceDetail } from '../inventory/model/details.ts';
import { type Reference, referenceKey, serviceReference } from '../inventory/model/references.ts';
import type { Party } from '../inventory/path/parties.ts';
import { groupBy } from '../model/group.ts';
import { keyOf } from '../model/objects.ts';
import { Causes } from './causes.ts';
import { type Check, type Confirm } from './check.ts';
import { CALLER_CHECKS, CHECKS, CLUSTER_CHECKS, LINK_CHECKS, MANIFEST_CHECKS } from './checks/index.ts';
import { unavailableApi } from './checks/unroutable-backend.ts';
import { bySeverity, type Finding, type Problem } from './finding.ts';
import { NearMisses } from './near-miss/near-misses.ts';
import { escalating } from './outage.ts';
import { CallerPods } from './path/caller-pods.ts';
import { ClientPath } from './path/client-path.ts';
import { Policies } from './path/policies.ts';
import { visibleKindsOf } from './publication.ts';
import { reportOn, type ServiceReport } from './report.ts';
import { subjectOf, workloadsByService } from './subject.ts';

const SERVICE_CHECKS = CHECKS.map((check) => (check.explainsOutage ? escalating(check) : check));

/** The objects that the user has asked about. */
export interface Focus {
  readonly services: readonly ServiceDetail[];
  /** Whether findings count on this object, which is none of those Services, and on calls from it or to it. */
  includes(object: Reference): boolean;
  /** The calls that a URL leads to. The other calls of their callers are not in focus. */
  readonly calls?: ReadonlySet<Call>;
}

/** What `--from` and `--connect` add to the objects. */
export interface PathInput {
  /** One party for each of the client's pods. Empty without `--from`. */
  readonly client: readonly Party[];
  /** What came of the connections to each Service, by `keyOf`. */
  readonly dialled: ReadonlyMap<string, Dialled> | undefined;
}

export interface Explanation {
  readonly services: readonly ServiceReport[];
  /** The findings that belong to none of these Services, such as a call to a Service that does not exist. */
  readonly others: readonly Finding[];
}

function isInFocus({ caller, call }: Link, focus: Focus): boolean {
  return (
    focus.includes(caller) ||
    focus.calls?.has(call) ||
    (call.service.name !== '' && focus.includes(serviceReference(call.service)))
  );
}

/** The links that the user has asked about, and those that lead to a Service in focus. */
export function linksInFocus({ all }: Links, focus: Focus): Link[] {
  const keys = new Set(focus.services.map(keyOf));
  return all.filter((link) => isInFocus(link, focus) || keys.has(keyOf(link.call.service)));
}

/** The callers of these links, and those in focus that call no Service, such as a route that only redirects. */
export function callersInFocus(links: readonly Link[], focus: Focus, inventory: Inventory): Caller[] {
  const calling = new Set(links.map(({ caller }) => caller));
  return inventory.callers().filter((caller) => calling.has(caller) || focus.includes(caller));
}

/** A finding on a caller or a workload can appear under several Services. It is the same object each time. */
export function allFindings({ services, others }: Explanation): Finding[] {
  return [...new Set([...services.flatMap(({ findings }) => findings), ...others])];
}

export function runChecks(
  inventory: Inventory,
  focus: Focus,
  confirm: Confirm,
  path?: PathInput,
): Explanation {
  const policies = new Policies(inventory);
  const surroundings = {
    inventory,
    confirm,
    links: new Links(inventory),
    policies,
    callerPods: new CallerPods(inventory),
    client: path?.client.length ? new ClientPath(inventory, policies, path.client) : undefined,
    causes: new Causes(inventory),
    nearMisses: new NearMisses(inventory),
  };
  const links = linksInFocus(surroundings.links, focus);
  const workloadsOf = workloadsByService(inventory);
  const visibleKinds = visibleKindsOf(inventory);
  const onLinks = (some: readonly Link[]): Finding[] =>
    distinct(some.flatMap((link) => run(LINK_CHECKS, { ...surroundings, link }, link.caller, inventory)));
  const callers = callersInFocus(links, focus, inventory);
  const manifests = [...inventory.manifests.values()];
  const byObject = groupBy(
    [
      ...manifests.flatMap((manifest) => run(MANIFEST_CHECKS, manifest, manifest, inventory)),
      ...callers.flatMap((caller) => run(CALLER_CHECKS, { ...surroundings, caller }, caller, inventory)),
    ],
    ({ subject }) => referenceKey(subject),
  );
  const onObjects = (objects: readonly Reference[]): Finding[] =>
    [...new Set(objects.map(referenceKey))].flatMap((key) => byObject.get(key) ?? []);
  const onCluster = CLUSTER_CHECKS.flatMap((check) => {
    const subject = check.subjectIn(inventory);
    return subject ? run([check], surroundings, subject, inventory) : [];
  });

  const services = focus.services.map((service) => {
    const subject = subjectOf(
      service,
      surroundings,
      workloadsOf,
      visibleKinds,
      path?.dialled?.get(keyOf(service)),
    );
    const checks = SERVICE_CHECKS.filter(
      ({ trustsProbes }) => !trustsProbes || subject.unverified.size === 0,
    );
    const own = serviceReference(service);
    const findings = [
      ...onObjects([own, ...subject.workloads]),
      ...run(checks, subject, own, inventory),
      ...onLinks(subject.callers),
      ...onObjects(subject.callers.map(({ caller }) => caller)),
    ];
    if (!findings.some(({ severity }) => severity === 'error'))
      findings.push(...run([unavailableApi], subject, own, inventory));
    return reportOn(subject, [...onCluster, ...findings].sort(bySeverity));
  });
  const reported = new Set(services.flatMap(({ findings }) => findings));
  const keys = new Set(focus.services.map(keyOf));
  const others = [
    ...onObjects([...manifests.filter((object) => focus.includes(object)), ...callers]),
    ...onLinks(links.filter(({ call }) => !keys.has(keyOf(call.service)))),
  ];
  return { services, others: others.filter((finding) => !reported.has(finding)).sort(bySeverity) };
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
