// Finds the pods that a selector matches by mistake.
import { groupBy } from '../model/group.ts';
import { lacksPorts } from '../plan/backend.ts';
import { isTransient, listensOn, type PodVerdict, type Subject } from './check.ts';
import { titleOf } from './finding.ts';

/** The pods of workloads that serve none of the Service's ports, if other workloads do serve them. */
export function strangersIn({ service, live }: Subject): Set<PodVerdict> {
  const lasting = live.filter((verdict) => !isTransient(verdict));
  const workloads = [...groupBy(lasting, ({ owner }) => titleOf(owner)).values()];
  const isMisnamed = misnamesPort(live);
  const serves = (verdict: PodVerdict): boolean =>
    isMisnamed(verdict) || service.ports.some((port) => listensOn(verdict.pod, port));
  const others = workloads.filter((pods) => !pods.some(serves));
  if (others.length === workloads.length) return new Set();
  // A bare pod that gets no traffic more likely belongs to the Service and only lacks a port.
  return new Set(others.flat().filter(({ pod, backend }) => pod.controller ?? !lacksPorts(backend, service)));
}

/** Returns a test for a pod that has a port on which the other pods serve, but under a different name. */
export function misnamesPort(pods: readonly PodVerdict[]): (verdict: PodVerdict) => boolean {
  const served = new Set(pods.flatMap(({ backend }) => backend.ports.ports.map(({ port }) => port)));
  return ({ pod, backend }) =>
    pod.ports.some(({ port }) => served.has(port) && !backend.ports.ports.some((own) => own.port === port));
}
