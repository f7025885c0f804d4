// The steps from the client of `--from` to a Service, as far as the objects show them.
import type { Inventory } from '../../inventory/inventory.ts';
import type { ServiceDetail } from '../../inventory/model/details.ts';
import { type ProxyState, proxyStates } from '../../inventory/path/kube-proxy.ts';
import { destinationsOf, type Party } from '../../inventory/path/parties.ts';
import { keyOf } from '../../model/objects.ts';
import { some } from '../finding.ts';
import { dnsStep } from './dns-step.ts';
import type { Policies } from './policies.ts';
import { distinguisher, policySteps, unreadPolicyKinds } from './policy-steps.ts';
import type { Step } from './step.ts';

export class ClientPath {
  readonly parties: readonly Party[];
  /** The state of kube-proxy on each Node that the client runs on. */
  readonly proxies: ReadonlyMap<string, ProxyState>;
  readonly #inventory: Inventory;
  readonly #policies: Policies;
  readonly #distinct: readonly Party[];
  readonly #firstSteps: readonly Step[];

  constructor(inventory: Inventory, policies: Policies, parties: readonly Party[]) {
    this.parties = parties;
    this.#inventory = inventory;
    this.#policies = policies;
    this.#distinct = distinguisher(inventory)(parties);
    const stateOn = proxyStates(inventory);
    const nodes = [...new Set(parties.map(({ nodeName }) => nodeName))].filter(Boolean).sort();
    this.proxies = new Map(nodes.map((node) => [node, stateOn(node)]));
    this.#firstSteps = [dnsStep(inventory, policies, this.#distinct), ...[...this.proxies].map(proxyStep)];
  }

  stepsTo(service: ServiceDetail): Step[] {
    const steps = policySteps(this.#policies, this.#distinct, destinationsOf(this.#inventory, service));
    const unknown = (target: string, detail: string): Step => ({
      step: 'egress',
      target,
      result: 'unknown',
      detail,
    });
    const kinds = unreadPolicyKinds(this.#inventory);
    return [
      ...this.#firstSteps,
      ...(steps.length > 0
        ? steps
        : [unknown(keyOf(service), 'no backend is known that the client could dial')]),
      ...(kinds.length > 0
        ? [
            {
              ...unknown(
                some(kinds, 8),
                "a network plugin's own policies were not read, and may allow or forbid more",
              ),
              step: 'plugin-policies' as const,
            },
          ]
        : []),
    ];
  }
}

function proxyStep([node, state]: [string, ProxyState]): Step {
  const step = { step: 'kube-proxy', target: `Node ${node}` } as const;
  if (state.is === 'down') return { ...step, result: 'failed', detail: state.why };
  return state.is === 'ready'
    ? { ...step, result: 'ok', detail: 'its pod is ready' }
    : {
        ...step,
        result: 'skipped',
        detail: 'no kube-proxy was found, so another program may forward Services',
      };
}
