// How one workload's labels fall short of a selector.
import { distance } from 'fastest-levenshtein';
import { areSiblings, looksAlike } from '../../inventory/spelling.ts';
import type { Labels, Named } from '../../model/objects.ts';
import {
  formatRequirement,
  formatSelector,
  type Requirement,
  satisfies,
  type Selector,
} from '../../model/selector.ts';
import { podsOfOwners, titleOf } from '../finding.ts';
import { type Candidate, IDENTITY_KEY } from './candidates.ts';

export interface Miss {
  readonly candidate: Candidate;
  readonly unmet: readonly Requirement[];
  /** Only `lacks-key` can resolve itself, as something may add the label at run time. */
  readonly fault: 'lacks-key' | 'renamed-key' | 'wrong-value';
  /** The miss with the lowest rank is the likeliest to be what the selector meant. */
  readonly rank: number;
}

/** Labels that unrelated workloads of one release share. */
const SHARED_KEY =
  /^(?:.*\/)?(?:instance|release|managed-by|part-of|heritage|chart|version|env|environment|team)$/;

/** Returns undefined if nothing suggests that the selector was meant for the candidate. */
export function missOf(candidate: Candidate, service: Named, selector: Selector): Miss | undefined {
  const { name, labels, isServed } = candidate;
  const unmet = selector.filter((term) => !satisfies(term, labels));
  if (unmet.length === 0) return undefined;
  const wrong = unmet.filter(({ key }) => labels.has(key));
  const isNamesake = name === service.name;
  const isNameKin = service.name.startsWith(`${name}-`);
  const isKin = selector.some((term) => !unmet.includes(term) && !SHARED_KEY.test(term.key));
  const isRenamed = unmet.every((term) => otherKeyFor(term, labels, selector));

  const isLikely = (): boolean => {
    const [term] = wrong;
    if (!term) return isKin || isNameKin || (isRenamed && !isServed);
    if (unmet.length > 1) return false;
    const actual = labels.get(term.key) ?? '';
    const alike = term.values.filter((value) => looksAlike(value, actual) && !areSiblings(value, actual));
    // A candidate that has its own Service differs on purpose, unless the difference looks like a typo.
    if (isServed) return alike.some((value) => isNameKin || distance(value, actual) <= 2);
    return alike.length > 0 || isNameKin || (isKin && !IDENTITY_KEY.test(term.key));
  };
  if (!isNamesake && !isLikely()) return undefined;

  const edits = unmet.reduce(
    (total, { key, values }) => total + 100 + distance(values[0] ?? '', labels.get(key) ?? ''),
    0,
  );
  const standing = isNamesake ? 0 : (isServed ? 3 : 1) + (isNameKin ? 0 : 1);
  return {
    candidate,
    unmet,
    fault: wrong.length > 0 ? 'wrong-value' : isRenamed && isNamesake ? 'renamed-key' : 'lacks-key',
    rank: standing * 1e6 + (wrong.length > 0 ? 1e5 : 0) + edits,
  };
}

/** A key that holds the wanted value under another name, and that the selector does not use itself. */
function otherKeyFor({ key, values }: Requirement, labels: Labels, selector: Selector): string | undefined {
  const keys = [...labels]
    .filter(([other, value]) => values.includes(value) && !selector.some((term) => term.key === other))
    .map(([other]) => other);
  return (
    keys.find((other) => other.endsWith(`/${key}`)) ??
    keys.find((other) => !SHARED_KEY.test(other)) ??
    keys[0]
  );
}

export function describe({ candidate, unmet }: Miss, selector: Selector): string {
  const { labels } = candidate;
  const differences = unmet.map((term) => {
    const { key } = term;
    if (labels.has(key))
      return `has ${key}=${labels.get(key)} where the selector wants ${formatRequirement(term)}`;
    const other = otherKeyFor(term, labels, selector);
    return `has no label ${key}${other ? `, but ${other}=${labels.get(other)}` : ''}`;
  });
  return `${titleOf(candidate)} ${differences.join(', and ')}.`;
}

export function fixFor({ candidate, unmet, fault }: Miss, selector: Selector): string {
  const { labels } = candidate;
  const wanted = formatSelector(unmet);
  const pods = podsOfOwners([candidate]);
  if (fault === 'lacks-key')
    return `Unless something sets it at run time, add ${wanted} to ${pods}, or take it out of the selector.`;
  const actual = unmet.flatMap((term) => {
    const key = labels.has(term.key) ? term.key : otherKeyFor(term, labels, selector);
    return key ? `${key}=${labels.get(key)}` : [];
  });
  return `Select ${actual.join(',')}, or make ${pods} match ${wanted}.`;
}
