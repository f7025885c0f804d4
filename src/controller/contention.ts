import type { Published } from '../model/objects.ts';
import { sameRouting } from '../plan/compare.ts';
import { portSet } from '../plan/ports.ts';

/** This many repairs are made without delay. More in a row suggest that another controller is undoing them. */
const FREE_REPAIRS = 3;
const MEMORY_MS = 60_000;
/** A wrong address may be an outage, so no repair of one waits longer than this. */
const MAX_REPAIR_DELAY_MS = 5_000;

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
  #yieldsUntil = 0;

  isContended(now: number): boolean {
    return now < this.#forgetAt && (this.#withStock || this.#repairs >= FREE_REPAIRS);
  }

  /** Returns how long the next sync should wait. */
  disturbed(by: Disturber, now: number): number {
    if (now >= this.#forgetAt) [this.#repairs, this.#withStock] = [0, false];
    this.#withStock ||= by === 'stock';
    this.#unanswered = true;
    const yields = this.#withStock && by !== 'other';
    if (!yields) this.#yieldsUntil = 0;
    else if (now >= this.#yieldsUntil) this.#yieldsUntil = now + yieldToStock(this.#repairs);
    const delay = yields ? yieldToStock(this.#repairs) : repairDelay(this.#repairs);
    this.#forgetAt = now + delay + MEMORY_MS;
    return Math.min(delay, MAX_REPAIR_DELAY_MS);
  }

  /** For how much longer a repair that changes no address should wait. */
  yieldsForMs(now: number): number {
    return Math.max(0, this.#yieldsUntil - now);
  }

  synced(wrote: boolean): void {
    if (wrote) this.#yieldsUntil = 0;
    if (this.#unanswered && wrote) this.#repairs++;
    this.#unanswered = false;
  }
}

/**
 * Stock's packing, order and labels do no harm, so their repair can wait long. Even the first repair waits: if both
 * controllers removed duplicate slices at once, each could delete the one that the other keeps.
 */
function yieldToStock(repairs: number): number {
  return Math.min(2_000 * 4 ** repairs, 300_000);
}

function repairDelay(repairs: number): number {
  return repairs < FREE_REPAIRS ? 0 : Math.min(500 * 2 ** (repairs - FREE_REPAIRS), MAX_REPAIR_DELAY_MS);
}
