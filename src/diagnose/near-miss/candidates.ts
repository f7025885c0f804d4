import { LabelIndex } from '../../indexes/label-index.ts';
import { MultiMap } from '../../indexes/multimap.ts';
import { Store } from '../../indexes/store.ts';
import type { Inventory } from '../../inventory/inventory.ts';
import type { Owner } from '../../inventory/model/details.ts';
import { type Reference, referenceKey } from '../../inventory/model/references.ts';
import { type CustomResource, isBatch, runsToCompletion } from '../../inventory/model/workload.ts';
import { Vocabulary } from '../../inventory/spelling.ts';
import { compareText, keyOf, type Labels, type Named } from '../../model/objects.ts';
import { formatSelector, type Selector } from '../../model/selector.ts';

/** A top owner whose long-running pods have these labels, or would have them. */
export interface Candidate extends Reference {
  readonly labels: Labels;
  /** Some Service selects the owner's pods. */
  readonly isServed: boolean;
}

/** How many candidates are taken for each label. This bounds the work for a Service, however common its labels are. */
const SAMPLE = 20;

/** Finds the few workloads that are worth comparing with a selector. */
export class Candidates {
  readonly #namespaces = new Set<string>();
  /** Candidates by namespace and by a name, a label or a label's value. Those that no Service selects come first. */
  readonly #byTrait = new MultiMap<string, Candidate>();
  readonly #values = new MultiMap<string, string>();
  readonly #vocabularies = new Map<string, Vocabulary>();
  readonly #unserved: Matcher<Candidate>;
  readonly #makers: Matcher<CustomResource>;
  /** Custom resources by namespace and by their kind in lower case. */
  readonly #makersByKind = new Map<string, CustomResource>();

  constructor(inventory: Inventory) {
    const all = collect(inventory);
    for (const candidate of all) {
      const { namespace, name, labels } = candidate;
      this.#namespaces.add(namespace);
      this.#byTrait.add(`${namespace} ${name}`, candidate);
      for (const [key, value] of labels) {
        this.#byTrait.add(`${namespace} ${key}=${value}`, candidate);
        this.#byTrait.add(`${namespace} =${value}`, candidate);
        this.#values.add(`${namespace} ${key}`, value);
      }
    }
    const { customResources } = inventory;
    this.#unserved = matcher(all.filter(({ isServed }) => !isServed).map((one) => ['', one.labels, one]));
    this.#makers = matcher(
      customResources.flatMap((one) => one.labelSets.map((labels) => [one.namespace, labels, one] as const)),
    );
    for (const one of customResources)
      this.#makersByKind.set(keyOf({ ...one, name: one.kind.toLowerCase() }), one);
  }

  hasAnyIn(namespace: string): boolean {
    return this.#namespaces.has(namespace);
  }

  near({ namespace, name }: Named, selector: Selector): Set<Candidate> {
    const traits = selector.flatMap(({ key, operator, values }) =>
      (operator === 'in' ? values.slice(0, SAMPLE) : []).flatMap((value) => [
        `${key}=${value}`,
        `=${value}`,
        ...this.#vocabulary(`${namespace} ${key}`)
          .lookAlikes(value)
          .slice(0, 3)
          .map((other) => `${key}=${other}`),
      ]),
    );
    const found = new Set<Candidate>();
    for (const trait of [name, name.replace(/-[^-]*$/, ''), ...traits]) {
      let taken = 0;
      for (const candidate of this.#byTrait.get(`${namespace} ${trait}`)) {
        if (taken++ === SAMPLE) break;
        found.add(candidate);
      }
    }
    return found;
  }

  /** A match in any namespace that has no Service. A match that has one is another copy of the application. */
  unservedMatch(selector: Selector): Candidate | undefined {
    return this.#unserved('', selector);
  }

  /** A custom resource whose spec holds labels that match. */
  makerOf(namespace: string, selector: Selector): CustomResource | undefined {
    return this.#makers(namespace, selector);
  }

  /** A custom resource whose kind appears in the selector, because operators often label their pods with it. */
  likelyMakerOf(namespace: string, selector: Selector): CustomResource | undefined {
    return selector
      .flatMap(({ key, values }) => [...key.toLowerCase().split(/[./]/), ...values])
      .map((name) => this.#makersByKind.get(keyOf({ namespace, name })))
      .find(Boolean);
  }

  #vocabulary(key: string): Vocabulary {
    const vocabulary = this.#vocabularies.get(key) ?? new Vocabulary(this.#values.get(key));
    this.#vocabularies.set(key, vocabulary);
    return vocabulary;
  }
}

type Matcher<T> = (namespace: string, selector: Selector) => T | undefined;

/** Returns a function that finds the first match. Its answers are cached, as many Services can have one selector. */
function matcher<T>(
  entries: readonly (readonly [namespace: string, labels: Labels, value: T])[],
): Matcher<T> {
  const store = new Store<Named & { labels: Labels; value: T }>();
  entries.forEach(([namespace, labels, value], serial) =>
    store.put({ namespace, name: String(serial), labels, value }),
  );
  const index = new LabelIndex(store);
  const answers = new Map<string, T | undefined>();
  return (namespace, selector) => {
    const question = `${namespace} ${formatSelector(selector)}`;
    if (!answers.has(question)) answers.set(question, index.matching(namespace, selector)[0]?.value);
    return answers.get(question);
  };
}

function collect(inventory: Inventory): Candidate[] {
  const { owners, stores } = inventory;
  const candidates = new Map<string, Candidate>();
  const add = ({ kind, name }: Pick<Reference, 'kind' | 'name'>, namespace: string, labels: Labels): void => {
    const id = `${referenceKey({ kind, namespace, name })} ${[...labels].join()}`;
    if (candidates.has(id)) return;
    const isServed = inventory.servicesSelecting({ namespace, labels }).length > 0;
    candidates.set(id, { kind, namespace, name, labels, isServed });
  };
  for (const pod of stores.pods.list()) {
    const isLasting = !pod.finished && !runsToCompletion(pod);
    if (isLasting) add(deploymentOr(owners.topOwnerOf(pod), pod.labels), pod.namespace, pod.labels);
  }
  for (const workload of inventory.workloads()) {
    if (!workload.controller && !isBatch(workload)) add(workload, workload.namespace, workload.podLabels);
  }
  return [...candidates]
    .sort(([idA, a], [idB, b]) => Number(a.isServed) - Number(b.isServed) || compareText(idA, idB))
    .map(([, candidate]) => candidate);
}

/** The pod's ReplicaSet may not have been read. A Deployment's ReplicaSet is named DEPLOYMENT-HASH, which tells the owner. */
function deploymentOr(owner: Owner, labels: Labels): Pick<Owner, 'kind' | 'name'> {
  const suffix = `-${labels.get('pod-template-hash')}`;
  const isManaged = owner.kind === 'ReplicaSet' && owner.name.endsWith(suffix);
  return isManaged ? { kind: 'Deployment', name: owner.name.slice(0, -suffix.length) } : owner;
}
