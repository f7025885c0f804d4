import { expect, test } from 'vitest';
import { isWrite } from '../../hack/lab/fault-proxy.ts';
import { Guard } from '../../hack/lab/guards.ts';
import { fullQuota } from '../../hack/lab/objects.ts';
import { eventually } from '../../hack/lab/process.ts';
import { useLab } from '../support/lab.ts';

const lab = useLab();
const SORRY = { labels: { app: 'sorry' } };
const OTHER_PORT = { ports: [{ name: 'http', containerPort: 8081 }] };
const ONE_A_SLICE = ['--max-endpoints-per-slice', '1'];
const renewTime = (skewMs = 0) => new Date(Date.now() + skewMs).toISOString().replace('Z', '000Z');

/** Waits until the Events with that reason say exactly this, in any order. */
const said = (box, reason, ...messages) =>
  eventually(async () => {
    const events = (await box.events()).filter((event) => event.reason === reason);
    expect(events.map(({ message }) => message).sort()).toEqual(
      messages.map((message) => expect.stringMatching(message)),
    );
  });

test.concurrent.for([{}, { active: 'sticky' }])(
  'with %j, a fallback comes and goes across slices without a gap',
  async (more, context) => {
    const box = await lab.sandbox(context);
    const [a, z] = [await box.pod('a'), await box.pod('z', { ...SORRY, ...OTHER_PORT })];
    await box.service('web', { ours: { fallback: 'app=sorry', ...more } });
    await box.start(...ONE_A_SLICE);
    await box.publishes(['a']);
    const guard = await Guard.start(box.kube, box.namespace, (_, before, after) =>
      before.length > 0 && after.length === 0 ? 'a gap' : undefined,
    );
    context.onTestFinished(() => guard.stop());
    // Each write that adds a ready pod is slow, so a withdrawal that does not wait for it leaves a gap.
    const slowly = (pod) =>
      box.proxy.inject((call) => isWrite(call) && call.body.includes(pod.metadata.uid) && { delayMs: 400 });

    let end = slowly(z);
    await box.setReady(a, false);
    await box.publishes([...(more.active ? [] : ['!a']), 'z']);
    expect((await box.cli(['explain', 'web'])).stdout).toMatch(
      /z .* ready +fallback 1: nothing ahead[^]*warning: no-ready-pods/,
    );
    expect((await box.cli(['pods', 'svc/web', '--ready', '-o', 'name'])).stdout).toBe('pod/z\n');
    end();
    end = slowly(a);
    await box.setReady(a, true);
    await box.publishes(['a']);
    end();
    await said(box, 'FallbackChanged', /Fallback 1 gets the traffic/, /Fallback 1 gives the traffic back/);
    expect([guard.violations, guard.seen.has('EndpointSlice web z')]).toEqual([[], true]);
    expect((await box.cli(['diff'])).code).toBe(0);
  },
);

test.concurrent(
  'a fallback keeps the traffic while a quota refuses a new slice, and then gives its own to the pod',
  async (context) => {
    const box = await lab.sandbox(context);
    await Promise.all([box.pod('z', SORRY), box.service('web', { ours: { fallback: 'app=sorry' } })]);
    await box.start(...ONE_A_SLICE);
    const quota = await box.kube.create(fullQuota(box.namespace));
    await eventually(async () => {
      const probe = { addressType: 'IPv4', endpoints: [] };
      await expect(
        box.create('EndpointSlice', 'probe', probe).then((slice) => box.kube.delete(slice)),
      ).rejects.toThrow(/quota/);
    });
    // The pod needs a slice of its own for as long as it is unready, because the fallback fills the only one.
    const a = await box.pod('a', { ready: false });
    await box.warned('FailedToUpdateEndpointSlices');
    expect((await box.published()).slices).toEqual(['z']);
    await box.setReady(a, true);
    await box.publishes(['a']);
    await box.kube.delete(quota);
  },
);

test.concurrent('a Service fails open and closes again, and says so each time', async (context) => {
  const box = await lab.sandbox(context);
  const [a, b] = [
    await box.pod('a'),
    await box.pod('b', { ready: false }),
    await box.pod('c', { ready: false }),
  ];
  await box.service('web', { ours: { 'fail-open': 'true' } });
  const controller = await box.start();
  const degraded = () => controller.metric('endpointer_degraded_services{reason="FailingOpen"');
  for (const times of [1, 2]) {
    await box.setReady(a, false);
    await box.publishes(['a', 'b', 'c']);
    await eventually(() => controller.logs.filter(({ reason }) => reason === 'FailingOpen').length === times);
    expect(await degraded()).toBe(1);
    await box.setReady(a, true);
    await box.publishes(['a', '!b', '!c']);
    await controller.idle();
  }
  expect([await box.warned('FailingOpen'), await degraded()]).toEqual([
    expect.stringContaining('Nothing is ready'),
    0,
  ]);

  await box.setReady(a, false);
  const crashed = {
    name: 'app',
    image: 'app',
    imageID: '',
    restartCount: 1,
    ready: false,
    state: { terminated: { exitCode: 0 } },
  };
  await box.kube.patch(b, { status: { containerStatuses: [crashed] } });
  await box.publishes(['a', '!b', 'c']);
  expect((await box.cli(['explain', 'web'])).stdout).toContain('warning: failing-open');
  expect((await box.cli(['diff'])).code).toBe(0);
});

