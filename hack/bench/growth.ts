// `npm run bench:growth`: what one pod change costs as the cluster grows. Encoded watch frames go through the
// real decoder, indexes, triggers and planner, and each write comes back as the API server's reply would.
// It is bundled first, as the controller is, so that no loader counts towards its memory.
import { ok } from 'node:assert';
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { NODES, PODS, SERVICES } from '../../src/cluster/resources.ts';
import { LiveCluster } from '../../src/cluster/view/live-cluster.ts';
import { Triggers } from '../../src/controller/triggers.ts';
import type { Resource } from '../../src/kube/resource.ts';
import { codecFor, encodeProtobuf, PROTOBUF_TYPE } from '../../src/kube/wire/codec.ts';
import { WATCH_EVENT } from '../../src/kube/wire/envelopes.ts';
import { FrameReader } from '../../src/kube/wire/frames.ts';
import { fromKey, namespaceOf } from '../../src/model/objects.ts';
import { assess } from '../../src/plan/assess.ts';
import { pendingWrites } from '../../src/plan/desired.ts';
import { systemClock } from '../../src/runtime/clock.ts';
import { Priority } from '../../src/runtime/fair-queue.ts';
import { Workqueue } from '../../src/runtime/workqueue.ts';
import type { Json } from '../lab/client.ts';
import { IMAGE_NODE_FLAGS } from '../lab/image.ts';
import { eventually, range } from '../lab/process.ts';
import { peakRssOf, quantile } from './gauges.ts';
import { benchNode, benchPod, benchService, conditions } from './shapes.ts';

/** Pods, Services, Nodes, and how many of the pods a Service selects. The other pods share labels with them. */
const SIZES = [
  [1_000, 100, 100, 1_000],
  [150_000, 100, 5_000, 1_000],
  [1_000, 10_000, 100, 1_000],
  [150_000, 10_000, 5_000, 100_000],
  [150_000, 10_000, 5_000, 150_000],
];
const [ROUNDS, WARM_UP_ROUNDS, CHANGES] = [100, 20, 1000];
const codec = codecFor(PROTOBUF_TYPE);

/** Loads a cluster of this size. Returns what times one round of changes on it. */
async function prepare([pods, services, nodes, selected]: number[]) {
  const cluster = new LiveCluster();
  const settings: Json = {
    scope: 'all',
    maintainsEndpoints: true,
    maintainsSlices: true,
    maxEndpointsPerSlice: 100,
    allowedNetworks: new Map(),
    allowedNodes: [],
    allowedSecrets: [],
    allowedAddresses: new Map(),
  };
  const triggers = new Triggers(cluster, settings);
  let version = 0;
  const encode = ({ message }: Resource, object: Json) =>
    encodeProtobuf(
      message!,
      Object.assign(object, {
        metadata: {
          ...object.metadata,
          uid: object.metadata.uid ?? randomUUID(),
          resourceVersion: String(++version),
        },
      }),
    );
  const throughTheWire = (resource: Resource, object: Json): Json =>
    resource.project(codec.object(encode(resource, object), resource.message) as Json);
  const sync = async (key: string) => {
    const writes = pendingWrites(assess(fromKey(key), cluster, settings));
    for (const { object } of writes) {
      const kind = object.kind === 'Endpoints' ? 'endpoints' : 'slices';
      const [ownWrites, store]: Json = [cluster.ownWrites[kind], cluster.stores[kind]];
      store.put(await ownWrites.send(object, async (wire: Json) => throughTheWire(ownWrites.resource, wire)));
    }
    return writes.length;
  };

  const shape = { name: '', pods, namespaces: 1, services: Math.min(services, selected / 10) };
  const podAt = (index: number, ready = true) => {
    const pod = benchPod(shape, index, nodes);
    if (index >= selected) pod.metadata.labels.app = `other-${Math.floor(index / 10)}`;
    pod.metadata.uid = String(index).padStart(36, '0');
    pod.status.conditions = conditions(ready).map((condition) => ({
      ...condition,
      lastTransitionTime: { seconds: version },
    }));
    return pod;
  };
  const serviceAt = (index: number) => {
    const service = benchService(shape, index);
    service.spec.selector = { tier: 'backend', ...service.spec.selector };
    for (const port of service.spec.ports)
      port.targetPort = { [typeof port.targetPort === 'string' ? 'strVal' : 'intVal']: port.targetPort };
    return service;
  };

  // As an informer loads: a page at a time, then all swapped in at once.
  const stalls = monitorEventLoopDelay();
  stalls.enable();
  const load = async (resource: Resource, store: Json, count: number, make: (index: number) => Json) => {
    const objects = [];
    for (let index = 0; index < count; index++) {
      objects.push(throughTheWire(resource, make(index)));
      if (index % 500 === 0) await systemClock.nextTurn();
    }
    store.replace(objects);
  };
  await load(NODES, cluster.stores.nodes, nodes, (index) => ({ ...benchNode(index), status: {} }));
  await load(SERVICES, cluster.stores.services, services, serviceAt);
  await load(PODS, cluster.stores.pods, pods, podAt);
  const queue = new Workqueue({
    tenantOf: namespaceOf,
    clock: systemClock,
    workers: 16,
    backoff: { firstMs: 0, maxMs: 0 },
    work: async (key) => (await sync(key), { failed: false, cooldownMs: 0 }),
  });
  for (const key of cluster.serviceKeys()) queue.add(key, Priority.background);
  await eventually(() => queue.stats().depth === 0, 300_000, 500);
  stalls.disable();

  const touched = new Set<string>();
  triggers.subscribe({
    podChanged: (key) => touched.add(key),
    serviceChanged: () => undefined,
    publishedChanged: () => undefined,
  });
  const reader = new FrameReader(codec.framing, (frame) =>
    cluster.stores.pods.put(PODS.project(codec.event(frame, PODS.message).read())),
  );
  return async (round: number) => {
    const frames = range(CHANGES).map((step) => {
      const flip = round * CHANGES + step;
      const event = WATCH_EVENT.encode({
        type: 'MODIFIED',
        object: { raw: encode(PODS, podAt((flip * 7919) % selected, Math.floor(flip / selected) % 2 === 1)) },
      });
      return Buffer.concat([Buffer.of(0, 0, event.length >> 8, event.length & 255), event]);
    });
    let writes = 0;
    const started = performance.now();
    for (const frame of frames) {
      reader.push(frame);
      for (const key of touched) writes += await sync(key);
      touched.clear();
    }
    const micros = ((performance.now() - started) * 1000) / CHANGES;
    ok(writes === 2 * CHANGES, `expected two writes a change, but saw ${writes} for ${CHANGES}`);
    return { micros, rssMiB: peakRssOf(process.pid), stallMs: stalls.max / 1e6 };
  };
}

