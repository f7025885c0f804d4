import { isDeepStrictEqual } from 'node:util';
import type { SelectorCache } from '../indexes/selector-cache.ts';
import { sameLabels } from '../model/fields.ts';
import type { Meta, Pod } from '../model/objects.ts';

/** Compares all fields of two projections. With a list of fields kept by hand, a new field could be missed. */
export function differs<T extends Meta>(a: T, b: T, ...except: (keyof T)[]): boolean {
  for (const field in a) {
    if (a[field] === b[field] || field === 'resourceVersion' || except.includes(field)) continue;
    if (typeof a[field] !== 'object' || !isDeepStrictEqual(a[field], b[field])) return true;
  }
  return false;
}

/** The keys of the Services whose endpoints this change to a pod can affect. */
export function affectedServices(
  before: Pod | undefined,
  after: Pod | undefined,
  selectors: SelectorCache,
): string[] {
  if (!before || !after) {
    const pod = before ?? after;
    return pod ? selectors.selecting(pod) : [];
  }
  const changed = differs(before, after, 'labels');
  if (sameLabels(before.labels, after.labels)) return changed ? selectors.selecting(after) : [];

  const [old, now] = [new Set(selectors.selecting(before)), new Set(selectors.selecting(after))];
  const union = [...new Set([...old, ...now])];
  return changed ? union : union.filter((key) => old.has(key) !== now.has(key));
}

export interface PodChange {
  readonly name: string;
  /** When the pod's Ready condition changed, if it did so in this change; else 0. */
  readonly triggerTime: number;
  /** The pod may have had traffic that it must now lose. */
  readonly withdraws: boolean;
}

export function podChangeOf(before: Pod | undefined, after: Pod | undefined): PodChange {
  if (!before || !after)
    return { name: (before ?? after)?.name ?? '', triggerTime: after?.readyChanged ?? 0, withdraws: !after };
  const isTransition = before.ready !== after.ready || after.readyChanged > before.readyChanged;
  return {
    name: after.name,
    triggerTime: isTransition ? after.readyChanged : 0,
    withdraws:
      before.ready &&
      (!after.ready ||
        after.terminating ||
        after.finished ||
        before.uid !== after.uid ||
        !sameLabels(before.labels, after.labels)),
  };
}
