import { isDnsLabel } from '../../model/selector-parser.ts';
import { type Context, invalidAnnotation, type Rule, unexpected } from '../annotation.ts';
import type { Backend } from '../backend.ts';
import { active } from './active.ts';

/** Each Service of a chain is assessed for the one that follows it. */
const MAX_CHAIN = 8;

/** Leaves out another Service's active backend. While its value is bad, that one stays out by not being added. */
export const standbysOf: Rule = {
  key: 'endpointer.dev/standbys-of',
  parse(value) {
    const name = value.trim();
    if (!isDnsLabel(name)) throw unexpected('the name of a Service in this namespace', value);
    return {
      services: [name],
      choose(backends, context) {
        const problem = chainProblem(name, context) ?? leaveOutActive(name, backends, context);
        if (!problem) return;
        context.warnings.push(invalidAnnotation(standbysOf.key, problem));
        context.record.freeze(backends);
      },
    };
  },
  whileInvalid: {},
};

/** A cycle further on is for its own members to report. */
function chainProblem(first: string, { service, world }: Context): string | undefined {
  const chain = [service.name];
  for (let name: string | undefined = first; name !== undefined;) {
    if (name === service.name) return `it makes a cycle: ${[...chain, name].join(', ')}`;
    if (chain.includes(name)) return undefined;
    if (chain.push(name) > MAX_CHAIN) return `it begins a chain of more than ${MAX_CHAIN} Services`;
    name = world.service({ namespace: service.namespace, name })?.annotations.get(standbysOf.key)?.trim();
  }
  return undefined;
}

/** Returns why it cannot. */
function leaveOutActive(name: string, backends: readonly Backend[], context: Context): string | undefined {
  const other = context.assess(name);
  if (!other.service) return `there is no Service ${name}`;
  if (other.action !== 'manage' || !other.annotated || !other.service.annotations.has(active.key))
    return `Service ${name} has no ${active.key} in force`;
  const actives = new Set(other.verdicts.filter(({ serving }) => serving).map(({ backend }) => backend.id));
  for (const backend of backends) {
    if (actives.has(backend.id))
      backend.exclusion ??= { code: 'active-elsewhere', text: `it is active for Service ${name}` };
  }
  return undefined;
}
