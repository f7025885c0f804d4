/** The limits for one namespace, and for all together. At the rate that Events are sent, the second is minutes of work. */
const MAX_IN_NAMESPACE = 1_000;
const MAX_IN_ALL = 2_000;

/** The Events that wait to be sent. Namespaces take turns, and each one's Events keep their order. */
export class EventBacklog<T> {
  /** The namespace whose turn is next comes first. */
  readonly #waiting = new Map<string, T[]>();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  /** Returns the Event that is dropped if there is no room: the newest of the longest backlog, which may be this one. */
  add(namespace: string, event: T): T | undefined {
    const own = this.#waiting.get(namespace) ?? [];
    if (own.length >= MAX_IN_NAMESPACE) return event;
    own.push(event);
    this.#waiting.set(namespace, own);
    if (++this.#size <= MAX_IN_ALL) return undefined;
    const [longest, events] = [...this.#waiting].reduce((a, b) => (b[1].length > a[1].length ? b : a));
    this.#size--;
    if (events.length === 1) this.#waiting.delete(longest);
    return events.pop();
  }

  take(): T | undefined {
    for (const [namespace, events] of this.#waiting) {
      this.#size--;
      this.#waiting.delete(namespace);
      if (events.length > 1) this.#waiting.set(namespace, events);
      return events.shift();
    }
    return undefined;
  }
}
