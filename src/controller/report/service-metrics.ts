import { Gauge, type Registry } from 'prom-client';
import { fromKey, type Named } from '../../model/objects.ts';
import { identityOf } from '../../model/published.ts';
import type { Assessment } from '../../plan/assess.ts';
import type { ClusterView } from '../../plan/cluster-view.ts';
import { routingKeysOf } from '../../plan/routing.ts';
import { listedAddresses } from '../../plan/rows.ts';
import { isServing, isStandby } from '../../plan/verdict.ts';
import { WARNING_REASONS } from '../../plan/warning.ts';
import { isOptedIn } from '../sync.ts';

const REASONS = [...WARNING_REASONS, 'NoReadyBackend', 'FallbackInUse'] as const;

interface Summary {
  readonly reasons: ReadonlySet<string>;
  /** The Service has a routing annotation, even if it has no effect. No other Service gets series of its own. */
  readonly isNamed: boolean;
  /** Set only if we decide the Service's backends. */
  readonly standbys: number | undefined;
}

/** What the last assessment says about each Service. Its writes may succeed, so no other metric shows that it is in trouble. */
export class ServiceMetrics {
  readonly #summaries = new Map<string, Summary>();
  readonly #view: ClusterView;

  constructor(registry: Registry, view: ClusterView) {
    this.#view = view;
    const gauge = (name: string, help: string, labelNames: string[], fill: (gauge: Gauge) => void): void => {
      const collect = (): void => {
        created.reset();
        fill(created);
      };
      const created: Gauge = new Gauge({ name, help, labelNames, registers: [registry], collect });
    };
    gauge(
      'endpointer_degraded_services',
      'Services that have a lasting problem, by the reason of their Warning Event.',
      ['reason'],
      (totals) => {
        const all = [...this.#summaries.values()];
        for (const reason of WARNING_REASONS)
          totals.labels(reason).set(all.filter(({ reasons }) => reasons.has(reason)).length);
      },
    );
    gauge(
      'endpointer_service_backends',
      'The backends of a Service that opts in.',
      ['namespace', 'service', 'state'],
      (backends) => {
        for (const [id, { standbys }] of this.#named()) {
          const counts: Record<string, number> =
            standbys === undefined ? {} : { ...this.#publishedCounts(id), standby: standbys };
          for (const [state, count] of Object.entries(counts))
            backends.labels(id.namespace, id.name, state).set(count);
        }
      },
    );
    gauge(
      'endpointer_service_degraded',
      '1 while a Service that opts in has this problem.',
      ['namespace', 'service', 'reason'],
      (degraded) => {
        for (const [id, { reasons, standbys }] of this.#named()) {
          const isEmpty = standbys !== undefined && this.#publishedCounts(id).ready === 0;
          for (const reason of REASONS)
            degraded
              .labels(id.namespace, id.name, reason)
              .set(Number(reason === 'NoReadyBackend' ? isEmpty : reasons.has(reason)));
        }
      },
    );
  }

  assessed(key: string, assessment: Assessment): void {
    const { service, warnings } = assessment;
    const isNamed = service !== undefined && routingKeysOf(service).length > 0;
    if (!isNamed && warnings.length === 0) return void this.#summaries.delete(key);
    const verdicts = isOptedIn(assessment) ? assessment.verdicts : undefined;
    const reasons = new Set<string>(warnings.map(({ reason }) => reason));
    if (verdicts?.some((verdict) => verdict.backend.tier > 0 && isServing(verdict)))
      reasons.add('FallbackInUse');
    this.#summaries.set(key, { reasons, isNamed, standbys: verdicts?.filter(isStandby).length });
  }

  clear(): void {
    this.#summaries.clear();
  }

  #named(): [Named, Summary][] {
    return [...this.#summaries]
      .filter(([, { isNamed }]) => isNamed)
      .map(([key, summary]) => [fromKey(key), summary]);
  }

  /** What is published is counted, and not what is planned, because only that gets traffic. */
  #publishedCounts(id: Named): Record<'ready' | 'serving' | 'unready', number> {
    const listed = this.#view.publishedFor(id).flatMap(listedAddresses);
    const count = (entries: typeof listed): number =>
      new Set(entries.map(({ address }) => identityOf(address))).size;
    const ready = count(listed.filter((entry) => entry.ready));
    const serving = count(listed.filter((entry) => entry.ready || entry.endpoint?.serving));
    return { ready, serving: serving - ready, unready: count(listed) - serving };
  }
}
