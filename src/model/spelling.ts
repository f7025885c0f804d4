// Names that were probably meant to be other names.
import { distance } from 'fastest-levenshtein';
import { compareText } from './objects.ts';
import { partitionPoint } from './sorted.ts';

/** A slip of the hand, or a name with something added. */
export function looksAlike(a: string, b: string): boolean {
  const [short, long] =
    a.length < b.length ? [a.toLowerCase(), b.toLowerCase()] : [b.toLowerCase(), a.toLowerCase()];
  const edits = distance(short, long);
  if (edits <= Math.min(2, Math.floor(long.length / 3))) return true;
  const isSwap = edits === 2 && [...short].sort().join() === [...long].sort().join();
  return isSwap || (short.length >= 3 && edits <= 4 && long.includes(short));
}

/** As `shard-1` and `shard-2`, or `zone-a` and `zone-b`: two things of one sort, and no slip. */
export function areSiblings(a: string, b: string): boolean {
  const pattern = (name: string): string => name.replace(/\d+|(?<=-)[a-z]$/g, '0');
  return pattern(a) === pattern(b);
}

const NEIGHBOURS = 12;
const backwards = (word: string): string => [...word].reverse().join('');

/**
 * Finds look-alikes without comparing with every word. A slip leaves the start or the end of a word as it was,
 * so the two are neighbours when the words are sorted, or when they are sorted backwards.
 */
export class Vocabulary {
  readonly #forwards: readonly string[];
  readonly #backwards: readonly string[];

  constructor(words: Iterable<string>) {
    this.#forwards = [...new Set(words)].sort();
    this.#backwards = this.#forwards.map(backwards).sort();
  }

  /** The nearest come first. */
  lookAlikes(typed: string): string[] {
    const around = (sorted: readonly string[], word: string): string[] => {
      const at = partitionPoint(sorted, (other) => other < word);
      return sorted.slice(Math.max(0, at - NEIGHBOURS), at + NEIGHBOURS);
    };
    const near = [
      ...around(this.#forwards, typed),
      ...around(this.#backwards, backwards(typed)).map(backwards),
    ];
    return [...new Set(near)]
      .filter((word) => word !== typed && looksAlike(word, typed))
      .sort((a, b) => distance(a, typed) - distance(b, typed) || compareText(a, b));
  }
}
