// What the ways of choosing the active backend have in common. `rules/active.ts` applies the choice.
import { addressIn, type Backend, type Editable, isSameHost } from '../backend.ts';
import { familiesOf } from '../families.ts';
import type { RuleContext } from '../phases.ts';
import type { Reason } from '../reason.ts';

export interface Contenders {
  readonly all: readonly Editable<'role'>[];
  /** The backends that could serve, terminating ones included, in order of preference. */
  readonly candidates: readonly Backend[];
}

export interface Choice {
  readonly chosen: readonly Backend[];
  /** The backend that is entitled to the traffic. It is listed even while it is unhealthy, as it is no standby. */
  readonly named?: Backend | undefined;
  readonly because: Reason;
  /** No backend is chosen only because an answer has not arrived yet. That deserves no warning. */
  readonly isWaiting?: boolean;
}

export type Election = (contenders: Contenders, context: RuleContext) => Choice;

export interface Hosts {
  /** Whether the backend stands for its host, as every pod and Node does. */
  readonly leads: (backend: Backend) => boolean;
  /** The backends that get traffic if this leader's host is active. None if the leader cannot serve. */
  readonly addressesOf: (leader: Backend | undefined) => Backend[];
}

/**
 * A DNS name is one host, with a backend for each of its addresses. As for a Node, an address of the Service's first
 * family stands for the host. Only one address of each family is active, because several may be several machines.
 */
export function hostsAmong({ all, candidates }: Contenders, { service, published }: RuleContext): Hosts {
  const [family] = familiesOf(service, all);
  const isOfFirstFamily = (backend: Backend): boolean => addressIn(backend, family) !== '';
  const led = new Set(
    all
      .filter((backend) => !backend.exclusion && isOfFirstFamily(backend))
      .flatMap(({ entries = [] }) => entries),
  );
  const leads = (backend: Backend): boolean =>
    isOfFirstFamily(backend) || !backend.entries?.some((entry) => led.has(entry));
  return {
    leads,
    addressesOf(leader) {
      if (!leader || !candidates.includes(leader)) return [];
      const others = candidates.filter((backend) => !leads(backend) && isSameHost(backend, leader));
      const second = others.find((backend) => published.routesTo(backend)) ?? others[0];
      return second ? [leader, second] : [leader];
    },
  };
}

/** Keeps every backend that has traffic, even several: a typo in a new annotation must not withdraw any of them. */
export function asPublished(
  { candidates }: Contenders,
  { published, doubts }: RuleContext,
  because: Reason,
): Choice {
  doubts.push(because);
  const chosen = candidates.filter((backend) => published.routesTo(backend));
  // A name that has traffic keeps it at its new address.
  for (const backend of candidates.filter((one) => published.routesToName(one))) {
    if (!chosen.some((other) => isSameHost(other, backend) && !other.ipv4 === !backend.ipv4))
      chosen.push(backend);
  }
  return { chosen, because };
}

/**
 * The backends that have the traffic. If none has, the incumbent is the backend whose DNS name had the traffic at another
 * address, or the only backend that is listed: an active backend stays listed while it is unready.
 */
export function incumbentsAmong(backends: readonly Backend[], { published }: RuleContext): Backend[] {
  const routed = backends.filter((backend) => published.routesTo(backend));
  if (routed.length > 0) return routed;
  const heirs = backends.filter((one) => published.routesToName(one) || published.ipsOf(one).length > 0);
  return heirs.length === 1 ? heirs : [];
}
