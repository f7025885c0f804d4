import { SelectorCache } from '../indexes/selector-cache.ts';
import type { Inventory } from '../inventory/inventory.ts';
import type { PodDetail } from '../inventory/model/details.ts';
import type { NetworkPolicy } from '../inventory/model/network-policy.ts';
import { fromKey } from '../model/objects.ts';

/** Which NetworkPolicies apply to which pod. */
export class Policies {
  readonly #store: Inventory['stores']['policies'];
  readonly #selectors = new SelectorCache();

  constructor({ stores }: Inventory) {
    this.#store = stores.policies;
    for (const policy of this.#store.list())
      if (policy.isolates) this.#selectors.set(policy, [policy.isolates]);
  }

  /** Network plugins do not isolate a pod on the host's network. */
  isolating(pod: PodDetail): NetworkPolicy[] {
    const keys = pod.hostNetwork ? [] : this.#selectors.selecting(pod).sort();
    return keys.flatMap((key) => this.#store.get(fromKey(key)) ?? []);
  }
}
