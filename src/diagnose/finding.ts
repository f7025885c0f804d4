import type { Link } from '../inventory/links.ts';
import type { Owner } from '../inventory/model/details.ts';
import type { Reference } from '../inventory/model/references.ts';
import { keyOf } from '../model/objects.ts';

export const SEVERITIES = ['error', 'warning', 'note'] as const;

export interface Problem {
  readonly severity: (typeof SEVERITIES)[number];
  readonly message: string;
  readonly fix: string;
  /** The other objects that the problem is about. It is dropped if all of them ignore its code. */
  readonly culprits?: readonly Reference[];
  /** Manifests alone cannot show whether anything is wrong. */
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

/** Lists the first few distinct items, and says how many more there are. */
export function some(items: Iterable<string>, most = 3, separator = ', '): string {
  const distinct = [...new Set(items)];
  const rest = distinct.length - most;
  return distinct.slice(0, most).join(separator) + (rest > 0 ? ` and ${rest} more` : '');
}

export function titleOf({ kind, name }: Pick<Owner, 'kind' | 'name'>): string {
  return `${kind} ${name}`;
}

/** A pod that has no owner stands for itself. */
export function podsOfOwners(owners: readonly Pick<Owner, 'kind' | 'name'>[]): string {
  return `${owners.every(({ kind }) => kind === 'Pod') ? '' : 'the pods of '}${some(owners.map(titleOf))}`;
}

export function fullTitleOf(object: Reference): string {
  return object.namespace ? `${object.kind} ${keyOf(object)}` : titleOf(object);
}

export function callerTitle({ caller, call }: Link): string {
  return fullTitleOf(caller) + (call.via && ` (${call.via})`);
}
