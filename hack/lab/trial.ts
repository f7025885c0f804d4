// Random histories under random faults, with the promises checked as it goes. The chaos test and the soak run it.
import { deepStrictEqual, ok } from 'node:assert';
import { Account, READ, READ_LEASES, WRITE } from './account.ts';
import { AnnotatedHistory, NETWORK } from './annotated-history.ts';
import { audit } from './audit.ts';
import { auditBorrowers } from './borrowing-audit.ts';
import { BorrowingHistory } from './borrowing-history.ts';
import { Chaos } from './chaos.ts';
import { ControlPlane } from './control-plane.ts';
import { STOCK_CONTROLLERS } from './plane-access.ts';
import { type Guard, guardActives, guardSentinels } from './guards.ts';
import { createNodes, History } from './history.ts';
import { pod, readiness, service } from './objects.ts';
import { compareWithStock } from './oracle.ts';
import { FORBIDDEN_IP, Outside } from './outside.ts';
import { eventually, type Process, sleep } from './process.ts';
import { Random } from './random.ts';
import { Tenant } from './tenant.ts';

/** `annotated` runs beside stock and watches by namespace; `all` replaces it and watches the whole cluster. */
export type Scope = 'annotated' | 'all';

const TROUBLES = [
  'label',
  'quota',
  'hang',
  'finalizers',
  'leases',
  'reads',
  'terminating',
  'reject',
  'writes',
] as const;
/** Under the others, dead addresses must still be withdrawn. */
const BLOCKING = ['hang', 'reads', 'reject', 'writes'];
/** In that many rounds, each trouble comes once. */
export const CYCLE = TROUBLES.length;

export class Trial {
  plane!: ControlPlane;
  chaos!: Chaos;
  readonly counts = { rounds: 0, changes: 0, faults: 0 };
  readonly #scope: Scope;
  readonly #random: Random;
  #stock!: Process;
  #outside!: Outside;
  /** `plain` has ordinary Services, and `passing` is deleted again and again. */
  #tenants!: Record<'plain' | 'tenant' | 'passing' | 'bystander', Tenant>;
  #histories!: (History | AnnotatedHistory | BorrowingHistory)[];
  /** The situations that the audit of the borrowers has met. */
  readonly #borrowings = new Set<string>();
  #guards!: Guard[];
  #sentinels = 0;

  private constructor(scope: Scope, seed: number) {
    this.#scope = scope;
    this.#random = new Random(seed);
  }

