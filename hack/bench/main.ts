// `npm run bench`: endpointer and kube-controller-manager in turn, on the same restored cluster. Linux only.
import { ok } from 'node:assert';
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { UNLIMITED } from '../lab/plane-access.ts';
import { Controller } from '../lab/endpointer.ts';
import { cleanUpOnSignals, range } from '../lab/process.ts';
import { Arena, type Launch } from './arena.ts';
import { type Bar, drawChart } from './chart.ts';
import { measureFailOver, SIGNALS } from './fail-over.ts';
import { cpuMsOf, peakRssOf, quantile, watchSteal } from './gauges.ts';
import { printMachine, printTable, round } from './report.ts';
import { type Shape, SHAPES } from './shapes.ts';

const PARTS = { steady, limit, burst, size, 'fail-over': failOver };
const { values: flags } = parseArgs({
  options: {
    parts: { type: 'string', default: Object.keys(PARTS).join() },
    runs: { type: 'string', default: '3' },
    shapes: { type: 'string', default: 'dense,spread,giant' },
    /** For tuning. */
    'only-endpointer': { type: 'boolean' },
    /** A folder for V8's CPU profiles of endpointer. */
    profile: { type: 'string' },
    chart: { type: 'string' },
  },
});
const runs = Number(flags.runs);
const shapes = SHAPES.filter(({ name }) => flags.shapes.split(',').includes(name));
const parts = Object.entries(PARTS).filter(([name]) => flags.parts.split(',').includes(name));
ok(
  runs >= 1 &&
    shapes.length === flags.shapes.split(',').length &&
    parts.length === flags.parts.split(',').length,
  `expected --runs of 1 or more, --shapes from dense,spread,giant and --parts from ${Object.keys(PARTS)}`,
);

const MAX_STEAL_PERCENT = 3;
/** Changes a second. Both contenders keep up with the first on every shape. */
const [CALM, BUSY] = [15, 50];
const RATES = [25, 50, 75, 100, 125, 150, 200, 300];
const MEASURES = [
  ['cpuMs', 'CPU a change', 'ms'],
  ['rssMiB', 'peak RSS', 'MiB'],
  ['coldStartS', 'cold start', 's'],
  ['coldCpuS', 'CPU of a cold start', 's'],
  ['medianMs', 'median latency', 'ms'],
  ['p99Ms', '99th percentile', 'ms'],
  ['apiCpuMs', 'API server CPU a change', 'ms'],
] as const;
type Figures = Record<(typeof MEASURES)[number][0], number>;

const nodeArgs = flags.profile ? ['--cpu-prof', `--cpu-prof-dir=${flags.profile}`] : [];
const CONTENDERS: Record<string, (args: string[]) => Launch> = {
  endpointer: (args) => (plane) => new Controller(plane.kubeconfig, ['--scope=all', ...args], nodeArgs),
  stock: (args) => (plane) => plane.startStock({ args }),
};
const names = flags['only-endpointer'] ? ['endpointer'] : Object.keys(CONTENDERS);

/** A run from which other tenants of the host took CPU time measures them, so it is made again, twice at most. */
async function undisturbed<T>(shape: Shape, name: string, measure: (arena: Arena) => Promise<T>) {
  for (let attempt = 1; ; attempt++) {
    const arena = await Arena.start(shape);
    const steal = watchSteal();
    const result = await measure(arena);
    const percent = steal() * 100;
    await arena.close();
    console.error(
      `${shape.name}, ${name}: ${JSON.stringify(result, (_, value) => (typeof value === 'number' ? Number(round(value)) : value))}, ${percent.toFixed(1)}% stolen`,
    );
    if (percent <= MAX_STEAL_PERCENT || attempt === 3) return result;
  }
}

