// Upkeep updates published objects in place. It adds and moves no address, so it needs no other write to succeed first.
// It is used for objects that wait to be deleted, and for all objects while the full plan keeps failing.
import type { Address, Endpoint, Port, Published, Subset } from '../model/objects.ts';
import { identityOf, ipsOfAddress, servingAddressesOf } from '../model/published.ts';
import { type Assessment, verdictsOf } from './assess.ts';
import type { Backend } from './backend.ts';
import { sameRouting } from './compare.ts';
import { portId, portSet } from './ports.ts';
import { isExclusive } from './routing.ts';
import { canTakeOver, isReady, type Verdict } from './verdict.ts';

interface Judge {
  /** Undefined for an address that no backend of the Service has. */
  readonly verdictOn: (address: Address) => Verdict | undefined;
  /** Whether an address that is published as not ready may become ready. */
  readonly mayPromote: boolean;
  /** Whether a fallback must stay ready, because no backend ahead of it is published as ready yet. */
  readonly awaitsSuccessor: (verdict: Verdict) => boolean;
}

/** Returns the objects that must change, in their new state. `objects` must be all that we maintain of one kind. */
export function upkeepOf<T extends Published>(
  assessment: Assessment,
  objects: readonly T[],
  mayPromote: boolean,
): T[] {
  if (objects.length === 0) return [];
  const verdicts = new Map(verdictsOf(assessment).map((verdict) => [verdict.backend.id, verdict]));
  const verdictOn = (address: Address): Verdict | undefined => {
    const verdict = verdicts.get(identityOf(address));
    const isSame = verdict && verdict.backend.target?.uid === address.target?.uid;
    return isSame && ownIpIn(address, verdict.backend) ? verdict : undefined;
  };
  const serving = objects.flatMap(servingAddressesOf).map(verdictOn);
  const tierInUse = [...verdicts.values()].find(isReady)?.backend.tier ?? Infinity;
  // The pods of `spec.selector` are in stock's objects, and `fallback` itself waits until they are.
  const selected = [...verdicts.values()].filter(({ backend }) => backend.bySpec);
  const hasSuccessor = [...serving, ...selected].some((verdict) => verdict?.state === 'ready');
  const awaitsSuccessor = (verdict: Verdict): boolean =>
    !hasSuccessor && verdict.backend.tier > tierInUse && canTakeOver(verdict);
  const keepsTraffic = (verdict: Verdict | undefined): boolean =>
    verdict !== undefined && (verdict.ready || verdict.serving || awaitsSuccessor(verdict));
  const awaitsWithdrawal = isExclusive(assessment.routing) && !serving.every(keepsTraffic);
  const judge = { verdictOn, mayPromote: mayPromote && !awaitsWithdrawal, awaitsSuccessor };

  return objects.flatMap((object) => {
    const addresses =
      object.kind === 'Endpoints'
        ? { subsets: object.subsets.flatMap((subset) => keptSubset(subset, judge)) }
        : { endpoints: keptEndpoints(object.endpoints, object.ports, judge) };
    const kept = { ...object, ...addresses };
    return sameRouting(kept, object) ? [] : [kept];
  });
}

function ownIpIn(address: Address, { ipv4, ipv6 }: Backend): string | undefined {
  return ipsOfAddress(address).find((ip) => ip === ipv4 || ip === ipv6);
}

function keptEndpoints(endpoints: readonly Endpoint[], ports: readonly Port[], judge: Judge): Endpoint[] {
  const { key } = portSet(ports);
  return endpoints.flatMap((endpoint) => {
    const verdict = judge.verdictOn(endpoint);
    if (!verdict) return [];
    // An address that someone has added to the endpoint is dropped, because nothing shows that it is alive.
    const own = { ...endpoint, ip: ownIpIn(endpoint, verdict.backend) ?? '', extraIps: undefined };
    if (endpoint.ready && judge.awaitsSuccessor(verdict)) return [own];
    if (!verdict.inSlices) return [];
    const mayPromote = judge.mayPromote && verdict.backend.ports.key === key;
    const ready = verdict.ready && (endpoint.ready || mayPromote);
    const serving = verdict.serving && (endpoint.serving || mayPromote);
    const { terminating } = verdict.backend;
    return [{ ...own, ready, serving, terminating, ...(!ready && { forZone: '', forNode: '' }) }];
  });
}

function keptSubset(subset: Subset, { verdictOn, mayPromote, awaitsSuccessor }: Judge): Subset[] {
  const hasPorts = ({ backend }: Verdict): boolean => {
    const served = new Set(backend.ports.ports.map(portId));
    return subset.ports.every((port) => served.has(portId(port)));
  };
  const [ready, notReady]: [Address[], Address[]] = [[], []];
  for (const wasReady of [true, false]) {
    for (const address of wasReady ? subset.ready : subset.notReady) {
      const verdict = verdictOn(address);
      if (!verdict) continue;
      const getsTraffic = verdict.ready && (wasReady || (mayPromote && hasPorts(verdict)));
      if (wasReady && awaitsSuccessor(verdict)) ready.push(address);
      else if (verdict.inEndpoints) (getsTraffic ? ready : notReady).push(address);
    }
  }
  return ready.length + notReady.length > 0 ? [{ ports: subset.ports, ready, notReady }] : [];
}
