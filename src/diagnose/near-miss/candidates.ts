import { LabelIndex } from '../../indexes/label-index.ts';
import { MultiMap } from '../../indexes/multimap.ts';
import { Store } from '../../indexes/store.ts';
import type { Inventory } from '../../inventory/inventory.ts';
import { type Owner, podDetail, type PodDetail } from '../../inventory/model/details.ts';
import { type Reference, referenceKey } from '../../inventory/model/references.ts';
import { type CustomResource, isBatch, runsToCompletion } from '../../inventory/model/workload.ts';
import { Vocabulary } from '../../inventory/spelling.ts';
import { compareText, keyOf, type Labels, type Named } from '../../model/objects.ts';
import { formatSelector, satisfies, type Selector } from '../../model/selector.ts';

/** Label keys that name a pod's application. */
export const IDENTITY_KEY = /^(?:.*\/)?(?:app|name|k8s-app)$/;

/** A top owner whose long-running pods have these labels, or would have them. */
export interface Candidate extends Reference {
  readonly labels: Labels;
  /** Some Service selects the owner's pods. */
  readonly isServed: boolean;
  readonly portNames: readonly string[];
}

/** How many candidates are taken for each label. This bounds the work for a Service, however common its labels are. */
const SAMPLE = 20;
const MAX_WORDS = 12;

/** Custom resources of such kinds are often named after an application, but they make neither its pods nor its Services. */
const CONFIGURATION_KIND =
  /Secret|Certificate|Issuer|Policy|Rule|Monitor|Probe|Route|Middleware|Filter|Entry|VirtualService|Authentication|Config$|Scaled|Autoscaler|Repository|Store$|GrafanaD/;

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
  readonly #makersByName = new Map<string, CustomResource>();

  constructor(inventory: Inventory) {
    const all = collect(inventory);
    for (const candidate of all) {
      const { namespace, name, labels } = candidate;
      this.#namespaces.add(namespace);
      this.#byTrait.add(`${namespace} ${name}`, candidate);
      for (const port of candidate.portNames) this.#byTrait.add(`${namespace} :${port}`, candidate);
      for (const [key, value] of labels) {
        if (!candidate.isServed) this.#byTrait.add(`${namespace} ${key}=`, candidate);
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
    for (const one of customResources.filter(({ kind }) => !CONFIGURATION_KIND.test(kind))) {
      this.#makersByKind.set(keyOf({ ...one, name: one.kind.toLowerCase() }), one);
      this.#makersByName.set(keyOf(one), one);
    }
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

  /** The only workload that declares all of these named ports. */
  onlyWithPorts(namespace: string, names: readonly string[]): Candidate | undefined {
    return this.#only(`${namespace} :${names[0]}`, ({ portNames }) =>
      names.every((name) => portNames.includes(name)),
    );
  }

  /** The only workload without a Service that has all of the selector's keys, and is not named as another application. */
  onlyWithKeys(namespace: string, selector: Selector): Candidate | undefined {
    return this.#only(`${namespace} ${selector[0]?.key}=`, ({ labels }) =>
      selector.every((term) =>
        IDENTITY_KEY.test(term.key) ? satisfies(term, labels) : labels.has(term.key),
      ),
    );
  }

  #only(trait: string, fits: (candidate: Candidate) => boolean): Candidate | undefined {
    const candidates = this.#byTrait.get(trait);
    const fitting = candidates.size > SAMPLE ? [] : [...candidates].filter(fits);
    return new Set(fitting.map(referenceKey)).size === 1 ? fitting[0] : undefined;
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

  /** A custom resource after which the name is formed, as `stats-ui-http` is after Dashboard `stats`. */
  namesakeMaker({ namespace, name }: Named): CustomResource | undefined {
    const words = name.split('-').slice(0, MAX_WORDS);
    const parts = words.flatMap((_, start) =>
      words.slice(start).map((__, length) => words.slice(start, start + length + 1).join('-')),
    );
    return parts
      .map((part) => keyOf({ namespace, name: part }))
      .map((key) => this.#makersByName.get(key) ?? this.#makersByKind.get(key))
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
  const add = (
    { kind, name }: Pick<Reference, 'kind' | 'name'>,
    { namespace, labels, ports }: Pick<PodDetail, 'namespace' | 'labels' | 'ports'>,
  ): void => {
    const id = `${referenceKey({ kind, namespace, name })} ${[...labels].join()}`;
    if (candidates.has(id)) return;
    const isServed = inventory.servicesSelecting({ namespace, labels }).length > 0;
    candidates.set(id, {
      kind,
      namespace,
      name,
      labels,
      isServed,
      portNames: ports.map((port) => port.name),
    });
  };
  for (const pod of stores.pods.list()) {
    const isLasting = !pod.finished && !runsToCompletion(pod);
    if (isLasting) add(deploymentOr(owners.topOwnerOf(pod), pod.labels), pod);
  }
  for (const workload of inventory.workloads()) {
    if (!workload.controller && !isBatch(workload))
      add(workload, {
        namespace: workload.namespace,
        labels: workload.podLabels,
        ports: podDetail({ spec: workload.template?.spec }).ports,
      });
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
