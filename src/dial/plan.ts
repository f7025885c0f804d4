// Chooses what `--connect` dials: only the Services' own addresses, and a few of their backends.
import type { Inventory } from '../inventory/inventory.ts';
import type { ServiceDetail } from '../inventory/model/details.ts';
import { type Destination, destinationsOf } from '../inventory/path/parties.ts';
import { groupBy } from '../model/group.ts';
import type { ServicePort } from '../model/objects.ts';

const BACKENDS_PER_PORT = 3;
/** Each port costs the API server a few connections, and the client's pod a few processes. */
const MAX_PORTS = 20;

export interface PlannedPort {
  readonly port: ServicePort;
  readonly clusterIps: readonly string[];
  readonly destinations: readonly Destination[];
  /** The number of backends that are not tried. */
  readonly further: number;
  /** Why no backend of the port is tried. */
  readonly whyUntried?: string;
}

export interface PlannedService {
  readonly service: ServiceDetail;
  readonly clusterIps: readonly string[];
  readonly ports: readonly PlannedPort[];
}

export function planDials(inventory: Inventory, services: readonly ServiceDetail[]): PlannedService[] {
  let budget = MAX_PORTS;
  return services.map((service) => {
    const clusterIps = service.addresses.filter(({ role }) => role === 'cluster IP').map(({ ip }) => ip);
    const byPort = groupBy(destinationsOf(inventory, service), ({ port }) => port.name);
    const ports = service.ports.map((port): PlannedPort => {
      const nothing = { port, clusterIps: [], destinations: [], further: 0 };
      if (port.protocol !== 'TCP')
        return {
          ...nothing,
          whyUntried: `only TCP is tried: no harmless request shows whether a ${port.protocol} port is served`,
        };
      if (--budget < 0) return { ...nothing, whyUntried: `only ${MAX_PORTS} ports are tried in one run` };
      const backends = spreadOverNodes(byPort.get(port.name) ?? []);
      if (backends.length === 0) return { ...nothing, clusterIps, whyUntried: 'it has no backend to try' };
      const chosen = backends.slice(0, BACKENDS_PER_PORT);
      return { port, clusterIps, destinations: chosen.flat(), further: backends.length - chosen.length };
    });
    return { service, clusterIps, ports };
  });
}

/** Groups the destinations by backend, and puts one backend of each Node before the second of any. */
function spreadOverNodes(destinations: readonly Destination[]): Destination[][] {
  const backends = groupBy(destinations, ({ id }) => id).values();
  return [...groupBy(backends, ([{ party }]) => party.nodeName).values()]
    .flatMap((onNode) => onNode.map((backend, turn) => ({ backend, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ backend }) => backend);
}
