import type { Inventory } from '../inventory/inventory.ts';
import type { PodDetail } from '../inventory/model/details.ts';
import type { ResolvedOwner } from '../inventory/owners.ts';
import { reasonText, verdictsById } from '../inventory/verdict-text.ts';
import { keyOf, type Named } from '../model/objects.ts';
import { isStandby, type Verdict } from '../plan/verdict.ts';

/** Whether one Service sends traffic to a pod, and why. */
interface Traffic {
  readonly service: string;
  readonly state: Verdict['state'] | 'standby';
  readonly reason: string;
}

export interface PodSummary extends Named {
  readonly status: string;
  readonly ips: readonly string[];
  readonly node: string;
  readonly owner: Omit<ResolvedOwner, 'uid'>;
  readonly services: readonly string[];
  /** One entry for each of `services`. */
  readonly traffic: readonly Traffic[];
}

export type Summarise = (pod: PodDetail) => PodSummary;

/** The returned function caches each Service's assessment, so it must be used for only one answer. */
export function podSummariser(inventory: Inventory): Summarise {
  const assessed = new Map<string, ReturnType<typeof verdictsById>>();
  const verdictOn = (pod: PodDetail, id: Named): Verdict<PodDetail> | undefined => {
    const verdicts = assessed.get(keyOf(id)) ?? verdictsById(inventory.assess(id));
    assessed.set(keyOf(id), verdicts);
    return verdicts.get(pod.name);
  };
  const trafficFrom = (id: Named, pod: PodDetail): Traffic => {
    const verdict = verdictOn(pod, id);
    if (!verdict)
      return { service: id.name, state: 'left-out', reason: 'the Service has no selector that applies' };
    const state = isStandby(verdict) ? 'standby' : verdict.state;
    return { service: id.name, state, reason: reasonText(verdict) };
  };
  return (pod) => {
    const { kind, name, inferred } = inventory.owners.topOwnerOf(pod);
    const running = pod.terminating ? 'terminating' : pod.ready ? 'ready' : 'unready';
    const borrowers = inventory
      .servicesFollowing(pod)
      .filter((id) => verdictOn(pod, id)?.backend.pod === pod);
    const services = pod.finished
      ? []
      : [...inventory.servicesSelecting(pod), ...borrowers].map(({ name }) => name).sort();
    return {
      namespace: pod.namespace,
      name: pod.name,
      status: pod.finished ? 'finished' : running,
      ips: [pod.ipv4, pod.ipv6].filter(Boolean),
      node: pod.nodeName,
      owner: { kind, name, ...(inferred && { inferred }) },
      services,
      traffic: services.map((service) => trafficFrom({ namespace: pod.namespace, name: service }, pod)),
    };
  };
}
