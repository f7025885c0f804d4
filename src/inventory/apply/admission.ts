// What the chart's mutating admission policy would do to a manifest that the API server could not be asked about.
import { RoutingKey } from '../../model/keys.ts';
import { formatSelector } from '../../model/selector.ts';
import { silencedKeysOf } from '../../plan/routing.ts';
import type { ServiceDetail } from '../model/details.ts';

/** A live Service with `spec-selector` shows that the policy is at work, and so would move the selector again. */
export function afterAdmission(applied: ServiceDetail, live: ServiceDetail): ServiceDetail {
  const { selector, annotations } = applied;
  const withholds = (key: string): boolean =>
    key !== RoutingKey.failOpen || annotations.get(key)?.trim() !== 'false';
  if (!selector || !silencedKeysOf(applied).some(withholds) || !live.annotations.has(RoutingKey.specSelector))
    return applied;
  const moved = new Map(annotations).set(RoutingKey.specSelector, formatSelector(selector));
  return { ...applied, selector: undefined, annotations: moved };
}
