import type { PodDetail } from '../../model/details.ts';
import type { Service } from '../../model/objects.ts';
import type { Assessment } from '../../plan/assess.ts';
import { isReady, type Member } from '../../plan/member.ts';

export interface Verdict {
  readonly state: 'ready' | 'unready' | 'left-out';
  readonly reason: string;
}

/** Puts the planner's judgement of a pod into words. Where the kinds differ, it speaks for the slices. */
export function verdictOn(member: Member<PodDetail>, service: Service): Verdict {
  const { pod } = member;
  const verdict = (state: Verdict['state'], ...reasons: string[]): Verdict => ({
    state,
    reason: reasons.filter(Boolean).join('; '),
  });
  if (pod.finished) return verdict('left-out', `it has finished (${pod.phase})`);
  if (member.leftOut) return verdict('left-out', member.leftOut, pod.ipv4 || pod.ipv6 ? '' : pod.whyUnready);
  if (member.droppedForNode) return verdict('left-out', `its Node ${pod.nodeName} does not exist`);
  const portless = service.ports.length > 0 && member.ports.ports.length === 0;
  if (portless) return verdict('left-out', "it has none of the Service's ports");

  const trouble = pod.terminating ? 'it is terminating' : member.serving ? '' : pod.whyUnready;
  if (!isReady(member, service)) return verdict('unready', member.reason, trouble);
  return verdict('ready', member.reason, trouble && `publishNotReadyAddresses is set, though ${trouble}`);
}

/** By pod name. */
export function verdictsOf(assessment: Assessment<PodDetail>): Map<string, Verdict> {
  if (assessment.action !== 'manage') return new Map();
  return new Map(
    assessment.members.map((member) => [member.pod.name, verdictOn(member, assessment.service)]),
  );
}
