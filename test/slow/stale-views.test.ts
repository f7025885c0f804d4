import { describe, expect, test } from 'vitest';
import { QUICK_ELECTION } from '../../hack/lab/chaos.ts';
import { FaultProxy } from '../../hack/lab/fault-proxy.ts';
import { eventually, range, sleep } from '../../hack/lab/process.ts';
import { useLab, useOwnLab } from '../support/lab.ts';

describe.concurrent('with a view that may be stale', () => {
  const lab = useLab();

  test('a standby whose watches are current lists nothing after a hand-over', async (context) => {
    const box = await lab.sandbox(context);
    const proxy = await FaultProxy.start(lab.plane, box.namespace);
    context.onTestFinished(() => proxy.close());
    await Promise.all([box.pod('a'), box.service()]);
    // The standby has listed first, so no watch will ever bring it to the leader's versions.
    const lease = await box.create('Lease', 'endpointer', {
      spec: { holderIdentity: 'other', leaseDurationSeconds: 3600 },
    });
    const standby = box.launch(['--scope', 'all'], proxy.kubeconfig);
    await standby.logged('standing by');
    const end = proxy.inject(
      ({ resource, verb }) => resource === 'leases' && verb === 'get' && { status: 503 },
    );
    await box.kube.delete(lease);
    const leader = box.launch(['--scope', 'all']);
    await box.publishes(['a']);
    await sleep(500);
    await leader.stop('SIGTERM');
    proxy.calls.length = 0;
    end();
    await standby.idle();
    expect(proxy.calls.filter(({ verb, resource }) => verb === 'list' && resource !== 'leases')).toEqual([]);
  });

  test("a proxy's 404 is taken neither for a slice that is gone nor for a create that is done", async (context) => {
    const box = await lab.sandbox(context);
    const [a] = await Promise.all([box.pod('a'), box.pod('b'), box.service()]);
    await box.start();
    const names = (await box.slices()).map(({ metadata }) => metadata.name);
    // The second is what a server says of a path that it does not know.
    const bodies = [
      'no route',
      JSON.stringify({ kind: 'Status', code: 404, reason: 'NotFound', details: {} }),
    ];
    let calls = 0;
    const end = box.proxy.inject(() => ({ status: 404, body: bodies[calls++ % 2] }));
    await box.kube.delete(a);
    await box.service('new');
    await sleep(2000);
    end();
    await Promise.all([box.publishes(['b']), box.publishes(['b'], 'new')]);
    expect((await box.slices()).map(({ metadata }) => metadata.name)).toEqual(names);
  });
});

describe('when the control plane lags, restarts or is restored', () => {
  const lab = useOwnLab();

  test('a standby on a lagging API server never undoes what the leader has published', async (context) => {
    const second = await lab.plane.addApiServer();
    context.onTestFinished(() => second.stop());
    for (const signal of ['SIGTERM', 'SIGKILL']) {
      const box = await lab.sandbox(context);
      const proxy = await FaultProxy.start(lab.plane, box.namespace, { upstream: second.url });
      context.onTestFinished(() => proxy.close());
      const [old] = await Promise.all([box.pod('old'), box.service()]);
      const leader = box.launch(['--scope', 'all', ...QUICK_ELECTION]);
      await leader.idle();
      const standby = box.launch(['--scope', 'all', ...QUICK_ELECTION], proxy.kubeconfig);
      await standby.logged('standing by');
      const cached = async () =>
        (
          await second.kube.call('GET', `/api/v1/namespaces/${box.namespace}/pods?resourceVersion=0`)
        ).items.map(({ metadata }) => metadata.name);
      await eventually(async () => expect(await cached()).toEqual(['old']));

      const release = second.holdPods();
      const fresh = await box.pod('new');
      await box.kube.delete(old);
      await box.publishes(['new']);
      await leader.stop(signal);
      await standby.idle();
      expect([await cached(), proxy.writes]).toEqual([['old'], []]);
      release();
      await box.setReady(fresh, false);
      await box.publishes(['!new']);
      await standby.stop();
    }
  });

  test('it survives a restart of the API server, as the same leader', async (context) => {
    const box = await lab.sandbox(context);
    const [a] = await Promise.all([box.pod('a'), box.pod('b'), box.service()]);
    const controller = box.launch(
      ['--scope', 'all', '--leader-elect-namespace', box.namespace],
      lab.plane.kubeconfig,
    );
    await box.publishes(['a', 'b']);
    const versions = await box.versions();
    await lab.plane.apiServer.stop();
    await controller.logged('lost the Lease');
    await lab.plane.startApiServer();
    await controller.idle();
    expect(await box.versions()).toEqual(versions);
    await box.setReady(a, false);
    await box.publishes(['!a', 'b']);
  });

  test('after a restore of etcd the lost history is withdrawn, though the revision has passed the old one', async (context) => {
    const box = await lab.sandbox(context);
    const [kept] = await Promise.all([box.pod('kept'), box.service()]);
    await (await box.start()).stop();
    await lab.plane.restartEtcd('save');
    const controller = await box.start();
    await box.pod('lost');
    await box.kube.delete(kept);
    await box.publishes(['lost']);
    const revision = async () =>
      Number((await box.kube.call('GET', '/api/v1/pods?limit=1')).metadata.resourceVersion);
    const passed = await revision();

    const end = box.proxy.inject(() => 'reset');
    await lab.plane.restartEtcd('restore');
    await box.pod('after');
    for (const n of range(200))
      if ((await revision()) <= passed + 5) await box.create('ConfigMap', `filler-${n}`);
    expect(await revision()).toBeGreaterThan(passed);
    box.proxy.calls.length = 0;
    end();
    await box.publishes(['after', 'kept']);
    await controller.idle();
    expect(box.proxy.writes.filter(({ body }) => body.includes('lost'))).toEqual([]);
  });
});
