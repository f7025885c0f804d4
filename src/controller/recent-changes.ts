import { LRUCache } from 'lru-cache';
import type { Listener } from './triggers.ts';

const MAX_KEYS = 1_000;

/** What changed last is likeliest to be unpublished, so a new leader looks there first. */
export class RecentChanges implements Listener {
  readonly #keys = new LRUCache<string, true>({ max: MAX_KEYS });

  serviceChanged(key: string): void {
    this.#keys.set(key, true);
  }

  podChanged(key: string): void {
    this.serviceChanged(key);
  }

  publishedChanged(): void {
    // Nearly always the leader's own write, which leaves nothing to do.
  }

  /** Returns the keys, newest first, and forgets them. */
  take(): string[] {
    const keys = [...this.#keys.keys()];
    this.#keys.clear();
    return keys;
  }
}
