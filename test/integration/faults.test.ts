import { expect, test } from 'vitest';
import { errorFrame, isWrite } from '../../hack/lab/fault-proxy.ts';
import { eventually, inParallel, range, sleep } from '../../hack/lab/process.ts';
import { installWebhook } from '../../hack/lab/webhook.ts';
import { useLab } from '../support/lab.ts';

const lab = useLab();
const firstOnly = (matches, fault) => {
  let done = false;
  return (call) => !done && matches(call) && (done = true) && fault;
};

async function running(context, ...args) {
  const box = await lab.sandbox(context);
  const [a, b] = await Promise.all([box.pod('a'), box.pod('b'), box.service()]);
  return { box, a, b, controller: await box.start(...args) };
}

test.concurrent('a watch that goes silent and stays connected is replaced', async (context) => {
  const { box, a } = await running(context);
  box.proxy.silence(/^pods$/);
  await box.setReady(a, false);
  await box.publishes(['!a', 'b'], 'web', 75_000);
});

test.concurrent('writes that keep failing are reported, paced, and never given up', async (context) => {
  const { box, a, controller } = await running(context);
  const end = box.proxy.inject((call) => isWrite(call) && call.name?.startsWith('web') && { status: 500 });
  await box.setReady(a, false);
  expect(await box.warned('FailedToUpdateEndpointSlices')).toContain('injected 500');
  await box.service('healthy');
  await box.publishes(['!a', 'b'], 'healthy');
  await sleep(35_000);
  expect(await controller.metric('endpointer_failing_services')).toBe(2);
  expect(await controller.metric('endpointer_oldest_unsynced_seconds')).toBeGreaterThan(60);
  expect(box.proxy.writes.length).toBeLessThan(60);
  expect((await box.events()).map(({ message }) => message).sort()).toEqual([
    'Cannot write the EndpointSlice: injected 500',
    'Cannot write the Endpoints: injected 500',
  ]);
  end();
  await box.publishes(['!a', 'b']);
  await eventually(async () => (await controller.metric('endpointer_failing_services')) === 0);
});

test.concurrent.for([
  ['reset connections', (proxy) => proxy.resetConnections()],
  ['a 410 event', (proxy) => proxy.endWatches(/./, errorFrame(410))],
  [
    'a 410 status',
    (proxy) => [
      proxy.inject(
        firstOnly(({ verb, resource }) => verb === 'watch' && resource === 'pods', { status: 410 }),
      ),
      proxy.endWatches(/./),
    ],
  ],
  ['a cut frame', (proxy) => proxy.endWatches(/./, Buffer.of(0, 0, 1, 0, 10))],
  ['an undecodable frame', (proxy) => proxy.endWatches(/./, Buffer.of(0, 0, 0, 2, 255, 255))],
  ['an oversized frame', (proxy) => proxy.endWatches(/./, Buffer.of(127, 0, 0, 0))],
  [
    'a list that is not one',
    (proxy) => [
      proxy.inject(
        firstOnly(({ verb, resource }) => verb === 'list' && resource === 'pods', {
          status: 200,
          body: '{}',
        }),
      ),
      proxy.endWatches(/./, errorFrame(410)),
    ],
  ],
])('changes that are lost to %s still arrive', async ([, strike], context) => {
  const { box, a, b } = await running(context);
  const end = box.proxy.lag(/./, Infinity);
  await Promise.all([box.kube.delete(a), box.kube.delete(b)]);
  const reborn = await box.pod('b');
  const before = box.proxy.writes.length;
  strike(box.proxy);
  end();
  await box.publishes(['b']);
  await eventually(async () =>
    expect((await box.slices())[0].endpoints[0].targetRef.uid).toBe(reborn.metadata.uid),
  );
  expect(box.proxy.writes.length).toBeGreaterThan(before);
});

test.concurrent(
  'nothing is written until every list is complete, through a 410 on a later page',
  async (context) => {
    const box = await lab.sandbox(context);
    await inParallel(range(505), 8, (n) => box.pod(`p${n}`));
    await box.service();
    const end = box.proxy.inject(({ query }) => query.has('continue') && { status: 410 });
    const endNodes = box.proxy.inject(firstOnly(({ resource }) => resource === 'nodes', 'hang'));
    const controller = box.launch(['--scope', 'all']);
    await controller.logged('cannot list or watch');
    expect([(await controller.fetch('/readyz')).status, box.proxy.writes]).toEqual([503, []]);
    end();
    endNodes();
    await controller.idle();
    expect((await box.published()).slices).toHaveLength(505);
    expect(box.proxy.writes.filter(({ verb }) => verb !== 'create')).toEqual([]);
  },
);

test.concurrent(
  'a list that hangs is raced by new ones, well before it would be given up',
  async (context) => {
    const box = await lab.sandbox(context);
    await Promise.all([box.pod('a'), box.service()]);
    const isPodList = ({ verb, resource }) => verb === 'list' && resource === 'pods';
    const end = box.proxy.inject((call) => isPodList(call) && 'hang');
    const controller = box.launch(['--scope', 'all']);
    expect((await controller.logged('cannot list or watch')).error).toContain('did not answer for 4 s');
    await eventually(() => box.proxy.calls.filter(isPodList).length >= 3);
    expect(box.proxy.writes).toEqual([]);
    end();
    await box.publishes(['a']);
  },
);

test.concurrent('a list that always takes longer than the timeout still arrives', async (context) => {
  const box = await lab.sandbox(context);
  await Promise.all([box.pod('a'), box.service()]);
  box.proxy.inject(({ verb, resource }) => verb === 'list' && resource === 'pods' && { delayMs: 10_000 });
  box.launch(['--scope', 'all']);
  await box.publishes(['a']);
});

