import { distance } from 'fastest-levenshtein';
import type { Inventory } from '../cluster/inventory/inventory.ts';
import { compareText, type Labels, type Service } from '../model/objects.ts';
import {
  formatRequirement,
  formatSelector,
  matches,
  type Requirement,
  satisfies,
  type Selector,
} from '../model/selector.ts';
import { type Problem, titleOf } from './finding.ts';

/** Something that has pods, or would have. */
interface Candidate {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly labels: Labels;
}

interface Miss {
  readonly candidate: Candidate;
  readonly unmet: readonly Requirement[];
  /** `lacks-key` may come right at run time. `wrong-value` cannot. */
  readonly closeness: 'lacks-key' | 'wrong-value' | 'far';
  /** Fewest unmet terms first, then the least editing. */
  readonly gap: number;
}

/** Works out what a selector that matches nothing was meant to match. */
export class NearMisses {
  readonly #inventory: Inventory;
  #candidates: Candidate[] | undefined;

  constructor(inventory: Inventory) {
    this.#inventory = inventory;
  }

  explain(service: Service, selector: Selector): Problem {
    const { offline } = this.#inventory;
    const finding = (severity: Problem['severity'], detail: string, fix: string): Problem => ({
      severity: offline ? severity : 'error',
      message: `No pod matches ${formatSelector(selector)}. ${detail}`,
      fix,
    });
    const all = (this.#candidates ??= this.#collect());
    const misses = all
      .filter(
        (candidate) => candidate.namespace === service.namespace && mayBeMeant(candidate, service, selector),
      )
      .map((candidate) => this.#compare(candidate, service, selector))
      .sort((a, b) => a.gap - b.gap);
    const nearest = (closeness: Miss['closeness']): Miss | undefined =>
      misses.find((miss) => miss.closeness === closeness);
    const [lacksKey, wrongValue] = [nearest('lacks-key'), nearest('wrong-value')];
    const near = lacksKey ?? wrongValue;
    const elsewhere = all.find(({ labels }) => matches(selector, labels));

    if (elsewhere && !near) {
      return finding(
        'error',
        `${titleOf(elsewhere)} does, but in namespace ${elsewhere.namespace}.`,
        `A Service selects only in its own namespace: move it from ${service.namespace} to ${elsewhere.namespace}.`,
      );
    }
    if (near) {
      const other = elsewhere
        ? ` ${titleOf(elsewhere)} matches, but in namespace ${elsewhere.namespace}.`
        : '';
      return finding(lacksKey ? 'warning' : 'error', describe(near) + other, fixFor(near));
    }
    const far = misses.find(
      ({ candidate, unmet }) => unmet.length === 1 && unmet.every(({ key }) => candidate.labels.has(key)),
    );
    return finding(
      'warning',
      `Nothing in namespace ${service.namespace} comes near.${far ? ` ${describe(far)}` : ''}`,
      offline
        ? 'Fine if an operator makes the pods, or another file does. Otherwise add the workload or correct the selector.'
        : 'Deploy the workload, or correct the selector.',
    );
  }

  #compare(candidate: Candidate, service: Service, selector: Selector): Miss {
    const { labels } = candidate;
    const unmet = selector.filter((requirement) => !satisfies(requirement, labels));
    const gap = unmet.reduce(
      (total, { key, values }) => total + 1000 + distance(values[0] ?? '', labels.get(key) ?? ''),
      0,
    );
    const wrong = unmet.filter(({ key }) => labels.has(key));
    const isKin = unmet.length < selector.length || candidate.name === service.name;
    if (wrong.length === 0) {
      const isMisnamed = unmet.every((requirement) => otherKeyFor(requirement, labels));
      return { candidate, unmet, gap, closeness: isKin || isMisnamed ? 'lacks-key' : 'far' };
    }
    const isTypo = wrong.every(({ key, values }) =>
      values.some((value) => looksAlike(value, labels.get(key) ?? '')),
    );
    // A sibling that has a Service of its own shares labels by design.
    const isUnserved = (): boolean => this.#inventory.servicesSelecting(candidate).length === 0;
    const isNear =
      candidate.name === service.name || (unmet.length === 1 && (isTypo || (isKin && isUnserved())));
    return { candidate, unmet, gap, closeness: isNear ? 'wrong-value' : 'far' };
  }

  #collect(): Candidate[] {
    const inventory = this.#inventory;
    const candidates = new Map<string, Candidate>();
    const add = (
      { kind, name }: Pick<Candidate, 'kind' | 'name'>,
      namespace: string,
      labels: Labels,
    ): void => {
      const id = `${namespace}/${name}/${kind}/${[...labels].join()}`;
      candidates.set(id, { kind, namespace, name, labels });
    };
    for (const pod of inventory.stores.pods.list()) {
      if (!pod.finished) add(inventory.owners.topOwnerOf(pod), pod.namespace, pod.labels);
    }
    for (const workload of inventory.workloads()) {
      if (!workload.controller) add(workload, workload.namespace, workload.podLabels);
    }
    return [...candidates].sort(([a], [b]) => compareText(a, b)).map(([, candidate]) => candidate);
  }
}

/** It has the Service's name, or at most one of its labels contradicts the selector. */
function mayBeMeant({ name, labels }: Candidate, service: Service, selector: Selector): boolean {
  const contradictions = selector.filter((term) => labels.has(term.key) && !satisfies(term, labels));
  return (name === service.name || contradictions.length <= 1) && !matches(selector, labels);
}

/** A slip of the hand, or a name with something added. */
export function looksAlike(a: string, b: string): boolean {
  const [short, long] =
    a.length < b.length ? [a.toLowerCase(), b.toLowerCase()] : [b.toLowerCase(), a.toLowerCase()];
  const edits = distance(short, long);
  if (edits <= Math.min(2, Math.floor(long.length / 3))) return true;
  const isSwap = edits === 2 && [...short].sort().join() === [...long].sort().join();
  return isSwap || (short.length >= 3 && edits <= 4 && long.includes(short));
}

/** A key that holds the wanted value under another name. */
function otherKeyFor({ values }: Requirement, labels: Labels): string | undefined {
  return [...labels].find(([, value]) => values.includes(value))?.[0];
}

function describe({ candidate, unmet }: Miss): string {
  const { labels } = candidate;
  const differences = unmet.map((requirement) => {
    const { key } = requirement;
    if (labels.has(key))
      return `has ${key}=${labels.get(key)} where the selector wants ${formatRequirement(requirement)}`;
    const other = otherKeyFor(requirement, labels);
    return `has no label ${key}${other ? `, but ${other}=${labels.get(other)}` : ''}`;
  });
  return `${titleOf(candidate)} ${differences.join(', and ')}.`;
}

function fixFor({ candidate, unmet, closeness }: Miss): string {
  const wanted = formatSelector(unmet);
  if (closeness === 'lacks-key') {
    return `Unless something sets it at run time, add ${wanted} to the pods of ${titleOf(candidate)}, or take it out of the selector.`;
  }
  const actual = unmet.flatMap(({ key }) =>
    candidate.labels.has(key) ? [`${key}=${candidate.labels.get(key)}`] : [],
  );
  return `Select ${actual.join(',')}, or make the pods of ${titleOf(candidate)} match ${wanted}.`;
}
