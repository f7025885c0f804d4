import type { Owner } from '../model/details.ts';

export const FINDING_CODES = [
  'no-matching-pods',
  'no-ready-pods',
  'port-not-found',
  'selects-job',
  'ip-family-mismatch',
  'invalid-annotation',
  'stale-endpoint',
  'foreign-slice',
  'node-missing',
  'node-not-ready',
  'hostname-not-published',
  'hints-withheld',
  'truncated',
  'undeclared-port',
  'unpublishable-address',
] as const;

export const SEVERITIES = ['error', 'warning', 'note'] as const;

export interface Finding {
  readonly code: (typeof FINDING_CODES)[number];
  readonly severity: (typeof SEVERITIES)[number];
  readonly message: string;
  readonly fix: string;
}

/** The first few of many, each once. */
export function some(items: Iterable<string>, most = 3, separator = ', '): string {
  const distinct = [...new Set(items)];
  const rest = distinct.length - most;
  return distinct.slice(0, most).join(separator) + (rest > 0 ? ` and ${rest} more` : '');
}

export function titleOf({ kind, name }: Pick<Owner, 'kind' | 'name'>): string {
  return `${kind} ${name}`;
}
