import type { Input } from '../inventory/input.ts';
import type { ClusterReader } from '../inventory/reads/cluster-reader.ts';
import type { PodSummary } from '../lookups/pod-summary.ts';
import type { Format } from './flags.ts';
import { print, printData, remark, show, styled } from './output.ts';
import { remarkOnInput } from './remarks.ts';

export interface Answer {
  readonly data: object;
  readonly lines: () => string[];
  /** The answer as one line for each fact, so that --watch can print only the changes. Without it, all is reprinted. */
  readonly facts?: (() => string[]) | undefined;
  /** A sentence for each argument that was not found. Any makes the exit code 1. */
  readonly misses: readonly string[];
}

/** Changes come in bursts, so --watch waits this long before it answers again. */
const SETTLE_MS = 100;

/** Prints a lookup's answer once, or with --watch again whenever it changes. */
export async function lookUp(
  input: Input,
  flags: { output: string; watch?: boolean },
  read: (cluster: ClusterReader) => Promise<void>,
  ask: () => Answer,
): Promise<void> {
  const { inventory, cluster } = input;
  const format = (['json', 'yaml'] as const).find((name) => name === (flags.output as Format));
  const dataOf = ({ data }: Answer): object => ({ ...data, missing: inventory.gaps.labels('forbidden') });
  const printWhole = (answer: Answer): void => {
    if (format) printData(dataOf(answer), format, flags.watch);
    else print(answer.lines());
    for (const miss of answer.misses) remark(miss);
  };
  if (!flags.watch || !cluster) {
    if (cluster) await read(cluster);
    await remarkOnInput(input);
    const answer = ask();
    if (answer.misses.length > 0) process.exitCode = 1;
    return printWhole(answer);
  }

  let last: Answer | undefined;
  let timer: NodeJS.Timeout | undefined;
  const refresh = (): void => {
    timer = undefined;
    const [before, after] = [last, ask()];
    last = after;
    if (JSON.stringify(before?.data) === JSON.stringify(after.data)) return;
    if (format || !before?.facts || !after.facts) printWhole(after);
    else print(changedFacts(before.facts(), after.facts()));
  };
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(0));
  await cluster.watch(() => last && (timer ??= setTimeout(refresh, SETTLE_MS)));
  await remarkOnInput(input);
  refresh();
}

function changedFacts(before: readonly string[], after: readonly string[]): string[] {
  const only = (facts: readonly string[], others: ReadonlySet<string>): string[] =>
    facts.filter((fact) => !others.has(fact));
  return [
    ...only(before, new Set(after)).map((fact) => show(styled('red', `- ${fact}`))),
    ...only(after, new Set(before)).map((fact) => show(styled('green', `+ ${fact}`))),
  ];
}

export function asFact(row: readonly string[]): string {
  return row.filter(Boolean).join('  ');
}

/** Marks each Service that does not count the pod as ready. */
export function servicesLabel(traffic: PodSummary['traffic']): string {
  return traffic
    .map(({ service, state }) => (state === 'ready' ? service : `${service} (${state.replace('-', ' ')})`))
    .join(',');
}

export function ownerLabel({ kind, name, inferred }: PodSummary['owner']): string {
  return `${kind}/${name}${inferred ? ' (inferred)' : ''}`;
}
