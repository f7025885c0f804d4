// The first half of planning: claim, sources, backends, rules, verdicts.
import type { Named, Pod, Service } from '../model/objects.ts';
import type { Queries } from '../model/polling.ts';
import type { Context } from './annotation.ts';
import { type Claim, claimService, type Managed } from './claim.ts';
import { dropUnusableAddresses, type Families, familiesOf } from './families.ts';
import { PublishedRecord } from './record.ts';
import type { Routing } from './routing.ts';
import { Verdict } from './verdict.ts';
import type { Settings, Warning, World } from './world.ts';

interface Basis<P extends Pod> {
  readonly id: Named;
  readonly world: World<P>;
  readonly settings: Settings;
  readonly warnings: readonly Warning[];
}

interface Judgement<P extends Pod> {
  /** One for every backend, also those left out, in no particular order. */
  readonly verdicts: readonly Verdict<P>[];
  readonly families: Families;
  /** The verdicts rest on what is published, so a write can change them. */
  readonly readsPublished: boolean;
  readonly queries: Queries;
}

export type ManagedAssessment<P extends Pod = Pod> = Basis<P> & Managed & Judgement<P>;
export type Assessment<P extends Pod = Pod> = ManagedAssessment<P> | (Basis<P> & Exclude<Claim, Managed>);

/**
 * Both kinds are planned from its result, and the dry run and the read-only commands report from it. With `only`,
 * it passes over all other pods, which is right only for an increment.
 */
export function assess<P extends Pod>(
  id: Named,
  world: World<P>,
  settings: Settings,
  only?: ReadonlySet<string>,
): Assessment<P> {
  const warnings: Warning[] = [];
  const claim = claimService(world.service(id), world.endpoints(id), settings, warnings);
  if (claim.action !== 'manage') return { id, world, settings, warnings, ...claim };

  const { action, service, annotated, routing } = claim;
  const { verdicts, families, readsPublished, queries } = judge(
    service,
    routing,
    world,
    settings,
    warnings,
    only,
  );
  return {
    id,
    world,
    settings,
    warnings,
    action,
    service,
    annotated,
    routing,
    verdicts,
    families,
    readsPublished,
    queries,
  };
}

/** For a Service that is not managed it is worked out here, on demand: few have objects that need it. */
function judgementOf(assessment: Assessment): Judgement<Pod> | undefined {
  if (assessment.action === 'manage') return assessment;
  const { service, routing, world, settings } = assessment;
  return service && routing && judge(service, routing, world, settings, []);
}

export function verdictsOf(assessment: Assessment): readonly Verdict[] {
  return judgementOf(assessment)?.verdicts ?? [];
}

export function backendCount(assessment: Assessment): number {
  return assessment.action === 'manage' ? assessment.verdicts.length : 0;
}

/** Also while hand-written Endpoints are in the way, as dead addresses must still leave our slices. */
export function queriesOf(assessment: Assessment): Queries | undefined {
  return assessment.action === 'hand-over' ? undefined : judgementOf(assessment)?.queries;
}

/** Its verdicts rest on DNS or on probes. */
export function needsPolling(assessment: Assessment): boolean {
  return (
    assessment.action === 'manage' && assessment.queries.names.length + assessment.queries.probes.length > 0
  );
}

function judge<P extends Pod>(
  service: Service,
  routing: Routing,
  world: World<P>,
  settings: Settings,
  warnings: Warning[],
  only?: ReadonlySet<string>,
): Judgement<P> {
  const record = new PublishedRecord(world, service, settings);
  const queries = { names: [], probes: [] };
  const context: Context<P> = {
    service,
    world,
    settings,
    record,
    warnings,
    queries,
    only,
    assess: (name) => assess({ namespace: service.namespace, name }, world, settings),
  };
  const backends = routing.selections
    .map((selection) => selection.backends(context))
    .reduce((all, more) => all.concat(more));

  for (const effect of routing.effects) effect.enlist?.(backends, context);
  if (routing.frozen) record.freeze(backends);
  for (const effect of routing.effects) for (const backend of backends) effect.adjust?.(backend, context);
  const families = familiesOf(service, backends);
  dropUnusableAddresses(backends, families, warnings);
  for (const effect of routing.effects) effect.choose?.(backends, context);

  const verdicts = backends.map((backend) => new Verdict(backend, service));
  return { verdicts, families, readsPublished: record.wasRead, queries };
}
