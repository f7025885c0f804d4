import { LRUCache } from 'lru-cache';

/** Shares one copy of equal values. A miss costs memory, never correctness. */
export class Interner<T extends NonNullable<unknown>> {
  readonly #values: LRUCache<string, T>;

  constructor(max: number) {
    // With `max`, the cache would allocate all of its slots at once.
    this.#values = new LRUCache({ maxSize: max, sizeCalculation: () => 1 });
  }

  get(key: string, make: (key: string) => T): T {
    let value = this.#values.get(key);
    if (value === undefined) this.#values.set(key, (value = make(key)));
    return value;
  }
}

const texts = new Interner<string>(16_384);
const itself = (text: string): string => text;

/** For strings that many objects repeat, such as namespaces and Node names. */
export function shared(text: string | null | undefined): string {
  return text ? texts.get(text, itself) : '';
}
