// Findings about the pods that a Service selects.
import { MultiMap } from '../../indexes/multimap.ts';
import type { PodDetail, Workload } from '../../model/details.ts';
import { groupBy } from '../../model/group.ts';
import { byName, keyOf } from '../../model/objects.ts';
import { INVALID } from '../../plan/annotations.ts';
import type { ManagedAssessment } from '../../plan/assess.ts';
import { addressIn, isReady, type Member } from '../../plan/member.ts';
import { resolvePort } from '../../plan/ports.ts';
import { withheldHints } from '../../plan/slices/plan.ts';
import { buildSubsets } from '../../plan/endpoints/subsets.ts';
import { countAddresses, MAX_ADDRESSES } from '../../plan/endpoints/truncate.ts';
import { plural } from '../../runtime/text.ts';
import type { Inventory } from '../../cluster/inventory/inventory.ts';
import { type Finding, some, titleOf } from '../finding.ts';
import { NearMisses } from '../near-miss.ts';
import { verdictOn } from '../../cluster/inventory/verdict-text.ts';

interface Case extends ManagedAssessment<PodDetail> {
  /** The members that have not finished. */
  readonly live: readonly Member<PodDetail>[];
  /** The workloads whose pods the selector would match. */
  readonly workloads: readonly Workload[];
  readonly ownerOf: (member: Member<PodDetail>) => string;
}

const isBatch = ({ kind }: { kind: string }): boolean => kind === 'Job' || kind === 'CronJob';
const podNames = (members: readonly Member[]): string => some(members.map(({ pod }) => pod.name));

/** Returns the check for one Service. What all Services need is worked out once. */
export function podChecker(inventory: Inventory): (assessment: ManagedAssessment<PodDetail>) => Finding[] {
  const nearMisses = new NearMisses(inventory);
  const workloadsByService = new MultiMap<string, Workload>();
  for (const workload of inventory.workloads()) {
    if (workload.controller) continue;
    const services = inventory.servicesSelecting({
      namespace: workload.namespace,
      labels: workload.podLabels,
    });
    for (const service of services) workloadsByService.add(keyOf(service), workload);
  }
  const checks = [readiness, ports, jobs, families, nodes, hostnames, hints, truncation];
  return (assessment) => {
    const subject: Case = {
      ...assessment,
      live: assessment.members.filter(({ pod }) => !pod.finished),
      workloads: [...workloadsByService.get(keyOf(assessment.id))].sort(byName),
      ownerOf: ({ pod }) => titleOf(inventory.owners.topOwnerOf(pod)),
    };
    return [...(absence(subject, nearMisses) ?? []), ...checks.flatMap((check) => [...check(subject)])];
  };
}

function isIdleByDesign({ workloads }: Case): boolean {
  return workloads.length > 0 && workloads.every((workload) => workload.replicas === 0 || isBatch(workload));
}

function absence(subject: Case, nearMisses: NearMisses): Finding[] | undefined {
  const { service, rules, members, workloads } = subject;
  if (members.length > 0 || rules.selector === INVALID) return undefined;
  const [workload] = workloads;
  if (!workload) return [nearMisses.explain(service, rules.selector)];
  const code = 'no-matching-pods';
  const names = some(workloads.map(titleOf));
  if (isIdleByDesign(subject)) {
    const state = workloads.some(isBatch) ? 'is not running' : 'is scaled to zero';
    return [{ code, severity: 'note', message: `${names} ${state}.`, fix: 'Nothing, if that is meant.' }];
  }
  const fix = `See why: kubectl describe ${workload.kind.toLowerCase()} ${workload.name} -n ${workload.namespace}`;
  // A DaemonSet may rightly fit no Node.
  const severity = workloads.every(({ kind }) => kind === 'DaemonSet') ? 'warning' : 'error';
  return [{ code, severity, message: `${names} matches, but has no pods.`, fix }];
}

