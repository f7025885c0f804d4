import { groupBy } from '../../model/group.ts';
import { compareText, type Endpoint, type Port, type Subset } from '../../model/objects.ts';
import type { ManagedAssessment } from '../assess.ts';
import { addressIn } from '../backend.ts';
import { portId } from '../ports.ts';
import { endpointOf } from '../verdict.ts';

/** Groups ports by their set of addresses, so one backend can appear in several subsets. Addresses are unsorted. */
export function buildSubsets({ service, verdicts, families: [family] }: ManagedAssessment): Subset[] {
  const listed = verdicts.filter(
    ({ inEndpoints, backend }) => inEndpoints && addressIn(backend, family) !== '',
  );
  const groups = groupBy(listed, ({ backend }) => backend.ports.key);
  const subsetOf = (ports: readonly Port[], groupKeys: Iterable<string>): Subset => {
    const ready: Endpoint[] = [];
    const notReady: Endpoint[] = [];
    for (const key of groupKeys) {
      for (const verdict of groups.get(key) ?? [])
        (verdict.ready ? ready : notReady).push(endpointOf(verdict, family));
    }
    return { ports, ready, notReady };
  };
  if (service.ports.length === 0) return listed.length > 0 ? [subsetOf([], groups.keys())] : [];

  // Groups are disjoint, so two ports have the same addresses exactly when the same groups serve them.
  const servers = new Map<string, { port: Port; groupKeys: string[] }>();
  for (const [key, [{ backend }]] of groups) {
    for (const port of backend.ports.ports) {
      const id = portId(port);
      const entry = servers.get(id) ?? { port, groupKeys: [] };
      entry.groupKeys.push(key);
      servers.set(id, entry);
    }
  }
  const sorted = [...servers].sort(([a], [b]) => compareText(a, b)).map(([, entry]) => entry);
  return [...groupBy(sorted, ({ groupKeys }) => groupKeys.join()).values()].map((entries) =>
    subsetOf(
      entries.map(({ port }) => port),
      entries[0].groupKeys,
    ),
  );
}

/** Keeps the published order of subsets and ports: some consumers restart when it changes. */
export function inPublishedOrder(subsets: readonly Subset[], published: readonly Subset[]): Subset[] {
  const ranks = new Map(published.flatMap(({ ports }) => ports).map((port, index) => [portId(port), index]));
  const rank = (port: Port | undefined): number => (port && ranks.get(portId(port))) ?? ranks.size;
  return subsets
    .map(({ ports, ready, notReady }) => ({
      ports: ports.toSorted((a, b) => rank(a) - rank(b)),
      ready,
      notReady,
    }))
    .sort((a, b) => rank(a.ports[0]) - rank(b.ports[0]));
}
