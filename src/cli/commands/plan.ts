import type { Command } from 'commander';
import { KINDS } from '../../inventory/kinds.ts';
import { verdictsById } from '../../inventory/verdict-text.ts';
import { keyOf } from '../../model/objects.ts';
import { desiredObjects } from '../../plan/desired.ts';
import { asList, desiredTable } from '../desired-view.ts';
import { type Format, outputOption } from '../flags.ts';
import { addPlanningInputFlags, type InputFlags, openInput } from '../input.ts';
import { print, printData, remark } from '../output.ts';
import { pickServices, remarkOnPolling } from '../remarks.ts';

export function define(command: Command): void {
  command
    .description('print the desired Endpoints and EndpointSlices')
    .argument('[service...]', 'NAME or svc/NAME; default: all')
    .addOption(outputOption());
  addPlanningInputFlags(command).action(plan);
}

async function plan(names: string[], flags: InputFlags & { output: Format }): Promise<void> {
  const { pods, services, nodes, endpoints, slices } = KINDS;
  const needs = { required: [services, pods], optional: [nodes, endpoints, slices] };
  const input = await openInput(flags, needs, { standIns: true });
  const { inventory } = input;
  await input.readAll();
  await input.applyManifests();
  const planned = (await pickServices(input, names)).map((service) => {
    const assessment = inventory.assess(service);
    for (const { message } of assessment.warnings) remark(`Service ${keyOf(service)}: ${message}`);
    if (names.length > 0 && assessment.action !== 'manage')
      remark(`Service ${keyOf(service)} has no selector that applies.`);
    return { service, objects: desiredObjects(assessment), verdicts: verdictsById(assessment) };
  });
  remarkOnPolling(
    input,
    planned.map(({ service }) => service),
  );
  if (inventory.stores.pods.list().some(({ standIn }) => standIn)) {
    remark(
      'Pods are stand-ins made from the manifests. Their addresses, from the documentation ranges, are not real.',
    );
  }
  if (flags.output !== 'table')
    return printData(asList(planned.flatMap(({ objects }) => objects)), flags.output);
  for (const { service, objects, verdicts } of planned)
    if (objects.length > 0) print(desiredTable(keyOf(service), objects, verdicts));
}
