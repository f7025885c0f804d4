import type { Command } from 'commander';
import { KINDS } from '../../cluster/inventory/kinds.ts';
import { type Change, confirmed, diffService, type ServiceDiff } from '../../diagnose/diff.ts';
import { remember } from '../../diagnose/preview.ts';
import { byName, fromKey, keyOf, type Named } from '../../model/objects.ts';
import { routingOf } from '../../plan/claim.ts';
import { changedFields } from '../../plan/drift.ts';
import type { Row } from '../../plan/rows.ts';
import { UserError } from '../../runtime/errors.ts';
import { plural } from '../../runtime/text.ts';
import { type Format, outputOption } from '../flags.ts';
import { type Cell, columns, print, printData, show, styled } from '../output.ts';
import { addPlanningSourceFlags, Source, type SourceFlags } from '../source.ts';

export function define(command: Command): void {
  command
    .description(
      'compare what is published (-) with what is desired (+); with --live, before an apply with after',
    )
    .argument('[service...]', 'NAME or svc/NAME; default: all')
    .addOption(outputOption());
  addPlanningSourceFlags(command).action(diff);
}

const differs = ({ changes }: ServiceDiff): boolean => changes.length > 0;

async function diff(names: string[], flags: SourceFlags & { output: Format }): Promise<void> {
  const { pods, services, nodes, endpoints, slices } = KINDS;
  const source = new Source(flags, {
    required: [services, pods, endpoints, slices],
    optional: [nodes],
    leases: true,
  });
  await source.read({ standIns: true });
  const diffs = await (flags.live ? effectOfApply(source, names) : drift(source, names));
  source.remarkOnPolling(diffs);
  const drifting = diffs.filter(differs);
  if (drifting.length > 0) process.exitCode = 1;
  if (flags.output !== 'table') return printData({ services: diffs }, flags.output);

  for (const service of drifting) {
    print([
      show(styled('bold', `Service ${keyOf(service)}`)),
      ...columns(service.changes.flatMap(changeRows)),
      ...(service.losesAll ? [show(styled('red', 'No ready endpoint would be left.'))] : []),
      '',
    ]);
  }
  print([
    `${plural(diffs.length, 'Service')} compared, ${drifting.length} ${flags.live ? 'would change' : 'with drift'}.`,
  ]);
}

async function drift(source: Source, names: readonly string[]): Promise<ServiceDiff[]> {
  const { inventory, live } = source;
  const { endpoints, slices } = inventory.stores;
  const named: Named[] = source.services(names);
  if (!live && endpoints.list().length + slices.list().length === 0) {
    throw new UserError(
      'there is nothing to compare: the input holds no Endpoints or EndpointSlice. Add --live to see what applying it would change',
    );
  }
  // In files, a Service that is missing has more likely not been exported than deleted.
  const all = live && names.length === 0 ? [...inventory.cluster.serviceKeys()].map(fromKey) : named;
  const isManaged = (id: Named): boolean =>
    routingOf(inventory.cluster.service(id), inventory.settings) !== undefined;
  const covered = all.filter((id) => isManaged(id) || differs(diffService(inventory, id))).sort(byName);
  const look = (): ServiceDiff[] => covered.map((id) => diffService(inventory, id));
  const first = look();
  if (!live || !first.some(differs)) return first;
  await source.lookAgain();
  return confirmed(first, look());
}

async function effectOfApply(source: Source, names: readonly string[]): Promise<ServiceDiff[]> {
  const diffSince = remember(source.inventory);
  await source.applyOverlay();
  return source.services(names).map(diffSince);
}

function changeRows({ published, desired, reason }: Change): Cell[][] {
  const changed = published && desired ? changedFields(published, desired) : [];
  const details = changed.filter((field) => field !== 'ports' && field !== 'conditions');
  const line = (sign: '-' | '+', row: Row): Cell[] => {
    const extra = details.map((field) => `${field}=${row[field] || '(none)'}`).join(' ');
    const cells = [
      `${sign} ${row.kind}`,
      row.address || '(none)',
      row.backend,
      row.ports,
      row.conditions,
      extra,
      row === (desired ?? published) ? reason : '',
    ];
    return cells.map((text) => text && styled(sign === '-' ? 'red' : 'green', text));
  };
  return [...(published ? [line('-', published)] : []), ...(desired ? [line('+', desired)] : [])];
}
