import type { PodSummary } from '../lookups/pod-summary.ts';
import type { Format } from './flags.ts';
import { print, printData, show, styled } from './output.ts';
import type { Source } from './source.ts';

export interface Answer {
  readonly data: object;
  readonly lines: () => string[];
  /** One line a fact, free of layout, so that two answers can be compared under --watch. Default: all is reprinted. */
  readonly facts?: (() => string[]) | undefined;
  /** Why the exit code is 1. */
  readonly misses: readonly string[];
}

/** Changes come in bursts, and one answer to a burst is enough. */
const SETTLE_MS = 100;

/** Prints a lookup's answer once, or with --watch again whenever it changes. */
export async function lookUp(
  source: Source,
  flags: { output: string; watch?: boolean },
  ask: () => Answer,
): Promise<void> {
  const format = (['json', 'yaml'] as const).find((name) => name === (flags.output as Format));
  const dataOf = ({ data }: Answer): object => ({
    ...data,
    missing: source.inventory.gaps.labels('forbidden'),
  });
  const printWhole = (answer: Answer): void => {
    if (format) printData(dataOf(answer), format, flags.watch);
    else print(answer.lines());
    for (const miss of answer.misses) process.stderr.write(`${show(miss)}\n`);
  };
  if (!flags.watch || !source.live) {
    await source.read({ standIns: false });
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
  await source.live.watch(() => last && (timer ??= setTimeout(refresh, SETTLE_MS)));
  await source.remarkOnGaps();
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
