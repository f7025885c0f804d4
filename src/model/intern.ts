/**
 * Shares one copy of equal values. It keeps two generations and drops the older when the newer is full,
 * so values that nobody asks for any more are freed. A miss costs memory, never correctness.
 */
export class Interner<T> {
  readonly #capacity: number;
  #recent = new Map<string, T>();
  #older = new Map<string, T>();

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get(key: string, make: (key: string) => T): T {
    const recent = this.#recent.get(key);
    if (recent !== undefined) return recent;
    const value = this.#older.get(key) ?? make(key);
    if (this.#recent.size >= this.#capacity) {
      this.#older = this.#recent;
      this.#recent = new Map();
    }
    this.#recent.set(key, value);
    return value;
  }
}

const texts = new Interner<string>(16_384);
const itself = (text: string): string => text;

/** For strings that many objects repeat, such as namespaces and Node names. */
export function shared(text: string | null | undefined): string {
  return text ? texts.get(text, itself) : '';
}
