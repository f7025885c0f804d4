import type { Command } from 'commander';
import packageJson from '../../../package.json' with { type: 'json' };
import type { ServerVersion } from '../../kube/client/api.ts';
import { addConnectionFlags, connect, type ConnectionFlags } from '../connect.ts';
import { type Format, outputOption } from '../flags.ts';
import { print, printData, show } from '../output.ts';

interface Flags extends ConnectionFlags {
  readonly client?: boolean;
  readonly output: Format;
}

export function define(command: Command): void {
  command
    .description("print this program's version, and the cluster's")
    .option('--client', 'do not ask the cluster')
    .addOption(outputOption());
  addConnectionFlags(command).action(version);
}

async function version(flags: Flags): Promise<void> {
  const clientVersion = { gitVersion: `v${packageJson.version}` };
  let serverVersion: ServerVersion | undefined;
  try {
    if (!flags.client) serverVersion = await connect(flags).connection.api.version();
  } finally {
    // As in kubectl, the client's version comes even when the cluster does not answer.
    const server = serverVersion ? [show(`Server Version: ${serverVersion.gitVersion}`)] : [];
    if (flags.output === 'table') print([`Client Version: ${clientVersion.gitVersion}`, ...server]);
    else printData({ clientVersion, serverVersion }, flags.output);
  }
}
