import { groupBy } from '../../model/group.ts';
import { Annotation } from '../../model/keys.ts';
import { compareText, type Endpoint, type Service, type Slice } from '../../model/objects.ts';
import { identityOf } from '../../model/published.ts';
import { titleOfBackend } from '../backend.ts';
import type { ClusterView } from '../cluster-view.ts';
import type { DraftEndpoint } from '../verdict.ts';

/** A zone's endpoints may take this much more traffic than an even share. */
const OVERLOAD_THRESHOLD = 0.2;

export function wantsAutoHints({ annotations }: Service): boolean {
  const mode = annotations.get(Annotation.topologyAwareHints) ?? annotations.get(Annotation.topologyMode);
  return mode === 'Auto' || mode === 'auto';
}

/** Sets the hints on one family's ready endpoints. Returns why hints that were asked for are withheld. */
export function addHints(
  wanted: Iterable<{ readonly endpoint: DraftEndpoint }>,
  service: Service,
  view: ClusterView,
  published: readonly Slice[],
): string | undefined {
  const sameNode = service.trafficDistribution === 'PreferSameNode';
  const sameZone = sameNode || ['PreferClose', 'PreferSameZone'].includes(service.trafficDistribution);
  const auto = wantsAutoHints(service);
  if (!auto && !sameZone) return undefined;

  const ready = [...wanted].map(({ endpoint }) => endpoint).filter((endpoint) => endpoint.ready);
  const zoneless = ready.find(({ zone }) => zone === '');
  const lacksZone = zoneless && whyZoneless(zoneless);
  if (auto) return lacksZone ?? spreadOverZones(ready, view, published);
  for (const endpoint of ready) {
    endpoint.forZone = endpoint.zone;
    if (sameNode) endpoint.forNode = endpoint.nodeName;
  }
  return sameNode ? undefined : lacksZone;
}

function whyZoneless(endpoint: Endpoint): string {
  const title = titleOfBackend({ id: identityOf(endpoint), target: endpoint.target });
  return `${title} is on ${endpoint.nodeName ? 'a Node without a zone' : 'no Node'}`;
}

interface Zone {
  readonly name: string;
  readonly desired: number;
  /** How many endpoints the published hints assign to the zone. */
  readonly published: number;
  readonly native: readonly DraftEndpoint[];
  count: number;
}

function spreadOverZones(
  ready: DraftEndpoint[],
  view: ClusterView,
  published: readonly Slice[],
): string | undefined {
  const capacity = view.zoneCapacity();
  if (typeof capacity === 'string') return capacity;
  const totalCpu = [...capacity.values()].reduce((total, cpu) => total + cpu, 0);
  const before = new Map(
    published.flatMap((slice) => slice.endpoints).map((e) => [identityOf(e), e.forZone]),
  );
  const previousHint = (endpoint: Endpoint): string | undefined => before.get(identityOf(endpoint));

  ready.sort((a, b) => compareText(identityOf(a), identityOf(b)));
  const byZone = groupBy(ready, ({ zone }) => zone);
  const byHint = groupBy(ready, previousHint);
  let needed = 0;
  const zones = [...capacity]
    .sort(([a], [b]) => compareText(a, b))
    .map(([name, cpu]): Zone => {
      const share = (cpu / totalCpu) * ready.length;
      const minimum = Math.ceil(share * (1 / (1 + OVERLOAD_THRESHOLD)));
      needed += minimum;
      const native = byZone.get(name) ?? [];
      const desired = Math.max(share, minimum);
      return { name, desired, native, count: native.length, published: byHint.get(name)?.length ?? 0 };
    });
  if (needed > ready.length || zones.length > ready.length) {
    return `${ready.length} ready endpoints cannot be shared among ${zones.length} zones without overloading one`;
  }
  balance(zones);
  for (const endpoint of ready) endpoint.forZone = endpoint.zone;
  moveHints(zones, previousHint);
  return undefined;
}

/** Balances the zones as stock does. Stock breaks ties at random, while this prefers what is published. */
function balance(zones: readonly Zone[]): void {
  const surplus = (zone: Zone): number => zone.count - zone.desired;
  const drift = (zone: Zone): number => zone.count - zone.published;
  for (;;) {
    const ranked = zones.toSorted((a, b) => surplus(a) - surplus(b) || drift(a) - drift(b));
    const [neediest, fullest] = [ranked[0], ranked.at(-1)];
    if (!neediest || !fullest) return;
    const [give, need] = [surplus(fullest), -surplus(neediest)];
    if (give < 0.5 || need < 0.5 || (give < 1 && need < 1)) return;
    fullest.count--;
    neediest.count++;
  }
}

/** Picks the endpoints that will serve another zone, preferring those that already do. */
function moveHints(zones: readonly Zone[], previousHint: (endpoint: Endpoint) => string | undefined): void {
  const excess = new Map(zones.map(({ name, native, count }) => [name, native.length - count]));
  const move = (endpoint: DraftEndpoint, to: string): void => {
    const [from, room] = [excess.get(endpoint.zone) ?? 0, -(excess.get(to) ?? 0)];
    if (from <= 0 || room <= 0 || endpoint.forZone !== endpoint.zone) return;
    endpoint.forZone = to;
    excess.set(endpoint.zone, from - 1).set(to, 1 - room);
  };
  const endpoints = zones.flatMap(({ native }) => native);
  for (const endpoint of endpoints) move(endpoint, previousHint(endpoint) ?? '');
  for (const { name } of zones) for (const endpoint of endpoints) move(endpoint, name);
}
