// What NetworkPolicies say about a client's connections to a Service's backends.
import type { Inventory } from '../../inventory/inventory.ts';
import { type Direction, peersOf } from '../../inventory/model/network-policy.ts';
import { canDial, type Destination, type Party } from '../../inventory/path/parties.ts';
import { isInRanges } from '../../model/ip.ts';
import type { Policies, Ruling } from './policies.ts';
import { smallestRule } from './smallest-rule.ts';
import { type Step, targetOf } from './step.ts';

export const DIRECTIONS = ['egress', 'ingress'] as const;
const WORST_FIRST = ['failed', 'unknown', 'ok', 'skipped'];

export function worstOf<T extends Pick<Step, 'result'>>(some: readonly T[]): T | undefined {
  return some.toSorted((a, b) => WORST_FIRST.indexOf(a.result) - WORST_FIRST.indexOf(b.result))[0];
}

/** Gives a step for each direction and destination. Where the client's pods fare differently, the worst counts. */
export function policySteps(
  policies: Policies,
  clients: readonly Party[],
  destinations: readonly Destination[],
): Step[] {
  return DIRECTIONS.flatMap((direction) =>
    destinations.flatMap((destination) => {
      const steps = clients
        .filter((client) => canDial(client, destination))
        .map((client) =>
          stepFor(policies.ruleOn(direction, client, destination), direction, client, destination),
        );
      return worstOf(steps) ?? [];
    }),
  );
}

export function stepFor(
  { result, detail, policies }: Ruling,
  direction: Direction,
  client: Party,
  destination: Destination,
): Step {
  const step = { step: direction, target: targetOf(destination), result, detail };
  const [first] = policies;
  if (result !== 'failed' || !first) return step;
  const fix = smallestRule(first, direction, client, destination);
  return {
    ...step,
    fault: { code: 'client-blocked', lead: `${client.title} cannot reach`, fix, culprits: policies },
  };
}

/** Returns a function that keeps one of each group of parties that no policy can tell apart. */
export function distinguisher({ stores }: Inventory): (parties: readonly Party[]) => Party[] {
  const policies = stores.policies.list();
  const peers = policies.flatMap(peersOf);
  const selectors = [
    ...policies.map(({ selector }) => selector),
    ...peers.flatMap((peer) => (peer.is === 'pods' ? [peer.pods] : [])),
  ];
  const keys = new Set(selectors.flat().map(({ key }) => key));
  const ranges = peers.flatMap((peer) =>
    peer.is === 'block' && peer.range ? [peer.range, ...peer.except] : [],
  );
  const traitsOf = ({ pod, ips, isHost, nodeName }: Party): string =>
    JSON.stringify([
      pod?.namespace,
      pod?.usesClusterDns,
      [...(pod?.labels ?? [])].filter(([key]) => keys.has(key)),
      isHost && nodeName,
      ips.map((ip) => ranges.map((range) => isInRanges([range], ip))),
    ]);
  return (parties) => [...new Map(parties.toReversed().map((party) => [traitsOf(party), party])).values()];
}

/** The kinds of a network plugin's own policies, which can allow or forbid more than NetworkPolicies do. */
export function unreadPolicyKinds(inventory: Inventory): string[] {
  const installed = inventory
    .callersOf('CustomResourceDefinition')
    .list()
    .map(({ name }) => name);
  return [...installed, ...inventory.otherKinds]
    .filter((name) => /^(?!multi).*(?:networkpolic(?:y|ies)|egressfirewalls?)(?:\.|$)/i.test(name))
    .sort();
}