function* readiness(subject: Case): Generator<Finding> {
  const { service, members, live, rules } = subject;
  const [first] = live.length > 0 ? live : members;
  if (!first || live.some((member) => !member.leftOut && !member.droppedForNode && isReady(member, service)))
    return;
  if (rules.selector === INVALID) return;
  // Leases and secondary addresses exist only at run time.
  const isGuess = members.every(({ pod, serving }) => pod.standIn && serving);
  const isWindingDown = isIdleByDesign(subject) && live.every(({ pod }) => pod.terminating);
  const reasons = [...groupBy(members, (member) => verdictOn(member, service).reason)];
  yield {
    code: 'no-ready-pods',
    severity: isGuess || isWindingDown ? 'note' : 'error',
    message: `No selected pod is ready. ${some(
      reasons.map(([reason, group]) => `${podNames(group)}: ${reason}.`),
      3,
      ' ',
    )}`,
    fix: isGuess
      ? 'Check again on the cluster.'
      : `Start with: kubectl describe pod ${first.pod.name} -n ${service.namespace}`,
  };
}

function* ports({ service, live, ownerOf }: Case): Generator<Finding> {
  if (live.length === 0) return;
  const declared = (members: readonly Member[]): string =>
    some(
      members
        .flatMap(({ pod }) => pod.ports)
        .map(({ name, port, protocol }) => `${name && `${name} `}${port}/${protocol}`),
      12,
    ) || 'no ports';
  for (const port of service.ports) {
    const { targetPort, protocol } = port;
    if (typeof targetPort === 'number') {
      if (
        live.some(({ pod }) => pod.ports.some((own) => own.port === targetPort && own.protocol === protocol))
      )
        continue;
      yield {
        code: 'undeclared-port',
        severity: 'note',
        message: `No pod declares targetPort ${targetPort}/${protocol}. They declare: ${declared(live)}.`,
        fix: 'Nothing, if the process listens there: a port need not be declared. Otherwise correct the targetPort.',
      };
      continue;
    }
    const lacking = live.filter(({ pod }) => resolvePort(port, pod.ports) === undefined);
    if (lacking.length === 0) continue;
    const isTotal = lacking.length === live.length;
    const who = isTotal
      ? 'No pod has'
      : `${lacking.length} of ${live.length} pods (${podNames(lacking)}) lack`;
    const owners = some(lacking.map(ownerOf), 3, ' and ');
    yield {
      code: 'port-not-found',
      severity: isTotal ? 'error' : 'warning',
      message: `${who} a ${protocol} port named "${targetPort}". They have: ${declared(lacking)}.`,
      fix: `Correct the targetPort of port ${port.port}, or add that port to ${owners}.`,
    };
  }
}

function* jobs({ service, members, workloads, ownerOf }: Case): Generator<Finding> {
  const isJobPod = ({ pod }: Member<PodDetail>): boolean =>
    pod.controller !== undefined && isBatch(pod.controller);
  const jobPods = members.filter(isJobPod);
  const batch = [...jobPods.map(ownerOf), ...workloads.filter(isBatch).map(titleOf)];
  const lasting = [
    ...members.filter((member) => !isJobPod(member)).map(ownerOf),
    ...workloads.filter((w) => !isBatch(w)).map(titleOf),
  ];
  if (batch.length === 0 || lasting.length === 0) return;
  const takesTraffic = jobPods.some(
    ({ pod, ports: own }) => !pod.finished && (own.ports.length > 0 || service.ports.length === 0),
  );
  yield {
    code: 'selects-job',
    severity: takesTraffic ? 'error' : 'warning',
    message: `Beside ${some(lasting)}, the selector catches the pods of ${some(batch)}.${takesTraffic ? ' They get traffic too.' : ''}`,
    fix: `Give the pods of ${some(batch)} other labels, or select on one that only ${some(lasting)} has.`,
  };
}

