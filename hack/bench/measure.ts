import { ok } from 'node:assert';
import { Caches } from '../../src/cluster/caches.ts';
import { ENDPOINTS, SLICES } from '../../src/cluster/resources.ts';
import { Store } from '../../src/indexes/store.ts';
import { Api } from '../../src/kube/client/api.ts';
import { findContext } from '../../src/kube/client/kubeconfig.ts';
import { Transport } from '../../src/kube/client/transport.ts';
import type { Resource } from '../../src/kube/resource.ts';
import type { Published } from '../../src/model/objects.ts';
import { addressesOf } from '../../src/model/published.ts';
import { systemClock } from '../../src/runtime/clock.ts';
import { createLogger } from '../../src/runtime/logger.ts';
import { ControlPlane } from '../lab/control-plane.ts';
import { publishedContent } from '../lab/oracle.ts';
import { eventually, type Process, sleep } from '../lab/process.ts';
import { cpuMsOf, peakRssOf, quantile } from './gauges.ts';
import { conditions, podId, type Shape } from './shapes.ts';

export interface Figures {
  cpuMs: number;
  rssMiB: number;
  coldStartS: number;
  latencyMs: number;
  latencyP99Ms: number;
  apiCpuMs: number;
}

const FLIPS = 1000;
const FLIP_EVERY_MS = 20;
const LONGEST_WAIT_MS = 300_000;

async function untilQuiet(...processes: Process[]) {
  const total = () => processes.reduce((sum, one) => sum + cpuMsOf(one.child.pid!), 0);
  await eventually(async () => {
    const before = total();
    await sleep(1000);
    return total() - before < 100;
  }, LONGEST_WAIT_MS);
}

/** Watches in protobuf, which takes far less of the shared cores than JSON would. */
async function observe<T extends Published>(transport: Transport, resource: Resource<T>) {
  const store = new Store<T>();
  const connection = { api: new Api(transport), clock: systemClock, log: createLogger('error', 'text') };
  const cache = new Caches(connection).start(resource, {}, store, 'all');
  const tally = { addresses: 0 };
  store.subscribe(
    (before, after) =>
      (tally.addresses +=
        (after ? addressesOf(after).length : 0) - (before ? addressesOf(before).length : 0)),
  );
  await cache.synced;
  return { store, cache, tally };
}

/** One cold start and one stretch of churn, on a freshly restored cluster. */
export async function measure(
  shape: Shape,
  snapshot: string,
  launch: (plane: ControlPlane) => Promise<Process>,
) {
  const plane = await ControlPlane.start({ restore: snapshot });
  const transport = new Transport(findContext({ kubeconfig: plane.kubeconfig }));
  const [slices, endpoints] = [await observe(transport, SLICES), await observe(transport, ENDPOINTS)];
  await untilQuiet(plane.apiServer);

  const launched = performance.now();
  const contender = await launch(plane);
  let isFinished = false;
  void contender.exited.then(() =>
    ok(isFinished, `the controller has exited:\n${contender.stderr.slice(-2000)}`),
  );
  const inEndpoints = Math.min(shape.pods, shape.services * 1000);
  await eventually(
    () => slices.tally.addresses === shape.pods && endpoints.tally.addresses === inEndpoints,
    LONGEST_WAIT_MS,
    10,
  );
  const coldStartS = (performance.now() - launched) / 1000;
  endpoints.cache.stop();
  await untilQuiet(plane.apiServer, contender);

  const sentAt = new Map<string, number>();
  const latencies: number[] = [];
  slices.store.subscribe((_, slice) => {
    for (const { target, ready } of slice?.endpoints ?? []) {
      const podName = target!.name;
      const sent = ready ? undefined : sentAt.get(podName);
      if (sent !== undefined && sentAt.delete(podName)) latencies.push(performance.now() - sent);
    }
  });
  const [cpuBefore, apiCpuBefore, churnStart] = [
    cpuMsOf(contender.child.pid!),
    cpuMsOf(plane.apiServer.child.pid!),
    performance.now(),
  ];
  const patches = [];
  for (let flip = 0; flip < FLIPS; flip++) {
    await sleep(Math.max(0, churnStart + flip * FLIP_EVERY_MS - performance.now()));
    // A prime stride visits distinct pods all over the cluster.
    const metadata = podId(shape, (flip * 7919) % shape.pods);
    sentAt.set(metadata.name, performance.now());
    const status = { conditions: conditions(false, new Date().toISOString()) };
    patches.push(plane.kube.patch({ kind: 'Pod', metadata }, { status }));
  }
  await Promise.all(patches);
  await eventually(() => latencies.length === FLIPS, LONGEST_WAIT_MS);
  await untilQuiet(plane.apiServer, contender);

  const figures: Figures = {
    cpuMs: (cpuMsOf(contender.child.pid!) - cpuBefore) / FLIPS,
    rssMiB: peakRssOf(contender.child.pid!),
    coldStartS,
    latencyMs: quantile(latencies, 0.5),
    latencyP99Ms: quantile(latencies, 0.99),
    apiCpuMs: (cpuMsOf(plane.apiServer.child.pid!) - apiCpuBefore) / FLIPS,
  };
  // At its default rate limit, stock can still owe Endpoints when all looks quiet.
  let content = '';
  await eventually(
    async () => content === (content = JSON.stringify(await publishedContent(plane.kube))),
    LONGEST_WAIT_MS,
    0,
  );
  isFinished = true;
  await contender.stop('SIGTERM');
  slices.cache.stop();
  transport.close();
  await plane.stop();
  return { figures, content };
}
