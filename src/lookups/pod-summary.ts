import type { Inventory } from '../cluster/inventory/inventory.ts';
import type { ResolvedOwner } from '../cluster/inventory/owners.ts';
import { reasonText, verdictsById } from '../cluster/inventory/verdict-text.ts';
import type { PodDetail } from '../model/details.ts';
import { keyOf, type Named } from '../model/objects.ts';
import { hasReason, type Verdict } from '../plan/verdict.ts';

/** What one Service makes of a pod. */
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

/** It assesses each Service once, so it is good for one answer only. */
export function podSummariser(inventory: Inventory): Summarise {
  const assessed = new Map<string, ReturnType<typeof verdictsById>>();
  const trafficFrom = (id: Named, pod: PodDetail): Traffic => {
    const verdicts = assessed.get(keyOf(id)) ?? verdictsById(inventory.assess(id));
    assessed.set(keyOf(id), verdicts);
    const verdict = verdicts.get(pod.name);
    if (!verdict)
      return { service: id.name, state: 'left-out', reason: 'the Service has no selector in force' };
    const state = hasReason(verdict, 'standby') ? 'standby' : verdict.state;
    return { service: id.name, state, reason: reasonText(verdict) };
  };
  return (pod) => {
    const { kind, name, inferred } = inventory.owners.topOwnerOf(pod);
    const running = pod.terminating ? 'terminating' : pod.ready ? 'ready' : 'unready';
    const services = inventory.servicesServedBy(pod);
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
