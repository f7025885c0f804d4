import type { Listener } from './triggers.ts';

const MAX_KEYS = 1_000;

/** What changed last is likeliest to be unpublished, so a new leader looks there first. */
export class RecentChanges implements Listener {
  /** Oldest first. */
  readonly #keys = new Set<string>();

  serviceChanged(key: string): void {
    this.#keys.delete(key);
    this.#keys.add(key);
    if (this.#keys.size <= MAX_KEYS) return;
    const [oldest = key] = this.#keys;
    this.#keys.delete(oldest);
  }

  podChanged(key: string): void {
    this.serviceChanged(key);
  }

  publishedChanged(): void {
    // Nearly always the leader's own write, which leaves nothing to do.
  }

  /** Returns the keys, newest first, and forgets them. */
  take(): string[] {
    const keys = [...this.#keys].reverse();
    this.#keys.clear();
    return keys;
  }
}