  static async start(scope: Scope, seed: number, nodeArgs: string[] = []) {
    const trial = new Trial(scope, seed);
    const plane = (trial.plane = await ControlPlane.start());
    const { kube } = plane;
    await createNodes(kube);
    const outside = (trial.#outside = await Outside.start(kube));
    const account = await Account.create(kube, 'default');
    const names = ['plain', 'tenant', 'passing', 'bystander'];
    trial.#tenants = Object.fromEntries(
      names.map((name) => [name, new Tenant(plane, account, name)]),
    ) as never;
    for (const tenant of Object.values(trial.#tenants)) await tenant.create();
    if (scope === 'all') await account.grant(undefined, READ);
    await trial.#startStock();
    trial.#histories = [
      new AnnotatedHistory(kube, new Random(seed + 1), 'tenant', outside),
      new AnnotatedHistory(kube, new Random(seed + 2), 'passing', outside),
      new BorrowingHistory(kube, new Random(seed + 5), 'tenant', 'passing'),
      new BorrowingHistory(kube, new Random(seed + 6), 'passing', 'tenant'),
      ...(scope === 'all' ? [new History(kube, new Random(seed + 3), 'plain')] : []),
    ];
    trial.#guards = [
      await guardSentinels(kube, 'tenant'),
      await guardActives(kube, 'tenant'),
      await guardActives(kube, 'passing'),
    ];
    await kube.create(service('tenant', 'guarded', { ours: {} }));
    await kube.create(
      service('tenant', 'covered', { ours: { selector: 'app=api,canary', fallback: 'app=web' } }),
    );
    await kube.create(service('tenant', 'swing'));
    await kube.create(service('bystander', 'web', { ours: {} }));
    await kube.create(pod('bystander', 'web', { ips: ['10.8.0.1'] }));
    await trial.#addSentinel();
    for (const history of trial.#histories) await history.play(80);

    const watched = scope === 'all' ? [] : names.flatMap((name) => ['-n', name]);
    const args = [
      '--scope',
      scope,
      ...watched,
      ...outside.args,
      '--allow-network',
      `${NETWORK.name}=${NETWORK.range}`,
    ];
    trial.chaos = await Chaos.start(plane, new Random(seed + 4), { args, nodeArgs, token: account.token });
    return trial;
  }

  /** One tenant's trouble lasts throughout, while the replicas suffer faults of their own. */
  async round({ steps = 6, deposes = true } = {}) {
    const { kube } = this.plane;
    const trouble = TROUBLES[this.counts.rounds++ % CYCLE];
    const end = await this.#begin(trouble);
    let isPlaying = true;
    const playing = this.#play(steps).finally(() => (isPlaying = false));
    playing.catch(() => undefined);
    for (; isPlaying; this.counts.faults++) {
      if (deposes && this.counts.faults % 5 === 2) await this.chaos.depose(() => this.#addSentinel());
      else await this.chaos.strike();
    }
    await playing;

    await kube.patch(
      { kind: 'Pod', metadata: { namespace: 'bystander', name: 'web' } },
      { status: readiness(this.counts.rounds % 2 === 0) },
    );
    await this.#passesAudit(['bystander'], true, `under ${trouble}`);
    if (!BLOCKING.includes(trouble))
      await this.#passesAudit(['tenant', 'passing'], false, `under ${trouble}`);
    await end();
    await this.#addSentinel();
    await this.#passesAudit(['tenant', 'passing'], true, `after ${trouble}`);
    deepStrictEqual(
      this.#guards.flatMap(({ violations }) => violations),
      [],
    );
  }

  /** Throws unless writes have stopped, with everything published. */
  async rest() {
    await this.chaos.settle();
    await this.#passesAudit(['tenant', 'passing', 'bystander'], true, 'at rest');
    await eventually(async () => {
      for (const { calls } of this.chaos.proxies) calls.length = 0;
      await sleep(6000);
      deepStrictEqual(
        this.chaos.proxies.flatMap(({ writes }) => writes.map(({ verb, name }) => `${verb} ${name}`)),
        [],
      );
    }, 15_000);
  }

  /** Deletes the Services that may use probes or DNS names, because each probe and each name holds a timer. */
  async endPolling() {
    const { kube } = this.plane;
    for (const namespace of ['tenant', 'passing']) {
      const services = await kube.list('Service', namespace);
      for (const one of services.filter(({ metadata }) => /^(active|svc)-/.test(metadata.name)))
        await kube.delete(one);
    }
  }

  /** Stops the replicas, and throws unless the guards saw all and stock agrees. */
  async finish() {
    await this.chaos.stop();
    await this.#stock.stop();
    for (const guard of this.#guards) guard.stop();
    deepStrictEqual(
      this.#guards.flatMap(({ violations }) => violations),
      [],
    );
    const [sentinels, actives] = this.#guards.map(({ seen }) => [...seen]);
    deepStrictEqual(
      sentinels.filter((entry) => entry.includes(' guarded sentinel')).length,
      2 * this.#sentinels,
    );
    ok(
      actives.some((entry) => entry.startsWith('EndpointSlice active')),
      'no pod was ever active',
    );
    ok(
      sentinels.some((entry) => entry.includes(' covered sentinel')) &&
        sentinels.some((entry) => entry.includes(' covered pod')),
      'the fallback never changed',
    );
    deepStrictEqual([...this.#borrowings].sort(), [
      'a fallback Service in use',
      'a refusal',
      'an addition beside a selector',
      'consent',
    ]);
    const { dialled } = this.#outside.hosts;
    ok(dialled.size > 0 && !dialled.has(FORBIDDEN_IP), 'nothing was probed, or a forbidden address was');
    if (this.#scope === 'all') await compareWithStock(this.plane, 'plain');
  }

  async close() {
    await this.chaos.stop();
    await this.#stock.stop();
    await this.plane.stop();
    this.#outside.close();
  }

  async #startStock() {
    // Stock leaves the slices of its deleted Services to the garbage collector.
    const beside = [...STOCK_CONTROLLERS, 'garbage-collector-controller'];
    this.#stock = await this.plane.startStock({
      controllers: ['endpointslice-mirroring-controller', ...(this.#scope === 'all' ? [] : beside)],
    });
  }

  async #begin(trouble: (typeof TROUBLES)[number]): Promise<() => Promise<unknown>> {
    const { tenant, passing } = this.#tenants;
    if (trouble === 'label') return tenant.labellingWebhook();
    if (trouble === 'hang' || trouble === 'reject') return tenant.webhook(() => trouble);
    if (trouble === 'quota') {
      const lift = await tenant.quota();
      // Stock backs off for up to 1,000 s and gives up after 15 failures, so stock is restarted to retry at once.
      return async () => {
        await lift();
        await this.#stock.stop();
        await this.#startStock();
      };
    }
    if (trouble === 'finalizers') return tenant.finalizers(this.#random);
    if (trouble === 'terminating') return passing.terminate();
    const end = await tenant.revoke({ leases: READ_LEASES, reads: READ, writes: WRITE }[trouble]);
    // An open watch outlives its right.
    for (const proxy of this.chaos.proxies) proxy.endWatches(/./);
    return end;
  }

  async #play(steps: number) {
    const swing = { kind: 'Service', metadata: { namespace: 'tenant', name: 'swing' } };
    for (let step = 0; step < steps; step++, await sleep(150)) {
      for (const history of this.#histories) await history.play(10);
      this.counts.changes += 10 * this.#histories.length;
      if (!this.#random.percent(30)) continue;
      const isIn = this.#random.percent(50);
      await this.plane.kube.patch(swing, {
        metadata: { annotations: { 'endpointer.dev/selector': isIn ? 'app=web' : null } },
        spec: { selector: isIn ? null : { app: 'web' } },
      });
    }
  }

  #addSentinel() {
    const serial = ++this.#sentinels;
    return this.plane.kube.create(
      pod('tenant', `sentinel-${serial}`, { ips: [`10.9.${serial >> 8}.${serial & 255}`] }),
    );
  }

  async #passesAudit(namespaces: string[], isAtRest: boolean, when: string) {
    await eventually(
      async () => {
        for (const name of namespaces) {
          const faults = await audit(this.plane.kube, this.#outside, name, this.#scope, isAtRest);
          if (isAtRest) faults.push(...(await auditBorrowers(this.plane.kube, name, this.#borrowings)));
          ok(faults.length === 0, `${when}, in namespace ${name}:\n${faults.join('\n')}`);
        }
      },
      60_000,
      300,
    );
  }
}
