import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { QUICK_ELECTION } from '../../hack/lab/chaos.ts';
import { FaultProxy, isWrite } from '../../hack/lab/fault-proxy.ts';
import { eventually, inParallel, range, sleep } from '../../hack/lab/process.ts';
import { useLab } from '../support/lab.ts';

const lab = useLab();

async function pair(context, timings = [], ownArgs = () => []) {
  const box = await lab.sandbox(context);
  const standbyProxy = await FaultProxy.start(lab.plane, box.namespace);
  context.onTestFinished(() => standbyProxy.close());
  const [a] = await Promise.all([box.pod('a'), box.service()]);
  const leader = box.launch(['--scope', 'all', ...timings, ...ownArgs('leader')]);
  await leader.idle();
  const standby = box.launch(['--scope', 'all', ...timings, ...ownArgs('standby')], standbyProxy.kubeconfig);
  await standby.logged('standing by');
  return {
    box,
    a,
    leader,
    standby,
    standbyProxy,
    lease: () => box.kube.get('Lease', box.namespace, 'endpointer'),
  };
}

test.concurrent('a leader whose watch stays dead gives up the Lease', async (context) => {
  const { box, a, leader } = await pair(context);
  box.proxy.inject(({ resource }) => resource === 'pods' && { status: 503 });
  box.proxy.endWatches(/^pods$/);
  await box.setReady(a, false);
  await leader.logged('giving up the Lease', 60_000);
  await box.publishes(['!a']);
});

test.concurrent('SIGTERM finishes the write in flight, and only then releases the Lease', async (context) => {
  // So long a Lease is never taken by waiting.
  const { box, a, leader, standby, standbyProxy, lease } = await pair(context, [
    '--leader-elect-lease-duration',
    '1h',
  ]);
  expect((await standby.fetch('/readyz')).status).toBe(200);
  box.proxy.calls.length = 0;
  box.proxy.inject((call) => isWrite(call) && { delayMs: 1000 });
  await box.setReady(a, false);
  await eventually(() => box.proxy.writes.length === 2);
  expect(await leader.stop('SIGTERM')).toBe(0);
  expect(box.proxy.writes.map(({ status }) => status)).toEqual([200, 200]);
  const release = box.proxy.calls.find(({ body }) => body.includes('"holderIdentity":""'));
  expect(release.at).toBeGreaterThan(box.proxy.writes[1].at + 990);
  await standby.idle();
  expect([standbyProxy.writes, (await lease()).spec.leaseTransitions]).toEqual([[], 1]);
  await box.setReady(a, true);
  await box.publishes(['a']);
});

test.concurrent('a change made while nobody led goes ahead of start-up work', async (context) => {
  const box = await lab.sandbox(context);
  await inParallel(range(150), 8, (n) => box.service(`idle-${n}`, { spec: { selector: { app: 'none' } } }));
  await box.service('zzz');
  const lease = await box.kube.create({
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { namespace: box.namespace, name: 'endpointer' },
    spec: { holderIdentity: 'dead-leader', leaseDurationSeconds: 3600 },
  });
  const standby = box.launch(['--scope', 'all', '--kube-api-qps', '10', '--kube-api-burst', '1']);
  await standby.logged('standing by');
  await box.pod('a');
  await box.kube.patch(lease, { spec: { holderIdentity: '' } });
  await box.publishes(['a'], 'zzz');
  expect(box.proxy.writes.length).toBeLessThan(150);
});

test.concurrent('a leader that was frozen past its Lease writes nothing when it wakes', async (context) => {
  const { box, a, leader } = await pair(context, QUICK_ELECTION);
  leader.child.kill('SIGSTOP');
  await box.setReady(a, false);
  await box.publishes(['!a']);
  await box.pod('b');
  box.proxy.calls.length = 0;
  leader.child.kill('SIGCONT');
  await leader.logged('standing by');
  await box.publishes(['!a', 'b']);
  expect(box.proxy.writes).toEqual([]);
});

test.concurrent(
  "the kubelet's report of a crash ends the Lease, and the successor first catches up",
  async (context) => {
    const logOf = (name) => join(lab.plane.folder, `${name}.termination-log`);
    for (const name of ['leader', 'standby']) writeFileSync(logOf(name), '');
    // So long a Lease is never taken by waiting.
    const { box, a, leader, standby, standbyProxy } = await pair(
      context,
      ['--leader-elect-lease-duration=1h'],
      (name) => [`--termination-log=${logOf(name)}`],
    );
    const [podName] = (await standby.logged('standing by')).leader.split('_');
    const pod = await box.pod(podName, { labels: {} });
    const report = (name) => {
      const terminated = { exitCode: 137, message: readFileSync(logOf(name), 'utf8') };
      const status = { name: 'app', image: 'app', imageID: '', state: { terminated } };
      return box.kube.patch(pod, { status: { containerStatuses: [status] } });
    };
    await report('standby');
    await box.pod('b');
    await box.publishes(['a', 'b']);
    expect(standby.isLeading).toBe(false);

    await leader.stop('SIGKILL');
    await box.setReady(a, false);
    await report('leader');
    await box.publishes(['!a', 'b']);
    expect(standbyProxy.writes.map(({ status }) => status)).toEqual([200, 200]);
  },
);

test.concurrent('a holder is judged by its renewals, not by its clock', async (context) => {
  const box = await lab.sandbox(context);
  const spec = (second) => ({
    holderIdentity: 'other',
    leaseDurationSeconds: 5,
    renewTime: `2001-01-01T00:00:${10 + second}.000000Z`,
  });
  const lease = await box.create('Lease', 'endpointer', { spec: spec(0) });
  const controller = box.launch(QUICK_ELECTION);
  for (const second of range(8))
    await Promise.all([box.kube.patch(lease, { spec: spec(second + 1) }), sleep(1000)]);
  expect(controller.isLeading).toBe(false);
  await box.kube.patch(lease, { spec: { renewTime: '2101-01-01T00:00:00.000000Z' } });
  await controller.idle();
});

test.concurrent("installs with disjoint namespaces keep off each other's objects", async (context) => {
  const boxes = [await lab.sandbox(context), await lab.sandbox(context)];
  for (const box of boxes) {
    await Promise.all([box.pod('a'), box.service()]);
    await box.launch(['--scope', 'all']).idle();
  }
  for (const box of boxes) {
    await box.publishes(['a']);
    expect(box.proxy.writes.map(({ verb, body }) => [verb, body.includes(box.namespace)])).toEqual([
      ['create', true],
      ['create', true],
    ]);
  }
});
