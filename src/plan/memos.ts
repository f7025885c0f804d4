// Annotations of a published object that say what its addresses alone cannot. A new leader starts from them, and the
// read-only commands go by them.
import { groupBy } from '../model/group.ts';
import { Annotation } from '../model/keys.ts';
import type { Address, Labels } from '../model/objects.ts';
import { identityOf } from '../model/published.ts';
import { isDnsName } from '../model/selector-parser.ts';
import type { ManagedAssessment } from './assess.ts';

const MEMO_KEYS = [Annotation.resolved, Annotation.failingOpen];

/** Gives an object's annotations, from those that it has and its addresses. */
export type Memoriser = (annotations: Labels, addresses: () => readonly Address[]) => Labels;

export function sameMemos(a: Labels, b: Labels): boolean {
  return a === b || MEMO_KEYS.every((key) => a.get(key) === b.get(key));
}

export function memoriser({ verdicts, queries, warnings }: ManagedAssessment): Memoriser {
  // Of a pod, its own status tells whether it is ready.
  const isFailingOpen =
    warnings.some(({ reason }) => reason === 'FailingOpen') &&
    verdicts.some(({ backend }) => !backend.pod && backend.note?.code === 'failing-open');
  const namesOf =
    queries.names.length > 0 && new Map(verdicts.map(({ backend }) => [backend.id, backend.names]));
  return (annotations, addresses) => {
    const resolved = namesOf ? formatResolved(addresses(), namesOf) : '';
    if (!resolved && !isFailingOpen && !MEMO_KEYS.some((key) => annotations.has(key))) return annotations;
    const memos = new Map(annotations);
    for (const key of MEMO_KEYS) memos.delete(key);
    if (resolved) memos.set(Annotation.resolved, resolved);
    if (isFailingOpen) memos.set(Annotation.failingOpen, 'true');
    return memos;
  };
}

/** As `NAME=IP,IP NAME=IP`. */
function formatResolved(
  addresses: readonly Address[],
  namesOf: ReadonlyMap<string, readonly string[] | undefined>,
): string {
  const pairs = addresses.flatMap((address) =>
    (namesOf.get(identityOf(address)) ?? []).map((name) => ({ name, ip: address.ip })),
  );
  return [...groupBy(pairs, ({ name }) => name)]
    .map(([name, group]) => `${name}=${[...new Set(group.map(({ ip }) => ip))].sort().join(',')}`)
    .sort()
    .join(' ');
}

export function resolvedIn(annotations: Labels): { name: string; ip: string }[] {
  return (annotations.get(Annotation.resolved)?.split(' ') ?? []).flatMap((entry) => {
    const [name = '', ips = ''] = entry.split('=');
    return isDnsName(name) ? ips.split(',').map((ip) => ({ name, ip })) : [];
  });
}
