import { expect, test } from 'vitest';
import { Account, READ, READ_LEASES, WRITE } from '../../hack/lab/account.ts';
import { FaultProxy, isWrite } from '../../hack/lab/fault-proxy.ts';
import { eventually, inParallel, range, sleep } from '../../hack/lab/process.ts';
import { installWebhook } from '../../hack/lab/webhook.ts';
import { useLab } from '../support/lab.ts';

const lab = useLab();

/** A namespace, with an account that has just these rights there, and a proxy that uses it. */
async function limited(context, ...rights) {
  const box = await lab.sandbox(context);
  const account = await Account.create(box.kube, box.namespace);
  const revokers = [];
  for (const right of rights) revokers.push(await account.grant(box.namespace, right));
  const proxy = await FaultProxy.start(lab.plane, box.namespace, { token: account.token });
  context.onTestFinished(() => proxy.close());
  return { box, account, revokers, proxy };
}

const held = (holderIdentity) => ({ spec: { holderIdentity } });
const byLease = (name) => ({ ours: { active: `lease/${name}` } });

test.concurrent(
  'a Lease that may no longer be read stops neither a new leader nor the other Leases',
  async (context) => {
    const { box, revokers, proxy } = await limited(
      context,
      `${READ_LEASES} lost`,
      `${READ_LEASES} kept`,
      READ,
      WRITE,
    );
    const [a] = await Promise.all([box.pod('a'), box.pod('b'), box.service('web', { ours: {} })]);
    const leases = {};
    for (const name of ['lost', 'kept']) {
      leases[name] = await box.create('Lease', name, held('b'));
      await box.service(name, byLease(name));
    }
    const leader = box.launch([], proxy.kubeconfig);
    await box.publishes(['b'], 'lost');
    const standby = box.launch([], proxy.kubeconfig);
    await standby.logged('standing by');
    await revokers[0]();
    await leader.stop('SIGTERM');

    await box.kube.patch(leases.kept, held('a'));
    await box.publishes(['a'], 'kept');
    await box.setReady(a, false);
    await box.publishes(['!a', 'b']);
    await eventually(async () =>
      expect(
        (await box.events()).filter(({ involvedObject }) => involvedObject.name === 'lost'),
      ).toContainEqual(expect.objectContaining({ reason: 'LeaseUnreadable' })),
    );
    await box.publishes(['b'], 'lost');
    expect(await standby.metric('endpointer_degraded_services{reason="LeaseUnreadable"')).toBe(1);
  },
);

test.concurrent(
  'a namespace whose rights go is reported and picked up again, and the other is served',
  async (context) => {
    const { box, account, proxy } = await limited(context, READ, WRITE);
    const other = await lab.sandbox(context);
    await account.grant(other.namespace, WRITE);
    const revoke = await account.grant(other.namespace, READ);
    const [a, theirs] = await Promise.all([box.pod('a'), other.pod('a'), box.service(), other.service()]);
    const launch = () => box.launch(['--scope', 'all', '-n', other.namespace], proxy.kubeconfig);
    const first = launch();
    await other.publishes(['a']);

    await revoke();
    await eventually(
      async () => (
        proxy.endWatches(/./),
        await sleep(3000),
        (await first.metric('endpointer_failing_namespaces')) === 1
      ),
    );
    expect(await first.logged('cannot list or watch')).toMatchObject({ namespace: other.namespace });
    await eventually(async () => (await first.metric('endpointer_watch_failing_seconds')) > 23);
    await box.setReady(a, false);
    await box.publishes(['!a']);
    expect([first.stderr.includes('giving up'), await first.stop('SIGTERM')]).toEqual([false, 0]);

    const second = launch();
    await box.setReady(a, true);
    await other.setReady(theirs, false);
    await box.publishes(['a']);
    expect((await second.fetch('/readyz')).status).toBe(200);
    await account.grant(other.namespace, READ);
    await other.publishes(['!a']);
    await eventually(async () => (await second.metric('endpointer_failing_namespaces')) === 0);
  },
);

// Alone: its 800 writes would starve the other tests of this API server.
test('Leases share a watch, and while they are forbidden their requests are few', async (context) => {
  const { box, account, proxy } = await limited(context, READ, WRITE);
  await box.pod('a');
  await inParallel(range(200), 8, (n) => box.service(`web-${n}`, byLease(`lock-${n}`)));
  await box.create('Lease', 'lock-199', held('a'));
  const controller = box.launch(['--leader-elect=false'], proxy.kubeconfig);
  const degraded = (reason) => controller.metric(`endpointer_degraded_services{reason="${reason}"`);
  await eventually(async () => (await degraded('LeaseUnreadable')) === 200, 60_000);
  const leaseCalls = () => proxy.calls.filter(({ resource }) => resource === 'leases');
  await sleep(2000);
  const [before, since] = [leaseCalls().length, performance.now()];
  await sleep(5000);
  expect(leaseCalls().length - before).toBeLessThanOrEqual(3 + (2 * (performance.now() - since)) / 1000);

  await account.grant(box.namespace, READ_LEASES);
  await box.publishes(['a'], 'web-199');
  await eventually(async () => (await degraded('LeaseUnreadable')) === 0);
  await eventually(async () => (await degraded('NoActivePod')) === 199);
  await sleep(2000);
  proxy.calls.length = 0;
  proxy.endWatches(/^leases$/);
  const watches = () => leaseCalls().filter(({ verb }) => verb === 'watch');
  await eventually(() => watches().length > 0);
  await sleep(500);
  expect(new Set(watches().map(({ query }) => query.get('fieldSelector')))).toEqual(new Set([null]));
});

test.concurrent(
  "Services that hang on one namespace's webhook hold up no first attempt or retry elsewhere",
  async (context) => {
    const [box, slow] = [await lab.sandbox(context), await lab.sandbox(context)];
    const [a, theirs] = await Promise.all([box.pod('a'), slow.pod('a'), box.service()]);
    await inParallel(range(48), 8, (n) => slow.service(`web-${n}`));
    const controller = await box.start('-n', slow.namespace);
    let hanging = 0;
    const remove = await installWebhook(lab.plane, slow.namespace, () => (hanging++, 'hang'));
    await slow.setReady(theirs, false);
    await eventually(() => hanging >= 24);

    let conflicts = 2;
    box.proxy.inject(
      (call) => isWrite(call) && call.body.includes(box.namespace) && conflicts-- > 0 && { status: 409 },
    );
    await box.setReady(a, false);
    await box.publishes(['!a']);
    // None of the hanging writes has even timed out yet.
    expect([conflicts < 0, await controller.metric('endpointer_sync_errors_total')]).toEqual([true, 0]);
    await remove();
    await slow.publishes(['!a'], 'web-47');
  },
);

test.concurrent(
  "a namespace's backlog of writes does not use up another's share of the rate",
  async (context) => {
    const [box, busy] = [await lab.sandbox(context), await lab.sandbox(context)];
    const [a, theirs] = await Promise.all([box.pod('a'), busy.pod('a'), box.service()]);
    await inParallel(range(60), 8, (n) => busy.service(`web-${n}`));
    await (await box.start('-n', busy.namespace)).stop();
    await box.start('-n', busy.namespace, '--kube-api-qps', '5', '--kube-api-burst', '1');
    await busy.setReady(theirs, false);
    await box.setReady(a, false);
    box.proxy.calls.length = 0;
    await box.publishes(['!a']);
    expect(box.proxy.writes.findLastIndex(({ body }) => body.includes(box.namespace))).toBeLessThan(12);
  },
);
