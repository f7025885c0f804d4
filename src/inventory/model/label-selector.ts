import { type Requirement, type Selector, selectorFromPairs } from '../../model/selector.ts';
import type { Dictionary } from '../../model/wire.ts';
import type { WireLabelSelector } from './wire-details.ts';

const OPERATORS = new Map<unknown, Requirement['operator']>([
  ['In', 'in'],
  ['NotIn', 'notin'],
  ['Exists', 'exists'],
  ['DoesNotExist', 'absent'],
]);

/** Reads the API's LabelSelector, or the plain dictionary of older kinds. */
export function labelSelector(selector: WireLabelSelector | Dictionary): Selector {
  if (Object.values(selector).every((value) => typeof value === 'string'))
    return selectorFromPairs(selector as Dictionary);
  const { matchLabels, matchExpressions } = selector as WireLabelSelector;
  const expressions = (matchExpressions ?? []).map(({ key, operator, values }) => ({
    key: key ?? '',
    operator: OPERATORS.get(operator) ?? 'in',
    values: [...new Set(values)],
  }));
  return [...selectorFromPairs(matchLabels ?? {}), ...expressions];
}