test.concurrent.for([[{ status: 409 }], ['hang'], ['reset']])(
  'a write that meets %j is retried without an Event',
  async ([fault], context) => {
    const { box, a } = await running(context);
    box.proxy.inject(firstOnly(isWrite, fault));
    await box.setReady(a, false);
    await box.publishes(['!a', 'b']);
    expect(await box.events()).toEqual([]);
  },
);

test.concurrent('a write that always takes longer than the timeout still lands', async (context) => {
  const { box, a } = await running(context);
  box.proxy.inject((call) => isWrite(call) && { delayMs: 10_000 });
  await box.setReady(a, false);
  await box.publishes(['!a', 'b']);
});

test.concurrent('Retry-After is honoured', async (context) => {
  const { box, a, b } = await running(context, '--resources', 'endpointslices');
  box.proxy.calls.length = 0;
  box.proxy.inject(firstOnly(isWrite, { status: 429, headers: { 'Retry-After': '3' } }));
  await box.setReady(a, false);
  await box.setReady(b, false);
  await eventually(async () => expect((await box.published()).slices).toEqual(['!a', '!b']));
  const [refused, next] = box.proxy.writes;
  expect(next.at - refused.at).toBeGreaterThanOrEqual(2990);
});

test.concurrent(
  'while our own watches are held, lost replies make no twin and every change is written',
  async (context) => {
    const box = await lab.sandbox(context);
    const a = await box.pod('a');
    const controller = await box.start();
    const end = box.proxy.lag(/^endpoint/, Infinity);
    const loseNext = (wanted) =>
      ['endpoints', 'endpointslices'].map((kind) =>
        box.proxy.inject(
          firstOnly(({ verb, resource }) => verb === wanted && resource === kind, 'lose-reply'),
        ),
      );
    loseNext('create');
    await box.service();
    await box.publishes(['a']);
    loseNext('update');
    for (const ready of [false, true, false, true]) {
      await box.setReady(a, ready);
      await box.publishes([ready ? 'a' : '!a']);
    }
    await controller.idle();
    expect(box.proxy.writes.filter(({ status }) => status === 409)).toEqual([]);
    const versions = await box.versions();
    end();
    await sleep(1000);
    expect([await box.versions(), versions.length]).toEqual([versions, 2]);
  },
);

test.concurrent(
  'while the Service watch is held, nothing is resurrected and no new object is taken for an orphan',
  async (context) => {
    const { box, controller } = await running(context);
    const end = box.proxy.lag(/^services$/, Infinity);
    await box.kube.delete(await box.kube.get('Service', box.namespace, 'web'));
    const { metadata } = await box.service('new');
    const labels = {
      'kubernetes.io/service-name': 'new',
      'endpointslice.kubernetes.io/managed-by': 'endpointslice-controller.k8s.io',
    };
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Service', name: 'new', uid: metadata.uid }];
    const before = box.proxy.writes.length;
    await box.create('EndpointSlice', 'new-1', {
      addressType: 'IPv4',
      metadata: { labels, ownerReferences },
    });
    await eventually(async () => (await controller.metric('workqueue_retries_total')) > 4);
    expect(box.proxy.writes.length).toBe(before);
    end();
    await Promise.all([box.publishes(undefined), box.publishes(['a', 'b'], 'new')]);
  },
);

test.concurrent.for([
  ['rejects', 'reject', 'denied the request'],
  ['empties', [{ op: 'add', path: '/endpoints', value: [] }], 'altered'],
  ['unlabels', [{ op: 'remove', path: '/metadata/labels' }], 'altered'],
])(
  'a webhook that %s our slices causes no hot loop and no pile-up',
  async ([, reaction, message], context) => {
    const box = await lab.sandbox(context);
    const remove = await installWebhook(lab.plane, box.namespace, () => reaction, {
      resources: ['endpointslices'],
    });
    await box.pod('a');
    const controller = await box.start();
    await box.service();
    expect(await box.warned('FailedToUpdateEndpointSlices')).toContain(message);
    await sleep(4000);
    expect(await controller.metric('endpointer_failing_services')).toBe(1);
    expect(box.proxy.writes.length).toBeLessThan(30);
    await remove();
    await box.publishes(['a']);
    expect(await box.kube.list('EndpointSlice', box.namespace)).toHaveLength(1);
  },
);

test.concurrent.for([{ ports: [{ name: 'http', port: 1 }] }, { endpoints: [{ addresses: ['10.9.9.9'] }] }])(
  'a writer that keeps undoing our writes with %j is named, and causes no hot loop',
  async (patch, context) => {
    const { box, controller } = await running(context);
    const [slice] = await box.slices();
    const stop = await box.kube.watch(
      'EndpointSlice',
      box.namespace,
      () => void box.kube.patch(slice, patch),
    );
    expect(await box.warned('OtherWriter')).toContain('Another writer, lab,');
    await sleep(3000);
    stop();
    expect(box.proxy.writes.length).toBeLessThan(20);
    expect(await controller.metric('endpointer_contended_services')).toBe(1);
    await eventually(async () =>
      expect((await box.slices())[0]).toMatchObject({ ports: slice.ports, endpoints: slice.endpoints }),
    );
  },
);

test.concurrent('a real change goes ahead of start-up work', async (context) => {
  const box = await lab.sandbox(context);
  await inParallel(range(150), 8, (n) => box.service(`idle-${n}`, { spec: { selector: { app: 'none' } } }));
  await box.service('zzz');
  await box.launch(['--scope', 'all', '--kube-api-qps', '10', '--kube-api-burst', '1']).logged('leading');
  await box.pod('a');
  await box.publishes(['a'], 'zzz');
  expect(box.proxy.writes.length).toBeLessThan(150);
});
