import { type Command, Option } from 'commander';
import { listServices, wayBackOf } from '../../controller/leaving/dependents.ts';
import { optsIn } from '../../plan/routing.ts';
import type { Settings } from '../../plan/settings.ts';
import { plural } from '../../runtime/text.ts';
import { addConnectionFlags, connect, type ConnectionFlags } from '../connect.ts';
import { namespaceName, repeatable } from '../flags.ts';
import { print, table } from '../output.ts';

interface Flags extends ConnectionFlags, Pick<Settings, 'scope'> {
  readonly namespace?: readonly string[];
  readonly helmRelease?: string;
}

const MAX_ROWS = 100;
const OVERRIDE =
  'To uninstall anyway, repeat `helm uninstall` with --no-hooks. To stay, run `helm rollback RELEASE REVISION` with the present revision.';

export function define(command: Command): void {
  command
    .description(
      "name the Services that depend on the controller, and exit 1 if there are any; the chart's uninstall hook",
    )
    .addOption(
      new Option('--scope <scope>', "the controller's").choices(['annotated', 'all']).default('annotated'),
    )
    .option('-n, --namespace <name>', 'repeatable; default: all', repeatable(namespaceName))
    .option(
      '--helm-release <namespace/name>',
      'leave out the Services that are uninstalled with this release',
    );
  addConnectionFlags(command).action(check);
}

async function check({ namespace: namespaces, scope, helmRelease, ...flags }: Flags): Promise<void> {
  const all = await listServices(connect(flags).connection.api, namespaces ?? [undefined]);
  const staying = all.filter(
    ({ deletedWith, deleting }) => !deleting && (!helmRelease || deletedWith !== helmRelease),
  );
  const optedIn = staying.filter(optsIn);
  const selecting = scope === 'all' ? staying.filter(({ selector }) => selector).length : 0;
  if (optedIn.length + selecting === 0) return print(['No Service depends on endpointer.']);

  process.exitCode = 1;
  const rows = optedIn.slice(0, MAX_ROWS).map((service) => {
    const { losses } = wayBackOf(service);
    return [service.namespace, service.name, losses.join('; ') || 'nothing, after `release --restore`'];
  });
  const aboutOptedIn = [
    `Without endpointer, the addresses of ${plural(optedIn.length, 'Service')} would go stale, and could lead to other pods:`,
    ...table(['NAMESPACE', 'SERVICE', 'WOULD LOSE'], rows),
    ...(optedIn.length > rows.length ? [`and ${optedIn.length - rows.length} more`] : []),
    'Run `endpointer release --restore -A`. For each Service that it leaves, replace the annotations by a spec.selector, or delete the Service.',
  ];
  const aboutStock = `endpointer has taken stock's place for ${plural(selecting, 'Service')}. Turn kube-controller-manager's endpoints and endpointslice controllers back on, and upgrade this release to scope=annotated.`;
  print([...(optedIn.length > 0 ? aboutOptedIn : []), ...(selecting > 0 ? [aboutStock] : []), OVERRIDE]);
}
