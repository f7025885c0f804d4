import type { DesiredPrinter } from '../controller/dry-run.ts';
import type { PodDetail } from '../inventory/model/details.ts';
import { reasonText } from '../inventory/verdict-text.ts';
import { compareText, type Published } from '../model/objects.ts';
import { addressesOf, podOf, toWire } from '../model/published.ts';
import { addressesFor } from '../plan/families.ts';
import { byRow, formatPort, rowsOf } from '../plan/rows.ts';
import type { Verdict } from '../plan/verdict.ts';
import type { Format } from './flags.ts';
import { print, printData, show, styled, table } from './output.ts';

export function asList(objects: readonly Published[]): object {
  return { apiVersion: 'v1', kind: 'List', items: objects.map(toWire) };
}

/** With `verdicts`, the table also has reasons, and the backends that a rule withholds. */
export function desiredTable(
  serviceKey: string,
  objects: readonly Published[],
  verdicts?: ReadonlyMap<string, Verdict<PodDetail>>,
): string[] {
  const nameOf = (id: string): string => (verdicts?.get(id)?.backend.pod?.standIn ? `${id} (stand-in)` : id);
  const reasonOf = (id: string): string => {
    const verdict = verdicts?.get(id);
    return verdict ? reasonText(verdict) : '';
  };
  const rows = objects.flatMap((object) => {
    const title = `${object.kind}/${object.name}`;
    const own = rowsOf(object).sort(byRow);
    if (own.length === 0) return [[title, styled('dim', '(none)')]];
    return own.map(({ address, ports, conditions, backend, hostname, node, zone, hints }, index) => [
      index === 0 ? title : '',
      address,
      ports,
      styled(conditions.startsWith('ready') ? 'green' : 'yellow', conditions),
      nameOf(backend),
      hostname,
      node,
      zone,
      hints,
      reasonOf(backend),
    ]);
  });
  const withheld = [...(verdicts?.values() ?? [])]
    .filter(({ showsAsWithheld }) => showsAsWithheld)
    .sort((a, b) => compareText(a.backend.id, b.backend.id));
  for (const [index, { backend, service }] of withheld.entries()) {
    const { id, ports, hostname, nodeName, node } = backend;
    const ips = addressesFor(service, backend);
    rows.push([
      index === 0 ? styled('dim', '(not listed)') : '',
      ips.join(','),
      ports.ports.map(formatPort).sort().join(','),
      styled('dim', 'withheld'),
      ...[nameOf(id), hostname, nodeName, node?.zone ?? '', '', reasonOf(id)],
    ]);
  }
  const headings = [
    'OBJECT',
    'ADDRESS',
    'PORTS',
    'CONDITIONS',
    objects.flatMap(addressesOf).every(podOf) && withheld.every(({ backend }) => backend.pod)
      ? 'POD'
      : 'BACKEND',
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
