// Packs one family's endpoints into slices. Few writes matter more than few slices.
import { groupBy } from '../../model/group.ts';
import { compareText, type Endpoint, type Slice } from '../../model/objects.ts';
import { identityOf } from '../../model/published.ts';
import { sameEndpoint } from '../compare.ts';
import { NO_PORTS, type PortSet, portSet } from '../ports.ts';
import type { DraftEndpoint } from '../verdict.ts';

export interface Wanted {
  readonly endpoint: DraftEndpoint;
  readonly ports: PortSet;
  placed: boolean;
}

/** The planned content of one slice. */
export interface Bin {
  readonly existing: Slice | undefined;
  ports: PortSet;
  readonly endpoints: Endpoint[];
  changed: boolean;
  /** The slice's ports change, because those of its backends have changed. */
  readonly hasNewPorts?: boolean;
  /** The slice gives an endpoint to another slice. It is written last and takes none in, so no address has a gap. */
  releases: boolean;
}

export interface Packing {
  readonly kept: readonly Bin[];
  readonly dropped: readonly Bin[];
}

/** `wanted` is keyed by identity. `isOutdated` says whether a slice must be written whatever endpoints it holds. */
export function pack(
  wanted: ReadonlyMap<string, Wanted>,
  existing: readonly Slice[],
  capacity: number,
  isOutdated: (slice: Slice) => boolean,
): Packing {
  const bins = existing.map((slice) => keepInPlace(slice, wanted, capacity, isOutdated(slice)));
  const repointed = bins.filter(({ hasNewPorts, releases }) => hasNewPorts && !releases);
  for (const group of groupBy(repointed, ({ ports }) => ports.key).values()) consolidate(group, capacity);
  const homeless: Wanted[] = [];
  for (const entry of wanted.values()) if (!entry.placed) homeless.push(entry);
  homeless.sort((a, b) => compareText(identityOf(a.endpoint), identityOf(b.endpoint)));
  for (const group of groupBy(homeless, ({ ports }) => ports.key).values()) {
    const endpoints = group.map(({ endpoint }) => endpoint);
    place(endpoints, group[0].ports, bins, capacity);
  }
  const kept = wanted.size > 0 ? bins.filter(({ endpoints }) => endpoints.length > 0) : [placeholder(bins)];
  const keptBins = new Set(kept);
  return { kept, dropped: bins.filter((bin) => !keptBins.has(bin)) };
}

function keepInPlace(
  slice: Slice,
  wanted: ReadonlyMap<string, Wanted>,
  capacity: number,
  outdated: boolean,
): Bin {
  const before = portSet(slice.ports);
  const ports = portsAfter(slice, before, wanted);
  const hasNewPorts = ports.key !== before.key;
  const bin: Bin = {
    existing: slice,
    ports,
    endpoints: [],
    changed: outdated || hasNewPorts,
    hasNewPorts,
    releases: false,
  };
  for (const published of slice.endpoints) {
    const entry = wanted.get(identityOf(published));
    if (entry && !entry.placed && entry.ports.key === ports.key && bin.endpoints.length < capacity) {
      entry.placed = true;
      bin.endpoints.push(entry.endpoint);
      bin.changed ||= !sameEndpoint(entry.endpoint, published);
    } else {
      bin.changed = true;
      bin.releases ||= entry !== undefined;
    }
  }
  return bin;
}

/** When none of a slice's backends has its ports any more, the slice takes their new ports. */
function portsAfter(slice: Slice, before: PortSet, wanted: ReadonlyMap<string, Wanted>): PortSet {
  let followed: PortSet | undefined;
  for (const published of slice.endpoints) {
    const entry = wanted.get(identityOf(published));
    if (!entry || entry.placed) continue;
    if (entry.ports.key === before.key) return before;
    followed ??= entry.ports;
  }
  return followed ?? before;
}

/** These bins are all written anyway, so merging some of them into the others costs no extra write. */
function consolidate(bins: Bin[], capacity: number): void {
  const total = bins.reduce((sum, { endpoints }) => sum + endpoints.length, 0);
  const emptied = bins
    .sort((a, b) => b.endpoints.length - a.endpoints.length)
    .splice(Math.ceil(total / capacity));
  const moved = emptied.flatMap(({ endpoints }) => endpoints.splice(0));
  for (const bin of emptied) bin.releases = true;
  for (const { endpoints } of bins) endpoints.push(...moved.splice(0, capacity - endpoints.length));
}

function place(endpoints: Endpoint[], ports: PortSet, bins: Bin[], capacity: number): void {
  const fill = (bin: Bin): void => {
    const taken = endpoints.splice(0, capacity - bin.endpoints.length);
    bin.endpoints.push(...taken);
    bin.changed ||= taken.length > 0;
  };
  const open = bins
    .filter((bin) => bin.ports.key === ports.key && bin.endpoints.length > 0 && !bin.releases)
    .sort((a, b) => b.endpoints.length - a.endpoints.length);
  open.filter(({ changed }) => changed).forEach(fill);
  while (endpoints.length > 0) {
    const fitsTheRest = open.find((bin) => bin.endpoints.length + endpoints.length <= capacity);
    fill(fitsTheRest ?? emptyBin(bins, ports));
  }
}

/** Reuses a slice that would be deleted, so that a delete and a create become one update. */
function emptyBin(bins: Bin[], ports: PortSet): Bin {
  let bin = bins.find(({ endpoints, releases }) => endpoints.length === 0 && !releases);
  if (!bin) bins.push((bin = { existing: undefined, ports, endpoints: [], changed: true, releases: false }));
  bin.changed ||= bin.ports.key !== ports.key;
  bin.ports = ports;
  return bin;
}

/** An empty slice tells consumers that the Service has been seen and has no endpoints. */
function placeholder(bins: Bin[]): Bin {
  return (
    bins.find(({ changed, ports }) => !changed && ports.key === NO_PORTS.key) ?? emptyBin(bins, NO_PORTS)
  );
}
