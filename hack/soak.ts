// `npm run soak -- --minutes 20 --seed 1`: random changes under random faults, checked against stock.
import { deepStrictEqual, ok } from 'node:assert';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { Chaos, Sentinels } from './lab/chaos.ts';
import { ControlPlane } from './lab/control-plane.ts';
import { createNodes, History } from './lab/history.ts';
import { namespace } from './lab/objects.ts';
import { compareWithStock } from './lab/oracle.ts';
import { cleanUpOnSignals, eventually, sleep } from './lab/process.ts';
import { Random } from './lab/random.ts';

const { values } = parseArgs({
  options: { minutes: { type: 'string', default: '20' }, seed: { type: 'string', default: '1' } },
});
const [minutes, seed] = [Number(values.minutes), Number(values.seed)];
ok(minutes > 0 && Number.isInteger(seed), 'expected --minutes above 0 and a whole --seed');
cleanUpOnSignals();

const plane = await ControlPlane.start();
const { kube } = plane;
await createNodes(kube);
await kube.create(namespace('lasting'));
const namespaceController = await plane.startStock({ controllers: ['namespace-controller'] });
const probe = fileURLToPath(new URL('lab/heap-probe.js', import.meta.url));
const chaos = await Chaos.start(plane, new Random(seed), ['--expose-gc', '--import', probe]);
const sentinels = await Sentinels.start(kube, 'lasting');
const random = new Random(seed + 1);
const lasting = new History(kube, random, 'lasting');

async function sampleLeader() {
  const replica = chaos.replicas.find(({ isLeading }) => isLeading) ?? chaos.replicas[0];
  const before = replica.stdout.length;
  replica.child.kill('SIGUSR2');
  await eventually(() => replica.stdout.length > before);
  return JSON.parse(replica.stdout.slice(before)) as { heapMiB: number; timers: number; sockets: number };
}

const atStart = await sampleLeader();

// Leaders are killed in the first third only. After that, both processes live long enough to show a leak.
const started = performance.now();
const progress = () => (performance.now() - started) / (minutes * 60_000);
const samples: (typeof atStart)[] = [];
let [rounds, faults] = [0, 0];
while (progress() < 1) {
  const passing = namespace(`passing-${++rounds}`);
  await kube.create(passing);
  let playing = true;
  const histories = [lasting, new History(kube, random, passing.metadata.name)];
  const changes = (async () => {
    for (let step = 0; step < 100; step++, await sleep(150)) await histories[step % 2].play(10);
    playing = false;
  })();
  for (; playing; faults++) await (progress() < 1 / 3 && faults % 4 === 3 ? chaos.depose() : chaos.strike());
  await changes;
  await sentinels.add();
  await kube.call('DELETE', `/api/v1/namespaces/${passing.metadata.name}/pods?gracePeriodSeconds=0`);
  await kube.delete(passing);
  await chaos.settle();
  const now = await sampleLeader();
  if (progress() > 0.5) samples.push(now);
  console.log(
    `${(progress() * minutes).toFixed(1)} min: ${rounds * 1000} changes, ${faults} faults, leader ${JSON.stringify(now)}`,
  );
}

await eventually(
  async () => !(await kube.list('Namespace')).some(({ metadata }) => metadata.deletionTimestamp),
  120_000,
);
await chaos.settle();
// An object that someone else changed or deleted holds a timer for a minute, so only a quiet leader shows a leak.
await sleep(75_000);
const atEnd = await sampleLeader();
await chaos.stop();
await namespaceController.stop();
sentinels.stop();
deepStrictEqual(sentinels.withdrawals, []);
await compareWithStock(plane);
await plane.stop();
console.log('No healthy address was withdrawn, and stock publishes the same.');

console.log(`timers: ${atStart.timers} at the start, ${atEnd.timers} at the end`);
ok(atEnd.timers <= atStart.timers + 2, 'timers are left over');
const half = Math.floor(samples.length / 2);
ok(half >= 2, 'too short a run to judge growth; give it 4 minutes or more');
for (const [measure, slack] of [
  ['heapMiB', 3],
  ['sockets', 15],
] as const) {
  const mean = (part: typeof samples) => part.reduce((sum, one) => sum + one[measure], 0) / part.length;
  const [early, late] = [mean(samples.slice(0, half)), mean(samples.slice(half))];
  console.log(`${measure}: ${early.toFixed(1)} in the third quarter, ${late.toFixed(1)} in the last`);
  ok(late <= early + slack, `${measure} grows`);
}
