import type { ControlPlane } from './control-plane.ts';
import { Controller } from './endpointer.ts';
import { errorFrame, FaultProxy, isWrite } from './fault-proxy.ts';
import { eventually, sleep } from './process.ts';
import type { Random } from './random.ts';

export const QUICK_ELECTION = [
  ...['--leader-elect-lease-duration', '4s', '--leader-elect-renew-deadline', '3s'],
  ...['--leader-elect-retry-period', '500ms'],
];

const RESOURCES = [/^pods$/, /^services$/, /^nodes$/, /^endpoint/, /./];

interface Options {
  args: string[];
  nodeArgs: string[];
  token: string;
}

/** Two replicas, each behind its own proxy and API server, and random ways to hurt them. */
export class Chaos {
  readonly replicas: Controller[] = [];
  readonly proxies: FaultProxy[] = [];
  readonly #random: Random;
  readonly #options: Options;
  #second!: Awaited<ReturnType<ControlPlane['addApiServer']>>;

  private constructor(random: Random, options: Options) {
    this.#random = random;
    this.#options = options;
  }

  static async start(plane: ControlPlane, random: Random, options: Options) {
    const chaos = new Chaos(random, options);
    chaos.#second = await plane.addApiServer();
    for (const [index, upstream] of [plane.url, chaos.#second.url].entries()) {
      chaos.proxies.push(await FaultProxy.start(plane, 'default', { upstream, token: options.token }));
      await chaos.#launch(index);
    }
    await chaos.settle();
    return chaos;
  }

  /** One fault, from its start to its end. */
  async strike() {
    const random = this.#random;
    const proxy = this.proxies[random.percent(80) ? this.#leader : random.below(2)];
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
      () => proxy.inject(() => ({ status: 404, body: 'no route' })),
      () => this.#second.holdPods(),
    ])();
    await sleep(300 + random.below(1500));
    end?.();
    // The log is of no use here, and a long run would fill the heap with it.
    for (const { calls } of this.proxies) calls.length = 0;
  }

  /** Ends or freezes the leader, and brings it back. The second API server misses `lastChange` until that is over. */
  async depose(lastChange: () => Promise<unknown>) {
    const release = this.#second.holdPods();
    await lastChange();
    await sleep(500);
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
    await eventually(() => this.replicas.some(({ isLeading }) => isLeading), 60_000);
    await sleep(1000);
    release();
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
    }, 60_000).catch(async (cause) => {
      throw new Error(`the leader does not come to rest: ${await this.#unrest()}`, { cause });
    });
    const dead = this.replicas.find(({ hasExited }) => hasExited);
    if (dead) throw new Error(`a replica has died:\n${dead.stderr.slice(-3000)}`);
  }

  async stop() {
    await Promise.all(this.replicas.map((replica) => replica.stop()));
    for (const proxy of this.proxies) proxy.close();
    await this.#second.stop();
  }

  async #unrest() {
    const [leader, { calls }] = [this.replicas[this.#leader], this.proxies[this.#leader]];
    const names = ['oldest_unsynced_seconds', 'watch_failing_seconds', 'failing_services'];
    const values = await Promise.all(
      names.map(async (name) => `${name} ${await leader.metric(`endpointer_${name}`)}`),
    );
    const requests = calls
      .filter(({ resource }) => resource !== 'leases')
      .slice(-30)
      .map(({ verb, path, status }) => `${verb} ${path} ${status ?? 'unanswered'}`);
    return [`leading ${leader.isLeading}`, ...values, ...requests].join('\n');
  }

  get #leader() {
    return Math.max(
      0,
      this.replicas.findIndex(({ isLeading }) => isLeading),
    );
  }

  async #launch(index: number) {
    const args = [...this.#options.args, '--max-endpoints-per-slice', '4', ...QUICK_ELECTION];
    this.replicas[index] = new Controller(this.proxies[index].kubeconfig, args, this.#options.nodeArgs);
    await this.replicas[index]
      .logged('standing by', 3000)
      .catch(() => this.replicas[index].logged('caches synced'));
  }
}
