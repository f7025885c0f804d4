import type { Owner } from '../model/details.ts';
import { keyOf } from '../model/objects.ts';
import type { Reference } from '../model/references.ts';

export const SEVERITIES = ['error', 'warning', 'note'] as const;

export interface Problem {
  readonly severity: (typeof SEVERITIES)[number];
  readonly message: string;
  readonly fix: string;
  /** Other objects that it is about. It is dropped if all of them ignore its code. */
  readonly culprits?: readonly Reference[];
  /** Only a cluster can tell whether anything is wrong. */
  readonly isGuess?: boolean;
}

export interface Finding extends Pick<Problem, 'severity' | 'message' | 'fix'> {
  readonly code: string;
  readonly subject: Reference;
  /** Where the subject's manifest begins. */
  readonly file?: string;
  readonly line?: number;
  readonly template?: string | undefined;
}

export function bySeverity(a: Finding, b: Finding): number {
  return SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);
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

export function fullTitleOf(object: Reference): string {
  return object.namespace ? `${object.kind} ${keyOf(object)}` : titleOf(object);
}
