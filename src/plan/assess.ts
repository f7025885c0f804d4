// The first half of planning: whose Service it is, and which of its backends get traffic.
import { groupBy } from '../model/group.ts';
import type { Named, Pod } from '../model/objects.ts';
import type { Queries } from '../model/polling.ts';
import type { Backend, Editable } from './backend.ts';
import { chainProblem } from './chains.ts';
import { type Claim, claimService, type Managed } from './claim.ts';
import type { ClusterView } from './cluster-view.ts';
import { dropUnusableAddresses, type Families, familiesOf } from './families.ts';
import type { Observed } from './observed.ts';
import { excludeStockAddresses, mergeSources, mergeTiers } from './overlaps.ts';
import type { RuleContext, Tiers } from './phases.ts';
import { PublishedState } from './published-state.ts';
import type { Reason } from './reason.ts';
import { isExclusive, needsPods, probeOptionsOf, type Routing } from './routing.ts';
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
  readonly observed: readonly Observed[];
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
  inputs: Inputs<P>,
  claim: Pick<Managed, 'service' | 'routing'>,
  warnings: Warning[],
  onlyPods?: ReadonlySet<string>,
): Judgement<P> {
  const context = contextFor(inputs, claim, warnings, onlyPods);
  const [{ service, published, queries, doubts, observed }, { rules, frozen, adds }] = [
    context,
    claim.routing,
  ];
  const { backends, families } = addressedBackends(claim.routing, context);
  if (adds) excludeStockAddresses(backends, published);
  for (const rule of rules) rule.exclude?.(backends, context);
  const judgeHealth = (some: readonly Backend[]): void => {
    for (const rule of rules)
      rule.health?.(
        some.filter(({ exclusion }) => !exclusion),
        context,
      );
  };
  judgeHealth(backends.filter(({ outgoing }) => !outgoing));
  judgeHealth(keptOutgoing(backends));
  for (const rule of rules) rule.choose?.(tiersOf(backends), context);
  if (frozen) published.keepUnhealthyListed(backends);

  const verdicts = mergeTiers(backends.map((backend) => new Verdict(backend, service)));
  return { verdicts, families, published, readsPublished: published.wasRead, queries, doubts, observed };
}

function contextFor<P extends Pod>(
  inputs: Inputs<P>,
  { service, routing }: Pick<Managed, 'service' | 'routing'>,
  warnings: Warning[],
  onlyPods?: ReadonlySet<string>,
): RuleContext<P> {
  const [{ view, settings }, { namespace }] = [inputs, service];
  return {
    service,
    view,
    settings,
    warnings,
    onlyPods,
    published: new PublishedState(view, service, settings),
    queries: { names: [], probes: [], roles: [] },
    probeOptions: probeOptionsOf(routing),
    observed: [],
    doubts: [],
    needsPods: needsPods(routing),
    chainProblem: (other) => chainProblem(service, other, view, settings),
    peer(name) {
      const other = assess({ namespace, name }, view, settings);
      if (other.action === 'manage')
        return { isExclusive: isExclusive(other.routing), verdicts: other.verdicts, doubts: other.doubts };
      return other.service && { isExclusive: false, verdicts: [], doubts: [] };
    },
    backendsOf(name) {
      const { service, routing } = claimService(view.service({ namespace, name }), undefined, settings);
      if (!service || !routing) return undefined;
      return addressedBackends(routing, contextFor(inputs, { service, routing }, [])).backends;
    },
  };
}

/** Runs the phases that find the backends and their addresses. None of them assesses another Service. */
function addressedBackends<P extends Pod>(
  { sources, rules, frozen }: Routing,
  context: RuleContext<P>,
): { backends: Backend<P>[]; families: Families } {
  const backends = mergeSources(sources.map((source) => source.backends(context)));
  for (const rule of rules) rule.enlist?.(backends, context);
  if (frozen) context.published.excludeUnlisted(backends);
  for (const rule of rules) for (const backend of backends) rule.address?.(backend, context);
  const families = familiesOf(context.service, backends);
  dropUnusableAddresses(backends, families, context.warnings);
  return { backends, families };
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

/** Whether the verdicts depend on DNS answers, probes or roles. */
export function needsPolling(assessment: Assessment): boolean {
  if (assessment.action !== 'manage') return false;
  const { names, probes, roles } = assessment.queries;
  return names.length + probes.length + roles.length > 0;
}
