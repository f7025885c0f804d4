import { RoutingKey } from '../../model/keys.ts';
import type { Observation } from '../../model/polling.ts';
import { isDnsLabel } from '../../model/selector-parser.ts';
import { type Backend, type Editable, hostKeysOf, isSameHost } from '../backend.ts';
import { type Rule, type RuleContext, unexpected } from '../phases.ts';
import { isServing, type Verdict } from '../verdict.ts';
import { invalidAnnotationWarning } from '../warning.ts';

/** Leaves out another Service's active backend. While the value is invalid nothing is added, so that backend stays out. */
export const standbysOf: Rule = {
  key: RoutingKey.standbysOf,
  parse(value, _settings, namespace) {
    const name = value.trim();
    if (!isDnsLabel(name)) throw unexpected('the name of a Service in this namespace', value);
    return {
      services: [name],
      follows: name,
      exclude(all, context) {
        // A fallback Service is exempt, so that reads can fall back to the primary.
        const backends = all.filter(({ loan, tier }) => !loan || tier === 0);
        const problem = context.chainProblem({ namespace, name }) ?? leaveOutActive(name, backends, context);
        if (!problem) return;
        context.warnings.push(invalidAnnotationWarning(standbysOf.key, problem));
        context.published.excludeUnlisted(backends);
      },
    };
  },
  whileInvalid: {},
};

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
  leaveOutByRole(other.verdicts, backends, context);
  return undefined;
}

/**
 * A rival primary is no standby, and a killed primary must not turn into one only because it has lost the writes. A
 * standby that falls silent loses its reads only if another can take them, because the silence may be our own fault.
 */
function leaveOutByRole(
  verdicts: readonly Verdict[],
  backends: readonly Editable<'exclusion'>[],
  { published }: RuleContext,
): void {
  const hostsThatAre = (outcome: Observation['outcome']): ((backend: Backend) => boolean) => {
    const found = verdicts.map(({ backend }) => backend).filter(({ role }) => role?.outcome === outcome);
    // The role of a host's address in the second family is that of its address in the first.
    return (backend) =>
      found.some((one) => one.id === backend.id || (isSameHost(one, backend) && !one.ipv4 !== !backend.ipv4));
  };
  const isPrimary = hostsThatAre('primary');
  const isReplica = hostsThatAre('not-primary');
  const isUnreachable = hostsThatAre('unreachable');
  const hasPrimary = verdicts.some(({ backend }) => backend.role?.outcome === 'primary');
  const hasStandby = backends.some(
    (one) => isReplica(one) && one.healthy && one.tier === 0 && !one.terminating && !one.exclusion,
  );
  for (const backend of backends) {
    if (isPrimary(backend)) backend.exclusion ??= { code: 'claims-role' };
    else if (isUnreachable(backend) && (hasStandby || (hasPrimary && !published.listsAsSuch(backend))))
      backend.exclusion ??= { code: 'role-unknown' };
  }
}

/** All addresses of a name are one host, unless the other Service's probe or their roles tell two of the same family apart. */
function activeHostTest(
  verdicts: readonly Verdict[],
  { published }: RuleContext,
): (backend: Backend) => boolean {
  const actives = verdicts.filter(isServing).map(({ backend }) => backend);
  const keys = new Set(actives.flatMap(hostKeysOf));
  const isOtherMachine = ({ backend }: Verdict): boolean => {
    if (backend.role?.outcome === 'not-primary') return !actives.includes(backend);
    if (!backend.entries || backend.healthy || !actives.some(({ ipv4 }) => !ipv4 === !backend.ipv4))
      return false;
    // Until the probe has a result, what is published for this Service stands.
    return backend.healthReason?.code === 'probe-fails' || published.ipsOf(backend).length > 0;
  };
  const otherMachines = new Set(verdicts.filter(isOtherMachine).map(({ backend }) => backend.id));
  return (backend) => !otherMachines.has(backend.id) && hostKeysOf(backend).some((key) => keys.has(key));
}
