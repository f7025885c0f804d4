import type { Labels } from './objects.ts';

export interface Requirement {
  readonly key: string;
  readonly operator: 'in' | 'notin' | 'exists' | 'absent' | 'gt' | 'lt';
  readonly values: readonly string[];
}

/** All of its requirements must hold, so the empty selector matches everything. */
export type Selector = readonly Requirement[];

export const INTEGER = /^[+-]?\d{1,18}$/;

export function satisfies({ key, operator, values }: Requirement, labels: Labels): boolean {
  const value = labels.get(key);
  if (value === undefined) return operator === 'notin' || operator === 'absent';
  switch (operator) {
    case 'in':
      return isAmong(values, value);
    case 'notin':
      return !isAmong(values, value);
    case 'exists':
      return true;
    case 'absent':
      return false;
    case 'gt':
      return INTEGER.test(value) && values.every((bound) => integerOf(value) > integerOf(bound));
    case 'lt':
      return INTEGER.test(value) && values.every((bound) => integerOf(value) < integerOf(bound));
  }
}

const SHORT_LIST = 8;
const valueSets = new WeakMap<readonly string[], ReadonlySet<string>>();

function isAmong(values: readonly string[], value: string): boolean {
  if (values.length <= SHORT_LIST) return values.includes(value);
  let set = valueSets.get(values);
  if (!set) valueSets.set(values, (set = new Set(values)));
  return set.has(value);
}

/** A number is exact up to 15 digits, and is much cheaper to make than a bigint. */
function integerOf(text: string): number | bigint {
  return text.length <= 15 ? Number(text) : BigInt(text);
}

export function matches(selector: Selector, labels: Labels): boolean {
  for (const requirement of selector) if (!satisfies(requirement, labels)) return false;
  return true;
}

export function selectorFromPairs(pairs: Readonly<Record<string, string>>): Selector {
  return Object.keys(pairs)
    .sort()
    .map((key) => ({ key, operator: 'in', values: [pairs[key] ?? ''] }));
}

export function formatRequirement({ key, operator, values }: Requirement): string {
  const list = values.join(',');
  switch (operator) {
    case 'in':
      return values.length === 1 ? `${key}=${list}` : `${key} in (${list})`;
    case 'notin':
      return values.length === 1 ? `${key}!=${list}` : `${key} notin (${list})`;
    case 'exists':
      return key;
    case 'absent':
      return `!${key}`;
    case 'gt':
      return `${key}>${list}`;
    case 'lt':
      return `${key}<${list}`;
  }
}

export function formatSelector(selector: Selector): string {
  return selector.map(formatRequirement).join(',');
}
