import { compareText, type LeaseState } from '../../model/objects.ts';
import type { Member } from '../member.ts';
import type { PublishedRecord } from '../record.ts';

/** `hold` keeps the published choice and makes no new one: the annotation is invalid. */
export type Election = 'sticky' | 'hold' | { readonly name: string; readonly state: LeaseState };

/** Makes every member a standby but one at most. */
export function applyActive(members: readonly Member[], election: Election, record: PublishedRecord): void {
  const candidates = members
    .filter(
      (member) => member.serving && !member.pod.terminating && !member.leftOut && !member.droppedForNode,
    )
    .sort((a, b) => a.pod.created - b.pod.created || compareText(a.pod.name, b.pod.name));
  const { active, because } = elect(candidates, election, record);
  for (const member of members) member.standby = !active.has(member);
  for (const member of candidates) member.reason = `${member.standby ? 'standby' : 'active'}: ${because}`;
}

function elect(
  candidates: readonly Member[],
  election: Election,
  record: PublishedRecord,
): { active: ReadonlySet<Member>; because: string } {
  const incumbents = candidates.filter(({ pod }) => record.isReady(pod));
  if (election === 'sticky') {
    const chosen = incumbents[0] ?? candidates[0];
    const how = incumbents.length > 0 ? 'was chosen earlier and is still ready' : 'is the oldest ready pod';
    return { active: new Set(chosen && [chosen]), because: `${chosen?.pod.name} ${how}` };
  }
  if (election === 'hold') {
    // All incumbents stay: a typo in a new annotation must not withdraw pods that have traffic.
    return { active: new Set(incumbents), because: 'as published, until the annotation is fixed' };
  }
  const { name, state } = election;
  if (state.status === 'unknown') {
    return { active: new Set(incumbents), because: `as published, until Lease ${name} can be read` };
  }
  if (state.status !== 'held') return { active: new Set(), because: `Lease ${name} is ${state.status}` };
  const [holderName] = state.holder.split('_');
  const holder = candidates.filter(({ pod }) => pod.name === holderName);
  const unfit = holder.length === 0 ? ', which is no ready pod of this Service' : '';
  return { active: new Set(holder), because: `Lease ${name} is held by ${state.holder}${unfit}` };
}
