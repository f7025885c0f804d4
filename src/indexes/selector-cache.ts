import { keyOf, type Named, type Pod } from '../model/objects.ts';
import { matches, type Selector } from '../model/selector.ts';
import { MultiMap } from './multimap.ts';

interface Entry {
  readonly key: string;
  readonly selector: Selector;
  readonly buckets: readonly string[];
}

/** A term with more values is not indexed by them, because a bucket takes far more memory than a value in a selector. */
const MAX_FILED_VALUES = 100;

const pairBucket = (namespace: string, key: string, value: string): string => `${namespace} ${key}=${value}`;

/** Finds the Services that select a pod, at a cost that does not grow with the number of Services. */
export class SelectorCache {
  readonly #entries = new Map<string, readonly Entry[]>();
  /** By label pair; or by namespace alone, for selectors with no equality term. */
  readonly #buckets = new MultiMap<string, Entry>();

  get size(): number {
    return this.#entries.size + this.#buckets.size;
  }

  /** Replaces the Service's selectors. With none, the Service is removed. */
  set(service: Named, selectors: readonly Selector[]): void {
    const key = keyOf(service);
    for (const old of this.#entries.get(key) ?? [])
      for (const bucket of old.buckets) this.#buckets.delete(bucket, old);
    this.#entries.delete(key);
    if (selectors.length === 0) return;
    const entries = selectors.map((selector) => ({
      key,
      selector,
      buckets: this.#emptiestBuckets(service.namespace, selector),
    }));
    this.#entries.set(key, entries);
    for (const entry of entries) for (const bucket of entry.buckets) this.#buckets.add(bucket, entry);
  }

  /** The keys of the Services that select the pod, each once. */
  selecting({ namespace, labels }: Pick<Pod, 'namespace' | 'labels'>): string[] {
    const keys = new Set<string>();
    const visit = (bucket: string): void => {
      for (const { key, selector } of this.#buckets.get(bucket)) if (matches(selector, labels)) keys.add(key);
    };
    visit(namespace);
    for (const [key, value] of labels) visit(pairBucket(namespace, key, value));
    return [...keys];
  }

  /** Indexes by the term with the emptiest buckets, so that selectors which share a label do not pile up in one bucket. */
  #emptiestBuckets(namespace: string, selector: Selector): readonly string[] {
    let best = [namespace];
    let bestLoad = Infinity;
    for (const { key, operator, values } of selector) {
      if (operator !== 'in' || values.length > MAX_FILED_VALUES) continue;
      const buckets = values.map((value) => pairBucket(namespace, key, value));
      const load = buckets.reduce((total, bucket) => total + this.#buckets.get(bucket).size, 0);
      if (load < bestLoad) [best, bestLoad] = [buckets, load];
    }
    return best;
  }
}
