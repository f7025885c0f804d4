import type { Cluster } from '../cluster/view/cluster.ts';
import { NONE } from '../model/fields.ts';
import type { NameQuery, ProbeQuery, ProbeResult, Resolution } from '../model/polling.ts';
import { type Assessment, queriesOf } from '../plan/assess.ts';
import type { Clock } from '../runtime/clock.ts';
import { lookUpAt, LOOKUPS_PER_SECOND, resolving } from './dns.ts';
import { Poller } from './poller.ts';
import { dial, PROBES_PER_SECOND, probing } from './probes.ts';

export interface PollingOptions {
  /** Undefined stands for the system's DNS server. */
  readonly dnsServer: string | undefined;
  readonly probePeriodMs: number;
}

/** Resolves and probes what assessments ask for, for one term of leadership. */
export class Polling {
  readonly #names: Poller<NameQuery, Resolution>;
  readonly #probes: Poller<ProbeQuery, ProbeResult>;
  readonly #ended: AbortSignal;

  constructor(
    clock: Clock,
    cluster: Cluster,
    { dnsServer, probePeriodMs }: PollingOptions,
    ended: AbortSignal,
  ) {
    const { resolutions, probeResults } = cluster.stores;
    const lookUp = lookUpAt(dnsServer);
    this.#names = new Poller(clock, resolutions, LOOKUPS_PER_SECOND, (query) => resolving(query, lookUp));
    this.#probes = new Poller(clock, probeResults, PROBES_PER_SECOND, (query) =>
      probing(query, probePeriodMs, dial),
    );
    this.#ended = ended;
    cluster.polls = true;
    ended.addEventListener('abort', () => {
      this.#names.stop();
      this.#probes.stop();
    });
  }

  follow(assessment: Assessment): void {
    if (this.#ended.aborted) return;
    const queries = queriesOf(assessment);
    this.#names.follow(assessment.id, queries?.names ?? NONE);
    this.#probes.follow(assessment.id, queries?.probes ?? NONE);
  }
}
