// What `probe` and `pod-probe` share: a backend's latest result, and its health by that result.
import type { HealthProtocol, Observation, ProbeResult } from '../model/polling.ts';
import type { Backend } from './backend.ts';
import { observedKey } from './observed.ts';
import { type JudgedBackend, type RuleContext, unexpected } from './phases.ts';
import { parseQuestion, queryFor, type Question } from './question.ts';

export type HealthProbe = Question<HealthProtocol>;

export function parseHealthProbe(value: string): HealthProbe {
  const probe = parseQuestion(value.trim(), ['tcp', 'http', 'https', 'grpc']);
  if (probe) return probe;
  throw unexpected('"tcp:PORT", "http:PORT/PATH", "https:PORT/PATH" or "grpc:PORT[/SERVICE]"', value);
}

/** Undefined until this process has probed the backend. */
export function probeResultOf(
  backend: Backend,
  probe: HealthProbe,
  context: RuleContext,
): ProbeResult | undefined {
  const query = queryFor(backend, probe, context);
  if (typeof query === 'string') return { failure: query, silence: query };
  return query && context.view.probeResult(context.service, query.id);
}

export function recordedHealthOf({ id }: Backend, { published }: RuleContext): Observation | undefined {
  return published.observed.get(observedKey({ about: 'health', backend: id }));
}

/** Has the leader probe the backend. `isExcused` is described at `ProbeQuery`. */
export function requestProbe(
  backend: Backend,
  probe: HealthProbe,
  isExcused: boolean,
  context: RuleContext,
): void {
  const query = queryFor(backend, probe, context);
  if (typeof query === 'object')
    context.queries.probes.push({ ...query, isExcused, wasPassing: context.published.foundHealthy(backend) });
}

export function judgeByProbe(backend: JudgedBackend, healthProbe: HealthProbe, context: RuleContext): void {
  const [{ view, published, probeOptions, observed }, probe] = [context, healthProbe.text];
  requestProbe(backend, healthProbe, false, context);
  const result = probeResultOf(backend, healthProbe, context);
  const observation: Observation | undefined = result
    ? { outcome: result.failure === undefined ? 'passes' : 'fails', detail: result.failure }
    : recordedHealthOf(backend, context);
  if (observation) observed.push({ ...observation, about: 'health', backend: backend.id });
  const isAwaited = view.polls && probeOptions !== undefined && !result;
  if (isAwaited && !published.routesTo(backend)) {
    backend.pending = true;
    backend.running = false;
  }
  if (!backend.healthy) return;
  if (!probeOptions) return keepHealthAsPublished(backend, context);
  // The leader gives no traffic on the strength of a record, which may be old.
  if (isAwaited || !observation) {
    backend.healthy = published.foundHealthy(backend);
    backend.healthReason = isAwaited ? { code: 'probe-pending', probe } : { code: 'probe-not-run-here' };
    return;
  }
  backend.healthy = observation.outcome === 'passes';
  backend.healthReason = backend.healthy
    ? { code: 'probe-passes', probe }
    : { code: 'probe-fails', probe, failure: observation.detail ?? '' };
}

/** For as long as no probe can run. A pod that is listed as unready gets traffic again once it is ready. */
export function keepHealthAsPublished(backend: JudgedBackend, { published }: RuleContext): void {
  if (backend.pod || !backend.healthy) return;
  const hasMoved = published.routesToName(backend) && published.ipsOf(backend).length === 0;
  backend.healthy = hasMoved || published.foundHealthy(backend);
  backend.healthReason = { code: 'probe-invalid' };
}
