import { RoutingKey } from '../../model/keys.ts';
import { isDnsLabel } from '../../model/selector-parser.ts';
import { type Backend, type Editable, hostKeysOf } from '../backend.ts';
import { type Rule, type RuleContext, unexpected } from '../phases.ts';
import { isServing, type Verdict } from '../verdict.ts';
import { invalidAnnotationWarning } from '../warning.ts';

/** Chains are limited, because assessing a Service assesses every Service that it follows. */
const MAX_CHAIN = 8;

/** Leaves out another Service's active backend. While the value is invalid nothing is added, so that backend stays out. */
export const standbysOf: Rule = {
  key: RoutingKey.standbysOf,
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
  if (!other.isExclusive) return `Service ${name} has no valid ${RoutingKey.active}`;
  const [doubt] = other.doubts;
  if (doubt?.code === 'annotation-invalid') return `Service ${name} has no valid ${RoutingKey.active}`;
  // A Service that cannot choose keeps all that it has published, which says nothing about who the standbys are.
  if (doubt)
    return void context.published.excludeUnlisted(backends, { code: 'peer-undecided', service: name });
  const isActive = activeHostTest(other.verdicts, context);
  for (const backend of backends)
    if (isActive(backend)) backend.exclusion ??= { code: 'active-elsewhere', service: name };
  return undefined;
}

/** All addresses of a name are one host, unless the other Service's probe tells two of the same family apart. */
function activeHostTest(
  verdicts: readonly Verdict[],
  { published }: RuleContext,
): (backend: Backend) => boolean {
  const actives = verdicts.filter(isServing).map(({ backend }) => backend);
  const keys = new Set(actives.flatMap(hostKeysOf));
  const isOtherMachine = ({ backend }: Verdict): boolean => {
    if (!backend.entries || backend.healthy || !actives.some(({ ipv4 }) => !ipv4 === !backend.ipv4))
      return false;
    // Until the probe has a result, what is published for this Service stands.
    return backend.healthReason?.code === 'probe-fails' || published.ipsOf(backend).length > 0;
  };
  const otherMachines = new Set(verdicts.filter(isOtherMachine).map(({ backend }) => backend.id));
  return (backend) => !otherMachines.has(backend.id) && hostKeysOf(backend).some((key) => keys.has(key));
}
