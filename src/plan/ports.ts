import objectHash from 'object-hash';
import { Interner } from '../model/intern.ts';
import { compareText, type ContainerPort, type Port, type ServicePort } from '../model/objects.ts';

export interface PortSet {
  /** The port-map key: equal for the same ports in any order. */
  readonly key: string;
  readonly ports: readonly Port[];
}

// Keys are cached, because hashing costs far more than a small Service's sync and clusters have few distinct port sets.
const portMapKeys = new Interner<string>(0.5);

export function portId({ name, port, protocol, appProtocol }: Port): string {
  return `${name}:${port}/${protocol}/${appProtocol}`;
}

export function portSet(ports: readonly Port[]): PortSet {
  const normalised = ports.map(portId).sort(compareText).join(' ');
  return { key: portMapKeys.get(normalised, objectHash), ports };
}

export const NO_PORTS = portSet([]);

export function servesPort({ ports }: Pick<PortSet, 'ports'>, { name, protocol }: ServicePort): boolean {
  return ports.some((port) => port.name === name && port.protocol === protocol);
}

/** Resolves each targetPort. A named one must match in name and protocol, and the first container that has it wins. */
function resolvePorts(servicePorts: readonly ServicePort[], declared: readonly ContainerPort[]): Port[] {
  const named = new Map(
    declared.toReversed().map(({ name, protocol, port }) => [`${name}/${protocol}`, port]),
  );
  return servicePorts.flatMap(({ name, protocol, appProtocol, targetPort }) => {
    const port = typeof targetPort === 'number' ? targetPort : named.get(`${targetPort}/${protocol}`);
    return port === undefined ? [] : [{ name, port, protocol, appProtocol }];
  });
}

// Projections never change, so their identity is a safe key.
const resolutions = new WeakMap<readonly ServicePort[], WeakMap<readonly ContainerPort[], PortSet>>();

/** Pods of one workload share their list of ports, so each distinct list is resolved once. */
export function portResolver(
  servicePorts: readonly ServicePort[],
): (declared: readonly ContainerPort[]) => PortSet {
  const resolved = resolutions.get(servicePorts) ?? new WeakMap<readonly ContainerPort[], PortSet>();
  resolutions.set(servicePorts, resolved);
  return (declared) => {
    let set = resolved.get(declared);
    if (!set) resolved.set(declared, (set = portSet(resolvePorts(servicePorts, declared))));
    return set;
  };
}
