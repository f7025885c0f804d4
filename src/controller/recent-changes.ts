import { LRUCache } from 'lru-cache';
import type { Listener } from './triggers.ts';

const MAX_KEYS = 1_000;

/** Records which Services changed last. They are the likeliest to be unpublished, so a new leader syncs them first. */
export class RecentChanges implements Listener {
  readonly #keys = new LRUCache<string, true>({ max: MAX_KEYS });

  serviceChanged(key: string): void {
    this.#keys.set(key, true);
  }

  podChanged(key: string): void {
    this.serviceChanged(key);
  }

  publishedChanged(): void {
    // A change to a published object is nearly always the leader's own write, so it is not recorded.
  }

  /** Returns the keys, newest first, and forgets them. */
  take(): string[] {
    const keys = [...this.#keys.keys()];
    this.#keys.clear();
    return keys;
  }
}
