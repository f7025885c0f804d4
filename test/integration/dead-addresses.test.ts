import { expect, test } from 'vitest';
import { routedIn } from '../../hack/lab/audit.ts';
import { pathOf } from '../../hack/lab/client.ts';
import { fullQuota, namespace } from '../../hack/lab/objects.ts';
import { eventually, sleep } from '../../hack/lab/process.ts';
import { addLabel, installWebhook } from '../../hack/lab/webhook.ts';
import { useLab } from '../support/lab.ts';

const lab = useLab('with-stock');

const HOLD = { metadata: { finalizers: ['example.test/hold'] } };
const OTHER_PORT = { ports: [{ name: 'http', containerPort: 8081 }] };
const optIn = (box, service, more = {}) =>
  box.kube.patch(service, {
    spec: { selector: null },
    metadata: { annotations: { 'endpointer.dev/selector': 'app=web', ...more } },
  });

/** Waits until exactly these pods get traffic from the slices, whoever manages or holds them. */
const routes = (box, pods) =>
  eventually(async () => {
    const routed = (await box.kube.list('EndpointSlice', box.namespace)).flatMap(routedIn);
    expect([...new Set(routed.map(({ targetRef }) => targetRef?.name).filter(Boolean))].sort()).toEqual(pods);
  });

/** Pods a, b and c behind a Service, all published. */
async function running(context, options, ...args) {
  const box = await lab.sandbox(context);
  const [a, b, c] = [await box.pod('a'), await box.pod('b'), await box.pod('c')];
  const service = await box.service('web', options);
  const controller = await box.start('--scope', 'annotated', ...args);
  await routes(box, options?.ours?.active ? ['a'] : ['a', 'b', 'c']);
  return { box, a, b, c, service, controller };
}

async function fillQuota(box) {
  const quota = await box.kube.create(fullQuota(box.namespace));
  const probe = { metadata: { name: 'probe' }, addressType: 'IPv4' };
  await eventually(() =>
    expect(
      box.kube.call('POST', `${pathOf('EndpointSlice', box.namespace)}?dryRun=All`, probe),
    ).rejects.toThrow('quota'),
  );
  return quota;
}

test.concurrent(
  'labels and annotations that a webhook adds are no failure, and cause no rewrite',
  async (context) => {
    const { box, a, service, controller } = await running(context);
    let writes = 0;
    await installWebhook(lab.plane, box.namespace, ({ object }) => [
      ...addLabel(String(++writes)),
      {
        op: 'add',
        path: '/metadata/annotations',
        value: { ...object.metadata.annotations, injected: String(writes) },
      },
    ]);
    await optIn(box, service, { 'endpointer.dev/active': 'sticky' });
    await box.publishes(['a']);
    await box.kube.delete(a);
    await box.publishes(['b']);
    expect(await controller.metric('endpointer_sync_errors_total')).toBe(0);

    await controller.stop();
    box.proxy.calls.length = 0;
    await box.start('--scope', 'annotated');
    expect([box.proxy.writes, (await box.slices())[0].metadata.labels['mesh.example.test/injected']]).toEqual(
      [[], expect.any(String)],
    );
  },
);

test.concurrent.for(['a quota', 'a terminating namespace'])(
  'while %s refuses the slice that one pod must move to, the old slice follows the others',
  async (obstacle, context) => {
    const spec = { ports: [{ name: 'http', port: 80, targetPort: 8080 }] };
    const { box, a, b, c, service } = await running(context, { ours: {}, spec });
    await box.kube.delete(a);
    await routes(box, ['b', 'c']);
    await box.pod('a', OTHER_PORT);
    await routes(box, ['a', 'b', 'c']);
    if (obstacle === 'a quota') await fillQuota(box);
    else await box.kube.delete(namespace(box.namespace));
    await box.kube.patch(service, { spec: { ports: [{ name: 'http', port: 80, targetPort: 'http' }] } });
    await eventually(() => box.proxy.writes.some(({ verb, status }) => verb === 'create' && status === 403));

    await box.kube.delete(b);
    await box.setReady(c, false);
    await routes(box, ['a']);
    await box.setReady(c, true);
    await routes(box, ['a', 'c']);
  },
);

