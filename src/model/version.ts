import { compareText, type Meta } from './objects.ts';

/** This value compares as older than every resourceVersion. */
export const NO_VERSION = '';

export function isSameVersion(a: Partial<Meta>, b: Partial<Meta>): boolean {
  return a.resourceVersion === b.resourceVersion && a.uid === b.uid;
}

/**
 * Orders two resourceVersions of one resource. They are decimal integers without leading zeros, and can be
 * longer than a number holds.
 */
export function isOlder(a: string, b: string): boolean {
  return (a.length - b.length || compareText(a, b)) < 0;
}
