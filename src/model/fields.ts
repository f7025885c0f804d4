// Readers for the fields that all kinds share.
import { Interner, shared } from './intern.ts';
import type { Labels, Meta } from './objects.ts';
import type { WireCondition, WireObject, WireQuantity, WireTime } from './wire.ts';

export const NO_LABELS: Labels = new Map();
export const NONE: readonly never[] = [];

/** This is far beyond real use. A larger set of labels works, but is neither shared nor indexed. */
export const MANY_LABELS = 128;

const labelSets = new Interner<Labels>(3);

export function metaOf({ metadata }: WireObject): Meta {
  return {
    namespace: shared(metadata?.namespace),
    name: metadata?.name ?? '',
    uid: metadata?.uid ?? '',
    resourceVersion: metadata?.resourceVersion ?? '',
  };
}

/** Equal sets of labels share one Map, which saves memory for the pods of a workload. */
export function labelsOf(pairs: Readonly<Record<string, string>> | null | undefined): Labels {
  if (!pairs) return NO_LABELS;
  const entries = Object.entries(pairs);
  if (entries.length > MANY_LABELS) return new Map(entries);
  return labelSets.get(
    JSON.stringify(pairs),
    () => new Map(entries.map(([key, value]) => [shared(key), shared(value)])),
  );
}

export function sameLabels(a: Labels, b: Labels): boolean {
  if (a === b) return true;
  if (a.size !== b.size) return false;
  for (const [key, value] of a) if (b.get(key) !== value) return false;
  return true;
}

/** Returns seconds since the epoch, or 0 if the time is absent. */
export function secondsOf(time: WireTime): number {
  if (!time) return 0;
  return typeof time === 'string' ? Date.parse(time) / 1000 || 0 : time.seconds;
}

export function conditionOf<C extends WireCondition>(
  conditions: readonly C[] | null | undefined,
  type: string | null | undefined,
): C | undefined {
  return conditions?.find((condition) => condition.type === type);
}

const MILLI_PER_UNIT = new Map([
  ['n', 1e-6],
  ['u', 1e-3],
  ['m', 1],
  ['', 1e3],
  ['k', 1e6],
  ['M', 1e9],
  ['G', 1e12],
  ['Ki', 2 ** 10 * 1e3],
  ['Mi', 2 ** 20 * 1e3],
  ['Gi', 2 ** 30 * 1e3],
]);

export function milliOf(quantity: WireQuantity): number {
  const text = typeof quantity === 'object' ? quantity.string : String(quantity ?? 0);
  const [, amount, unit = ''] = /^([\d.]+(?:e[+-]?\d+)?)(\D*)$/i.exec(text) ?? [];
  return Math.round(Number(amount) * (MILLI_PER_UNIT.get(unit) ?? 0)) || 0;
}

/** The API's form of a time in seconds since the epoch. It has whole seconds only. */
export function timestampOf(seconds: number): string {
  return new Date(Math.floor(seconds) * 1000).toISOString().replace('.000', '');
}
