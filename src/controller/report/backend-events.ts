// Says when a backend starts or stops failing its probe, or answering the question about its role.
import type { EventRecorder } from '../../kube/events.ts';
import { keyOf } from '../../model/objects.ts';
import type { ManagedAssessment } from '../../plan/assess.ts';
import { titleOfBackend } from '../../plan/backend.ts';
import { type Observed, observedKey } from '../../plan/observed.ts';
import type { Logger } from '../../runtime/logger.ts';

const MAX_NAMED = 5;

export class BackendEvents {
  /** The last result that has been reported, by `observedKey`. */
  #reported: ReadonlyMap<string, Observed>;

  /** Starts from what is published, so that a new leader announces nothing twice. */
  constructor({ published }: ManagedAssessment) {
    this.#reported = published.observed;
  }

  /** All backends that fail in one sync share one Event, and so do all that recover. */
  announce({ service, observed, verdicts }: ManagedAssessment, events: EventRecorder, log: Logger): void {
    const backends = new Map(verdicts.map(({ backend }) => [backend.id, backend]));
    const [failed, recovered]: [string[], string[]] = [[], []];
    const reported = new Map<string, Observed>();
    for (const now of observed) {
      const [key, backend] = [observedKey(now), backends.get(now.backend)];
      const before = this.#reported.get(key);
      // Kubernetes reports a pod that is starting or stopping, and the silence of such a pod is no news.
      const isExpected =
        hasFailed(now) && backend?.pod && ((!backend.healthy && now.about === 'role') || backend.terminating);
      const kept = isExpected ? before : now;
      if (kept) reported.set(key, kept);
      if (isExpected || (before?.outcome === now.outcome && before.detail === now.detail)) continue;

      const title = backend ? titleOfBackend(backend) : `Sentinel ${now.backend}`;
      const wasFailing = before !== undefined && hasFailed(before);
      if (hasFailed(now) && !wasFailing)
        failed.push(
          `${title} ${now.about === 'role' ? 'does not give its role' : 'fails its probe'}: ${now.detail}`,
        );
      else if (!hasFailed(now) && wasFailing)
        recovered.push(`${title} ${now.about === 'role' ? 'gives its role' : 'passes its probe'} again`);
      else if (before)
        log.info('a backend has a new result', {
          service: keyOf(service),
          backend: now.backend,
          outcome: now.outcome,
          detail: now.detail,
        });
    }
    this.#reported = reported;
    if (failed.length > 0) events.announce(service, 'Warning', 'BackendFailed', sentenceOf(failed));
    if (recovered.length > 0) events.announce(service, 'Normal', 'BackendRecovered', sentenceOf(recovered));
  }
}

function hasFailed({ outcome }: Observed): boolean {
  return outcome === 'fails' || outcome === 'unreachable';
}

export function sentenceOf(clauses: readonly string[]): string {
  const others = clauses.length > MAX_NAMED ? `; and ${clauses.length - MAX_NAMED} more` : '';
  return `Now ${clauses.slice(0, MAX_NAMED).join('; ')}${others}.`;
}
