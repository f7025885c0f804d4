// `npm run bench:cli`: how long a person waits for `explain` and the lookups, from the start of the process to its end.
import { ControlPlane } from '../lab/control-plane.ts';
import { UNLIMITED } from '../lab/plane-access.ts';
import { BIN, Controller } from '../lab/endpointer.ts';
import { service } from '../lab/objects.ts';
import { cleanUpOnSignals, eventually, range, run } from '../lab/process.ts';
import { printMachine, printTable } from './report.ts';
import { SHAPES } from './shapes.ts';
import { snapshotOf } from './snapshot.ts';

const RUNS = 5;

async function medianSeconds(args: string[], expected: RegExp, input?: string) {
  const times = [];
  for (let count = 0; count < RUNS; count++) {
    const start = performance.now();
    const { stdout, stderr } = await run(process.execPath, [BIN, ...args], { input });
    times.push((performance.now() - start) / 1000);
    if (!expected.test(stdout + stderr))
      throw new Error(`${args.join(' ')} printed: ${stderr}${stdout.slice(-500)}`);
  }
  return `${times.sort((a, b) => a - b)[RUNS >> 1].toFixed(2)} s`;
}

/** Each Service misses its Deployment by one letter, and all share a label. */
function nearMisses(count: number) {
  const items = range(count).flatMap((index) => {
    const labels = { app: `shop-${index}-api`, tier: 'backend' };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'app' }] } };
    return [
      service('ns', `front-${index}`, { spec: { selector: { ...labels, app: `shop-${index}-apo` } } }),
      {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata: { namespace: 'ns', name: `shop-${index}` },
        spec: { template },
      },
    ];
  });
  return JSON.stringify({ kind: 'List', items });
}

const COMMANDS: [string, RegExp][] = [
  ['whois 10.100.0.7', /Pod +bench-/],
  ['whois 10.99.0.1', /Nothing has/],
  ['node node-0', /ready here/],
  ['explain -A', /0 errors/],
  ['explain app-0 -n bench-0', / [1-9]\d* ready/],
  ['explain typo -n bench-0', /no-matching-pods/],
];

cleanUpOnSignals();
await printMachine();
const rows = COMMANDS.map(([command]) => [`\`${command}\``]);
for (const shape of SHAPES) {
  const plane = await ControlPlane.start({ restore: await snapshotOf(shape) });
  const controller = new Controller(plane.kubeconfig, ['--scope=all', '--leader-elect=false', ...UNLIMITED]);
  await eventually(() => controller.idle(), 300_000);
  await controller.stop();
  for (const [index, [command, expected]] of COMMANDS.entries()) {
    if (command.includes('typo'))
      await plane.kube.create(service('bench-0', 'typo', { spec: { selector: { app: 'app-O' } } }));
    rows[index].push(
      await medianSeconds([...command.split(' '), `--kubeconfig=${plane.kubeconfig}`], expected),
    );
  }
  await plane.stop();
}
printTable(['command', ...SHAPES.map(({ name }) => name)], rows);

for (const count of [2_000, 8_000]) {
  const expected = new RegExp(`checked: ${count} errors`);
  console.log(
    `${count} near misses in manifests: ${await medianSeconds(['explain', '-f', '-'], expected, nearMisses(count))}`,
  );
}