test.concurrent(
  'each change of the active pod is reported once, a pin moves it back, and the standbys follow',
  async (context) => {
    const box = await lab.sandbox(context);
    const [a, b] = [await box.pod('a'), await box.pod('b')];
    const service = await box.service('web', { ours: { active: 'sticky' } });
    await box.service('reads', { ours: { 'standbys-of': 'web' } });
    const first = await box.start(...ONE_A_SLICE);
    await box.publishes(['b'], 'reads');
    await said(box, 'ActiveChanged', /Now pod a/);
    await first.stop();

    const controller = await box.start(...ONE_A_SLICE);
    await box.setReady(a, false);
    await box.publishes(['b']);
    await box.setReady(a, true);
    await box.publishes(['a'], 'reads');
    await box.annotate(service, 'active', 'pod/a');
    await box.publishes(['b'], 'reads');
    await box.annotate(service, 'active', 'sticky');
    await controller.idle();
    await box.publishes(['a']);
    await said(
      box,
      'ActiveChanged',
      /pod a is active, in place of pod b: .*pinned/,
      /pod a is active: /,
      /pod b is active, in place of pod a \(it is not ready\)/,
    );
    expect(await controller.metric('endpointer_active_changes_total')).toBe(2);
    expect((await box.cli(['explain', 'reads'])).stdout).toMatch(
      /a .* left out +it is active for Service web[^]*No findings/,
    );
    expect((await box.cli(['pods', 'svc/web', '-o', 'name'])).stdout).toBe('pod/a\npod/b\n');
    expect((await box.cli(['pods', 'svc/reads', '--ready', '-o', 'name'])).stdout).toBe('pod/b\n');

    await Promise.all([box.setReady(a, false), box.setReady(b, false)]);
    expect(await box.warned('NoActivePod')).toContain('no backend is ready');
    expect(await controller.metric('endpointer_degraded_services{reason="NoActivePod"')).toBe(1);
    expect(await box.cli(['pods', 'svc/web', '--ready', '-o', 'name'])).toMatchObject({
      code: 1,
      stdout: '',
    });
    expect((await box.cli(['pods', 'svc/wep'])).stderr).toContain('Did you mean');
  },
);

test.concurrent(
  'the standbys of a Service that is missing are not added until it is there',
  async (context) => {
    const box = await lab.sandbox(context);
    await Promise.all([
      box.pod('a'),
      box.pod('b'),
      box.service('web', { ours: { 'standbys-of': 'primary' } }),
    ]);
    await box.start();
    expect(await box.warned('InvalidAnnotation')).toContain('there is no Service primary');
    await box.publishes([]);
    // Its pods are not all ours, and its choice rests on a Lease.
    await box.service('primary', { ours: { selector: 'app', active: 'lease/lock' } });
    await box.publishes(['a', 'b']);
    await box.create('Lease', 'lock', { spec: { holderIdentity: 'a' } });
    await box.publishes(['b']);
    expect((await box.cli(['explain', 'web'])).stdout).toContain('it is active for Service primary');
  },
);

test.concurrent(
  'a host-network holder with a slow clock is active while it renews, and only if it alone fits',
  async (context) => {
    const box = await lab.sandbox(context);
    const onHost = (node) => ({ node, spec: { hostNetwork: true }, ports: [] });
    await Promise.all([box.pod('a', onHost('node-a')), box.pod('b', onHost('node-b'))]);
    await box.service('web', { ours: { active: 'lease/lock' }, spec: { ports: [{ port: 80 }] } });
    const spec = (leaseDurationSeconds) => ({
      holderIdentity: 'node-b_1',
      leaseDurationSeconds,
      renewTime: renewTime(-7_200_000),
    });
    const lease = await box.create('Lease', 'lock', { spec: spec(3600) });
    await box.start();
    expect(await box.warned('NoActivePod')).toContain('Lease lock is expired');
    await box.publishes([]);
    await box.kube.patch(lease, { spec: spec(3600) });
    await box.publishes(['b']);

    const twin = await box.pod('c', onHost('node-b'));
    await box.publishes([]);
    await said(box, 'NoActivePod', /is expired/, /fits b and c equally/);
    await box.kube.delete(twin);
    await box.publishes(['b']);
    await box.kube.patch(lease, { spec: spec(1) });
    await box.publishes([]);
  },
);
