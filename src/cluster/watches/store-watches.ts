import type { Meta } from '../../model/objects.ts';
import type { Clock } from '../../runtime/clock.ts';
import type { Cache } from './cache.ts';
import type { Caches, WatchedStore } from './caches.ts';
import { GatedFeed } from './gated-feed.ts';
import { type SwitchOptions, WatchSwitch } from './watch-switch.ts';

/** Fills one store from a watch for each namespace, or from one of the whole cluster. */
export function watchStore<T extends Meta>(
  clock: Clock,
  caches: Caches,
  { resource, labelSelector, store, feed = store }: WatchedStore<T>,
  { maxNarrow, onChange }: Pick<SwitchOptions, 'maxNarrow' | 'onChange'>,
): WatchSwitch {
  const gates = new Map<Cache, GatedFeed<T>>();
  const watches: WatchSwitch = new WatchSwitch({
    clock,
    start(key) {
      const gate = new GatedFeed(store, feed, () => watches.servedByOthers(key));
      const cache = caches.start(resource, { namespace: key || undefined, labelSelector }, gate, 'all');
      gates.set(cache, gate);
      cache.stopped.addEventListener('abort', () => gates.delete(cache));
      return cache;
    },
    maxNarrow,
    // The rights for a wide watch are checked at start-up, and a cluster-wide grant is lost for all namespaces alike.
    maxWhileForbidden: 0,
    agree: (namespace, successor) => gates.get(successor)?.agreesOn(namespace) ?? false,
    onChange() {
      for (const [{ informer }, gate] of gates)
        gate.update(informer.hasListed ? informer.version : undefined);
      for (const namespace of store.namespaces)
        if (!watches.cacheFor(namespace)) store.replace([], namespace);
      onChange();
    },
    stopped: caches.stopped,
  });
  return watches;
}
