import type { Command } from 'commander';
import type { Input } from '../../inventory/input.ts';
import { KINDS, OWNER_KINDS, ROUTING_KINDS } from '../../inventory/kinds.ts';
import { noSuch } from '../../inventory/spelling.ts';
import { parseTypeAndName, type TypeAndName } from '../../inventory/type-and-name.ts';
import { findPods, isService } from '../../lookups/pods.ts';
import type { Selector } from '../../model/selector.ts';
import { UserError } from '../../runtime/errors.ts';
import { type Format, labelSelector, outputOption } from '../flags.ts';
import { addInputFlags, type InputFlags, openInput, watchOption } from '../input.ts';
import { asFact, lookUp, ownerLabel, servicesLabel } from '../lookup.ts';
import { show, table } from '../output.ts';

interface Flags extends InputFlags {
  readonly selector?: Selector;
  readonly node?: string;
  readonly bySelector?: boolean;
  readonly ready?: boolean;
  readonly output: Format | 'name';
  readonly watch?: boolean;
}

const HEADINGS = ['NAMESPACE', 'NAME', 'STATUS', 'IP', 'NODE', 'OWNER', 'SERVICES', 'NOTE'];

export function define(command: Command): void {
  command
    .description('list pods with their owners and the Services that they serve')
    .argument(
      '[type/name]',
      'only the pods that a workload owns, or those behind a Service: deploy/web, svc/web',
    )
    .option(
      '--ready',
      "only the pods that get the Service's traffic; without a Service, those that are Ready",
    )
    .option(
      '--by-selector',
      "list what the workload's selector matches, and mark the pods that it does not own",
    )
    .option('-l, --selector <selector>', 'only pods with these labels', labelSelector)
    .option('--node <name>', 'only pods on this Node')
    .addOption(watchOption())
    .addOption(outputOption('output format', 'name'));
  addInputFlags(command).action(run);
}

async function run(argument: string | undefined, flags: Flags): Promise<void> {
  const { selector = [], node, bySelector = false, ready = false } = flags;
  const target = argument === undefined ? undefined : parseTypeAndName(argument);
  if (bySelector && !target) throw new UserError('--by-selector needs a workload, such as deploy/web');
  const optional = [...ROUTING_KINDS, ...OWNER_KINDS, ...(target?.kind ? [target.kind] : [])];
  const input = await openInput(flags, { required: [KINDS.pods], optional });
  const read = (): Promise<void> => input.readAll();
  await lookUp(input, flags, read, () => {
    const pods = findPods(input.inventory, {
      namespace: input.namespace,
      target,
      bySelector,
      selector,
      node,
      ready,
    });
    const rows = pods.map((pod) => [
      ...[pod.namespace, pod.name, pod.status, pod.ips.join(','), pod.node, ownerLabel(pod.owner)],
      servicesLabel(pod.traffic),
      pod.owned === false ? 'not owned' : '',
    ]);
    const names = flags.output === 'name' ? pods.map(({ name }) => `pod/${name}`) : undefined;
    return {
      data: { pods },
      lines: () => names?.map(show) ?? (rows.length > 0 ? table(HEADINGS, rows) : []),
      facts: () => names ?? rows.map(asFact),
      misses: pods.length === 0 ? [whyNone(input, target, ready)] : [],
    };
  });
}

function whyNone(input: Input, target: TypeAndName | undefined, ready: boolean): string {
  if (!isService(target) || input.inventory.gaps.hides(KINDS.services.resource.plural))
    return 'No pod matches.';
  const { name } = target;
  const known = input.ownServices.map((service) => service.name);
  if (!known.includes(name)) return noSuch('Service', name, input.place, known);
  return ready ? `No pod matches. To see why, run: endpointer explain ${name}` : 'No pod matches.';
}
