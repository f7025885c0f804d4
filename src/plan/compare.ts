// Equality as consumers see it: order does not count, and neither does the trigger time.
import { sameLabels } from '../model/fields.ts';
import { Annotation } from '../model/keys.ts';
import {
  type Address,
  compareText,
  type Endpoint,
  type Published,
  type Subset,
  type TargetRef,
} from '../model/objects.ts';
import { identityOf } from '../model/published.ts';
import { portSet } from './ports.ts';
import { sameStateAnnotations } from './state-annotations.ts';

export function byAddress(a: Address, b: Address): number {
  return (
    compareText(a.ip, b.ip) ||
    compareText(a.target?.uid ?? '', b.target?.uid ?? '') ||
    compareText(identityOf(a), identityOf(b))
  );
}

function sameTarget(a: TargetRef | undefined, b: TargetRef | undefined): boolean {
  if (a === b || !a || !b) return a === b;
  return a.uid === b.uid && a.name === b.name && a.namespace === b.namespace && a.kind === b.kind;
}

function sameAddress(a: Address, b: Address): boolean {
  return (
    a.ip === b.ip && sameTarget(a.target, b.target) && a.nodeName === b.nodeName && a.hostname === b.hostname
  );
}

export function sameEndpoint(a: Endpoint, b: Endpoint): boolean {
  return (
    a.ready === b.ready &&
    a.serving === b.serving &&
    a.terminating === b.terminating &&
    a.zone === b.zone &&
    a.forZone === b.forZone &&
    a.forNode === b.forNode &&
    a.extraIps?.join() === b.extraIps?.join() &&
    sameAddress(a, b)
  );
}

function sameInAnyOrder<T extends Address>(
  a: readonly T[],
  b: readonly T[],
  same: (a: T, b: T) => boolean,
): boolean {
  const pairwise = (left: readonly T[], right: readonly T[]): boolean =>
    left.every((item, index) => same(item, right[index] as T));
  return (
    a === b ||
    (a.length === b.length && (pairwise(a, b) || pairwise(a.toSorted(byAddress), b.toSorted(byAddress))))
  );
}

function sameSubsets(a: readonly Subset[], b: readonly Subset[]): boolean {
  const byPorts = new Map(b.map((subset) => [portSet(subset.ports).key, subset]));
  return (
    a.length === b.length &&
    a.every(({ ports, ready, notReady }) => {
      const { key } = portSet(ports);
      const other = byPorts.get(key);
      byPorts.delete(key);
      return (
        other !== undefined &&
        sameInAnyOrder(ready, other.ready, sameAddress) &&
        sameInAnyOrder(notReady, other.notReady, sameAddress)
      );
    })
  );
}

export function sameContent(a: Published, b: Published): boolean {
  return (
    sameLabels(a.labels, b.labels) && sameStateAnnotations(a.annotations, b.annotations) && sameRouting(a, b)
  );
}

/** Admission may add labels, and change those that it added before. */
export function wasStoredAsSent(sent: Published, stored: Published): boolean {
  const isKept = ([key, value]: [string, string]): boolean =>
    stored.labels.get(key) === value || sent.injectedLabels.get(key) === value;
  return [...sent.labels].every(isKept) && sameRouting(sent, stored);
}

/** Compares all of the content except the labels and the state annotations. */
export function sameRouting(a: Published, b: Published): boolean {
  if (a.kind === 'Endpoints') {
    const truncation = Annotation.overCapacity;
    return (
      b.kind === a.kind &&
      a.annotations.get(truncation) === b.annotations.get(truncation) &&
      sameSubsets(a.subsets, b.subsets)
    );
  }
  return (
    b.kind === a.kind &&
    portSet(a.ports).key === portSet(b.ports).key &&
    sameInAnyOrder(a.endpoints, b.endpoints, sameEndpoint)
  );
}
