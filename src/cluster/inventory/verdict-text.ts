import type { PodDetail } from '../../model/details.ts';
import type { Assessment } from '../../plan/assess.ts';
import type { Reason } from '../../plan/backend.ts';
import type { Verdict } from '../../plan/verdict.ts';

/** A verdict's reasons, with the details of the pod that the controller does not hold. */
export function reasonText({ backend: { pod, note }, state, reasons }: Verdict<PodDetail>): string {
  const trouble = (text: string): string =>
    text && state === 'ready' ? `publishNotReadyAddresses is set, though ${text}` : text;
  const sentences = reasons.flatMap(({ code, text }: Reason) => {
    switch (code) {
      case 'finished':
        return pod ? `${text} (${pod.phase})` : text;
      case 'no-address':
        return [text, pod?.whyUnready];
      case 'unhealthy':
        return trouble(pod?.whyUnready ?? (note && state !== 'ready' ? '' : text));
      case 'failing-open':
        return [text, pod?.whyUnready];
      case 'terminating':
        return trouble(text);
      default:
        return text;
    }
  });
  return sentences.filter(Boolean).join('; ');
}

export function verdictsById(assessment: Assessment<PodDetail>): Map<string, Verdict<PodDetail>> {
  const verdicts = assessment.action === 'manage' ? assessment.verdicts : [];
  return new Map(verdicts.map((verdict) => [verdict.backend.id, verdict]));
}
