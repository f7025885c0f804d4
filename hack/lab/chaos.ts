import type { Client, Json } from './client.ts';
import type { ControlPlane } from './control-plane.ts';
import { Controller } from './endpointer.ts';
import { errorFrame, FaultProxy, isWrite } from './fault-proxy.ts';
import { pod, service } from './objects.ts';
import { eventually, range, sleep } from './process.ts';
import type { Random } from './random.ts';

export const QUICK_ELECTION = [
  ...['--leader-elect-lease-duration', '4s', '--leader-elect-renew-deadline', '3s'],
  ...['--leader-elect-retry-period', '500ms'],
];

const RESOURCES = [/^pods$/, /^services$/, /^nodes$/, /^endpoint/, /./];

/** Two replicas, each behind its own proxy, and random ways to hurt them. */
export class Chaos {
  readonly replicas: Controller[] = [];
  readonly #proxies: FaultProxy[] = [];
  readonly #random: Random;
  readonly #nodeArgs: string[];

  private constructor(random: Random, nodeArgs: string[]) {
    this.#random = random;
    this.#nodeArgs = nodeArgs;
  }

  static async start(plane: ControlPlane, random: Random, nodeArgs: string[] = []) {
    const chaos = new Chaos(random, nodeArgs);
    for (const index of range(2)) {
      chaos.#proxies.push(await FaultProxy.start(plane));
      await chaos.#launch(index);
    }
    await chaos.settle();
    return chaos;
  }

  /** One fault, from its start to its end. */
  async strike() {
    const random = this.#random;
    const proxy = this.#proxies[random.percent(80) ? this.#leader : random.below(2)];
    const resources = random.pick(RESOURCES);
    const sometimes = () => random.percent(60);
    const end = random.pick<() => void | (() => void)>([
      () => proxy.resetConnections(),
      () => proxy.endWatches(resources, errorFrame(410)),
      () => proxy.endWatches(resources, Buffer.of(0, 0, 0, 3, 255, 255, 255)),
      () => proxy.endWatches(resources, Buffer.of(0, 0, 1, 0, 10)),
      () => proxy.lag(resources, 1500),
      () => proxy.lag(/^endpoint/, Infinity),
      () => proxy.inject((call) => isWrite(call) && sometimes() && 'lose-reply'),
      () =>
        proxy.inject((call) => isWrite(call) && sometimes() && { status: random.pick([409, 429, 500, 503]) }),
      () => proxy.inject((call) => isWrite(call) && random.percent(3) && 'hang'),
      () => proxy.inject(() => sometimes() && { delayMs: random.below(400) }),
      () => proxy.inject(() => sometimes() && 'reset'),
    ])();
    await sleep(300 + random.below(1500));
    end?.();
    // The log is of no use here, and a long run would fill the heap with it.
    proxy.calls.length = 0;
  }

  /** Ends or freezes the leader, and brings that replica back. */
  async depose() {
    const index = this.#leader;
    const replica = this.replicas[index];
    const signal = this.#random.pick(['SIGTERM', 'SIGKILL', 'SIGSTOP'] as const);
    if (signal === 'SIGSTOP') {
      replica.child.kill(signal);
      await sleep(6000);
      replica.child.kill('SIGCONT');
    } else {
      await replica.stop(signal);
      await this.#launch(index);
    }
  }

  /** Waits until the leader has seen and published everything. Throws if a replica has died by itself. */
  async settle() {
    await eventually(async () => {
      const leader = this.replicas[this.#leader];
      const isCalm = async () =>
        leader.isLeading &&
        (await leader.metric('endpointer_oldest_unsynced_seconds')) +
          (await leader.metric('endpointer_watch_failing_seconds')) ===
          0;
      return (await isCalm()) && (await sleep(1500), await isCalm());
    }, 60_000);
    const dead = this.replicas.find(({ hasExited }) => hasExited);
    if (dead) throw new Error(`a replica has died:\n${dead.stderr.slice(-3000)}`);
  }

  async stop() {
    await Promise.all(this.replicas.map((replica) => replica.stop()));
    for (const proxy of this.#proxies) proxy.close();
  }

  get #leader() {
    return Math.max(
      0,
      this.replicas.findIndex(({ isLeading }) => isLeading),
    );
  }

  async #launch(index: number) {
    const args = ['--scope', 'all', '--max-endpoints-per-slice', '4', ...QUICK_ELECTION];
    this.replicas[index] = new Controller(this.#proxies[index].kubeconfig, args, this.#nodeArgs);
    await this.replicas[index]
      .logged('standing by', 3000)
      .catch(() => this.replicas[index].logged('caches synced'));
  }
}

/**
 * Healthy pods, added one by one to a Service that the random pods come and go from.
 * Watches both kinds, and notes every event after which a published one of them is missing.
 */
export class Sentinels {
  readonly withdrawals: string[] = [];
  readonly #kube: Client;
  readonly #namespace: string;
  readonly #stops: (() => void)[] = [];
  readonly #seen = new Set<string>();
  #count = 0;

  private constructor(kube: Client, namespace: string) {
    this.#kube = kube;
    this.#namespace = namespace;
  }

  static async start(kube: Client, namespace: string) {
    const sentinels = new Sentinels(kube, namespace);
    await kube.create(service(namespace, 'guarded'));
    await sentinels.#guard('Endpoints', ({ subsets }) =>
      (subsets ?? []).flatMap((subset: Json) => subset.addresses ?? []),
    );
    await sentinels.#guard('EndpointSlice', ({ endpoints }) =>
      (endpoints ?? []).filter(({ conditions }: Json) => conditions.ready),
    );
    await sentinels.add();
    return sentinels;
  }

  async add() {
    const serial = ++this.#count;
    await this.#kube.create(
      pod(this.#namespace, `sentinel-${serial}`, { ips: [`10.9.${serial >> 8}.${serial & 255}`] }),
    );
  }

  /** Throws unless every sentinel was seen in both kinds: a blind guard reports nothing. */
  stop() {
    for (const stop of this.#stops) stop();
    if (this.#seen.size !== 2 * this.#count)
      throw new Error(`saw ${this.#seen.size} of ${2 * this.#count} sentinel entries`);
  }

  async #guard(kind: string, readyOf: (object: Json) => Json[]) {
    const objects = new Map<string, string[]>();
    let before: string[] = [];
    const stop = await this.#kube.watch(kind, this.#namespace, (type, object) => {
      const { name } = object.metadata;
      if (!name.startsWith('guarded')) return;
      objects.set(name, type === 'DELETED' ? [] : readyOf(object).map(({ targetRef }) => targetRef.name));
      const now = [...objects.values()].flat().filter((podName) => podName.startsWith('sentinel'));
      for (const lost of before.filter((podName) => !now.includes(podName)))
        this.withdrawals.push(`${kind} ${name} lost ${lost}`);
      for (const podName of (before = now)) this.#seen.add(`${kind} ${podName}`);
    });
    this.#stops.push(stop);
  }
}
