import type { Published } from '../model/objects.ts';
import { sameContent } from '../plan/compare.ts';
import { portSet } from '../plan/ports.ts';
import type { Cancel, Clock } from '../runtime/clock.ts';

/** Repairs made at once, before it starts to look like a fight. */
const FREE_REPAIRS = 3;
const MEMORY_MS = 60_000;

interface Dispute {
  repairs: number;
  unanswered: boolean;
  withStock: boolean;
  forget: Cancel;
}

/** Who made a change, or ''. A field's recorded manager speaks for it only if that field is what changed. */
export function writerOfChange(before: Published | undefined, after: Published | undefined): string {
  if (!before || !after) return after?.writer ?? '';
  if (before.kind === 'EndpointSlice' && after.kind === 'EndpointSlice') {
    if (portSet(before.ports).key !== portSet(after.ports).key) return after.portsWriter ?? '';
  }
  return sameContent({ ...before, labels: after.labels }, after) ? '' : after.writer;
}

/** Paces the repair of objects that someone else keeps rewriting. Changes to pods and Services never wait. */
export class Contention {
  readonly #clock: Clock;
  readonly #disputes = new Map<string, Dispute>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get contended(): string[] {
    return [...this.#disputes.keys()].filter((key) => this.isContended(key));
  }

  isContended(key: string): boolean {
    const dispute = this.#disputes.get(key);
    return dispute !== undefined && (dispute.withStock || dispute.repairs >= FREE_REPAIRS);
  }

  /** Returns how long the repair should wait. A deletion does not say who made it. */
  disturbed(key: string, by: 'stock' | 'other' | 'deleter'): number {
    const known = this.#disputes.get(key);
    known?.forget();
    const repairs = known?.repairs ?? 0;
    const withStock = by === 'stock' || known?.withStock === true;
    const delay = withStock && by !== 'other' ? yieldToStock(repairs) : repairDelay(repairs);
    const forget = this.#clock.after(delay + MEMORY_MS, () => this.#disputes.delete(key));
    this.#disputes.set(key, { repairs, unanswered: true, withStock, forget });
    return delay;
  }

  synced(key: string, wrote: boolean): void {
    const dispute = this.#disputes.get(key);
    if (!dispute?.unanswered) return;
    dispute.unanswered = false;
    if (wrote) dispute.repairs++;
  }

  stop(): void {
    for (const { forget } of this.#disputes.values()) forget();
  }
}

/**
 * What stock writes routes well enough, so it may stand for long. Waiting from the start matters: if both
 * removed duplicate slices at once, each could delete the one that the other keeps.
 */
function yieldToStock(repairs: number): number {
  return Math.min(2_000 * 4 ** repairs, 300_000);
}

/** What anyone else writes may be an outage, so it never stands for long. */
function repairDelay(repairs: number): number {
  return repairs < FREE_REPAIRS ? 0 : Math.min(500 * 2 ** (repairs - FREE_REPAIRS), 5_000);
}
