import type { Command } from 'commander';
import {
  type Change,
  findDrift,
  hasChanges,
  type ServiceDiff,
  withControllers,
} from '../../diagnose/diff.ts';
import { some } from '../../diagnose/finding.ts';
import { remember } from '../../diagnose/preview.ts';
import type { Input } from '../../inventory/input.ts';
import { KINDS } from '../../inventory/kinds.ts';
import { fromKey, keyOf } from '../../model/objects.ts';
import { changedFields } from '../../plan/drift.ts';
import type { Row } from '../../plan/rows.ts';
import { UserError } from '../../runtime/errors.ts';
import { plural } from '../../runtime/text.ts';
import { type Format, outputOption } from '../flags.ts';
import { addPlanningInputFlags, type InputFlags, openInput } from '../input.ts';
import { type Cell, columns, print, printData, show, styled } from '../output.ts';
import { pickServices, remarkOnPolling, remarkOnUnknownController } from '../remarks.ts';

export function define(command: Command): void {
  command
    .description(
      'compare what is published (-) with what is desired (+); with --live, before an apply with after',
    )
    .argument('[service...]', 'NAME or svc/NAME; default: all')
    .addOption(outputOption());
  addPlanningInputFlags(command).action(diff);
}

async function diff(names: string[], flags: InputFlags & { output: Format }): Promise<void> {
  const { pods, services, nodes, endpoints, slices } = KINDS;
  const needs = { required: [services, pods, endpoints, slices], optional: [nodes] };
  const input = await openInput(flags, needs, { standIns: true });
  await input.readAll();
  const diffs = await withControllers(
    input,
    await (input.isPreview ? effectOfApply(input, names) : drift(input, names)),
  );
  remarkOnPolling(input, diffs);
  remarkOnUnknownController(input, diffs);
  const drifting = diffs.filter(hasChanges);
  const abandoned = diffs.filter(({ controllerDown }) => controllerDown).map(keyOf);
  if (drifting.length + abandoned.length > 0) process.exitCode = 1;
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
    ...(abandoned.length > 0
      ? [
          show(
            styled(
              'red',
              `No endpointer is alive for ${some(abandoned)}, so nothing that rests on its probes is verified.`,
            ),
          ),
        ]
      : []),
  ]);
}

async function drift(input: Input, names: readonly string[]): Promise<ServiceDiff[]> {
  const { inventory, cluster } = input;
  const { endpoints, slices } = inventory.stores;
  const named = await pickServices(input, names);
  if (!cluster && endpoints.list().length + slices.list().length === 0) {
    throw new UserError(
      'there is nothing to compare: the input holds no Endpoints or EndpointSlice. Add --live to see what applying it would change',
    );
  }
  // In files, a Service that is missing has more likely not been exported than deleted.
  if (!cluster || names.length > 0) return findDrift(input, named);
  const all = [...inventory.cluster.serviceKeys()].map(fromKey);
  return findDrift(
    input,
    all.filter(({ namespace }) => cluster.covers(namespace)),
  );
}

async function effectOfApply(input: Input, names: readonly string[]): Promise<ServiceDiff[]> {
  const diffSince = remember(input.inventory);
  await input.applyManifests();
  return (await pickServices(input, names)).map(diffSince);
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