function* families({ service, live, families: wanted, annotated, rules }: Case): Generator<Finding> {
  // The API server gives a headless Service without a selector both families, whatever the cluster has.
  const checked = annotated && service.clusterIP === 'None' ? [wanted[0]] : wanted;
  const addressed = live.filter(({ pod }) => pod.ipv4 || pod.ipv6);
  for (const family of rules.network ? [] : checked) {
    const lacking = addressed.filter(({ pod }) => addressIn(pod, family) === '');
    if (lacking.length === 0) continue;
    yield {
      code: 'ip-family-mismatch',
      severity: lacking.length === addressed.length && wanted.length === 1 ? 'error' : 'warning',
      message: `The Service is ${wanted.join(' and ')}, but ${podNames(lacking)} ${lacking.length > 1 ? 'have' : 'has'} no ${family} address.`,
      fix: `Set spec.ipFamilies to what the pods have, or give the pod network ${family} addresses.`,
    };
  }
}

function* nodes({ service, live }: Case): Generator<Finding> {
  const nodeNames = (members: readonly Member[]): string =>
    some(members.map(({ pod }) => pod.nodeName || '(none)'));
  const homeless = live.filter(({ leftOut, droppedForNode }) => droppedForNode && !leftOut);
  if (homeless.length > 0) {
    yield {
      code: 'node-missing',
      severity: 'warning',
      message: `Node ${nodeNames(homeless)} does not exist, so the slices leave out ${podNames(homeless)}.`,
      fix: 'Register the Node again, or delete the pods so that they are made anew elsewhere.',
    };
  }
  const stranded = live.filter(
    ({ node, leftOut }) => !leftOut && (node?.readiness === 'False' || node?.readiness === 'Unknown'),
  );
  if (stranded.length > 0) {
    const risk = stranded.some((member) => isReady(member, service)) ? ', which still gets traffic' : '';
    yield {
      code: 'node-not-ready',
      severity: 'warning',
      message: `Node ${nodeNames(stranded)} is not Ready, and runs ${podNames(stranded)}${risk}.`,
      fix: `Start with: kubectl describe node ${stranded[0]?.pod.nodeName}`,
    };
  }
}

function* hostnames({ service, live, world, ownerOf }: Case): Generator<Finding> {
  if (service.clusterIP !== 'None') return;
  // A pod has one subdomain. If another Service answers to it, this one was not meant to.
  const nameless = live.filter(
    ({ pod }) => pod.hostname && !world.service({ namespace: pod.namespace, name: pod.subdomain }),
  );
  if (nameless.length === 0) return;
  const subdomains = some(nameless.map(({ pod }) => `"${pod.subdomain}"`));
  yield {
    code: 'hostname-not-published',
    severity: 'warning',
    message: `DNS has no name for ${podNames(nameless)}: the subdomain is ${subdomains}, not "${service.name}".`,
    fix: `In ${some(nameless.map(ownerOf))}, set serviceName (of a StatefulSet) or subdomain to ${service.name}.`,
  };
}

function* hints(subject: Case): Generator<Finding> {
  if (!subject.world.knowsNodes || subject.live.length === 0 || subject.live.some(({ pod }) => pod.standIn))
    return;
  const reason = withheldHints(subject);
  if (!reason) return;
  yield {
    code: 'hints-withheld',
    severity: 'warning',
    message: `Topology hints are withheld: ${reason}.`,
    fix: 'Label every Node with topology.kubernetes.io/zone. With topology-mode Auto, add replicas or use trafficDistribution.',
  };
}

function* truncation(subject: Case): Generator<Finding> {
  const count = countAddresses(buildSubsets(subject));
  if (count <= MAX_ADDRESSES) return;
  yield {
    code: 'truncated',
    severity: 'warning',
    message: `The Endpoints object holds only ${MAX_ADDRESSES} of ${plural(count, 'endpoint')}. The slices hold all.`,
    fix: 'Move whatever still reads Endpoints over to EndpointSlices.',
  };
}
