import { RoutingKey } from '../../model/keys.ts';
import type { Service } from '../../model/objects.ts';
import { formatSelector } from '../../model/selector.ts';
import { routingKeysOf } from '../../plan/routing.ts';

const MAX_VALUE_LENGTH = 120;

/** Says how an edit has changed what decides the Service's backends. Undefined if it has not, or none of that is ours. */
export function routingChangeOf(before: Service, after: Service): string | undefined {
  const keys = new Set([before, after].flatMap(routingKeysOf));
  if (keys.size === 0) return undefined;
  const selectorOf = ({ selector }: Service): string | undefined => selector && formatSelector(selector);
  const changes = [
    changeOf('spec.selector', selectorOf(before), selectorOf(after)),
    ...[...keys].map((key) => changeOf(key, before.annotations.get(key), after.annotations.get(key))),
  ].filter(Boolean);
  return changes.length > 0 ? `${changes.join('; ')}.` : undefined;
}

function changeOf(field: string, before: string | undefined, after: string | undefined): string | undefined {
  if (before === after) return undefined;
  // The options are not quoted, because a password may have been written there by mistake.
  if (field === RoutingKey.probeOptions) return `${field} has changed`;
  const quoted = (value: string): string =>
    JSON.stringify(value.length > MAX_VALUE_LENGTH ? `${value.slice(0, MAX_VALUE_LENGTH)}…` : value);
  const now = after === undefined ? 'removed' : `now ${quoted(after)}`;
  return `${field} is ${now}${before === undefined ? '' : ` (it was ${quoted(before)})`}`;
}
