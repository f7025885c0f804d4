import { LRUCache } from 'lru-cache';

/** A longer value is not cached: it is unlikely to repeat, and would evict many that do. */
const MAX_KEY_LENGTH = 4_096;
const ENTRY_OVERHEAD = 64;

/** Shares one copy of equal values. A miss costs memory, never correctness. */
export class Interner<T extends NonNullable<unknown>> {
  readonly #values: LRUCache<string, T>;

  /** Each key contains its value as text, so the limit on the size of the keys also bounds the values. */
  constructor(maxKeyMiB: number) {
    this.#values = new LRUCache({
      maxSize: maxKeyMiB * 2 ** 20,
      sizeCalculation: (_, key) => key.length + ENTRY_OVERHEAD,
    });
  }

  get(key: string, make: (key: string) => T): T {
    if (key.length > MAX_KEY_LENGTH) return make(key);
    let value = this.#values.get(key);
    if (value === undefined) this.#values.set(key, (value = make(key)));
    return value;
  }
}

const texts = new Interner<string>(1.5);
const itself = (text: string): string => text;

/** Interns a string that many objects repeat, such as a namespace or a Node's name. */
export function shared(text: string | null | undefined): string {
  return text ? texts.get(text, itself) : '';
}
