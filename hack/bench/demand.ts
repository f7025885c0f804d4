// `npm run bench:demand`: what the default scope costs, by how much of the cluster has opted in.
import { Controller } from '../lab/endpointer.ts';
import { cleanUpOnSignals, inParallel, range } from '../lab/process.ts';
import { Arena } from './arena.ts';
import { cpuMsOf, peakRssOf } from './gauges.ts';
import { printMachine, printTable, round } from './report.ts';
import { benchService, type Shape, SHAPES } from './shapes.ts';

const [, SPREAD] = SHAPES;
const ONE_OF_SPREAD: Shape = { name: 'small', pods: 100, services: 10, namespaces: 1 };
const NAMESPACES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [0, 1, 8, 32, 40, 100];

function optIn({ plane, shape }: Arena, index: number) {
  return plane.kube.patch(benchService(shape, index), {
    metadata: { annotations: { 'endpointer.dev/selector': `app=app-${index}` } },
    spec: { selector: null },
  });
}

/** Returns the seconds from opting one more Service in until its slice is there. */
async function timeOptIn(arena: Arena, index: number) {
  const { namespace, name } = benchService(arena.shape, index).metadata;
  const { promise, resolve } = Promise.withResolvers<number>();
  const stop = await arena.plane.kube.watch('EndpointSlice', namespace, (_, { metadata, endpoints }) => {
    if (metadata.name.startsWith(`${name}-`) && endpoints?.length > 0) resolve(performance.now());
  });
  const sent = performance.now();
  await optIn(arena, index);
  const seconds = ((await promise) - sent) / 1000;
  stop();
  return seconds;
}

async function measure(shape: Shape, namespaces: number) {
  const arena = await Arena.start(shape);
  const hasOptedIn = (index: number) => (index % shape.services) % shape.namespaces < namespaces;
  const services = range(shape.services).filter(hasOptedIn);
  await inParallel(services, 8, (index) => optIn(arena, index));
  await arena.launch(
    (plane) => new Controller(plane.kubeconfig, []),
    (services.length * shape.pods) / shape.services,
  );
  await (arena.contender as Controller).idle();
  await arena.rest();
  const [startCpuMs, startRssMiB] = [cpuMsOf(arena.pid), peakRssOf(arena.pid)];
  const row = [
    `${namespaces} of ${shape.namespaces}`,
    `${round(startCpuMs / 1000)} s`,
    `${round(startRssMiB)} MiB`,
  ];
  if (namespaces < shape.namespaces) {
    const { cpuMs } = await arena.churn(50, 2000, (index) => !hasOptedIn(index));
    row.push(`${cpuMs.toFixed(2)} ms`, `${round(await timeOptIn(arena, namespaces))} s`);
  } else row.push('', '');
  await arena.close();
  console.error(row.join(', '));
  return row;
}

cleanUpOnSignals();
await printMachine();
const rows = [await measure(ONE_OF_SPREAD, 1)];
for (const namespaces of NAMESPACES) rows.push(await measure(SPREAD, namespaces));
printTable(
  ['namespaces opted in', 'CPU to start', 'peak RSS', 'CPU a change elsewhere', 'one more opts in'],
  rows,
);
