// Finds the name that a misspelt name was meant to be.
import { distance } from 'fastest-levenshtein';
import { compareText } from '../model/objects.ts';
import { partitionPoint } from './sorted.ts';

/** Whether one name is a typo of the other, or the other with something added. */
export function looksAlike(a: string, b: string): boolean {
  const [short, long] =
    a.length < b.length ? [a.toLowerCase(), b.toLowerCase()] : [b.toLowerCase(), a.toLowerCase()];
  const edits = distance(short, long);
  if (edits <= Math.min(2, Math.floor(long.length / 3))) return true;
  const isSwap = edits === 2 && [...short].sort().join() === [...long].sort().join();
  return isSwap || (short.length >= 3 && edits <= 4 && long.includes(short));
}

/** Whether the names differ on purpose, as `shard-1` and `shard-2` or `zone-a` and `zone-b` do. */
export function areSiblings(a: string, b: string): boolean {
  const pattern = (name: string): string => name.replace(/\d+|(?<=-)[a-z]$/g, '0');
  return pattern(a) === pattern(b);
}

const NEIGHBOURS = 12;
const backwards = (word: string): string => [...word].reverse().join('');

/**
 * Finds look-alikes without comparing with every word. A typo leaves the start or the end of a word unchanged, so the
 * two words are neighbours when all are sorted, either forwards or backwards.
 */
export class Vocabulary {
  readonly #forwards: readonly string[];
  readonly #backwards: readonly string[];

  constructor(words: Iterable<string>) {
    this.#forwards = [...new Set(words)].sort();
    this.#backwards = this.#forwards.map(backwards).sort();
  }

  /** Returns the closest words first. */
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

/** Returns " Did you mean ...?", with a leading space, or ''. */
export function suggestion(typed: string, known: readonly string[]): string {
  const [nearest] = new Vocabulary(known).lookAlikes(typed);
  return nearest === undefined ? '' : ` Did you mean "${nearest}"?`;
}

export function noSuch(kind: string, name: string, place: string, known: readonly string[]): string {
  return `There is no ${kind} "${name}" in ${place}.${suggestion(name, known)}`;
}
