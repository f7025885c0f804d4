export const Priority = { background: 0, change: 1, withdrawal: 2 } as const;
export type Priority = (typeof Priority)[keyof typeof Priority];

/** The order in which priorities are tried, in a cycle of eight turns. Lower ones get a turn, so none is starved. */
const TURNS = [2, 2, 2, 1, 2, 2, 2, 0].map((first) => [...new Set([first, 2, 1, 0])] as Priority[]);

/** A queue of keys in lanes. Within each priority the lanes take turns, and each lane is first in, first out. */
export class FairQueue<Lane> {
  /** The lanes of each priority. The lane whose turn is next comes first. */
  readonly #lanes = [
    new Map<Lane, Set<string>>(),
    new Map<Lane, Set<string>>(),
    new Map<Lane, Set<string>>(),
  ] as const;
  #size = 0;
  #turns = 0;

  get size(): number {
    return this.#size;
  }

  /** A key that is already waiting moves to this priority. Its lane must stay the same. */
  add(key: string, lane: Lane, priority: Priority): void {
    for (const lanes of this.#lanes) this.#remove(lanes, lane, key);
    const lanes = this.#lanes[priority];
    lanes.set(lane, (lanes.get(lane) ?? new Set<string>()).add(key));
    this.#size++;
  }

  /** Removes and returns the next key of a lane that is open. */
  take(isOpen: (lane: Lane) => boolean): string | undefined {
    for (const priority of TURNS[this.#turns % TURNS.length] ?? []) {
      const lanes = this.#lanes[priority];
      for (const [lane, keys] of lanes) {
        if (!isOpen(lane)) continue;
        const [key = ''] = keys;
        this.#remove(lanes, lane, key);
        if (lanes.delete(lane)) lanes.set(lane, keys);
        this.#turns++;
        return key;
      }
    }
    return undefined;
  }

  #remove(lanes: Map<Lane, Set<string>>, lane: Lane, key: string): void {
    const keys = lanes.get(lane);
    if (!keys?.delete(key)) return;
    this.#size--;
    if (keys.size === 0) lanes.delete(lane);
  }
}
