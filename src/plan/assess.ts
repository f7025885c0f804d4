// The first half of planning: whose Service it is, and which of its backends get traffic.
import { groupBy } from '../model/group.ts';
import type { Named, Pod } from '../model/objects.ts';
import type { Queries } from '../model/polling.ts';
import type { Backend, Editable } from './backend.ts';
import { type Claim, claimService, type Managed } from './claim.ts';
import type { ClusterView } from './cluster-view.ts';
import { dropUnusableAddresses, type Families, familiesOf } from './families.ts';
import type { RuleContext, Tiers } from './phases.ts';
import { PublishedState } from './published-state.ts';
import type { Reason } from './reason.ts';
import { isExclusive } from './routing.ts';
import type { Settings } from './settings.ts';
import { Verdict } from './verdict.ts';
import type { Warning } from './warning.ts';

interface Inputs<P extends Pod> {
  readonly id: Named;
  readonly view: ClusterView<P>;
  readonly settings: Settings;
}

interface Judgement<P extends Pod> {
  /** One verdict for every backend, including those that are left out, in no particular order. */
  readonly verdicts: readonly Verdict<P>[];
  readonly families: Families;
  /** What was published when the verdicts were made. */
  readonly published: PublishedState;
  /** A rule has looked at `published`, so a write can change the verdicts. */
  readonly readsPublished: boolean;
  readonly queries: Queries;
  readonly doubts: readonly Reason[];
}

export type Assessment<P extends Pod = Pod> = Inputs<P> & { readonly warnings: readonly Warning[] } & (
    (Managed & Judgement<P>) | Exclude<Claim, Managed>
  );
export type ManagedAssessment<P extends Pod = Pod> = Extract<Assessment<P>, Managed>;

/** Both kinds are planned from the result, and the read-only commands report it. `onlyPods` is for incremental plans. */
export function assess<P extends Pod>(
  id: Named,
  view: ClusterView<P>,
  settings: Settings,
  onlyPods?: ReadonlySet<string>,
): Assessment<P> {
  const warnings: Warning[] = [];
  const inputs = { id, view, settings, warnings };
  const claim = claimService(view.service(id), view.endpoints(id), settings, warnings);
  if (claim.action !== 'manage') return Object.assign(inputs, claim);
  return Object.assign(inputs, claim, judge(inputs, claim, warnings, onlyPods));
}

function judge<P extends Pod>(
  { view, settings }: Inputs<P>,
  { service, routing }: Pick<Managed, 'service' | 'routing'>,
  warnings: Warning[],
  onlyPods?: ReadonlySet<string>,
): Judgement<P> {
  const published = new PublishedState(view, service, settings);
  const queries = { names: [], probes: [] };
  const doubts: Reason[] = [];
  const peer: RuleContext['peer'] = (name) => {
    const other = assess({ namespace: service.namespace, name }, view, settings);
    if (other.action === 'manage')
      return { isExclusive: isExclusive(other.routing), verdicts: other.verdicts, doubts: other.doubts };
    return other.service && { isExclusive: false, verdicts: [], doubts: [] };
  };
  const context = { service, view, settings, published, warnings, queries, doubts, onlyPods, peer };
  const { sources, rules } = routing;

  const backends = sources.map((source) => source.backends(context)).reduce((all, more) => all.concat(more));
  for (const rule of rules) rule.enlist?.(backends, context);
  if (routing.frozen) published.excludeUnlisted(backends);
  for (const rule of rules) for (const backend of backends) rule.address?.(backend, context);
  const families = familiesOf(service, backends);
  dropUnusableAddresses(backends, families, warnings);
  for (const rule of rules) rule.exclude?.(backends, context);
  const judgeHealth = (backend: Backend): void => {
    if (!backend.exclusion) for (const rule of rules) rule.health?.(backend, context);
  };
  for (const backend of backends) if (!backend.outgoing) judgeHealth(backend);
  keptOutgoing(backends).forEach(judgeHealth);
  for (const rule of rules) rule.choose?.(tiersOf(backends), context);
  if (routing.frozen) published.keepUnhealthyListed(backends);

  const verdicts = backends.map((backend) => new Verdict(backend, service));
  return { verdicts, families, published, readsPublished: published.wasRead, queries, doubts };
}

/** Excludes the outgoing addresses, unless a backend that may replace them has not been resolved or probed yet. */
function keptOutgoing(backends: readonly Editable<'exclusion'>[]): Backend[] {
  const outgoing = backends.filter((backend) => backend.outgoing);
  if (outgoing.length === 0 || backends.some(({ pending }) => pending)) return outgoing;
  for (const backend of outgoing) backend.exclusion ??= { code: 'no-longer-named' };
  return [];
}

function tiersOf(backends: readonly Backend[]): Tiers {
  const tiers = groupBy(backends, ({ tier }) => tier);
  return Array.from({ length: Math.max(0, ...tiers.keys()) + 1 }, (_, tier) => tiers.get(tier) ?? []);
}

/** A Service that we do not manage is judged only on demand, because few of them have objects that need upkeep. */
function judgementOf(assessment: Assessment): Judgement<Pod> | undefined {
  if (assessment.action === 'manage') return assessment;
  const { service, routing } = assessment;
  return service && routing && judge(assessment, { service, routing }, []);
}

export function verdictsOf(assessment: Assessment): readonly Verdict[] {
  return judgementOf(assessment)?.verdicts ?? [];
}

/** Polling goes on while hand-written Endpoints are in the way, because dead addresses must still leave our slices. */
export function queriesOf(assessment: Assessment): Queries | undefined {
  return assessment.action === 'give-back' ? undefined : judgementOf(assessment)?.queries;
}

/** Whether the verdicts depend on DNS answers or probe results. */
export function needsPolling(assessment: Assessment): boolean {
  return (
    assessment.action === 'manage' && assessment.queries.names.length + assessment.queries.probes.length > 0
  );
}
