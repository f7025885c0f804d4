import type { Published } from '../model/objects.ts';
import { sameRouting } from '../plan/compare.ts';
import { portSet } from '../plan/ports.ts';

/** This many repairs are made without delay. More in a row suggest that another controller is undoing them. */
const FREE_REPAIRS = 3;
const MEMORY_MS = 60_000;

/** The field manager that made a change, or ''. A field's manager counts only if that field is what changed. */
export function writerOfChange(before: Published | undefined, after: Published | undefined): string {
  if (!before || !after) return after?.writer ?? '';
  if (before.kind === 'EndpointSlice' && after.kind === 'EndpointSlice') {
    if (portSet(before.ports).key !== portSet(after.ports).key) return after.portsWriter ?? '';
  }
  return sameRouting(before, after) ? '' : after.writer;
}

/** Who changed one of our objects. A deletion is a case of its own, because it does not record who made it. */
export type Disturber = 'stock' | 'other' | 'deleter';

/** Slows down the repair of objects that someone else keeps rewriting. Changes to pods and Services are not delayed. */
export class Dispute {
  #repairs = 0;
  #unanswered = false;
  #withStock = false;
  #forgetAt = 0;

  isContended(now: number): boolean {
    return now < this.#forgetAt && (this.#withStock || this.#repairs >= FREE_REPAIRS);
  }

  /** Returns how long the repair should wait. */
  disturbed(by: Disturber, now: number): number {
    if (now >= this.#forgetAt) [this.#repairs, this.#withStock] = [0, false];
    this.#withStock ||= by === 'stock';
    this.#unanswered = true;
    const delay =
      this.#withStock && by !== 'other' ? yieldToStock(this.#repairs) : repairDelay(this.#repairs);
    this.#forgetAt = now + delay + MEMORY_MS;
    return delay;
  }

  synced(wrote: boolean): void {
    if (this.#unanswered && wrote) this.#repairs++;
    this.#unanswered = false;
  }
}

/**
 * What stock writes still routes, so its repair can wait long. Even the first repair waits: if both controllers removed
 * duplicate slices at once, each could delete the one that the other keeps.
 */
function yieldToStock(repairs: number): number {
  return Math.min(2_000 * 4 ** repairs, 300_000);
}

/** What any other writer stores may cause an outage, so the delay stays short. */
function repairDelay(repairs: number): number {
  return repairs < FREE_REPAIRS ? 0 : Math.min(500 * 2 ** (repairs - FREE_REPAIRS), 5_000);
}
