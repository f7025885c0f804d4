import type { Inventory } from '../cluster/inventory/inventory.ts';
import { Causes } from './causes.ts';
import { Links } from './links.ts';
import { NearMisses } from './near-miss/near-misses.ts';
import { Policies } from './policies.ts';

/** Told each disagreement with what is published. Returns whether it counts, or may be a controller at work. */
export type Confirm = (suspicion: string) => boolean;

/** What all checks share. It indexes one state of the inventory. */
export interface Surroundings {
  readonly inventory: Inventory;
  readonly links: Links;
  readonly policies: Policies;
  readonly causes: Causes;
  readonly nearMisses: NearMisses;
  readonly confirm: Confirm;
}

export function surroundingsOf(inventory: Inventory, confirm: Confirm): Surroundings {
  return {
    inventory,
    links: new Links(inventory),
    policies: new Policies(inventory),
    causes: new Causes(inventory),
    nearMisses: new NearMisses(inventory),
    confirm,
  };
}
