// Judges the real connections of `--connect`.
import type { Dialled, DialledBackend, DialledPort } from '../../dial/dial.ts';
import type { Outcome } from '../../dial/outcome.ts';
import { opensPort } from '../../inventory/model/network-policy.ts';
import type { Party } from '../../inventory/path/parties.ts';
import { POLICIES } from '../../inventory/path-kinds.ts';
import { joinIpAndPort } from '../../model/ip.ts';
import { plural } from '../../runtime/text.ts';
import type { Surroundings } from '../check.ts';
import { some } from '../finding.ts';
import { DIRECTIONS } from './policy-steps.ts';
import { type Step, targetOf } from './step.ts';

const MESH_PROXIES = ['istio-proxy', 'linkerd-proxy', 'kuma-sidecar', 'consul-dataplane'];
const MESH = "a mesh's proxy accepts every connection, so that says nothing about the program behind it";

const LISTENS_ON_LOOPBACK = {
  code: 'listens-on-loopback',
  lead: 'No request from outside the pod can reach',
  fix: 'Make the program listen on 0.0.0.0 or ::, and not on 127.0.0.1 or localhost.',
};
const NOT_LISTENING = {
  code: 'not-listening',
  lead: 'Nothing listens on',
  fix: "Set the Service's targetPort to the port on which the program listens, or see in the pod's log why it does not listen.",
};

type Context = Pick<Surroundings, 'inventory' | 'policies'>;

export function connectionSteps(dialled: Dialled, context: Context): Step[] {
  const { client, ports } = dialled;
  const backends = ports.flatMap((port) => port.backends);
  const listening = new Map(backends.map((backend) => [backend, listeningStep(backend, client, context)]));
  const fromClient = client
    ? [
        resolveStep(dialled, client),
        ...ports.flatMap((port) => clusterIpSteps(port, client)),
        ...[...listening].flatMap(([backend, { result }]) =>
          backendStep(backend, client, result === 'failed', context),
        ),
      ]
    : [];
  return [...fromClient, ...listening.values(), ...ports.flatMap(untriedSteps)];
}

function isMeshed({ pod }: Party): boolean {
  return pod?.containers.some(({ name }) => MESH_PROXIES.includes(name)) ?? false;
}

function resolveStep({ name, answer, clusterIp }: Dialled, client: Party): Step {
  const step = { step: 'resolve', target: name } as const;
  if (answer.is === 'untried') return { ...step, result: 'unknown', detail: answer.why };
  const isRight = answer.is === 'resolved' && (!clusterIp || answer.ips.includes(clusterIp));
  const detail =
    answer.is === 'resolved'
      ? `it resolves to ${some(answer.ips)}${isRight ? '' : `, but the cluster IP is ${clusterIp}`}`
      : answer.why;
  if (isRight) return { ...step, result: 'ok', detail };
  const fix = !client.pod?.usesClusterDns
    ? "Set the pod's dnsPolicy to ClusterFirst, or on the host network to ClusterFirstWithHostNet."
    : answer.is === 'no-answer'
      ? "Check the DNS pods, and the client's way to them: NetworkPolicies, kube-proxy and the pod network."
      : "If the Service is headless, it needs a ready pod. Otherwise check the DNS pods' log and configuration.";
  return {
    ...step,
    result: 'failed',
    detail,
    fault: { code: 'name-not-resolved', lead: `${client.title} cannot resolve`, fix },
  };
}

/** The step for one connection from the client, without a fault. */
function connectionStep(step: Step['step'], target: string, outcome: Outcome, client: Party): Step {
  if (outcome.is !== 'accepted')
    return { step, target, result: outcome.is === 'untried' ? 'unknown' : 'failed', detail: outcome.why };
  return isMeshed(client)
    ? { step, target, result: 'unknown', detail: MESH }
    : { step, target, result: 'ok', detail: 'connected' };
}

function clusterIpSteps({ port, clusterIps, backends }: DialledPort, client: Party): Step[] {
  const fix = !backends.some(({ destination }) => destination.isReady)
    ? 'Give the port a ready backend.'
    : backends.every(({ direct }) => direct?.is === 'accepted')
      ? `The backends answer the client directly, so the Service's rules are missing or wrong on Node ${client.nodeName}. Check kube-proxy there, or what replaces it.`
      : 'Some backends do not answer the client directly either, so repair that first.';
  const fault = {
    code: 'cluster-ip-unreachable',
    lead: `${client.title} cannot connect to the cluster IP`,
    fix,
  };
  return clusterIps.map(({ ip, outcome }) => {
    const target = `${joinIpAndPort(ip, port.port)}/${port.protocol}`;
    const step = connectionStep('cluster-ip', target, outcome, client);
    return step.result === 'failed' ? { ...step, fault } : step;
  });
}

