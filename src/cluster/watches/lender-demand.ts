// A namespace that lends backends to another needs a watch of its published objects, but none of its pods.
import { fromKey, keyOf, namespaceOf, type Published, type Service } from '../../model/objects.ts';
import { lendsTo } from '../../plan/borrowing/consent.ts';
import { namedBy } from '../../plan/claim.ts';
import type { Settings } from '../../plan/settings.ts';
import type { Cluster } from '../view/cluster.ts';
import { Followers, recordedLenders } from '../view/followers.ts';

/** Reports the lending namespaces whenever they may have changed. Only consent counts, so a mere name starts no watch. */
export function followLendingNamespaces(
  stores: Cluster['stores'],
  settings: Settings,
  onChange: (namespaces: ReadonlySet<string>) => void,
): void {
  const followers = new Followers(stores, settings);
  const lendsAbroad = (key: string): boolean => {
    const lender = stores.services.get(fromKey(key));
    return followers
      .of(key)
      .map(namespaceOf)
      .some((to) => to !== namespaceOf(key) && lendsTo(lender, to));
  };
  let isScheduled = false;
  // A list brings many Services at once, and only the final result matters.
  const schedule = (): void => {
    if (isScheduled) return;
    isScheduled = true;
    queueMicrotask(() => {
      isScheduled = false;
      onChange(new Set([...followers.followed].filter(lendsAbroad).map(namespaceOf)));
    });
  };
  const matters = (service: Service | undefined): boolean =>
    service !== undefined &&
    namedBy(service, 'lenders', settings).length + followers.of(keyOf(service)).length > 0;
  stores.services.subscribe((before, after) => (matters(before) || matters(after)) && schedule());
  for (const store of [stores.endpoints, stores.slices]) {
    store.subscribe((before: Published | undefined, after: Published | undefined) => {
      if (recordedLenders(before).join() !== recordedLenders(after).join()) schedule();
    });
  }
}
