import { ok } from 'node:assert';
import { ENDPOINTS, SLICES } from '../../src/cluster/resources.ts';
import { Caches } from '../../src/cluster/watches/caches.ts';
import { Store } from '../../src/indexes/store.ts';
import { Api } from '../../src/kube/client/api.ts';
import { findContext } from '../../src/kube/client/kubeconfig.ts';
import { Transport } from '../../src/kube/client/transport.ts';
import type { Resource } from '../../src/kube/resource.ts';
import type { Published, Slice } from '../../src/model/objects.ts';
import { addressesOf } from '../../src/model/published.ts';
import { systemClock } from '../../src/runtime/clock.ts';
import { createLogger } from '../../src/runtime/logger.ts';
import { ControlPlane } from '../lab/control-plane.ts';
import { publishedContent } from '../lab/oracle.ts';
import { eventually, inParallel, type Process, range, sleep } from '../lab/process.ts';
import { cpuMsOf, quantile, untilQuiet } from './gauges.ts';
import { conditions, podId, type Shape } from './shapes.ts';
import { snapshotOf } from './snapshot.ts';

export type Launch = (plane: ControlPlane) => Process | Promise<Process>;

const LONGEST_WAIT_MS = 600_000;

/** A freshly restored cluster, one contender in it, and what can be done to the two. */
export class Arena {
  readonly shape: Shape;
  readonly plane: ControlPlane;
  contender!: Process;
  readonly #transport: Transport;
  readonly #caches: Caches;
  readonly #slices = new Store<Slice>();
  readonly #unready = new Set<number>();
  /** By pod name: changes that no slice shows yet. */
  readonly #awaited = new Map<string, { ready: boolean; seen: () => void }>();
  #flips = 0;
  #mustRun = false;

  private constructor(shape: Shape, plane: ControlPlane) {
    this.shape = shape;
    this.plane = plane;
    this.#transport = new Transport(findContext({ kubeconfig: plane.kubeconfig }));
    this.#caches = new Caches({
      api: new Api(this.#transport),
      clock: systemClock,
      log: createLogger('error', 'text'),
    });
    this.#slices.subscribe((_, slice) => {
      for (const { target, ready } of slice?.endpoints ?? []) {
        const change = this.#awaited.get(target!.name);
        if (change?.ready === ready && this.#awaited.delete(target!.name)) change.seen();
      }
    });
  }

  static async start(shape: Shape) {
    const arena = new Arena(shape, await ControlPlane.start({ restore: await snapshotOf(shape) }));
    await arena.#observe(SLICES, arena.#slices).completion();
    await untilQuiet(arena.plane.apiServer);
    return arena;
  }

  get pid() {
    return this.contender.child.pid!;
  }

  /** Returns the seconds from the launch until both kinds list that many pods. */
  async launch(launch: Launch, pods = this.shape.pods) {
    const endpoints = new Store<Published>();
    const cache = this.#observe(ENDPOINTS, endpoints);
    const [inSlices, inEndpoints] = [tally(this.#slices), tally(endpoints)];
    await cache.completion();

    const launched = performance.now();
    const contender = (this.contender = await launch(this.plane));
    this.#mustRun = true;
    void contender.exited.then(() =>
      ok(!this.#mustRun, `the controller has exited:\n${contender.stderr.slice(-2000)}`),
    );
    const truncated = Math.min(pods, this.shape.services * 1000);
    await eventually(() => inSlices() === pods && inEndpoints() === truncated, LONGEST_WAIT_MS, 10);
    const seconds = (performance.now() - launched) / 1000;
    cache.stop();
    await this.rest();
    return seconds;
  }

  rest() {
    return untilQuiet(this.plane.apiServer, this.contender);
  }

  /** Turns distinct pods unready, or ready again, at a steady rate. With `among`, only those that no slice lists. */
  async churn(perSecond: number, count: number, among?: (index: number) => boolean) {
    const cpu = () => [this.pid, this.plane.apiServer.child.pid!].map(cpuMsOf);
    const [before, start] = [cpu(), performance.now()];
    const flips = [];
    for (const step of range(count)) {
      await sleep(Math.max(0, start + (step * 1000) / perSecond - performance.now()));
      let index;
      // A prime stride visits distinct pods all over the cluster.
      do index = (this.#flips++ * 7919) % this.shape.pods;
      while (among && !among(index));
      flips.push(this.#flip(index, !among));
    }
    const latencies = await Promise.all(flips.map(async ({ patched, seen }) => (await patched, seen)));
    await this.rest();
    const [cpuMs, apiCpuMs] = cpu().map((ms, index) => (ms - before[index]) / count);
    return { cpuMs, apiCpuMs, medianMs: quantile(latencies, 0.5), p99Ms: quantile(latencies, 0.99) };
  }

  /** Turns every third pod unready, as fast as the API server takes it. Both times run from the first patch. */
  async burst() {
    const start = performance.now();
    const sightings: Promise<number>[] = [];
    await inParallel(
      range(this.shape.pods).filter((index) => index % 3 === 0),
      32,
      (index) => {
        const { patched, seen } = this.#flip(index, true);
        sightings.push(seen);
        return patched;
      },
    );
    const patchedS = (performance.now() - start) / 1000;
    await Promise.all(sightings);
    return { patchedS, withdrawnS: (performance.now() - start) / 1000 };
  }

  /** What is published, once that has stopped changing. */
  async content() {
    let content = '';
    const read = async () => JSON.stringify(await publishedContent(this.plane.kube));
    await eventually(async () => content === (content = await read()), LONGEST_WAIT_MS, 0);
    return content;
  }

  async dismiss() {
    this.#mustRun = false;
    await this.contender.stop('SIGTERM');
  }

  async close() {
    await this.dismiss();
    this.#caches.stop();
    this.#transport.close();
    await this.plane.stop();
  }

  /** Watches in protobuf, which takes far less of the shared cores than JSON would. */
  #observe<T extends Published>(resource: Resource<T>, store: Store<T>) {
    return this.#caches.start(resource, {}, store, 'all');
  }

  /** `seen` resolves to the milliseconds from sending the patch to seeing it in a slice. */
  #flip(index: number, isPublished: boolean) {
    const metadata = podId(this.shape, index);
    const ready = this.#unready.delete(index);
    if (!ready) this.#unready.add(index);
    const sent = performance.now();
    const seen = new Promise<number>((resolve) =>
      isPublished
        ? this.#awaited.set(metadata.name, { ready, seen: () => resolve(performance.now() - sent) })
        : resolve(0),
    );
    const status = { conditions: conditions(ready, new Date().toISOString()) };
    return { patched: this.plane.kube.patch({ kind: 'Pod', metadata }, { status }), seen };
  }
}

/** Returns what tells the number of addresses in the store. */
function tally(store: Store<Published>) {
  let count = 0;
  const size = (object: Published | undefined) => (object ? addressesOf(object).length : 0);
  store.addIndex((before, after) => (count += size(after) - size(before)));
  return () => count;
}
