import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { hostname } from 'node:os';
import { type Command, Option } from 'commander';
import type { ListenAddress } from '../../controller/health.ts';
import type { ClusterFlags } from '../../kube/client/kubeconfig.ts';
import { checkTimings } from '../../kube/elector.ts';
import { isDnsName } from '../../model/selector-parser.ts';
import type { Settings } from '../../plan/settings.ts';
import { messageOf, UserError } from '../../runtime/errors.ts';
import type { LogLevel } from '../../runtime/logger.ts';
import {
  addClusterFlags,
  addPlannerFlags,
  duration,
  type Format,
  maintainedKinds,
  namespaceName,
  outputOption,
  type PlannerFlags,
  refuse,
  repeatable,
  type ResourcesFlag,
  resourcesOption,
  wholeNumber,
} from '../flags.ts';

interface Flags extends ClusterFlags, PlannerFlags, ResourcesFlag {
  readonly scope: Settings['scope'];
  readonly namespace?: readonly string[];
  readonly nodes: boolean;
  readonly dryRun?: boolean;
  readonly output: Format;
  readonly workers: number;
  readonly kubeApiQps: number;
  readonly kubeApiBurst: number;
  readonly batchPeriod: number;
  readonly dnsServer?: string;
  readonly probePeriod: number;
  readonly leaderElect: boolean;
  readonly leaderElectNamespace?: string;
  readonly leaderElectResourceName: string;
  readonly leaderElectLeaseDuration: number;
  readonly leaderElectRenewDeadline: number;
  readonly leaderElectRetryPeriod: number;
  readonly terminationLog?: string;
  readonly listen: ListenAddress;
  readonly logLevel: LogLevel;
  readonly logFormat?: 'json' | 'text';
}

const LOG_LEVELS: readonly LogLevel[] = ['error', 'warn', 'info', 'debug'];

function parsed<T>(flags: string, description: string, parse: (text: string) => T, preset: string): Option {
  return new Option(flags, description).argParser(parse).default(parse(preset), preset);
}

function timing(flag: string, description: string, preset: string): Option {
  return parsed(`${flag} <duration>`, description, duration, preset);
}

export function define(command: Command): void {
  command
    .description('keep Endpoints and EndpointSlices right')
    .addOption(
      new Option('--scope <scope>', 'opted-in Services beside the stock controllers, or all in their place')
        .choices(['annotated', 'all'])
        .default('annotated'),
    )
    .addOption(resourcesOption('which kinds to maintain'))
    .option('-n, --namespace <name>', 'watch only this namespace; repeatable', repeatable(namespaceName))
    .addOption(
      new Option('-A, --all-namespaces', 'watch every namespace, as by default').conflicts('namespace'),
    )
    .option('--no-nodes', 'do not watch Nodes, and publish without zones')
    .option('--dry-run', 'print desired objects as they change; no write, Event or Lease')
    .addOption(outputOption('format of the dry run'))
    .option('--workers <count>', 'Services synced at a time, for each kind', wholeNumber(1, 1000), 16)
    .option('--kube-api-qps <rate>', 'writes a second', positiveNumber, 200)
    .option('--kube-api-burst <count>', 'writes in a burst', wholeNumber(1, 1_000_000), 400)
    .addOption(timing('--batch-period', 'gather pod changes for this long', '0s'))
    .option(
      '--dns-server <host:port>',
      "resolves the names in Services' addresses; default: the system's",
      dnsServer,
    )
    .addOption(
      parsed(
        '--probe-period <duration>',
        'default time between two health probes of a backend',
        probePeriod,
        '5s',
      ),
    )
    .addOption(
      parsed('--leader-elect [true|false]', 'write only while holding a Lease', boolean, 'true').preset(
        'true',
      ),
    )
    .option('--leader-elect-namespace <name>', "the Lease's namespace; default: the context's", namespaceName)
    .option('--leader-elect-resource-name <name>', "the Lease's name", leaseName, 'endpointer')
    .addOption(timing('--leader-elect-lease-duration', 'how long a standby waits', '15s'))
    .addOption(timing('--leader-elect-renew-deadline', 'how long a leader goes on without a renewal', '10s'))
    .addOption(timing('--leader-elect-retry-period', 'time between attempts', '2s'))
    .option(
      '--termination-log <file>',
      "the container's termination log, for a quick take-over after a crash",
    )
    .addOption(
      parsed('--listen <host:port>', 'for /healthz, /readyz and /metrics', listenAddress, '127.0.0.1:8080'),
    )
    .addOption(new Option('--log-level <level>', 'least severe to log').choices(LOG_LEVELS).default('info'))
    .addOption(
      new Option('--log-format <format>', 'default: text on a terminal, else json').choices(['json', 'text']),
    );
  addClusterFlags(addPlannerFlags(command)).action(run);
}

