import type { Inventory } from '../inventory/inventory.ts';
import { distinctReferences, type Reference } from '../inventory/model/references.ts';
import { byName, keyOf, type Named } from '../model/objects.ts';
import { hasReason, isReady, isStandby, type Verdict } from '../plan/verdict.ts';
import { type Edge, edgesOf } from './node-graph.ts';
import { podSummariser, type PodSummary } from './pod-summary.ts';

export interface DrainEffect extends Named {
  /** Ready endpoints on this Node. */
  readonly ready: number;
  readonly readyElsewhere: number;
  /** Healthy standbys on other Nodes, which can take over from an active pod. */
  readonly standbysElsewhere: number;
}

export interface NodeReport {
  readonly name: string;
  readonly exists: boolean;
  readonly pods: readonly PodSummary[];
  /** The Services that a drain would leave without an endpoint come first. */
  readonly services: readonly DrainEffect[];
  readonly references: readonly Reference[];
  readonly edges: readonly Edge[];
}

export function reportNode(inventory: Inventory, name: string): NodeReport {
  const pods = [...inventory.cluster.podsByNode.get(name)].sort(byName);
  const services = new Map(
    pods
      .flatMap((pod) => [...inventory.servicesSelecting(pod), ...inventory.servicesFollowing(pod)])
      .map((id) => [keyOf(id), id]),
  );
  const edges = edgesOf(inventory, name);
  return {
    name,
    exists: inventory.cluster.node(name) !== undefined,
    pods: pods.map(podSummariser(inventory)),
    services: [...services.values()]
      .flatMap((id) => drainEffect(inventory, id, name))
      .sort((a, b) => a.readyElsewhere - b.readyElsewhere || b.ready - a.ready || byName(a, b)),
    references: distinctReferences(edges.map(({ to }) => to).filter(({ kind }) => kind !== 'Pod')),
    edges,
  };
}

function drainEffect(inventory: Inventory, id: Named, nodeName: string): DrainEffect[] {
  const assessment = inventory.assess(id);
  if (assessment.action !== 'manage') return [];
  const isHere = ({ backend }: Verdict): boolean =>
    backend.target?.kind === 'Pod' && backend.nodeName === nodeName;
  // The pods of a Node that has been deleted still show which Services it served.
  const here = assessment.verdicts.filter(
    (verdict) => isHere(verdict) && (verdict.state !== 'left-out' || hasReason(verdict, 'node-missing')),
  );
  if (here.length === 0) return [];
  const elsewhere = assessment.verdicts.filter((verdict) => !isHere(verdict));
  return [
    {
      ...id,
      ready: here.filter(isReady).length,
      readyElsewhere: elsewhere.filter(isReady).length,
      standbysElsewhere: elsewhere.filter(isStandby).length,
    },
  ];
}