async function compareSizes() {
  // Each size has a process of its own, for its peak RSS. They take turns round by round, and each round is
  // compared with the first size's, because a shared machine's speed drifts by more than the sizes differ.
  const children = SIZES.map((size) =>
    fork(process.argv[1], [JSON.stringify(size)], { execArgv: IMAGE_NODE_FLAGS }),
  );
  const results = SIZES.map(() => [] as Json[]);
  for (const child of children) child.on('exit', (code) => ok(code === 0, 'a measuring process has failed'));
  for (const round of range(ROUNDS)) {
    if (round % 20 === 0) console.error(`round ${round + 1} of ${ROUNDS}`);
    for (const [index, child] of children.entries()) {
      child.send(round);
      const [result] = await once(child, 'message');
      if (round >= WARM_UP_ROUNDS) results[index].push(result);
    }
  }
  for (const child of children) child.disconnect();

  console.log(
    '| pods | Services | Nodes | pods a Service | a change | against the first | peak RSS | longest stall |',
  );
  console.log(`|${' --- |'.repeat(8)}`);
  for (const [index, [pods, services, nodes, selected]] of SIZES.entries()) {
    const counts = [pods, services, nodes, Math.max(10, selected / services)].map((count) =>
      count.toLocaleString('en'),
    );
    const costs = results[index].map(({ micros }) => micros);
    const ratios = costs.map((micros, round) => micros / results[0][round].micros);
    const { rssMiB, stallMs } = results[index].at(-1);
    const figures = [
      `${quantile(costs, 0.5).toFixed(0)} µs`,
      quantile(ratios, 0.5).toFixed(2),
      `${rssMiB.toFixed(0)} MiB`,
      `${stallMs.toFixed(0)} ms`,
    ];
    console.log(`| ${[...counts, ...figures].join(' | ')} |`);
  }
}

if (process.send) {
  let prepared: ReturnType<typeof prepare> | undefined;
  process.on('message', async (round: number) => {
    const timeRound = await (prepared ??= prepare(JSON.parse(process.argv[2])));
    process.send!(await timeRound(round));
  });
} else void compareSizes();
