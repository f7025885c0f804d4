// `npm run bench:databases`: how soon a promotion reaches the slice, and what it costs to ask many databases.
import { ENGINES, startServers } from '../databases/engines.ts';
import { enterSeal } from '../databases/sealed.ts';
import { PASSWORD, type Replicated } from '../databases/server.ts';
import type { Json } from '../lab/client.ts';
import { ControlPlane } from '../lab/control-plane.ts';
import { Controller } from '../lab/endpointer.ts';
import { createNodes } from '../lab/history.ts';
import { namespace, pod, service } from '../lab/objects.ts';
import { eventually, inParallel, range, sleep } from '../lab/process.ts';
import { cpuMsOf, peakRssOf, quantile } from './gauges.ts';
import { printMachine, printTable } from './report.ts';

const ROUNDS = 12;
const SERVICES = 200;
const WINDOW_MS = 20_000;

/** What happens to the old primary before its successor is promoted, and how it comes back. */
const EVENTS: Record<string, (old: Replicated) => Promise<() => Promise<unknown>>> = {
  killed: async (old) => (await old.kill(), () => old.start()),
  'frozen 2 s earlier': (old) => freeze(old, 2000),
  'frozen at that moment': (old) => freeze(old, 0),
};

async function freeze(server: Replicated, forMs: number) {
  server.signal('SIGSTOP');
  await sleep(forMs);
  return async () => server.signal('SIGCONT');
}

await enterSeal();
await printMachine();
const plane = await ControlPlane.start();
const { kube } = plane;
await createNodes(kube);

async function createServices(place: string, count: number, servers: Replicated[], ours: Json) {
  await kube.create(namespace(place));
  await kube.create({
    kind: 'Secret',
    metadata: { namespace: place, name: 'db' },
    stringData: { password: PASSWORD },
  });
  await inParallel(range(count), 4, async (n) => {
    const labels = { app: `db-${n}` };
    for (const [m, { ip }] of servers.entries())
      await kube.create(pod(place, `db-${n}-${m}`, { ips: [ip], labels }));
    await kube.create(service(place, `db-${n}`, { ours: { ...ours, selector: `app=db-${n}` } }));
  });
  const controller = new Controller(plane.kubeconfig, [
    '-n',
    place,
    `--allow-secret=${place}/db`,
    '--leader-elect=false',
  ]);
  await eventually(
    async () =>
      (await kube.list('EndpointSlice', place)).filter(({ endpoints }) => endpoints?.length).length === count,
    60_000,
    1000,
  );
  return controller;
}

async function costOf(place: string, servers: Replicated[], ours: Json) {
  const controller = await createServices(place, SERVICES, servers, ours);
  const pid = controller.child.pid!;
  await sleep(10_000);
  const asked = () => controller.metric('endpointer_probes_total');
  const [askedBefore, cpuBefore] = [await asked(), cpuMsOf(pid)];
  await sleep(WINDOW_MS);
  const [cores, questions] = [(cpuMsOf(pid) - cpuBefore) / WINDOW_MS, (await asked()) - askedBefore];
  const cells = [
    Math.round((questions / WINDOW_MS) * 1000),
    cores.toFixed(3),
    `${Math.round(peakRssOf(pid))} MiB`,
  ];
  await controller.stop();
  return cells.map(String);
}

/** The time runs from sending the promotion to a watch of the slices showing the new primary. */
async function promotionTimes(place: string, servers: Replicated[], ours: Json) {
  const controller = await createServices(place, 1, servers, ours);
  let onSlice: (ip: string | undefined) => void = () => undefined;
  const stop = await kube.watch('EndpointSlice', place, (_, { endpoints }) =>
    onSlice(endpoints?.[0]?.addresses[0]),
  );
  const cells = [];
  let [primary, replica] = servers;
  for (const event of Object.values(EVENTS)) {
    const times: number[] = [];
    for (; times.length < ROUNDS; [primary, replica] = [replica, primary]) {
      await sleep(1500 + Math.random() * 1000);
      const bringBack = await event(primary);
      const [promoted, { ip }] = [performance.now(), replica];
      const seen = new Promise<number>(
        (resolve) => (onSlice = (now) => now === ip && resolve(performance.now())),
      );
      await replica.promote();
      times.push((await seen) - promoted);
      await bringBack();
      await primary.follow(replica);
    }
    cells.push([0.5, 1].map((q) => `${Math.round(quantile(times, q))} ms`).join(', '));
  }
  stop();
  await controller.stop();
  return cells;
}

const [costs, times]: string[][][] = [[], []];
for (const engine of ENGINES.filter(({ name }) => ['Redis', 'PostgreSQL', 'MariaDB'].includes(name))) {
  const { name, protocol, port } = engine;
  const servers = await startServers(engine, 1 + times.length, 3);
  const ours = { active: `${protocol}:${port}`, 'probe-options': 'user=endpointer,password=db/password' };
  if (costs.length === 0)
    costs.push(['`sticky`, which asks nobody', ...(await costOf('sticky', servers, { active: 'sticky' }))]);
  costs.push([name, ...(await costOf(`many-${protocol}`, servers, ours))]);
  times.push([name, ...(await promotionTimes(`one-${protocol}`, servers.slice(0, 2), ours))]);
  for (const server of servers) await server.kill();
}
printTable([`${SERVICES} Services of 3 pods`, 'questions a second', 'cores', 'peak RSS'], costs);
printTable(
  [
    'from a promotion to the slice',
    ...Object.keys(EVENTS).map((event) => `old primary ${event}: median, worst`),
  ],
  times,
);
await plane.stop();
