import type { Inventory } from '../../inventory/inventory.ts';
import { referenceKey } from '../../inventory/model/references.ts';
import type { Named } from '../../model/objects.ts';
import { formatSelector, type Selector } from '../../model/selector.ts';
import { type Problem, titleOf } from '../finding.ts';
import { Candidates } from './candidates.ts';
import { describe, fixFor, type Miss, missOf } from './miss.ts';

/** Programs that elect a leader put such a label on its pod. */
const ELECTED = /active|leader|master|primary|standby/i;

/** Works out what a selector that matches nothing was meant to match. */
export class NearMisses {
  readonly #inventory: Inventory;
  #candidates: Candidates | undefined;

  constructor(inventory: Inventory) {
    this.#inventory = inventory;
  }

  nearest(service: Named, selector: Selector): Miss | undefined {
    return [...this.#index.near(service, selector)]
      .flatMap((candidate) => missOf(candidate, service, selector) ?? [])
      .sort((a, b) => a.rank - b.rank)[0];
  }

  explain(service: Named, selector: Selector): Problem {
    const problem = this.#guess(service, selector);
    return { ...problem, message: `No pod matches ${formatSelector(selector)}. ${problem.message}` };
  }

  get #index(): Candidates {
    return (this.#candidates ??= new Candidates(this.#inventory));
  }

  #guess(service: Named, selector: Selector): Problem {
    const { offline, manifests } = this.#inventory;
    const { namespace } = service;
    const near = this.nearest(service, selector);
    const maker =
      this.#index.makerOf(namespace, selector) ??
      (near ? undefined : this.#index.likelyMakerOf(namespace, selector));
    if (maker)
      return {
        severity: 'note',
        isGuess: true,
        message: `${titleOf(maker)} may make such pods.`,
        fix: 'Check again on the cluster.',
      };

    const elsewhere = this.#index.unservedMatch(selector);
    if (near) {
      const other = elsewhere
        ? ` ${titleOf(elsewhere)} matches, but in namespace ${elsewhere.namespace}.`
        : '';
      const mayComeRight =
        near.fault === 'lacks-key' && (offline || manifests.has(referenceKey(near.candidate)));
      const isGuess = mayComeRight && near.candidate.isServed && ELECTED.test(formatSelector(near.unmet));
      return {
        severity: isGuess ? 'note' : mayComeRight ? 'warning' : 'error',
        isGuess,
        message: describe(near, selector) + other,
        fix: fixFor(near, selector),
      };
    }
    if (elsewhere) {
      return {
        severity: 'error',
        message: `${titleOf(elsewhere)} does, but in namespace ${elsewhere.namespace}.`,
        fix: `A Service selects only in its own namespace: move it from ${namespace} to ${elsewhere.namespace}.`,
      };
    }
    const message = `No workload in namespace ${namespace} has similar labels.`;
    if (!offline) return { severity: 'error', message, fix: 'Deploy the workload, or correct the selector.' };
    const fix =
      'Nothing, if an operator or another file makes the pods. Otherwise add the workload or correct the selector.';
    return this.#index.hasAnyIn(namespace)
      ? { severity: 'warning', message, fix }
      : { severity: 'note', message: `The input has no workload in namespace ${namespace}.`, fix };
  }
}
