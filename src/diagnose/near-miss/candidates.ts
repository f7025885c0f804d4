import type { Inventory } from '../../cluster/inventory/inventory.ts';
import { LabelIndex } from '../../indexes/label-index.ts';
import { MultiMap } from '../../indexes/multimap.ts';
import { Store } from '../../indexes/store.ts';
import type { Owner } from '../../model/details.ts';
import { compareText, keyOf, type Labels, type Named } from '../../model/objects.ts';
import { type Reference, referenceKey } from '../../model/references.ts';
import { formatSelector, type Selector } from '../../model/selector.ts';
import { Vocabulary } from '../../model/spelling.ts';
import { type CustomResource, isBatch, runsToCompletion } from '../../model/workload.ts';

/** A top owner that has lasting pods with these labels, or would have. */
export interface Candidate extends Reference {
  readonly labels: Labels;
  /** Some Service selects it. */
  readonly isServed: boolean;
}

/** Of those that share one label. It bounds the work for a Service, however common its labels are. */
const SAMPLE = 20;

/** Finds the few workloads that are worth comparing with a selector. */
export class Candidates {
  readonly #namespaces = new Set<string>();
  /** By namespace and name, label, or value alone. Those that no Service selects come first. */
  readonly #byTrait = new MultiMap<string, Candidate>();
  readonly #values = new MultiMap<string, string>();
  readonly #vocabularies = new Map<string, Vocabulary>();
  readonly #unserved: Matcher<Candidate>;
  readonly #makers: Matcher<CustomResource>;
  /** By namespace and kind in lower case. */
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

  /** In any namespace. One that has a Service there is another copy of the application. */
  unservedMatch(selector: Selector): Candidate | undefined {
    return this.#unserved('', selector);
  }

  /** A custom resource whose spec holds labels that match. */
  makerOf(namespace: string, selector: Selector): CustomResource | undefined {
    return this.#makers(namespace, selector);
  }

  /** A custom resource whose kind the selector spells out, as operators label their pods. */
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

/** Gives the first match. Many Services can have one selector, so each is answered once. */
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

/** A ReplicaSet may not have been read. That of a Deployment is named after it and the template's hash. */
function deploymentOr(owner: Owner, labels: Labels): Pick<Owner, 'kind' | 'name'> {
  const suffix = `-${labels.get('pod-template-hash')}`;
  const isManaged = owner.kind === 'ReplicaSet' && owner.name.endsWith(suffix);
  return isManaged ? { kind: 'Deployment', name: owner.name.slice(0, -suffix.length) } : owner;
}
