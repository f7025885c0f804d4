// Two entries for one address give no dependable result in kube-proxy, so each backend is published only once.
import { groupBy } from '../model/group.ts';
import type { Pod } from '../model/objects.ts';
import { addressesOf, ipsOfAddress } from '../model/published.ts';
import type { Backend, Editable } from './backend.ts';
import { managerOf } from './metadata.ts';
import type { PublishedState } from './published-state.ts';
import { canTakeOver, isReady, isServing, type Verdict } from './verdict.ts';

/** Of the sources that yield one backend, the first counts. An outgoing address is one that its source no longer yields. */
export function mergeSources<P extends Pod>(lists: readonly Backend<P>[][]): Backend<P>[] {
  if (lists.length === 1) return lists[0] ?? [];
  const byId = groupBy(lists.flat(), ({ id }) => id);
  return [...byId.values()].map((same) => same.find(({ outgoing }) => !outgoing) ?? same[0]);
}

/** Leaves out each addition that stock lists or is about to list, and each that has the address of such a pod. */
export function excludeStockAddresses(
  backends: readonly Editable<'exclusion'>[],
  published: PublishedState,
): void {
  const stocks = published.objects.filter(
    (object) => object.kind === 'EndpointSlice' && managerOf(object) === 'stock',
  );
  const selected = backends.filter(({ bySpec, exclusion }) => bySpec && !exclusion);
  const taken = new Set([
    ...stocks.flatMap(addressesOf).flatMap(ipsOfAddress),
    ...selected.flatMap(({ id, ipv4, ipv6 }) => [id, ipv4, ipv6]).filter(Boolean),
  ]);
  for (const backend of backends) {
    if (!backend.bySpec && [backend.id, backend.ipv4, backend.ipv6].some((one) => taken.has(one)))
      backend.exclusion ??= { code: 'listed-by-stock' };
  }
}

/** A fallback Service can have a backend of an earlier tier. The verdict that gives that backend more traffic counts. */
export function mergeTiers<P extends Pod>(verdicts: Verdict<P>[]): Verdict<P>[] {
  if (!verdicts.some(({ backend }) => backend.tier > 0)) return verdicts;
  const tests = [isReady, isServing, canTakeOver, ({ state }: Verdict) => state !== 'left-out'];
  return [...groupBy(verdicts, ({ backend }) => backend.id).values()].map(
    (same) => tests.flatMap((test) => same.find(test) ?? [])[0] ?? same[0],
  );
}