test.concurrent(
  "while ours cannot be created, stock's old slice follows the annotations",
  async (context) => {
    const { box, a, service } = await running(context);
    const quota = await fillQuota(box);
    await optIn(box, service, { 'endpointer.dev/active': 'sticky' });
    await routes(box, ['a']);
    await box.kube.delete(a);
    await routes(box, []);
    await box.kube.delete(quota);
    await box.publishes(['b']);
  },
);

test.concurrent('what a finalizer holds is emptied, whoever has deleted it', async (context) => {
  const { box, a, service } = await running(context, { ours: {} });
  const [first] = await box.slices();
  await box.kube.patch(first, HOLD);
  await box.kube.delete(first);
  await box.publishes(['a', 'b', 'c']);
  await box.kube.delete(a);
  await routes(box, ['b', 'c']);

  for (const object of [...(await box.slices()), await box.endpoints()]) await box.kube.patch(object, HOLD);
  await box.annotate(service, 'selector', null);
  await routes(box, []);
  await eventually(async () => {
    const objects = [...(await box.kube.list('EndpointSlice', box.namespace)), await box.endpoints()];
    expect(objects.map((object) => [routedIn(object), 'deletionTimestamp' in object.metadata])).toEqual(
      Array(3).fill([[], true]),
    );
  });
});

test.concurrent('release empties what a finalizer holds', async (context) => {
  const { box, controller } = await running(context, { ours: {} });
  await controller.stop();
  await box.kube.patch((await box.slices())[0], HOLD);
  expect((await box.cli(['release', '--yes'])).code).toBe(0);
  await Promise.all([routes(box, []), box.publishes(undefined)]);
});

test.concurrent(
  'behind hand-written Endpoints, our slices add nobody and still follow their pods',
  async (context) => {
    const { box, a, b, controller } = await running(context, { ours: {} });
    const subsets = [{ addresses: [{ ip: '10.9.9.9' }], ports: [{ port: 1 }] }];
    const byHand = await box.kube.call('PUT', pathOf('Endpoints', box.namespace, 'web'), {
      metadata: { name: 'web' },
      subsets,
    });
    await box.warned('ForeignEndpoints');
    await box.pod('d');
    await box.kube.delete(a);
    await box.setReady(b, false);
    await routes(box, ['c']);
    await box.setReady(b, true);
    await routes(box, ['b', 'c']);
    expect([
      await box.endpoints(),
      await controller.metric('endpointer_degraded_services{reason="ForeignEndpoints"'),
    ]).toEqual([byHand, 1]);
  },
);

test.concurrent(
  'after an opt-out that stock cannot complete, our slices follow the selector',
  async (context) => {
    const { box, a, b, service } = await running(context, { ours: {} });
    await fillQuota(box);
    await box.kube.patch(service, { metadata: { annotations: null }, spec: { selector: { app: 'web' } } });
    await sleep(500);
    await box.kube.delete(a);
    await box.kube.patch(b, { metadata: { labels: { app: 'other' } } });
    await routes(box, ['c']);
  },
);

test.concurrent.for(['endpointslices', 'endpoints'])(
  'with --resources %s, what stock leaves of the other kind keeps no dead pod',
  async (kind, context) => {
    const { box, a, service } = await running(context, undefined, '--resources', kind);
    await optIn(box, service);
    await sleep(500);
    await box.kube.delete(a);
    await routes(box, ['b', 'c']);
    await eventually(async () =>
      expect((await box.published()).endpoints).toEqual(kind === 'endpoints' ? ['b', 'c'] : undefined),
    );
  },
);
