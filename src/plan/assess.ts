import type { Named, Pod } from '../model/objects.ts';
import { type Claim, claimService, type Managed } from './claim.ts';
import { judgeMembers, type Membership } from './membership.ts';
import type { Settings, Warning, World } from './world.ts';

interface Context<P extends Pod> {
  readonly id: Named;
  readonly world: World<P>;
  readonly settings: Settings;
  readonly warnings: readonly Warning[];
}

export type ManagedAssessment<P extends Pod = Pod> = Context<P> & Managed & Membership<P>;
export type Assessment<P extends Pod = Pod> = ManagedAssessment<P> | (Context<P> & Exclude<Claim, Managed>);

/** The first half of planning, shared by the controller, the dry run and the read-only commands. */
export function assess<P extends Pod>(id: Named, world: World<P>, settings: Settings): Assessment<P> {
  const warnings: Warning[] = [];
  const claim = claimService(world.service(id), world.endpoints(id), settings, warnings);
  if (claim.action !== 'manage') return { id, world, settings, warnings, ...claim };
  const { action, service, annotated, rules } = claim;
  const { members, families } = judgeMembers(claim, world, settings, warnings);
  return { id, world, settings, warnings, action, service, annotated, rules, members, families };
}
