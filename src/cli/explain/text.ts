// Renders the result of `explain` as text.
import { type Finding, fullTitleOf, SEVERITIES, some } from '../../diagnose/finding.ts';
import type { ServiceReport } from '../../diagnose/report.ts';
import type { Explanation } from '../../diagnose/run-checks.ts';
import { groupBy } from '../../model/group.ts';
import { keyOf } from '../../model/objects.ts';
import { plural } from '../../runtime/text.ts';
import { columns, show, type Style, styled, type Tree, tree } from '../output.ts';

const STYLES: Readonly<Record<string, Style>> = {
  error: 'red',
  warning: 'yellow',
  note: 'cyan',
  ready: 'green',
  unready: 'yellow',
  unknown: 'yellow',
  'left-out': 'red',
  ok: 'green',
  failed: 'red',
  skipped: 'dim',
};
const MAX_HISTORY = 20;

/** The line for a Service without findings. `isPartial`: something that bears on the answer could not be checked. */
export function allClear(
  isPartial: boolean,
  flags: { from?: string; connect?: boolean },
  isOffline: boolean,
): string {
  const verdict = isPartial ? 'No findings in what could be checked.' : 'No findings.';
  if (flags.connect)
    return flags.from ? verdict : `${verdict} No client's own path was tried: add --from pod/NAME.`;
  return `${verdict} Objects do not show a closed port or a broken network: ${isOffline ? 'on a cluster, ' : ''}--connect tries them.`;
}

/** Each Service's tree, with all findings. */
export function details({ services, others }: Explanation, allClear: string): string[] {
  const reports = services.map((report) => [
    ...tree(treeOf(report)),
    '',
    ...(report.findings.length > 0 ? report.findings.flatMap(findingLines) : [allClear]),
  ]);
  return [...blocksBySubject(others), ...reports].flatMap((lines, index) =>
    index > 0 ? ['', ...lines] : lines,
  );
}

/** Lists only the errors and warnings, without a tree for each Service. */
export function overview({ services, others }: Explanation): string[] {
  const shown = new Set<Finding>();
  // A finding on a caller belongs to each Service that it calls, and is shown under the first.
  const isProblem = (finding: Finding): boolean =>
    finding.severity !== 'note' && !shown.has(finding) && Boolean(shown.add(finding));
  const blocks = [
    ...services.map((report) => block(`Service ${keyOf(report)}`, report.findings.filter(isProblem))),
    ...blocksBySubject(others.filter(isProblem)),
  ];
  return blocks.flatMap((lines) => (lines.length > 1 ? [...lines, ''] : []));
}

export function tally(services: number, findings: readonly Finding[]): string {
  const counts = SEVERITIES.map((wanted) =>
    plural(findings.filter(({ severity }) => severity === wanted).length, wanted),
  );
  const hint = services > 0 && findings.length > 0 ? ' Name a Service to see its pods and notes.' : '';
  return `${plural(services, 'Service')} checked: ${counts.join(', ')}.${hint}`;
}

function blocksBySubject(findings: readonly Finding[]): string[][] {
  return [...groupBy(findings, ({ subject }) => fullTitleOf(subject))].map(([title, group]) =>
    block(title, group),
  );
}

function block(title: string, findings: readonly Finding[]): string[] {
  return [show(styled('bold', title)), ...findings.flatMap(findingLines)];
}

function findingLines({ severity, code, message, fix, file, line, template }: Finding): string[] {
  const place = file
    ? `  ${show(styled('dim', `${file}:${line}${template ? `, from ${template}` : ''}`))}`
    : '';
  return [
    show(styled(STYLES[severity], `${severity}: ${code}`)) + place,
    `  ${show(message)}`,
    `  ${show(styled('dim', 'fix:'))} ${show(fix)}`,
  ];
}

function treeOf(report: ServiceReport): Tree {
  const branch = (label: string, lines: readonly string[]): Tree => ({
    label: lines.length > 0 ? label : `${label}: none`,
    children: lines.map((line) => ({ label: line })),
  });
  const unlessEmpty = (label: string, lines: readonly string[]): Tree[] =>
    lines.length > 0 ? [branch(label, lines)] : [];
  const callers = report.callers.map(({ via, port, ...caller }) => [
    fullTitleOf(caller),
    via,
    port === undefined ? '' : `→ ${port}`,
  ]);
  const policies = report.policies.map(({ name, admits }) => [
    name,
    `admits ${admits.join('; ') || 'nothing'}`,
  ]);
  const published = report.published?.map(({ address, ports, ready, source }) => [
    address,
    ports.join(','),
    styled(ready ? 'green' : 'yellow', ready ? 'ready' : 'unready'),
    source,
  ]);
  return {
    label: `${show(styled('bold', `Service ${keyOf(report)}`))}  ${show(report.selection)}`,
    children: [
      ...unlessEmpty('callers', columns(callers)),
      branch('ports', portLines(report)),
      ...unlessEmpty('network policies', columns(policies)),
      ...(report.managed
        ? [branch(report.pods.some(({ name }) => name.includes('/')) ? 'backends' : 'pods', podLines(report))]
        : []),
      ...(published ? [branch('published', columns(published))] : []),
      ...unlessEmpty('steps', stepLines(report)),
      ...unlessEmpty('history', historyLines(report)),
    ],
  };
}

/** Steps that differ only in their target share a line. */
function stepLines({ steps = [] }: ServiceReport): string[] {
  const groups = [...groupBy(steps, ({ step, result, detail }) => [step, result, detail].join()).values()];
  const firstBroken = groups.find(([{ result }]) => result === 'failed');
  return columns(
    groups.map((group) => {
      const [{ step, result, detail }] = group;
      const targets = some(
        group.map(({ target }) => target),
        2,
      );
      return [
        styled('red', group === firstBroken ? '>' : ''),
        styled(STYLES[result], result),
        step,
        targets,
        detail,
      ];
    }),
  );
}

function historyLines({ history }: ServiceReport): string[] {
  const rows = history
    .slice(-MAX_HISTORY)
    .map(({ time, reason, message, count }) => [
      styled('dim', time),
      count > 1 ? `${reason} (${count} times)` : reason,
      message,
    ]);
  const earlier = history.length - rows.length;
  return [
    ...(earlier > 0 ? [show(styled('dim', `${earlier} earlier, which -o json lists`))] : []),
    ...columns(rows),
  ];
}

function portLines({ ports, pods, managed, findings }: ServiceReport): string[] {
  const unknown = pods.filter(({ state }) => state === 'unknown').length;
  const isBehind = findings.some(({ code }) => code === 'not-published');
  return columns(
    ports.map(({ name, port, protocol, targetPort, ready, published }) => [
      name,
      `${port}/${protocol}${managed ? ` → ${targetPort}` : ''}`,
      managed
        ? styled(ready > 0 ? 'green' : 'red', `${ready} ready${unknown > 0 ? `, ${unknown} unknown` : ''}`)
        : '',
      isBehind ? styled('red', `${published} published`) : '',
    ]),
  );
}

function podLines({ pods }: ServiceReport): string[] {
  return columns(
    pods.map(({ name, standIn, addresses, node, state, serving, withheld, reason }) => [
      standIn ? `${name} (stand-in)` : name,
      addresses.join(','),
      standIn ? '' : node,
      withheld
        ? styled('dim', 'withheld')
        : styled(STYLES[state], serving && state === 'unready' ? 'serving' : state.replace('-', ' ')),
      reason,
    ]),
  );
}
