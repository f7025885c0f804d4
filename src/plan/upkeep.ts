// Upkeep brings published objects up to date in place. It adds and moves nothing, so it needs no other write to
// succeed first. It is for objects on their way out, and for all of them while the full plan is stuck.
import { canonicalIp } from '../model/ip.ts';
import type { Address, Endpoint, Port, Published, Subset } from '../model/objects.ts';
import { identityOf, routedAddressesOf } from '../model/published.ts';
import { type Assessment, verdictsOf } from './assess.ts';
import { sameRouting } from './compare.ts';
import { portId, portSet } from './ports.ts';
import { isExclusive } from './routing.ts';
import { isReady, type Verdict } from './verdict.ts';

interface Judge {
  /** Undefined for an address that no backend of the Service has. */
  readonly verdictOn: (address: Address) => Verdict | undefined;
  /** An address that gets no traffic may begin to. */
  readonly mayPromote: boolean;
  /** It is a fallback that must stay ready, as nothing ahead of it is published as ready yet. */
  readonly bridges: (verdict: Verdict) => boolean;
}

/** The objects that change, as they should be. `objects` must be all of one kind that we answer for. */
export function keptUp<T extends Published>(
  assessment: Assessment,
  objects: readonly T[],
  mayPromote: boolean,
): T[] {
  if (objects.length === 0) return [];
  const verdicts = new Map(verdictsOf(assessment).map((verdict) => [verdict.backend.id, verdict]));
  const verdictOn = (address: Address): Verdict | undefined => {
    const verdict = verdicts.get(identityOf(address));
    const { target, ipv4, ipv6 } = verdict?.backend ?? {};
    const ip = canonicalIp(address.ip);
    return target?.uid === address.target?.uid && (ip === ipv4 || ip === ipv6) ? verdict : undefined;
  };
  const routed = objects.flatMap(routedAddressesOf).map(verdictOn);
  const tierInUse = [...verdicts.values()].find(isReady)?.backend.tier ?? Infinity;
  const isHandedOver = routed.some((verdict) => verdict?.state === 'ready');
  const bridges = ({ backend: { tier, healthy, terminating } }: Verdict): boolean =>
    !isHandedOver && tier > tierInUse && healthy && !terminating;
  const keepsTraffic = (verdict: Verdict | undefined): boolean =>
    verdict !== undefined && (verdict.ready || verdict.serving || bridges(verdict));
  const awaitsWithdrawal = isExclusive(assessment.routing) && !routed.every(keepsTraffic);
  const judge = { verdictOn, mayPromote: mayPromote && !awaitsWithdrawal, bridges };

  return objects.flatMap((object) => {
    const addresses =
      object.kind === 'Endpoints'
        ? { subsets: object.subsets.flatMap((subset) => keptSubset(subset, judge)) }
        : { endpoints: keptEndpoints(object.endpoints, object.ports, judge) };
    const kept = { ...object, ...addresses };
    return sameRouting(kept, object) ? [] : [kept];
  });
}

function keptEndpoints(endpoints: readonly Endpoint[], ports: readonly Port[], judge: Judge): Endpoint[] {
  const { key } = portSet(ports);
  return endpoints.flatMap((endpoint) => {
    const verdict = judge.verdictOn(endpoint);
    if (!verdict?.inSlices) return [];
    if (endpoint.ready && judge.bridges(verdict)) return [endpoint];
    const mayPromote = judge.mayPromote && verdict.backend.ports.key === key;
    const ready = verdict.ready && (endpoint.ready || mayPromote);
    const serving = verdict.serving && (endpoint.serving || mayPromote);
    const { terminating } = verdict.backend;
    return [{ ...endpoint, ready, serving, terminating, ...(!ready && { forZone: '', forNode: '' }) }];
  });
}

function keptSubset(subset: Subset, { verdictOn, mayPromote, bridges }: Judge): Subset[] {
  const hasPorts = ({ backend }: Verdict): boolean => {
    const served = new Set(backend.ports.ports.map(portId));
    return subset.ports.every((port) => served.has(portId(port)));
  };
  const [ready, notReady]: [Address[], Address[]] = [[], []];
  for (const wasReady of [true, false]) {
    for (const address of wasReady ? subset.ready : subset.notReady) {
      const verdict = verdictOn(address);
      if (!verdict?.inEndpoints) continue;
      const getsTraffic = wasReady
        ? verdict.ready || bridges(verdict)
        : verdict.ready && mayPromote && hasPorts(verdict);
      (getsTraffic ? ready : notReady).push(address);
    }
  }
  return ready.length + notReady.length > 0 ? [{ ports: subset.ports, ready, notReady }] : [];
}
