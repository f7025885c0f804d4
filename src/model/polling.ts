// The DNS queries, probes and questions about roles that the leader makes, and their results.
import type { Family } from './ip.ts';

export interface NameQuery {
  /** Unique among a Service's queries. */
  readonly id: string;
  readonly name: string;
  readonly families: readonly Family[];
}

export interface Resolution {
  /** The last answer for each family that has had one. An empty list means that the name has no such address. */
  readonly ips: Readonly<Partial<Record<Family, readonly string[]>>>;
  /** Why the last query got no answer. */
  readonly failure: string | undefined;
}

export type HealthProtocol = 'tcp' | 'http' | 'https' | 'grpc';
export type RoleProtocol = 'redis' | 'sentinel' | 'postgres' | 'mysql' | 'http' | 'https';

/** A key of a Secret in the Service's namespace. */
export interface SecretKey {
  readonly secret: string;
  readonly key: string;
}

/** The value of `probe-options`. An option that is absent here has a default that depends on the protocol or the rule. */
export interface ProbeOptions {
  readonly periodMs?: number;
  readonly timeoutMs?: number;
  readonly failures: number;
  readonly successes: number;
  readonly host?: string;
  readonly user?: string;
  readonly database?: string;
  readonly password?: SecretKey;
  readonly tls?: boolean;
  readonly ca?: SecretKey;
}

export const DEFAULT_PROBE_OPTIONS: ProbeOptions = { failures: 3, successes: 1 };

/** One question, to be put to one backend again and again. */
export interface BackendQuery<Protocol = HealthProtocol | RoleProtocol> {
  /** Unique among a Service's queries. */
  readonly id: string;
  readonly namespace: string;
  readonly protocol: Protocol;
  readonly ip: string;
  readonly port: number;
  /** The HTTP path, the gRPC service, or the name that Sentinels know the master by. */
  readonly subject: string;
  readonly options: ProbeOptions;
}

export const OUTCOMES = ['passes', 'fails', 'primary', 'not-primary', 'names', 'unreachable'] as const;

/** What came of asking a backend. A Sentinel `names` a master. `unreachable` covers every lack of an answer, a refused login too. */
export interface Observation {
  readonly outcome: (typeof OUTCOMES)[number];
  /** The cause in our own words, or the host that a Sentinel names. A server's text could repeat a password. */
  readonly detail?: string | undefined;
  /** The last timeline on which a PostgreSQL server claimed to be the primary. Each promotion raises it. */
  readonly timeline?: number | undefined;
}

export interface ProbeQuery extends BackendQuery<HealthProtocol> {
  /** Whether the backend counts as passing until the probe says otherwise. */
  readonly wasPassing: boolean;
  /** No pod of the Service can be reached, so a lack of an answer does not count against this one. */
  readonly isExcused: boolean;
}

export interface ProbeResult {
  /** Why the probe fails. Undefined while the backend counts as passing. */
  readonly failure: string | undefined;
  /** Why the latest probe got no answer at all. */
  readonly silence?: string | undefined;
}

export interface RoleQuery extends BackendQuery<RoleProtocol> {
  /** What the published objects record of this backend. A new leader starts from it. */
  readonly recorded: Observation | undefined;
  /** Empty while the primary is beyond doubt. Each other value has the backend asked at once, and more often for a while. */
  readonly urgency: string;
}

export interface RoleResult {
  /** The observation turns `unreachable` only after several questions in a row have gone unanswered. */
  readonly observation: Observation;
  /** The latest question went unanswered. */
  readonly isSilent: boolean;
  /** The cause of that silence, while `observation` is still an earlier answer. */
  readonly silence?: string | undefined;
  /** The observation has stood for several periods, so it is no passing state of a switch-over. */
  readonly isSettled: boolean;
}

export interface Queries {
  readonly names: NameQuery[];
  readonly probes: ProbeQuery[];
  readonly roles: RoleQuery[];
}
