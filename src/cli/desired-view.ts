import type { DesiredPrinter } from '../controller/dry-run.ts';
import type { Published } from '../model/objects.ts';
import { addressesOf, podOf, toWire } from '../model/published.ts';
import { byRow, rowsOf } from '../plan/rows.ts';
import type { Format } from './flags.ts';
import { print, printData, show, styled, table } from './output.ts';

export function asList(objects: readonly Published[]): object {
  return { apiVersion: 'v1', kind: 'List', items: objects.map(toWire) };
}

export function desiredTable(
  serviceKey: string,
  objects: readonly Published[],
  describe?: (backend: string) => { standIn: boolean; reason: string },
): string[] {
  const rows = objects.flatMap((object) => {
    const title = `${object.kind}/${object.name}`;
    const own = rowsOf(object).sort(byRow);
    if (own.length === 0) return [[title, styled('dim', '(none)')]];
    return own.map(({ address, ports, conditions, backend, hostname, node, zone, hints }, index) => [
      index === 0 ? title : '',
      address,
      ports,
      styled(conditions.startsWith('ready') ? 'green' : 'yellow', conditions),
      describe?.(backend).standIn ? `${backend} (stand-in)` : backend,
      hostname,
      node,
      zone,
      hints,
      describe?.(backend).reason ?? '',
    ]);
  });
  const headings = [
    'OBJECT',
    'ADDRESS',
    'PORTS',
    'CONDITIONS',
    objects.flatMap(addressesOf).every(podOf) ? 'POD' : 'BACKEND',
    'HOSTNAME',
    'NODE',
    'ZONE',
    'HINTS',
    'REASON',
  ];
  const body = rows.length > 0 ? table(headings, rows) : ['(no objects)'];
  return [show(styled('bold', `Service ${serviceKey}`)), ...body.map((line) => `  ${line}`), ''];
}

export function dryRunPrinter(format: Format): DesiredPrinter {
  return (service, objects) =>
    format === 'table'
      ? print(desiredTable(service, objects))
      : printData({ ...asList(objects), service }, format, true);
}
