import { text as readText } from 'node:stream/consumers';
import type { Command } from 'commander';
import { indexAddresses, ipFromLog } from '../../inventory/addresses.ts';
import { KINDS, OWNER_KINDS, ROUTING_KINDS } from '../../inventory/kinds.ts';
import type { ClusterReader } from '../../inventory/reads/cluster-reader.ts';
import { readHolders } from '../../inventory/reads/lookups.ts';
import { podSummariser } from '../../lookups/pod-summary.ts';
import { whois } from '../../lookups/whois.ts';
import { UserError } from '../../runtime/errors.ts';
import { type Format, outputOption } from '../flags.ts';
import { addInputFlags, type InputFlags, openInput, watchOption } from '../input.ts';
import { asFact, lookUp, ownerLabel, servicesLabel } from '../lookup.ts';
import { table } from '../output.ts';

interface Flags extends InputFlags {
  readonly output: Format;
  readonly watch?: boolean;
}

const HEADINGS = ['IP', 'KIND', 'NAMESPACE', 'NAME', 'STATUS', 'AS', 'NODE', 'OWNER', 'SERVICES'];

export function define(command: Command): void {
  command
    .description('say which object has an IP address, in any namespace unless -n names one')
    .argument('<ip...>', 'as logs print it, with or without a port; - reads them from standard input')
    .addOption(watchOption())
    .addOption(outputOption());
  addInputFlags(command, 'all').action(run);
}

async function run(args: string[], flags: Flags): Promise<void> {
  const ips = await addressesIn(args, flags);
  const optional = [KINDS.pods, ...ROUTING_KINDS, ...OWNER_KINDS];
  const input = await openInput(
    { ...flags, allNamespaces: flags.allNamespaces ?? !flags.namespace },
    { optional },
  );
  const { inventory } = input;
  const read = (cluster: ClusterReader): Promise<void> => readHolders(cluster, inventory, index, ips);
  const index = indexAddresses(inventory.stores);
  await lookUp(input, flags, read, () => {
    const summarise = podSummariser(inventory);
    const matches = ips.flatMap((ip) => whois(inventory, index, summarise, ip));
    const found = new Set(matches.map(({ ip }) => ip));
    const rows = matches.map(
      ({ ip, kind, namespace, name, status, role, node = '', owner, services, traffic }) => [
        ...[ip, kind, namespace, name, status, role, node],
        kind === 'Pod' ? ownerLabel(owner) : '',
        traffic ? servicesLabel(traffic) : services.join(','),
      ],
    );
    return {
      data: { matches },
      lines: () => (rows.length > 0 ? table(HEADINGS, rows) : []),
      facts: () => rows.map(asFact),
      misses: ips.filter((ip) => !found.has(ip)).map((ip) => `Nothing has ${ip}.`),
    };
  });
}

async function addressesIn(args: readonly string[], { filename }: Flags): Promise<string[]> {
  const fromStdin = args.includes('-');
  if (fromStdin && filename?.includes('-'))
    throw new UserError('standard input cannot carry both addresses and manifests');
  const piped = fromStdin ? (await readText(process.stdin)).split(/[\s,]+/).filter(Boolean) : [];
  const ips = [...args.filter((arg) => arg !== '-'), ...piped].map((text) => {
    const ip = ipFromLog(text);
    if (ip === '') throw new UserError(`"${text.slice(0, 80)}" is not an IP address`);
    return ip;
  });
  if (ips.length === 0) throw new UserError('standard input has no address');
  return [...new Set(ips)];
}
