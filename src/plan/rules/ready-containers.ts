import type { Node, Pod } from '../../model/objects.ts';
import { isDnsLabel } from '../../model/selector-parser.ts';
import { type Context, InvalidValue, type Rule, unexpected } from '../annotation.ts';
import { type Backend, isDown } from '../backend.ts';

const MAX_NAMES = 64;

/** Judges a pod by some of its containers, in place of its Ready condition. */
export const readyContainers: Rule = {
  key: 'endpointer.dev/ready-containers',
  parse(value) {
    const names = [...new Set(value.split(',').map((name) => name.trim()))];
    if (!names.every(isDnsLabel)) throw unexpected('container names, separated by commas,', value);
    if (names.length > MAX_NAMES)
      throw new InvalidValue(`it names ${names.length} containers; the limit is ${MAX_NAMES}`);
    const whenReady = `judged by ${names.join(', ')} alone`;
    return { adjust: (backend) => judgeByContainers(backend, names, whenReady) };
  },
  whileInvalid: { adjust: keepWhileAnyIsReady },
};

function judgeByContainers(backend: Backend, names: readonly string[], whenReady: string): void {
  const { pod, node } = backend;
  if (!pod) return;
  const named = pod.containers.filter(({ name }) => names.includes(name));
  const hasAll = named.length === names.length;
  // A fallback is often another program, such as a maintenance page.
  if (!hasAll && backend.tier > 0) return;
  backend.running = hasAll && pod.running && !isDown(node) && !named.some(({ stopped }) => stopped);
  const obstacle = staleStatusReason(pod, node) ?? unreadyContainerReason(pod, names);
  backend.healthy = obstacle === undefined;
  backend.note = { code: 'health-rule', text: obstacle ?? whenReady };
}

/** A pod that has traffic keeps it for as long as any of its containers is ready. */
function keepWhileAnyIsReady(backend: Backend, { record }: Context): void {
  const { pod, node } = backend;
  if (!pod || staleStatusReason(pod, node)) return;
  backend.healthy ||= pod.containers.some(({ ready }) => ready) && record.routesTo(backend);
}

function unreadyContainerReason(pod: Pod, names: readonly string[]): string | undefined {
  for (const name of names) {
    const container = pod.containers.find((candidate) => candidate.name === name);
    if (!container) return `it has no container ${name}`;
    if (!container.ready) return `container ${name} is not ready`;
  }
  return undefined;
}

/** Only the kubelet updates container statuses, so they stay "ready" for ever once it is out of reach. */
function staleStatusReason(pod: Pod, node: Node | undefined): string | undefined {
  if (isDown(node)) return `Node ${pod.nodeName} is not Ready`;
  // The node controller clears the pod's Ready condition and nothing else. This also works without Nodes.
  const overruled = !pod.ready && !pod.gated && pod.containers.every(({ ready }) => ready);
  return overruled
    ? 'the pod was marked unready from outside, so its container statuses are stale'
    : undefined;
}
