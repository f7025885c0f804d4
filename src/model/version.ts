import { compareText } from './objects.ts';

/** Older than every resourceVersion. */
export const NO_VERSION = '';

/**
 * Orders two resourceVersions of one resource. They are decimal integers without leading zeros, and can be
 * longer than a number holds.
 */
export function isOlder(a: string, b: string): boolean {
  return (a.length - b.length || compareText(a, b)) < 0;
}
