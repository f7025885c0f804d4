import type { Assessment } from '../plan/assess.ts';
import { wordsFor } from '../plan/reason.ts';
import type { Verdict } from '../plan/verdict.ts';
import type { PodDetail } from './model/details.ts';

/** Puts a verdict into words, with the details of the pod that the controller does not keep. */
export function reasonText({ backend, state, reasons }: Verdict<PodDetail>): string {
  const { pod, tier, standby, failsOpen, healthReason, choiceReason } = backend;
  const isReadyAnyway = state === 'ready' && !failsOpen;
  const problem = (text: string): string =>
    text && isReadyAnyway ? `publishNotReadyAddresses is set, though ${text}` : text;
  const sentences = reasons.flatMap((reason) => {
    const text = wordsFor(reason);
    switch (reason.code) {
      case 'finished':
        return pod ? `${text} (${pod.phase})` : text;
      case 'no-pod-ip':
        return [text, pod?.whyUnready];
      case 'unhealthy':
        return problem(pod?.whyUnready ?? (healthReason && !isReadyAnyway ? '' : text));
      case 'terminating':
        return problem(text);
      default:
        return text;
    }
  });
  const role =
    standby && choiceReason?.code !== 'fallback-idle' ? 'standby' : tier > 0 ? `fallback ${tier}` : 'active';
  const choice = state !== 'left-out' && choiceReason && `${role}: ${wordsFor(choiceReason)}`;
  return [choice, ...sentences].filter(Boolean).join('; ');
}

export function verdictsById(assessment: Assessment<PodDetail>): Map<string, Verdict<PodDetail>> {
  const verdicts = assessment.action === 'manage' ? assessment.verdicts : [];
  return new Map(verdicts.map((verdict) => [verdict.backend.id, verdict]));
}
