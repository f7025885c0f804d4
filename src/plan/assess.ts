// The first half of planning: claim, sources, backends, rules, verdicts.
import type { Named, Pod, Service } from '../model/objects.ts';
import type { Context } from './annotation.ts';
import type { Reason } from './backend.ts';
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
}

export type ManagedAssessment<P extends Pod = Pod> = Basis<P> & Managed & Judgement<P>;
export type Assessment<P extends Pod = Pod> = ManagedAssessment<P> | (Basis<P> & Exclude<Claim, Managed>);

const FROZEN: Reason = { code: 'frozen', text: 'no pod is added while an annotation is invalid' };

/** Both kinds are planned from its result, and the dry run and the read-only commands report from it. */
export function assess<P extends Pod>(id: Named, world: World<P>, settings: Settings): Assessment<P> {
  const warnings: Warning[] = [];
  const claim = claimService(world.service(id), world.endpoints(id), settings, warnings);
  if (claim.action !== 'manage') return { id, world, settings, warnings, ...claim };

  const { action, service, annotated, routing } = claim;
  const { verdicts, families, readsPublished } = judge(service, routing, world, settings, warnings);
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
  };
}

/** For a Service that is not managed they are worked out here, on demand: few have objects that need them. */
export function verdictsOf(assessment: Assessment): readonly Verdict[] {
  if (assessment.action === 'manage') return assessment.verdicts;
  const { service, routing, world, settings } = assessment;
  return service && routing ? judge(service, routing, world, settings, []).verdicts : [];
}

function judge<P extends Pod>(
  service: Service,
  routing: Routing,
  world: World<P>,
  settings: Settings,
  warnings: Warning[],
): Judgement<P> {
  const record = new PublishedRecord(world, service, settings);
  const context: Context<P> = { service, world, settings, record, warnings };
  const backends = routing.selections
    .map((selection) => selection.backends(context))
    .reduce((all, more) => all.concat(more));

  if (routing.frozen) {
    for (const backend of backends) if (record.ipsOf(backend).length === 0) backend.exclusion ??= FROZEN;
  }
  for (const effect of routing.effects) for (const backend of backends) effect.adjust?.(backend, context);
  const families = familiesOf(service, backends);
  dropUnusableAddresses(backends, families, warnings);
  for (const effect of routing.effects) effect.choose?.(backends, context);

  const verdicts = backends.map((backend) => new Verdict(backend, service));
  return { verdicts, families, readsPublished: record.wasRead };
}
