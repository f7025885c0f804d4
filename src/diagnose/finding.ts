import type { Owner } from '../model/details.ts';

export const SEVERITIES = ['error', 'warning', 'note'] as const;

export interface Problem {
  readonly severity: (typeof SEVERITIES)[number];
  readonly message: string;
  readonly fix: string;
}

export interface Finding extends Problem {
  readonly code: string;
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
