import { RoutingKey } from '../../model/keys.ts';
import type { Node, Pod } from '../../model/objects.ts';
import { isDnsLabel } from '../../model/selector-parser.ts';
import { isDown } from '../backend.ts';
import { type JudgedBackend, POD_SOURCES, type Rule, type RuleContext, unexpected } from '../phases.ts';
import type { Reason } from '../reason.ts';

const MAX_NAMES = 64;

/** Judges a pod by some of its containers, in place of its Ready condition. */
export const readyContainers: Rule = {
  key: RoutingKey.readyContainers,
  needsOneOf: [...POD_SOURCES, RoutingKey.fallback],
  parse(value) {
    const names = [...new Set(value.split(',').map((name) => name.trim()))];
    if (!names.every(isDnsLabel)) throw unexpected('container names, separated by commas,', value);
    if (names.length > MAX_NAMES)
      throw new Error(`it names ${names.length} containers; the limit is ${MAX_NAMES}`);
    return {
      judgesEachAlone: true,
      needsPods: true,
      health: (backends, context) => backends.forEach((one) => judgeByContainers(one, names, context)),
    };
  },
  whileInvalid: {
    health: (backends, context) => backends.forEach((one) => keepWhileAnyIsReady(one, context)),
  },
};

function judgeByContainers(backend: JudgedBackend, names: readonly string[], { service }: RuleContext): void {
  const { pod, node } = backend;
  if (!pod) return;
  const named = pod.containers.filter(({ name }) => names.includes(name));
  const hasAll = named.length === names.length;
  // A fallback pod without these containers keeps its Ready condition, as it is often another program.
  if (!hasAll && backend.tier > 0) return;
  // A pod that lacks a container can never become healthy, so it is withheld even while it is starting.
  backend.standby = !hasAll && !service.publishNotReady;
  backend.running = hasAll && pod.running && !isDown(node) && !named.some(({ stopped }) => stopped);
  const obstacle = staleStatusReason(pod, node) ?? unreadyContainerReason(pod, names);
  backend.healthy = obstacle === undefined;
  backend.healthReason = obstacle ?? { code: 'containers-ready', names };
}

/** A pod that has traffic keeps it for as long as any of its containers is ready. */
function keepWhileAnyIsReady(backend: JudgedBackend, { published }: RuleContext): void {
  const { pod, node } = backend;
  if (!pod || staleStatusReason(pod, node)) return;
  backend.healthy ||= pod.containers.some(({ ready }) => ready) && published.routesTo(backend);
}

function unreadyContainerReason(pod: Pod, names: readonly string[]): Reason | undefined {
  for (const name of names) {
    const container = pod.containers.find((candidate) => candidate.name === name);
    if (!container) return { code: 'container-missing', name };
    if (!container.ready) return { code: 'container-not-ready', name };
  }
  return undefined;
}

/** Only the kubelet updates container statuses, so they stay "ready" for ever once it is unreachable. */
function staleStatusReason(pod: Pod, node: Node | undefined): Reason | undefined {
  if (isDown(node)) return { code: 'node-not-ready', node: pod.nodeName };
  // The node controller clears the pod's Ready condition and nothing else. This also works without Nodes.
  const overruled = !pod.ready && !pod.gated && pod.containers.every(({ ready }) => ready);
  return overruled ? { code: 'container-status-stale' } : undefined;
}
