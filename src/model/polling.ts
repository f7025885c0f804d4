// The DNS queries and probes that the leader makes, and their results.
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

export interface ProbeQuery {
  /** Unique among a Service's queries. */
  readonly id: string;
  readonly protocol: 'tcp' | 'http';
  readonly ip: string;
  readonly port: number;
  /** Set only for an HTTP probe. */
  readonly path: string | undefined;
  /** Whether the backend counts as passing until the probe says otherwise. */
  readonly wasPassing: boolean;
}

export interface ProbeResult {
  /** Why the probe fails. Undefined while the backend counts as passing. */
  readonly failure: string | undefined;
}

export interface Queries {
  readonly names: NameQuery[];
  readonly probes: ProbeQuery[];
}
