// `npm run bench:explain`: how long a person waits for `explain`, from the start of the process to its end.
import { ControlPlane } from '../lab/control-plane.ts';
import { BIN, Controller } from '../lab/endpointer.ts';
import { service } from '../lab/objects.ts';
import { cleanUpOnSignals, eventually, range, run } from '../lab/process.ts';
import { SHAPES } from './shapes.ts';
import { snapshotOf } from './snapshot.ts';

const RUNS = 7;

async function medianSeconds(args: string[], expected: RegExp, input?: string) {
  const times = [];
  for (let count = 0; count < RUNS; count++) {
    const start = performance.now();
    const { stdout, stderr } = await run(process.execPath, [BIN, 'explain', ...args], { input });
    times.push((performance.now() - start) / 1000);
    if (!expected.test(stdout))
      throw new Error(`explain ${args.join(' ')} printed: ${stderr}${stdout.slice(-500)}`);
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

cleanUpOnSignals();
for (const count of [2_000, 8_000]) {
  const time = await medianSeconds(['-f', '-'], new RegExp(`checked: ${count} errors`), nearMisses(count));
  console.log(`${count} near misses in manifests: ${time}`);
}

for (const shape of SHAPES) {
  const plane = await ControlPlane.start({ restore: await snapshotOf(shape) });
  const cluster = [`--kubeconfig=${plane.kubeconfig}`, '--namespace=bench-0'];
  const controller = new Controller(plane.kubeconfig, ['--scope=all', '--leader-elect=false']);
  await eventually(() => controller.idle(), 300_000);
  await controller.stop();
  console.log(
    `${shape.name}, a healthy Service: ${await medianSeconds(['app-0', ...cluster], / [1-9]\d* ready/)}`,
  );
  await plane.kube.create(service('bench-0', 'typo', { spec: { selector: { app: 'app-O' } } }));
  console.log(
    `${shape.name}, one that selects nothing: ${await medianSeconds(['typo', ...cluster], /no-matching-pods/)}`,
  );
  await plane.stop();
}
