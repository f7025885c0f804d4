import { MANY_LABELS, sameLabels } from '../model/fields.ts';
import type { Labels, Named } from '../model/objects.ts';
import { matches, type Requirement, type Selector } from '../model/selector.ts';
import { MultiMap } from './multimap.ts';
import type { Store } from './store.ts';

/** The names of objects, by label key and value. */
type NamespaceIndex = Map<string, MultiMap<string, string>>;

/** Finds the objects that a selector matches. It holds names, so a change that keeps the labels costs nothing. */
export class LabelIndex<T extends Named & { readonly labels: Labels }> {
  readonly #objects: Store<T>;
  readonly #namespaces = new Map<string, NamespaceIndex>();
  /** Objects with very many labels, by namespace. Indexing each label would cost far more than the objects themselves. */
  readonly #unindexed = new MultiMap<string, string>();

  constructor(objects: Store<T>) {
    this.#objects = objects;
    objects.addIndex((before, after) => {
      if (before && after && sameLabels(before.labels, after.labels)) return;
      if (before) this.#remove(before);
      if (after) this.#add(after);
    });
  }

  get size(): number {
    return this.#namespaces.size + this.#unindexed.size;
  }

  matching(namespace: string, selector: Selector): T[] {
    const objects = this.#objects.inNamespace(namespace);
    const found: T[] = [];
    let verified: Labels | undefined;
    const indexed = this.#narrowest(namespace, selector);
    // A selector with only negative terms has no index entry to start from, and matches most of the namespace anyway.
    for (const names of indexed ? [...indexed, this.#unindexed.get(namespace)] : [objects.keys()]) {
      for (const name of names) {
        const object = objects.get(name);
        if (!object || (object.labels !== verified && !matches(selector, object.labels))) continue;
        verified = object.labels;
        found.push(object);
      }
    }
    return found;
  }

  #narrowest(namespace: string, selector: Selector): Iterable<string>[] | undefined {
    const index = this.#namespaces.get(namespace);
    let best: ReadonlySet<string>[] | undefined;
    let bestSize = Infinity;
    // Terms with values are preferred, because an `exists` term must gather the entries of all of a key's values.
    const byValue = selector.filter(({ operator }) => operator === 'in');
    for (const requirement of byValue.length > 0 ? byValue : selector.filter(needsKey)) {
      const values = index?.get(requirement.key);
      if (!values) return [];
      const sets =
        byValue.length > 0 ? requirement.values.map((value) => values.get(value)) : [...values.sets()];
      const size = sets.reduce((total, set) => total + set.size, 0);
      if (size < bestSize) [best, bestSize] = [sets, size];
    }
    return best;
  }

  #add({ namespace, name, labels }: T): void {
    if (labels.size > MANY_LABELS) return this.#unindexed.add(namespace, name);
    for (const [key, value] of labels) {
      let index = this.#namespaces.get(namespace);
      if (!index) this.#namespaces.set(namespace, (index = new Map() as NamespaceIndex));
      let values = index.get(key);
      if (!values) index.set(key, (values = new MultiMap()));
      values.add(value, name);
    }
  }

  #remove({ namespace, name, labels }: T): void {
    if (labels.size > MANY_LABELS) return this.#unindexed.delete(namespace, name);
    const index = this.#namespaces.get(namespace);
    for (const [key, value] of labels) {
      const values = index?.get(key);
      values?.delete(value, name);
      if (values?.size === 0) index?.delete(key);
    }
    if (index?.size === 0) this.#namespaces.delete(namespace);
  }
}

function needsKey({ operator }: Requirement): boolean {
  return operator !== 'notin' && operator !== 'absent';
}
