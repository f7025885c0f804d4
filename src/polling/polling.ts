import type { Secrets } from '../cluster/secrets.ts';
import type { Cluster } from '../cluster/view/cluster.ts';
import { NONE } from '../model/fields.ts';
import type {
  NameQuery,
  ProbeQuery,
  ProbeResult,
  Resolution,
  RoleQuery,
  RoleResult,
} from '../model/polling.ts';
import { type Assessment, queriesOf } from '../plan/assess.ts';
import type { Clock } from '../runtime/clock.ts';
import { Dialer, type ProbeObserver } from './dialer.ts';
import { lookUpAt, LOOKUPS_PER_SECOND, resolving } from './dns.ts';
import { Poller } from './poller.ts';
import { PROBE_TIMEOUT_MS, PROBES_PER_SECOND, probing } from './probes.ts';
import { HEALTH_PROTOCOLS, ROLE_PROTOCOLS } from './protocols/index.ts';
import { askingRole, ROLE_QUESTIONS_PER_SECOND, ROLE_TIMEOUT_MS } from './roles.ts';

export interface PollingOptions {
  /** Undefined stands for the system's DNS server. */
  readonly dnsServer: string | undefined;
  readonly probePeriodMs: number;
}

interface Parts {
  readonly clock: Clock;
  readonly cluster: Cluster;
  readonly secrets: Secrets;
  readonly observe: ProbeObserver;
}

/** Resolves, probes and asks what assessments need, for one term of leadership. */
export class Polling {
  readonly #names: Poller<NameQuery, Resolution>;
  readonly #probes: Poller<ProbeQuery, ProbeResult>;
  readonly #roles: Poller<RoleQuery, RoleResult>;
  readonly #ended: AbortSignal;

  constructor(
    { clock, cluster, secrets, observe }: Parts,
    { dnsServer, probePeriodMs }: PollingOptions,
    ended: AbortSignal,
  ) {
    const { resolutions, probeResults, roleResults } = cluster.stores;
    const [lookUp, dialer] = [lookUpAt(dnsServer), new Dialer(secrets, observe)];
    this.#names = new Poller(clock, resolutions, LOOKUPS_PER_SECOND, ({ query, stopped }) =>
      resolving(query, lookUp, stopped),
    );
    this.#probes = new Poller(clock, probeResults, PROBES_PER_SECOND, (poll) =>
      probing(
        poll,
        probePeriodMs,
        dialer.asking(poll, HEALTH_PROTOCOLS[poll.query.protocol], PROBE_TIMEOUT_MS),
      ),
    );
    this.#roles = new Poller(clock, roleResults, ROLE_QUESTIONS_PER_SECOND, (poll) =>
      askingRole(poll, clock, dialer.asking(poll, ROLE_PROTOCOLS[poll.query.protocol], ROLE_TIMEOUT_MS)),
    );
    this.#ended = ended;
    cluster.polls = true;
    ended.addEventListener('abort', () => {
      for (const poller of [this.#names, this.#probes, this.#roles]) poller.stop();
    });
  }

  follow(assessment: Assessment): void {
    if (this.#ended.aborted) return;
    const queries = queriesOf(assessment);
    this.#names.follow(assessment.id, queries?.names ?? NONE);
    this.#probes.follow(assessment.id, queries?.probes ?? NONE);
    this.#roles.follow(assessment.id, queries?.roles ?? NONE);
  }
}
