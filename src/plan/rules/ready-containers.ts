import type { Member } from '../member.ts';
import type { PublishedRecord } from '../record.ts';

export function applyReadyContainers(member: Member, names: readonly string[]): void {
  const obstacle = staleStatusReason(member) ?? unreadyContainerReason(member, names);
  member.serving = obstacle === undefined;
  member.reason = obstacle ?? `judged by ${names.join(', ')} alone`;
}

/** With unreadable names, a pod that has traffic keeps it for as long as any of its containers is ready. */
export function holdReadyContainers(member: Member, record: PublishedRecord): void {
  const alive = staleStatusReason(member) === undefined && member.pod.containers.some(({ ready }) => ready);
  member.serving ||= alive && record.isReady(member.pod);
}

function unreadyContainerReason({ pod }: Member, names: readonly string[]): string | undefined {
  for (const name of names) {
    const container = pod.containers.find((candidate) => candidate.name === name);
    if (!container) return `it has no container ${name}`;
    if (!container.ready) return `container ${name} is not ready`;
  }
  return undefined;
}

/** Only the kubelet updates container statuses, so they stay "ready" for ever once it is out of reach. */
function staleStatusReason({ pod, node }: Member): string | undefined {
  if (node?.readiness === 'Unknown' || node?.readiness === 'False') return `Node ${node.name} is not Ready`;
  // The node controller clears the pod's Ready condition and nothing else. This also works without Nodes.
  const overruled = !pod.ready && !pod.gated && pod.containers.every(({ ready }) => ready);
  return overruled
    ? 'the pod was marked unready from outside, so its container statuses are stale'
    : undefined;
}
