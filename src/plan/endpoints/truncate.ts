import type { Address, Subset } from '../../model/objects.ts';
import { identityOf } from '../../model/published.ts';
import { byAddress } from '../compare.ts';
import { portSet } from '../ports.ts';

export const MAX_ADDRESSES = 1000;

/** How far a subset may stray from its share before addresses are swapped just to restore proportion. */
const SHARE_SLACK = 20;

const sum = (counts: readonly number[]): number => counts.reduce((total, count) => total + count, 0);

export function countAddresses(subsets: readonly Subset[]): number {
  return sum(subsets.map(({ ready, notReady }) => ready.length + notReady.length));
}

/** Cuts subsets down to the API's capacity. Published addresses stay, so changes to the other pods cause no write. */
export function truncate(subsets: readonly Subset[], published: readonly Subset[]): Subset[] {
  const byPorts = new Map(published.map((subset) => [portSet(subset.ports).key, subset]));
  const before = subsets.map(({ ports }) => byPorts.get(portSet(ports).key));
  const choose = (list: 'ready' | 'notReady', room: number): (readonly Address[])[] =>
    fit(
      subsets.map((subset, index) => split(subset[list], before[index]?.[list] ?? [])),
      room,
    );
  const ready = choose('ready', MAX_ADDRESSES);
  const notReady = choose('notReady', MAX_ADDRESSES - sum(ready.map(({ length }) => length)));
  return subsets
    .map(({ ports }, index) => ({ ports, ready: ready[index] ?? [], notReady: notReady[index] ?? [] }))
    .filter((subset) => countAddresses([subset]) > 0);
}

interface Candidates {
  readonly incumbents: Address[];
  readonly newcomers: Address[];
}

function split(addresses: readonly Address[], published: readonly Address[]): Candidates {
  const identities = new Set(published.map(identityOf));
  const candidates: Candidates = { incumbents: [], newcomers: [] };
  for (const address of addresses) {
    (identities.has(identityOf(address)) ? candidates.incumbents : candidates.newcomers).push(address);
  }
  return candidates;
}

function fit(lists: readonly Candidates[], room: number): Address[][] {
  const quotas = shareOut(
    lists.map(({ incumbents, newcomers }) => incumbents.length + newcomers.length),
    room,
  );
  const held = lists.map(({ incumbents }) => incumbents.length);
  const closeEnough = quotas.every((quota, index) => {
    const count = held[index] ?? 0;
    return Math.abs(count - quota) <= Math.min(SHARE_SLACK, count);
  });
  if (closeEnough && sum(held) === room) return lists.map(({ incumbents }) => incumbents);
  return lists.map(({ incumbents, newcomers }, index) => {
    const quota = quotas[index] ?? 0;
    if (incumbents.length >= quota) return incumbents.sort(byAddress).slice(0, quota);
    return incumbents.concat(newcomers.sort(byAddress).slice(0, quota - incumbents.length));
  });
}

/** Divides `room` in proportion to the sizes, by the largest remainder method. */
function shareOut(sizes: readonly number[], room: number): readonly number[] {
  const total = sum(sizes);
  if (total <= room) return sizes;
  const shares = sizes.map((size) => ({
    quota: Math.floor((size * room) / total),
    rest: (size * room) % total,
  }));
  const spare = room - sum(shares.map(({ quota }) => quota));
  for (const share of shares.toSorted((a, b) => b.rest - a.rest).slice(0, spare)) share.quota++;
  return shares.map(({ quota }) => quota);
}
