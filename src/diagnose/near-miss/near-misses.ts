import type { Inventory } from '../../inventory/inventory.ts';
import { type Reference, referenceKey } from '../../inventory/model/references.ts';
import type { Named, Service } from '../../model/objects.ts';
import { formatSelector, satisfies, type Selector } from '../../model/selector.ts';
import { type Problem, titleOf } from '../finding.ts';
import { Candidates } from './candidates.ts';
import { describe, fixFor, type Miss, missOf } from './miss.ts';

/** Programs that elect a leader put such a label on its pod. */
const ELECTED = /active|leader|master|primary|standby/i;

const CLUSTER_COMPONENT = /^(?:k8s-app|component)=(?:kube-[a-z-]+|etcd)$/;

/** So many programs use these port names that they point to no particular workload. */
const COMMON_PORT = /^(?:https?|web|grpc|metrics)$/;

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

  explain(service: Service, selector: Selector): Problem {
    const problem = this.#guess(service, selector);
    return { ...problem, message: `No pod matches ${formatSelector(selector)}. ${problem.message}` };
  }

  /** A custom resource whose operator may make the Service of this name. */
  makerOfService(service: Named): Reference | undefined {
    return this.#inventory.customResources.length > 0 ? this.#index.namesakeMaker(service) : undefined;
  }

  get #index(): Candidates {
    return (this.#candidates ??= new Candidates(this.#inventory));
  }

  #guess(service: Service, selector: Selector): Problem {
    const { namespace } = service;
    const isCertain = this.#inventory.holdsAll('pods', namespace);
    if (!isCertain && CLUSTER_COMPONENT.test(formatSelector(selector)))
      return {
        severity: 'note',
        isGuess: true,
        message: 'Such pods come with the cluster.',
        fix: 'Check again on the cluster.',
      };
    const near = this.nearest(service, selector);
    const maker =
      this.#index.makerOf(namespace, selector) ??
      (near
        ? undefined
        : (this.#index.likelyMakerOf(namespace, selector) ?? this.#index.namesakeMaker(service)));
    if (maker && !(isCertain && this.#inventory.offline))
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
      const isUnstarted =
        !this.#inventory.offline && this.#inventory.manifests.has(referenceKey(near.candidate));
      const mayComeRight = near.fault === 'lacks-key' && (!isCertain || isUnstarted);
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
    return this.#byElimination(service, selector, isCertain) ?? this.#nothingNear(namespace, isCertain);
  }

  /** No labels come near, but only one workload could serve the Service. */
  #byElimination({ namespace, ports }: Service, selector: Selector, isCertain: boolean): Problem | undefined {
    const names = ports.flatMap(({ targetPort }) =>
      typeof targetPort === 'string' && !COMMON_PORT.test(targetPort) ? targetPort : [],
    );
    const withKeys = this.#index.onlyWithKeys(namespace, selector);
    const candidate =
      withKeys ?? (names.length > 0 ? this.#index.onlyWithPorts(namespace, names) : undefined);
    if (!candidate) return undefined;
    const unmet = selector.filter((term) => !satisfies(term, candidate.labels));
    const isUnlabelled = unmet.every(({ key }) => !candidate.labels.has(key));
    const miss = { candidate, unmet, fault: isUnlabelled ? 'lacks-key' : 'wrong-value', rank: 0 } as const;
    const clue = withKeys
      ? 'No other workload without a Service has those keys.'
      : `It alone has the port ${names.join(' and ')}.`;
    return {
      severity: isCertain ? 'error' : isUnlabelled ? 'note' : 'warning',
      isGuess: !isCertain && isUnlabelled,
      message: `${describe(miss, selector)} ${clue}`,
      fix: fixFor(miss, selector),
    };
  }

  #nothingNear(namespace: string, isCertain: boolean): Problem {
    const message = `No workload in namespace ${namespace} has similar labels.`;
    if (isCertain)
      return { severity: 'error', message, fix: 'Deploy the workload, or correct the selector.' };
    const fix =
      'Nothing, if an operator or another file makes the pods. Otherwise add the workload or correct the selector.';
    return this.#index.hasAnyIn(namespace)
      ? { severity: 'warning', message, fix }
      : { severity: 'note', message: `The input has no workload in namespace ${namespace}.`, fix };
  }
}
