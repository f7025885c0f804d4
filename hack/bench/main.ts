// `npm run bench`: endpointer and kube-controller-manager in turn, on the same restored cluster. Linux only.
import { ok } from 'node:assert';
import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { type ControlPlane, UNLIMITED } from '../lab/control-plane.ts';
import { Controller } from '../lab/endpointer.ts';
import { cleanUpOnSignals, range } from '../lab/process.ts';
import { kubernetesVersion } from '../programs.ts';
import { type Bar, drawChart } from './chart.ts';
import { measureFailOver, SIGNALS } from './fail-over.ts';
import { quantile, watchSteal } from './gauges.ts';
import { type Figures, measure } from './measure.ts';
import { type Shape, SHAPES } from './shapes.ts';
import { snapshotOf } from './snapshot.ts';

const { values: flags } = parseArgs({
  options: {
    runs: { type: 'string', default: '3' },
    shapes: { type: 'string', default: 'dense,spread,giant' },
    /** Leaves out stock, its default rate limit and fail-over: for tuning. */
    'only-endpointer': { type: 'boolean' },
    'no-extras': { type: 'boolean' },
    /** A folder for V8's CPU profiles of endpointer. */
    profile: { type: 'string' },
    chart: { type: 'string' },
  },
});
const runs = Number(flags.runs);
const shapes = SHAPES.filter(({ name }) => flags.shapes.split(',').includes(name));
ok(
  runs >= 1 && shapes.length === flags.shapes.split(',').length,
  'expected --runs of 1 or more, and --shapes from dense,spread,giant',
);
const withExtras = !flags['only-endpointer'] && !flags['no-extras'];
cleanUpOnSignals();

const MAX_STEAL_PERCENT = 3;
const MEASURES: [keyof Figures, string, string][] = [
  ['cpuMs', 'CPU a change', 'ms'],
  ['rssMiB', 'peak RSS', 'MiB'],
  ['coldStartS', 'cold start', 's'],
  ['latencyMs', 'median latency', 'ms'],
  ['latencyP99Ms', '99th percentile', 'ms'],
  ['apiCpuMs', 'API server CPU a change', 'ms'],
];
const nodeArgs = flags.profile ? ['--cpu-prof', `--cpu-prof-dir=${flags.profile}`] : [];
const CONTENDERS = {
  endpointer: async (plane: ControlPlane) =>
    new Controller(plane.kubeconfig, ['--scope', 'all', ...UNLIMITED], nodeArgs),
  stock: (plane: ControlPlane) => plane.startStock(),
  'stock, default rate limit': (plane: ControlPlane) => plane.startStock({ args: [] }),
};
type Contender = keyof typeof CONTENDERS;

/** A run from which other tenants of the host took CPU time measures them, so it is made again, twice at most. */
async function measureUndisturbed(shape: Shape, snapshot: string, contender: Contender) {
  for (let attempt = 1; ; attempt++) {
    const steal = watchSteal();
    const result = await measure(shape, snapshot, CONTENDERS[contender]);
    const percent = steal() * 100;
    if (percent <= MAX_STEAL_PERCENT) return result;
    console.error(
      `${shape.name}, ${contender}: ${percent.toFixed(1)}% of CPU time was stolen in attempt ${attempt}`,
    );
    if (attempt === 3) return result;
  }
}

const round = (value: number) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));
const cells = (figures: Figures) => MEASURES.map(([key, , unit]) => `${round(figures[key])} ${unit}`);
const row = (...texts: string[]) => `| ${texts.join(' | ')} |`;
const lines = [
  row('shape', 'controller', ...MEASURES.map(([, title]) => title)),
  row(...range(MEASURES.length + 2).map(() => '---')),
];
const bars: Bar[] = [];

for (const shape of shapes) {
  const snapshot = await snapshotOf(shape, console.error);
  const turns: Contender[] = range(runs).flatMap(() =>
    flags['only-endpointer'] ? ['endpointer'] : ['endpointer', 'stock'],
  );
  if (withExtras && shape.name === 'dense') turns.push('stock, default rate limit');
  const results = new Map<Contender, Figures[]>();
  let reference: string | undefined;
  for (const [index, contender] of turns.entries()) {
    const { figures, content } = await measureUndisturbed(shape, snapshot, contender);
    console.error(`${shape.name} ${index + 1}/${turns.length}, ${contender}: ${cells(figures).join(', ')}`);
    ok(
      content === (reference ??= content),
      `${contender} published something else than the first run of ${shape.name}`,
    );
    results.set(contender, [...(results.get(contender) ?? []), figures]);
  }
  const medians = new Map<Contender, Figures>();
  for (const [contender, all] of results) {
    const entries = MEASURES.map(([key]) => [
      key,
      quantile(
        all.map((figures) => figures[key]),
        0.5,
      ),
    ]);
    medians.set(contender, Object.fromEntries(entries));
    lines.push(row(shape.name, contender, ...cells(medians.get(contender)!)));
  }
  const [ours, stock] = [medians.get('endpointer')!, medians.get('stock')];
  if (!stock) continue;
  const ratios = MEASURES.map(([key, title]) => ({
    measure: title,
    shape: shape.name,
    ratio: ours[key] / stock[key],
  }));
  lines.push(
    row(shape.name, '**endpointer / stock**', ...ratios.map(({ ratio }) => `**${ratio.toFixed(2)}**`)),
  );
  bars.push(...ratios);
}

if (withExtras) {
  console.error('fail-over');
  const [, spread] = SHAPES;
  const seconds = await measureFailOver(spread, await snapshotOf(spread, console.error), runs);
  lines.push('', row('signal to the leader', 'median', 'worst'), row('---', '---', '---'));
  for (const signal of SIGNALS)
    lines.push(row(signal, ...[0.5, 1].map((q) => `${round(quantile(seconds[signal], q))} s`)));
}
console.log(
  `${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}, Kubernetes ${kubernetesVersion()}, medians of ${runs}\n`,
);
console.log(lines.join('\n'));
if (flags.chart) writeFileSync(flags.chart, drawChart(bars));
