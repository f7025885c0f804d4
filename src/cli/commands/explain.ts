import type { Command } from 'commander';
import { KINDS, WORKLOAD_KINDS } from '../../cluster/inventory/kinds.ts';
import { FINDING_CODES } from '../../diagnose/checks/index.ts';
import { explainServices, type ServiceReport } from '../../diagnose/explain.ts';
import { type Finding, SEVERITIES } from '../../diagnose/finding.ts';
import { keyOf, type Service } from '../../model/objects.ts';
import { plural } from '../../runtime/text.ts';
import { type Format, outputOption, refuse } from '../flags.ts';
import { columns, print, printData, show, type Style, styled, tree } from '../output.ts';
import { addSourceFlags, Source, type SourceFlags } from '../source.ts';

interface Flags extends SourceFlags {
  readonly output: Format;
  readonly strict?: boolean;
  readonly ignore?: readonly string[];
}

/** Each costs a list across the whole cluster. */
const MAX_SEARCHES_ELSEWHERE = 10;

const STYLES: Readonly<Record<string, Style>> = {
  error: 'red',
  warning: 'yellow',
  note: 'cyan',
  ready: 'green',
  unready: 'yellow',
  'left-out': 'red',
};

export function define(command: Command): void {
  command
    .description('say why each pod is in or out, and what is wrong')
    .argument('[service...]', 'NAME or svc/NAME; default: check all, and print only the problems')
    .option('--strict', 'exit 1 on warnings too')
    .option('--ignore <code>', 'drop findings with this code; repeatable', findingCodes)
    .addOption(outputOption());
  addSourceFlags(command).action(explain);
}

function findingCodes(text: string, previous: readonly string[] = []): string[] {
  const codes = text.split(',');
  const isKnown = (code: string): boolean => FINDING_CODES.includes(code);
  return codes.every(isKnown) ? [...previous, ...codes] : refuse(`one of ${FINDING_CODES.join(', ')}`);
}

async function explain(names: string[], flags: Flags): Promise<void> {
  const { pods, services, nodes, endpoints, slices } = KINDS;
  const optional = [nodes, endpoints, slices, ...Object.values(WORKLOAD_KINDS)];
  const source = new Source(flags, { required: [services, pods], optional, leases: true });
  await source.read({ standIns: true });
  const reports = (await examine(source, source.services(names))).map((report) => ({
    ...report,
    findings: report.findings.filter(({ code }) => !flags.ignore?.includes(code)),
  }));
  const findings = reports.flatMap((report) => report.findings);
  if (findings.some(({ severity }) => severity === 'error' || (flags.strict && severity === 'warning')))
    process.exitCode = 1;

  if (flags.output !== 'table') return printData({ services: reports }, flags.output);
  if (names.length > 0)
    return reports.forEach((report, index) => print([...(index > 0 ? [''] : []), ...fullReport(report)]));
  for (const report of reports) {
    const problems = report.findings.filter(({ severity }) => severity !== 'note');
    if (problems.length > 0)
      print([show(styled('bold', `Service ${keyOf(report)}`)), ...problems.flatMap(findingLines), '']);
  }
  const counts = SEVERITIES.map((wanted) =>
    plural(findings.filter(({ severity }) => severity === wanted).length, wanted),
  );
  const hint = findings.length > 0 ? ' Name a Service to see its pods and notes.' : '';
  print([`${plural(reports.length, 'Service')} checked: ${counts.join(', ')}.${hint}`]);
}

/** On a cluster, an address counts as stale only if it still is at a second look. */
async function examine(source: Source, services: readonly Service[]): Promise<ServiceReport[]> {
  const { inventory, live } = source;
  const stale = new Set<string>();
  const reports = explainServices(inventory, services, (id) => Boolean(stale.add(id)));
  if (!live) return reports;
  if (stale.size > 0) await source.lookAgain();
  const present = services.flatMap((service) => inventory.cluster.service(service) ?? []);
  const unmatched = present.flatMap((service) => {
    const selector = inventory.selectorOf(service);
    return selector && inventory.cluster.podsMatching(service.namespace, selector).length === 0
      ? [selector]
      : [];
  });
  for (const selector of unmatched.slice(0, MAX_SEARCHES_ELSEWHERE)) await live.readPodsElsewhere(selector);
  return stale.size + unmatched.length > 0
    ? explainServices(inventory, present, (id) => stale.has(id))
    : reports;
}

function fullReport(report: ServiceReport): string[] {
  const ports = columns(
    report.ports.map(({ name, port, protocol, targetPort, ready }) => [
      name,
      `${port}/${protocol} → ${targetPort}`,
      report.managed ? styled(ready > 0 ? 'green' : 'red', `${ready} ready`) : '',
    ]),
  );
  const pods = columns(
    report.pods.map(({ name, standIn, addresses, node, state, serving, reason }) => [
      standIn ? `${name} (stand-in)` : name,
      addresses.join(','),
      standIn ? '' : node,
      styled(STYLES[state], serving && state === 'unready' ? 'serving' : state.replace('-', ' ')),
      reason,
    ]),
  );
  const branch = (label: string, lines: readonly string[]): Parameters<typeof tree>[0] => ({
    label: lines.length > 0 ? label : `${label}: none`,
    children: lines.map((line) => ({ label: line })),
  });
  const label = `${show(styled('bold', `Service ${keyOf(report)}`))}  ${show(report.selection)}`;
  const children = [branch('ports', ports), ...(report.managed ? [branch('pods', pods)] : [])];
  const findings = report.findings.length > 0 ? report.findings.flatMap(findingLines) : ['No findings.'];
  return [...tree({ label, children }), '', ...findings];
}

function findingLines({ severity, code, message, fix }: Finding): string[] {
  return [
    show(styled(STYLES[severity], `${severity}: ${code}`)),
    `  ${show(message)}`,
    `  ${show(styled('dim', 'fix:'))} ${show(fix)}`,
  ];
}
