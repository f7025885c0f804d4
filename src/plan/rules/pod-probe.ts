import { RoutingKey } from '../../model/keys.ts';
import {
  type HealthProbe,
  judgeByProbe,
  parseHealthProbe,
  probeResultOf,
  recordedHealthOf,
  requestProbe,
} from '../health-probe.ts';
import { type JudgedBackend, POD_SOURCES, type Rule, type RuleContext } from '../phases.ts';

/** A pod of the sources gets traffic only while it is ready and passes the probe. */
export const podProbe: Rule = {
  key: RoutingKey.podProbe,
  needsOneOf: POD_SOURCES,
  parse(value) {
    const probe = parseHealthProbe(value);
    return { needsPods: true, health: (backends, context) => judgePods(backends, probe, context) };
  },
  whileInvalid: {},
};

function judgePods(backends: readonly JudgedBackend[], probe: HealthProbe, context: RuleContext): void {
  const { view, published, observed, warnings } = context;
  const pods = backends.filter(({ pod, tier }) => pod && tier === 0);
  for (const backend of pods) backend.mustBeHealthy = true;
  const ready = pods.filter(({ healthy }) => healthy);
  const records = [...published.observed.values()].filter(({ about }) => about === 'health');
  // No controller has probed these pods yet, as in manifests. The best guess is that they will pass.
  if (!view.polls && records.length === 0)
    return ready.forEach((pod) => requestProbe(pod, probe, false, context));

  const wasCutOff = records.find(({ outcome }) => outcome === 'unreachable')?.detail;
  const cause = whyCutOff(ready, probe, wasCutOff, context);
  if (cause === undefined) return ready.forEach((backend) => judgeByProbe(backend, probe, context));
  for (const backend of ready) {
    requestProbe(backend, probe, true, context);
    const detail =
      probeResultOf(backend, probe, context)?.silence ?? recordedHealthOf(backend, context)?.detail;
    observed.push({ about: 'health', backend: backend.id, outcome: 'unreachable', detail: detail ?? cause });
    backend.healthReason = { code: 'probe-excused', probe: probe.text };
  }
  const message = `Probe ${probe.text} reaches no pod (${cause}), so the pods are judged by their readiness alone.`;
  warnings.push({ reason: 'BackendsUnreachable', message });
}

/**
 * Says why no pod answers, if none does. Each pod's latest probe counts, so this is noticed before the first pod
 * has failed often enough to lose its traffic. `wasCutOff` is the recorded cause, which holds until a pod answers.
 */
function whyCutOff(
  pods: readonly JudgedBackend[],
  probe: HealthProbe,
  wasCutOff: string | undefined,
  context: RuleContext,
): string | undefined {
  const results = pods.map((backend) => probeResultOf(backend, probe, context));
  if (pods.length === 0 || results.some((result) => result && result.silence === undefined)) return undefined;
  const [cause] = results.flatMap((result) => result?.silence ?? []).sort();
  if (wasCutOff !== undefined) return cause ?? wasCutOff;
  const wouldWithdraw = results.some((result) => result?.failure !== undefined);
  return wouldWithdraw && !results.includes(undefined) ? cause : undefined;
}
