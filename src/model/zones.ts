import type { Node } from './objects.ts';

/** The allocatable milli-CPU of each zone, or else the reason that it is unknown. */
export type ZoneCapacity = ReadonlyMap<string, number> | string;

/** Counts the Nodes that workloads run on: the Ready ones outside the control plane. */
export function zoneCapacity(nodes: Iterable<Node>): ZoneCapacity {
  const capacity = new Map<string, number>();
  for (const { name, zone, milliCpu, readiness, controlPlane } of nodes) {
    if (controlPlane || readiness !== 'True') continue;
    if (zone === '') return `Node ${name} has no zone label`;
    if (milliCpu === 0) return `Node ${name} reports no allocatable CPU`;
    capacity.set(zone, (capacity.get(zone) ?? 0) + milliCpu);
  }
  return capacity.size >= 2 ? capacity : 'the Ready Nodes are in fewer than two zones';
}
