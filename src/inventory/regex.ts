import { RE2JS } from 're2js';

/** Matches a whole text, as Go's programs do. RE2 takes linear time, so no tenant's pattern can stall the command. */
export function wholeMatcher(pattern: string): (text: string) => boolean {
  if (/^[\w/-]*$/.test(pattern)) return (text) => text === pattern;
  try {
    const compiled = RE2JS.compile(pattern);
    return (text) => compiled.matches(text);
  } catch {
    // The program that reads a malformed pattern refuses it, so that pattern matches nothing.
    return () => false;
  }
}
