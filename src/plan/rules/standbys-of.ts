import { isDnsLabel } from '../../model/selector-parser.ts';
import type { Editable } from '../backend.ts';
import { type Rule, type RuleContext, unexpected } from '../phases.ts';
import { invalidAnnotationWarning } from '../warning.ts';

/** Chains are limited, because assessing a Service assesses every Service that it follows. */
const MAX_CHAIN = 8;

/** Leaves out another Service's active backend. While the value is invalid nothing is added, so that backend stays out. */
export const standbysOf: Rule = {
  key: 'endpointer.dev/standbys-of',
  parse(value) {
    const name = value.trim();
    if (!isDnsLabel(name)) throw unexpected('the name of a Service in this namespace', value);
    return {
      services: [name],
      exclude(backends, context) {
        const problem = chainProblem(name, context) ?? leaveOutActive(name, backends, context);
        if (!problem) return;
        context.warnings.push(invalidAnnotationWarning(standbysOf.key, problem));
        context.published.excludeUnlisted(backends);
      },
    };
  },
  whileInvalid: {},
};

/** A cycle that does not include this Service is reported on the Services that are in it. */
function chainProblem(first: string, { service, view }: RuleContext): string | undefined {
  const chain = [service.name];
  for (let name: string | undefined = first; name !== undefined;) {
    if (name === service.name) return `it makes a cycle: ${[...chain, name].join(', ')}`;
    if (chain.includes(name)) return undefined;
    if (chain.push(name) > MAX_CHAIN) return `it begins a chain of more than ${MAX_CHAIN} Services`;
    name = view.service({ namespace: service.namespace, name })?.annotations.get(standbysOf.key)?.trim();
  }
  return undefined;
}

/** Leaves out the other Service's active backend. If that is impossible, it returns the reason. */
function leaveOutActive(
  name: string,
  backends: readonly Editable<'exclusion'>[],
  context: RuleContext,
): string | undefined {
  const other = context.peer(name);
  if (!other) return `there is no Service ${name}`;
  if (!other.isExclusive) return `Service ${name} has no valid endpointer.dev/active`;
  const actives = new Set(other.verdicts.filter(({ serving }) => serving).map(({ backend }) => backend.id));
  for (const backend of backends) {
    if (actives.has(backend.id)) backend.exclusion ??= { code: 'active-elsewhere', service: name };
  }
  return undefined;
}
