export class FakeClock {
  #now = 0;
  readonly #timers = new Set<{ due: number; callback: () => void }>();

  get pending() {
    return this.#timers.size;
  }

  now() {
    return this.#now;
  }

  wallTime() {
    return Date.UTC(2026, 0, 1) + this.#now;
  }

  after(ms: number, callback: () => void) {
    const timer = { due: this.#now + ms, callback };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  nextTurn() {
    return new Promise<void>((resolve) => this.after(0, resolve));
  }

  /** Fires the timers in order, and lets promises settle around each. */
  async advance(ms = 0) {
    const end = this.#now + ms;
    for (;;) {
      await new Promise(setImmediate);
      const [next] = [...this.#timers].filter(({ due }) => due <= end).sort((a, b) => a.due - b.due);
      this.#now = Math.max(this.#now, next?.due ?? end);
      if (!next) return;
      this.#timers.delete(next);
      next.callback();
    }
  }
}
