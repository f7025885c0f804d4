// `npm run soak -- --minutes 20 --seed 1 --scope all`: the chaos test at length, with a check for leaks.
import { ok } from 'node:assert';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { cleanUpOnSignals, eventually, sleep } from './lab/process.ts';
import { Trial } from './lab/trial.ts';

const { values } = parseArgs({
  options: {
    minutes: { type: 'string', default: '20' },
    seed: { type: 'string', default: '1' },
    scope: { type: 'string', default: 'all' },
  },
});
const [minutes, seed, scope] = [Number(values.minutes), Number(values.seed), values.scope];
ok(minutes > 0 && Number.isInteger(seed), 'expected --minutes above 0 and a whole --seed');
ok(scope === 'all' || scope === 'annotated', 'expected --scope all or annotated');
cleanUpOnSignals();

const probe = fileURLToPath(new URL('lab/heap-probe.js', import.meta.url));
const trial = await Trial.start(scope, seed, ['--expose-gc', '--import', probe]);
const { chaos } = trial;
process.on('exit', (code) => {
  for (const { stderr } of code === 1 ? chaos.replicas : [])
    console.error(`A replica's log:\n${stderr.slice(-6000)}`);
});

async function sampleLeader() {
  const replica = chaos.replicas.find(({ isLeading }) => isLeading) ?? chaos.replicas[0];
  const before = replica.stdout.length;
  replica.child.kill('SIGUSR2');
  await eventually(() => replica.stdout.length > before);
  return JSON.parse(replica.stdout.slice(before)) as Record<
    'dataMiB' | 'codeMiB' | 'timers' | 'sockets',
    number
  >;
}

const atStart = await sampleLeader();

// Leaders are killed in the first half only. After that, both processes live long enough to show a leak.
const started = performance.now();
const progress = () => (performance.now() - started) / (minutes * 60_000);
const samples: (typeof atStart)[] = [];
while (progress() < 1) {
  await trial.round({ steps: 20, deposes: progress() < 0.5 });
  await chaos.settle();
  const now = await sampleLeader();
  if (progress() > 0.6) samples.push(now);
  console.log(`${(progress() * minutes).toFixed(1)} min: ${JSON.stringify({ ...trial.counts, ...now })}`);
}

await trial.rest();
await trial.endPolling();
// An object that someone else changed or deleted holds a timer for a minute, so only a quiet leader shows a leak.
await sleep(75_000);
const atEnd = await sampleLeader();
await trial.finish();
await trial.close();
console.log('Every promise held.');

console.log(`timers: ${atStart.timers} at the start, ${atEnd.timers} at the end`);
// Each Lease that Services name has a timer, and each namespace's watch of them has one.
ok(atEnd.timers <= atStart.timers + 8, 'timers are left over');
const half = Math.floor(samples.length / 2);
ok(half >= 2, 'too short a run to judge growth; give it 4 minutes or more');
for (const [measure, slack] of [
  ['dataMiB', 1],
  ['sockets', 15],
] as const) {
  const mean = (part: typeof samples) => part.reduce((sum, one) => sum + one[measure], 0) / part.length;
  const [early, late] = [mean(samples.slice(0, half)), mean(samples.slice(half))];
  console.log(`${measure}: ${early.toFixed(1)} in the fourth fifth, ${late.toFixed(1)} in the last`);
  ok(late <= early + slack, `${measure} grows`);
}