async function run(flags: Flags): Promise<void> {
  const timings = {
    leaseDurationMs: flags.leaderElectLeaseDuration,
    renewDeadlineMs: flags.leaderElectRenewDeadline,
    retryPeriodMs: flags.leaderElectRetryPeriod,
  };
  checkTimings(timings);
  if (flags.allowNodes.length > 0 && !flags.nodes)
    throw new UserError('--allow-nodes needs the Nodes that --no-nodes turns off');
  const stop = new AbortController();
  // A second signal finds no handler, and so ends the process at once.
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => stop.abort());
  // The signal handlers are installed first, because loading these modules takes most of the start-up time.
  const [{ serve }, { terminationMessage }, { findContext }, { createLogger }] = await Promise.all([
    import('../../controller/serve.ts'),
    import('../../controller/holder-watch.ts'),
    import('../../kube/client/kubeconfig.ts'),
    import('../../runtime/logger.ts'),
  ]);
  const context = findContext(flags);
  const lease = {
    namespace: flags.leaderElectNamespace ?? context.namespace,
    name: flags.leaderElectResourceName,
  };
  // POD_NAME comes first, because on the host network the host name is the Node's.
  const identity = `${process.env['POD_NAME'] ?? hostname()}_${randomUUID()}`;
  const log = createLogger(flags.logLevel, flags.logFormat ?? (process.stderr.isTTY ? 'text' : 'json'));
  const watchesHolder = flags.terminationLog !== undefined;
  // The flag `r+` creates no file, because the kubelet reports only the one that it has made itself.
  if (watchesHolder)
    await writeFile(flags.terminationLog, terminationMessage(identity), { flag: 'r+' }).catch(
      (error: unknown) =>
        log.warn(
          'cannot write the termination log, so after a crash of this replica a standby must wait out the Lease',
          {
            error: messageOf(error),
          },
        ),
    );

  await serve(
    {
      context,
      log,
      settings: {
        scope: flags.scope,
        ...maintainedKinds(flags),
        maxEndpointsPerSlice: flags.maxEndpointsPerSlice,
        allowedNetworks: flags.allowNetwork,
        allowedNodes: flags.allowNodes,
        allowedAddresses: flags.allowAddresses,
        allowedSecrets: flags.allowSecret,
      },
      watch: { namespaces: [...new Set(flags.namespace)], nodes: flags.nodes },
      pacing: {
        workers: flags.workers,
        qps: flags.kubeApiQps,
        burst: flags.kubeApiBurst,
        batchPeriodMs: flags.batchPeriod,
      },
      polling: { dnsServer: flags.dnsServer, probePeriodMs: flags.probePeriod },
      listen: flags.listen,
      election: flags.leaderElect ? { lease, identity, watchesHolder, ...timings } : undefined,
      // Loaded on demand: a controller that writes has no use for tables.
      dryRun: flags.dryRun ? (await import('../desired-view.ts')).dryRunPrinter(flags.output) : undefined,
    },
    stop.signal,
  );
}

function positiveNumber(text: string): number {
  return Number.isFinite(Number(text)) && Number(text) > 0 ? Number(text) : refuse('a number above 0');
}

function boolean(text: string): boolean {
  return text === 'true' || (text === 'false' ? false : refuse('true or false'));
}

function leaseName(text: string): string {
  return isDnsName(text) ? text : refuse('a name of lower-case letters, digits, "-" and "."');
}

function probePeriod(text: string): number {
  return duration(text) >= 100 ? duration(text) : refuse('100ms or more');
}

function hostAndPort(text: string): ListenAddress | undefined {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]*)):(\d{1,5})$/.exec(text) ?? [];
  return Number(port) <= 65_535 ? { host: bracketed ?? plain ?? '', port: Number(port) } : undefined;
}

function listenAddress(text: string): ListenAddress {
  return hostAndPort(text) ?? refuse('HOST:PORT, such as 127.0.0.1:8080 or :8080');
}

function dnsServer(text: string): string {
  const server = hostAndPort(text);
  return server?.port && isIP(server.host)
    ? text
    : refuse('an IP and a port, such as 10.0.0.2:53 or [fd00::2]:53');
}
