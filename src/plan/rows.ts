// Published objects as one row an address, free of order and packing.
import { groupBy } from '../model/group.ts';
import { type Address, compareText, type Endpoint, type Port, type Published } from '../model/objects.ts';
import { identityOf, podOf } from '../model/published.ts';

export interface Row {
  readonly kind: Published['kind'];
  readonly address: string;
  /** Its `identityOf`. */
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

export function formatPort({ name, port, protocol, appProtocol }: Port): string {
  return `${name && `${name}:`}${port}/${protocol}${appProtocol && `(${appProtocol})`}`;
}

export function byRow(a: Pick<Row, 'kind' | 'backend' | 'address'>, b: typeof a): number {
  return (
    compareText(a.kind, b.kind) || compareText(a.backend, b.backend) || compareText(a.address, b.address)
  );
}

/** Stands for an object that has no address. */
export function emptyRow(kind: Published['kind']): Row {
  const blank = { ports: '', conditions: '', hostname: '', node: '', zone: '', hints: '' };
  return { kind, address: '', backend: '', pod: '', uid: '', ...blank };
}

export function rowsOf(object: Published): Row[] {
  const row = (address: Address, ports: readonly Port[], conditions: string, zone = '', hints = ''): Row => ({
    kind: object.kind,
    address: address.ip,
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
  const entries = object.subsets.flatMap(({ ports, ready, notReady }) => [
    ...ready.map((address) => ({ address, ports, conditions: 'ready' })),
    ...notReady.map((address) => ({ address, ports, conditions: 'unready' })),
  ]);
  const groups = groupBy(
    entries,
    ({ address, conditions }) => `${address.ip} ${identityOf(address)} ${conditions}`,
  );
  return [...groups.values()].map((group) =>
    row(
      group[0].address,
      group.flatMap(({ ports }) => ports),
      group[0].conditions,
    ),
  );
}

function conditionsOf({ ready, serving, terminating }: Endpoint): string {
  const unusual = serving === ready ? '' : serving ? ',serving' : ',not-serving';
  return `${ready ? 'ready' : 'unready'}${unusual}${terminating ? ',terminating' : ''}`;
}

function hintsOf({ forZone, forNode }: Endpoint): string {
  return [forZone && `zone:${forZone}`, forNode && `node:${forNode}`].filter(Boolean).join(',');
}
