// What the leader asks of the world outside the API server, and what it hears.
import type { Family } from './ip.ts';

export interface NameQuery {
  /** Unique among a Service's queries. */
  readonly id: string;
  readonly name: string;
  readonly families: readonly Family[];
}

export interface Resolution {
  /** The last answer for each family that has had one. Empty: there is no such name, or it has no such address. */
  readonly ips: Readonly<Partial<Record<Family, readonly string[]>>>;
  /** Why the last query got no answer. */
  readonly failure: string | undefined;
}

export interface ProbeQuery {
  /** Unique among a Service's queries. */
  readonly id: string;
  readonly ip: string;
  readonly port: number;
  /** Only for HTTP. */
  readonly path: string | undefined;
  /** The state to start from. */
  readonly wasPassing: boolean;
}

export interface ProbeResult {
  /** Undefined while it counts as passing. */
  readonly failure: string | undefined;
}

export interface Queries {
  readonly names: NameQuery[];
  readonly probes: ProbeQuery[];
}