async function steady() {
  const [rows, bars]: [string[][], Bar[]] = [[], []];
  for (const shape of shapes) {
    const results = names.map((): Figures[] => []);
    let reference: string | undefined;
    for (const [index, name] of range(runs).flatMap(() => [...names.entries()])) {
      const figures = await undisturbed(shape, name, async (arena) => {
        const coldStartS = await arena.launch(CONTENDERS[name](UNLIMITED));
        const coldCpuS = cpuMsOf(arena.pid) / 1000;
        const { cpuMs, apiCpuMs } = await arena.churn(BUSY, 1000);
        const { medianMs, p99Ms } = await arena.churn(CALM, 300);
        const rssMiB = peakRssOf(arena.pid);
        const content = await arena.content();
        ok(content === (reference ??= content), `${name} published something else than the first run`);
        return { cpuMs, rssMiB, coldStartS, coldCpuS, medianMs, p99Ms, apiCpuMs };
      });
      results[index].push(figures);
    }
    const medians = results.map((all) =>
      MEASURES.map(([key]) =>
        quantile(
          all.map((figures) => figures[key]),
          0.5,
        ),
      ),
    );
    for (const [index, values] of medians.entries())
      rows.push([
        shape.name,
        names[index],
        ...values.map((value, at) => `${round(value)} ${MEASURES[at][2]}`),
      ]);
    const [ours, stock] = medians;
    if (!stock) continue;
    const ratios = MEASURES.map(([, measure], at) => ({
      measure,
      shape: shape.name,
      ratio: ours[at] / stock[at],
    }));
    rows.push([
      shape.name,
      '**endpointer / stock**',
      ...ratios.map(({ ratio }) => `**${ratio.toFixed(2)}**`),
    ]);
    bars.push(...ratios);
  }
  printTable(['shape', 'controller', ...MEASURES.map(([, title]) => title)], rows);
  if (flags.chart) writeFileSync(flags.chart, drawChart(bars));
}

/** The highest rate that is held for ten seconds with a 99th percentile under one. */
async function limit() {
  const highest = async (arena: Arena, name: string) => {
    await arena.launch(CONTENDERS[name](UNLIMITED));
    let held = `under ${RATES[0]}`;
    for (const rate of RATES) {
      if ((await arena.churn(rate, 10 * rate)).p99Ms >= 1000) break;
      held = String(rate);
    }
    return held;
  };
  const rows = [];
  for (const shape of shapes) {
    const row = [shape.name];
    for (const name of names) row.push(await undisturbed(shape, name, (arena) => highest(arena, name)));
    rows.push(row);
  }
  printTable(['changes a second', ...names], rows);
}

/** With default settings, and everything published before. */
async function burst() {
  const rows = [];
  for (const shape of shapes) {
    for (const name of names) {
      const { patchedS, withdrawnS } = await undisturbed(shape, name, async (arena) => {
        await arena.launch(CONTENDERS.endpointer([...UNLIMITED, '--leader-elect=false']));
        await arena.dismiss();
        await arena.launch(CONTENDERS[name]([]));
        return arena.burst();
      });
      rows.push([shape.name, name, `${round(patchedS)} s`, `${round(withdrawnS)} s`]);
    }
  }
  printTable(['shape', 'controller', 'all pods are patched', 'no slice has them ready'], rows);
}

/** One Service, of few pods and of many. */
async function size() {
  const rows = [];
  for (const shape of [{ name: 'hundred', pods: 100, services: 1, namespaces: 1 }, SHAPES[2]]) {
    const { cpuMs, medianMs } = await undisturbed(shape, 'endpointer', async (arena) => {
      await arena.launch(CONTENDERS.endpointer(UNLIMITED));
      // The small one's start has not warmed up the compiler.
      await arena.churn(BUSY, 500);
      return arena.churn(BUSY, 1000);
    });
    rows.push([shape.pods.toLocaleString('en'), `${round(cpuMs)} ms`, `${round(medianMs)} ms`]);
  }
  printTable(['pods in the Service', 'CPU a change', 'median latency'], rows);
}

async function failOver() {
  const seconds = await measureFailOver(SHAPES[1], runs);
  printTable(
    ['signal to the leader', 'median', 'worst'],
    SIGNALS.map((signal) => [signal, ...[0.5, 1].map((q) => `${round(quantile(seconds[signal], q))} s`)]),
  );
}

cleanUpOnSignals();
await printMachine();
for (const [, part] of parts) await part();
