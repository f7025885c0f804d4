import type { Command } from 'commander';
import { Api } from '../kube/client/api.ts';
import { type ClusterFlags, findContext } from '../kube/client/kubeconfig.ts';
import { politeThrottle } from '../kube/client/throttle.ts';
import { Transport } from '../kube/client/transport.ts';
import type { Connection } from '../kube/connection.ts';
import { systemClock } from '../runtime/clock.ts';
import { UserError } from '../runtime/errors.ts';
import { addClusterFlags, duration, namespaceName, refuse } from './flags.ts';
import { remark } from './output.ts';

export interface ConnectionFlags extends ClusterFlags {
  /** In milliseconds. */
  readonly requestTimeout?: number;
}

export function addConnectionFlags(command: Command): Command {
  return addClusterFlags(command).option(
    '--request-timeout <duration>',
    'give up on a request after this long; default: only when the server falls silent',
    requestTimeout,
  );
}

/** As in kubectl, a bare number counts seconds. */
function requestTimeout(text: string): number {
  const ms = duration(/^\d+$/.test(text) ? `${text}s` : text);
  return ms <= duration('24h') ? ms : refuse('at most 24h');
}

export interface NamespaceFlags {
  readonly namespace?: string | undefined;
  readonly allNamespaces?: boolean;
}

export function addNamespaceFlags(command: Command, byDefault: string): Command {
  return command
    .option('-n, --namespace <name>', `default: ${byDefault}`, namespaceName)
    .option('-A, --all-namespaces', 'look in every namespace');
}

/** Connects for a one-off command. The returned namespace is undefined with --all-namespaces. */
export function connect(flags: ConnectionFlags & NamespaceFlags): {
  connection: Connection;
  namespace: string | undefined;
} {
  const context = findContext(flags);
  const say = (message: string, fields: object = {}): void =>
    remark([message, ...(Object.values(fields) as unknown[])].join(': '));
  const log = { error: say, warn: say, info: say, debug: () => undefined };
  const { requestTimeout: deadlineMs } = flags;
  const throttle = politeThrottle(systemClock, deadlineMs);
  const transport = new Transport(context, { compress: true, deadlineMs, throttle });
  return {
    connection: { api: new Api(transport), clock: systemClock, log },
    namespace: flags.allNamespaces ? undefined : (flags.namespace ?? context.namespace),
  };
}

export function serviceName(argument: string): string {
  const name = argument.replace(/^(?:svc|services?)\//i, '');
  if (name === '' || name.includes('/'))
    throw new UserError(`expected a Service as NAME or svc/NAME, but got "${argument}"`);
  return name;
}
