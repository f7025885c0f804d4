// Flattens published objects to one row for each address, so that order and packing do not matter.
import { groupBy } from '../model/group.ts';
import { type Address, compareText, type Endpoint, type Port, type Published } from '../model/objects.ts';
import { identityOf, podOf } from '../model/published.ts';

export interface Row {
  readonly kind: Published['kind'];
  readonly address: string;
  /** The `identityOf` the address. */
  readonly backend: string;
  /** '' unless the backend is a pod. */
  readonly pod: string;
  readonly uid: string;
  readonly ports: string;
  readonly conditions: string;
  readonly hostname: string;
  readonly node: string;
  readonly zone: string;
  readonly hints: string;
}

/** One address of either kind, with its ports. In an Endpoints, the same address can appear in several subsets. */
export interface ListedAddress {
  readonly object: Published;
  readonly address: Address;
  readonly ports: readonly Port[];
  readonly ready: boolean;
  /** The address with its further conditions, if it is in a slice. */
  readonly endpoint?: Endpoint;
}

export function listedAddresses(object: Published): ListedAddress[] {
  if (object.kind === 'EndpointSlice')
    return object.endpoints.map((address) => ({
      object,
      address,
      ports: object.ports,
      ready: address.ready,
      endpoint: address,
    }));
  return object.subsets.flatMap(({ ports, ready, notReady }) => [
    ...ready.map((address) => ({ object, address, ports, ready: true })),
    ...notReady.map((address) => ({ object, address, ports, ready: false })),
  ]);
}

export function formatPort({ name, port, protocol, appProtocol }: Port): string {
  return `${name && `${name}:`}${port}/${protocol}${appProtocol && `(${appProtocol})`}`;
}

export function formatIps({ ip, extraIps = [] }: Address): string {
  return [ip, ...extraIps].join(',');
}

export function byRow(a: Pick<Row, 'kind' | 'backend' | 'address'>, b: typeof a): number {
  return (
    compareText(a.kind, b.kind) || compareText(a.backend, b.backend) || compareText(a.address, b.address)
  );
}

/** The row that represents an object without any address. */
export function emptyRow(kind: Published['kind']): Row {
  const blank = { ports: '', conditions: '', hostname: '', node: '', zone: '', hints: '' };
  return { kind, address: '', backend: '', pod: '', uid: '', ...blank };
}

export function rowsOf(object: Published): Row[] {
  const row = (address: Address, ports: readonly Port[], conditions: string, zone = '', hints = ''): Row => ({
    kind: object.kind,
    address: formatIps(address),
    backend: identityOf(address),
    pod: podOf(address)?.name ?? '',
    uid: address.target?.uid ?? '',
    ports: ports.map(formatPort).sort().join(','),
    conditions,
    hostname: address.hostname,
    node: address.nodeName,
    zone,
    hints,
  });
  if (object.kind === 'EndpointSlice') {
    return object.endpoints.map((e) => row(e, object.ports, conditionsOf(e), e.zone, hintsOf(e)));
  }
  const key = ({ address, ready }: ListedAddress): string => `${address.ip} ${identityOf(address)} ${ready}`;
  return [...groupBy(listedAddresses(object), key).values()].map((group) => {
    const ports = group.flatMap(({ ports }) => ports);
    return row(group[0].address, ports, group[0].ready ? 'ready' : 'unready');
  });
}

function conditionsOf({ ready, serving, terminating }: Endpoint): string {
  const unusual = serving === ready ? '' : serving ? ',serving' : ',not-serving';
  return `${ready ? 'ready' : 'unready'}${unusual}${terminating ? ',terminating' : ''}`;
}

function hintsOf({ forZone, forNode }: Endpoint): string {
  return [forZone && `zone:${forZone}`, forNode && `node:${forNode}`].filter(Boolean).join(',');
}
