// What `whois` and `node` read of a cluster. The API server filters wherever that gives the same answer.
import type { Inventory } from '../cluster/inventory/inventory.ts';
import { KINDS, OWNER_KINDS } from '../cluster/inventory/kinds.ts';
import type { LiveSource } from '../cluster/inventory/live-source.ts';
import type { Scope } from '../kube/resource.ts';
import type { PodDetail } from '../model/details.ts';
import { groupBy } from '../model/group.ts';
import type { Named } from '../model/objects.ts';
import { formatSelector, type Requirement, type Selector } from '../model/selector.ts';
import { routingOf, withFollowed } from '../plan/claim.ts';
import { optsIn, watchedSelectors } from '../plan/routing.ts';

/** With more namespaces than this, one list of them all is quicker. */
const MAX_NAMESPACES = 10;
/** Keeps a URL well within what proxies take. */
const MAX_VALUES = 100;

/** All that is said of these pods: their owners, and what their Services' verdicts rest on. */
export async function readAround(
  live: LiveSource,
  inventory: Inventory,
  pods: readonly PodDetail[],
): Promise<void> {
  const { cluster, settings } = inventory;
  const selecting = pods
    .flatMap((pod) => inventory.servicesSelecting(pod))
    .flatMap((id) => cluster.service(id) ?? []);
  const services = withFollowed(selecting, cluster, settings);
  const selectors = services.flatMap((service) => {
    const routing = routingOf(service, settings);
    return routing ? watchedSelectors(routing) : [];
  });
  const labelSelectors = covering(selectors);
  await Promise.all([
    live.add(
      KINDS.pods,
      placesOf(services).flatMap((scope) =>
        labelSelectors.map((labelSelector) => ({ ...scope, labelSelector })),
      ),
    ),
    // Only the verdicts of a Service that opts in can rest on what is published.
    ...[KINDS.endpoints, KINDS.slices].map((kind) => live.add(kind, placesOf(services.filter(optsIn)))),
    ...OWNER_KINDS.map((kind) => live.add(kind, placesOf(pods.filter(({ controller }) => controller)))),
  ]);
}

function placesOf(objects: readonly Named[]): Scope[] {
  const namespaces = [...new Set(objects.map(({ namespace }) => namespace))];
  return namespaces.length > MAX_NAMESPACES ? [{}] : namespaces.map((namespace) => ({ namespace }));
}

/** A few label selectors that between them match all that these do. Undefined matches everything. */
function covering(selectors: readonly Selector[]): (string | undefined)[] {
  const byValue = selectors.map((selector) => selector.filter(({ operator }) => operator === 'in'));
  const variety = new Map(
    [...groupBy(byValue.flat(), ({ key }) => key)].map(([key, terms]) => [
      key,
      new Set(terms.flatMap(({ values }) => values)).size,
    ]),
  );
  // The key with the most values tells the Services apart best.
  const rank = ({ key }: Requirement): number => variety.get(key) ?? 0;
  const chosen = byValue.flatMap((terms) => terms.toSorted((a, b) => rank(b) - rank(a)).slice(0, 1));
  const merged = [...groupBy(chosen, ({ key }) => key).values()].map((terms) => ({
    ...terms[0],
    values: [...new Set(terms.flatMap(({ values }) => values))],
  }));
  const isFew = merged.length <= 4 && merged.every(({ values }) => values.length <= MAX_VALUES);
  return chosen.length === selectors.length && isFew
    ? merged.map((term) => formatSelector([term]))
    : [undefined];
}