function backendStep(
  { destination, direct }: DialledBackend,
  client: Party,
  isExplained: boolean,
  { policies }: Context,
): Step[] {
  if (!direct) return [];
  const step = connectionStep('backend', targetOf(destination), direct, client);
  const isForbidden = DIRECTIONS.some((way) => policies.ruleOn(way, client, destination).result === 'failed');
  if (step.result === 'ok' && isForbidden)
    return [
      {
        ...step,
        detail: 'connected, though NetworkPolicies forbid it: the network plugin may not enforce them',
      },
    ];
  if (step.result !== 'failed' || isExplained) return [step];
  const { nodeName, pod } = destination.party;
  const network =
    nodeName && nodeName !== client.nodeName
      ? `the network plugin and the firewalls between Node ${client.nodeName} and Node ${nodeName}`
      : `the network plugin and the firewall on Node ${client.nodeName}`;
  const fix = isForbidden
    ? 'Allow the connection in the NetworkPolicies.'
    : `Check ${direct.is === 'refused' || !pod ? 'that the program listens on that address, and then ' : ''}${network}.`;
  return [{ ...step, fault: { code: 'pod-unreachable', lead: `${client.title} cannot connect to`, fix } }];
}

/** A backend is called dead only for a refusal that must have come from the pod itself. Silence proves nothing. */
function listeningStep(backend: DialledBackend, client: Party | undefined, context: Context): Step {
  const { destination, atPodIp, inside, direct } = backend;
  const step = (result: Step['result'], detail: string): Step => ({
    step: 'listening',
    target: targetOf(destination),
    result,
    detail,
  });
  if (atPodIp.is === 'accepted' || (direct?.is === 'accepted' && client && !isMeshed(client)))
    return isMeshed(destination.party)
      ? step('unknown', MESH)
      : step('ok', 'it accepts connections at its address');

  const isRefusedByPod = atPodIp.is === 'refused' && !mayRejectApiServer(backend, context);
  const isClientRefused =
    direct?.is === 'refused' &&
    client !== undefined &&
    DIRECTIONS.every((way) => context.policies.ruleOn(way, client, destination).result === 'ok');
  if (inside.is === 'accepted') {
    if (isRefusedByPod)
      return {
        ...step('failed', "the port is open on localhost inside the pod, and refused at the pod's IP"),
        fault: LISTENS_ON_LOOPBACK,
      };
  } else if (isRefusedByPod || (isClientRefused && inside.is === 'refused')) {
    const detail =
      inside.is === 'refused'
        ? "the port is refused at the pod's IP, and on localhost inside the pod"
        : `the port is refused at the pod's IP. Localhost inside the pod could not be tried, as ${inside.why}`;
    return { ...step('failed', detail), fault: NOT_LISTENING };
  }
  const outside =
    atPodIp.is === 'refused' ? 'the API server is refused, but a NetworkPolicy may cause that' : atPodIp.why;
  if (inside.is === 'untried') return step('unknown', some([outside, inside.why], 2, '; '));
  const within = inside.is === 'accepted' ? 'open' : 'closed';
  return step('unknown', `the port is ${within} on localhost inside the pod; at the pod's IP, ${outside}`);
}

/** Some network plugins enforce a policy by refusing the connection, which looks like a closed port. */
function mayRejectApiServer(
  { destination: { party, port } }: DialledBackend,
  { policies, inventory }: Context,
): boolean {
  const { pod } = party;
  if (!pod || inventory.gaps.hides(POLICIES.resource.plural, pod.namespace)) return true;
  const isolating = policies.isolating(pod);
  const rules = isolating.flatMap(({ ingress = [] }) => ingress);
  return (
    isolating.length > 0 && !rules.some((rule) => rule.peers.length === 0 && opensPort(rule, port, pod.ports))
  );
}

function untriedSteps({ port, backends, further, whyUntried }: DialledPort): Step[] {
  const target = `port ${port.port}/${port.protocol}`;
  if (whyUntried) return [{ step: 'listening', target, result: 'unknown', detail: whyUntried }];
  const detail = `${plural(further, 'further backend')} not tried, beside these ${backends.length}`;
  return further > 0 ? [{ step: 'listening', target, result: 'skipped', detail }] : [];
}
