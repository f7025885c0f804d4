import { isCallTo, type Link } from '../../inventory/links.ts';
import { opensPort, type Peer } from '../../inventory/model/network-policy.ts';
import { SYSTEM_NAMESPACE } from '../../inventory/path/cluster-dns.ts';
import { canDial, type Destination, destinationsOf } from '../../inventory/path/parties.ts';
import { groupBy } from '../../model/group.ts';
import { formatSelector } from '../../model/selector.ts';
import type { Check, Subject } from '../check.ts';
import { fullTitleOf, some } from '../finding.ts';
import { DIRECTIONS, stepFor, unreadPolicyKinds } from '../path/policy-steps.ts';
import { problemsIn, type Step, targetOf } from '../path/step.ts';

const code = 'client-blocked';

export const clientBlocked: Check = {
  code,
  find(subject) {
    const { client, steps, callers, inventory, service, policies } = subject;
    if (!client && (callers.length === 0 || policies.isEmpty)) return [];
    const problems = client
      ? problemsIn(steps, code, 'error')
      : problemsIn(callerSteps(subject, destinationsOf(inventory, service)), code, 'warning');
    const kinds = problems.length > 0 ? unreadPolicyKinds(inventory) : [];
    if (kinds.length === 0) return problems;
    return problems.map((problem) => ({
      ...problem,
      severity: client ? problem.severity : 'note',
      message: `${problem.message} A network plugin's own policies may allow it, but were not read: ${some(kinds)}.`,
    }));
  },
};

function callerSteps(subject: Subject, destinations: readonly Destination[]): Step[] {
  return [...groupBy(subject.callers, ({ caller }) => caller)].flatMap(([caller, links]) => {
    const ports = subject.service.ports.filter((port) => links.some(({ call }) => isCallTo(call, port)));
    return destinations
      .filter(({ port }) => ports.some(({ name }) => name === port.name))
      .flatMap((destination) =>
        caller.is === 'api-server'
          ? apiServerStep(subject, caller, destination)
          : podStep(subject, caller, destination),
      );
  });
}

/** Several installations of a controller carry the same labels, so the caller counts as blocked only if all are. */
function podStep(
  { policies, callerPods }: Subject,
  caller: Link['caller'],
  destination: Destination,
): Step[] {
  const failures = callerPods
    .of(caller)
    .filter((party) => canDial(party, destination))
    .map((party) => {
      const client = { ...party, title: `${party.title}, which serves ${fullTitleOf(caller)},` };
      return DIRECTIONS.map((direction) =>
        stepFor(policies.ruleOn(direction, party, destination), direction, client, destination),
      ).filter(({ fault }) => fault);
    });
  return failures.every(({ length }) => length > 0) ? (failures[0] ?? []) : [];
}

/**
 * The API server calls from an address that no object shows, or through an agent in the system's namespace. So any rule
 * that could stand for one of those keeps this check quiet, and so does a backend on the control plane's own Nodes.
 */
function apiServerStep(
  { policies, inventory }: Subject,
  caller: Link['caller'],
  destination: Destination,
): Step[] {
  const { pod, nodeName } = destination.party;
  const isolating = pod ? policies.isolating(pod) : [];
  const [first] = isolating;
  if (!pod || !first || inventory.stores.nodes.get({ namespace: '', name: nodeName })?.controlPlane)
    return [];
  const mayBeIt = (peer: Peer): boolean =>
    peer.is === 'block' ||
    (peer.namespaces
      ? inventory.selectsNamespace(peer.namespaces, SYSTEM_NAMESPACE) !== false ||
        // OpenShift admits its hosts by a label of a namespace.
        /host-network|apiserver/.test(formatSelector(peer.namespaces))
      : pod.namespace === SYSTEM_NAMESPACE);
  const rules = isolating
    .flatMap(({ ingress = [] }) => ingress)
    .filter((rule) => opensPort(rule, destination.port, pod.ports));
  if (rules.some(({ peers }) => peers.length === 0 || peers.some(mayBeIt))) return [];
  const { port, protocol } = destination.port;
  const fault = {
    code,
    lead: `The API server, which calls it for ${fullTitleOf(caller)}, cannot reach`,
    fix: `Add this ingress rule to ${fullTitleOf(first)}: {ports: [{port: ${port}, protocol: ${protocol}}]}. If you know the control plane's addresses, narrow it with an ipBlock.`,
    culprits: isolating,
  };
  const detail = `the pod is isolated for ingress by ${some(isolating.map(fullTitleOf))}, and no rule on that port admits more than pods`;
  return [{ step: 'ingress', target: targetOf(destination), result: 'failed', detail, fault }];
}
