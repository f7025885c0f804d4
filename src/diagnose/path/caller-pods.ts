import type { Inventory } from '../../inventory/inventory.ts';
import type { Link } from '../../inventory/links.ts';
import { podsFoundBy, searchesFor } from '../../inventory/path/caller-pods.ts';
import { partyOfClient } from '../../inventory/path/client.ts';
import type { Party } from '../../inventory/path/parties.ts';
import { byName } from '../../model/objects.ts';
import { distinguisher } from './policy-steps.ts';

/** The pods that send a caller's requests. Thousands of Ingresses share one controller, so each search runs once. */
export class CallerPods {
  readonly #inventory: Inventory;
  readonly #found = new Map<string, Party[]>();
  #distinct: ReturnType<typeof distinguisher> | undefined;

  constructor(inventory: Inventory) {
    this.#inventory = inventory;
  }

  of(caller: Link['caller']): Party[] {
    const inventory = this.#inventory;
    return searchesFor(caller, inventory).flatMap((search) => {
      const key = JSON.stringify(search);
      let parties = this.#found.get(key);
      if (!parties) {
        const pods = podsFoundBy(search, inventory).sort(byName);
        this.#distinct ??= distinguisher(inventory);
        this.#found.set(key, (parties = this.#distinct(pods.map((pod) => partyOfClient(pod, inventory)))));
      }
      return parties;
    });
  }
}
