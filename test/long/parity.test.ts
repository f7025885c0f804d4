import { expect, test } from 'vitest';
import { Controller } from '../../hack/lab/endpointer.ts';
import { History } from '../../hack/lab/history.ts';
import { compareWithStock, contentOf, publishedObjects } from '../../hack/lab/oracle.ts';
import { eventually, inParallel, range, sleep, succeed } from '../../hack/lab/process.ts';
import { Random } from '../../hack/lab/random.ts';
import { kubernetesMinor, program } from '../../hack/programs.ts';
import { useOwnLab } from '../support/lab.ts';

const lab = useOwnLab();

test.for([1, 2])(
  'after 1,000 random changes (seed %d), stock publishes the same, and neither needs a write',
  async (seed, context) => {
    const box = await lab.sandbox(context);
    const controller = await box.start('--max-endpoints-per-slice', '5');
    await new History(box.kube, new Random(seed), box.namespace).play(1000);
    await eventually(async () => (await box.cli(['diff'])).code === 0);
    await controller.stop('SIGTERM');
    const content = await compareWithStock(lab.plane, box.namespace);
    expect(Object.values(content).flatMap(({ endpoints }) => endpoints ?? []).length).toBeGreaterThan(100);

    box.proxy.calls.length = 0;
    await box.start();
    expect(box.proxy.writes).toEqual([]);
    const reads = box.proxy.calls.filter(({ verb }) => verb === 'list' || verb === 'watch');
    expect(reads.filter(({ replyType }) => !replyType.includes('protobuf'))).toEqual([]);

    // Stock deals Auto hints at random, so `plan` agrees with it only if it reads them back.
    const kubectl = (...args) =>
      program('kubectl').then((path) => succeed(path, ['--kubeconfig', box.proxy.kubeconfig, ...args]));
    const published = await publishedObjects(box.kube, box.namespace);
    expect(contentOf((await box.cli(['plan', '-o', 'json'])).json.items)).toEqual(contentOf(published));
    const dump = await kubectl('get', 'svc,pods,nodes', '-o', 'yaml');
    const auto = (await box.kube.list('Service', box.namespace)).filter(({ metadata }) =>
      /auto/i.test(JSON.stringify(metadata.annotations)),
    );
    const autoHinted = new Set(auto.map(({ metadata }) => `${box.namespace}/${metadata.name}`));
    const { items } = (await box.cli(['plan', '-o', 'json', '-f', '-'], { input: dump })).json;
    // A dump does not tell the server's version, on which this one label depends.
    const unlabelled = (objects) =>
      JSON.parse(
        JSON.stringify(objects, (key, value) =>
          key === 'endpoints.kubernetes.io/managed-by'
            ? undefined
            : key === 'labels' && Object.keys(value).join() === 'endpoints.kubernetes.io/managed-by'
              ? undefined
              : value,
        ),
      );
    expect(contentOf(unlabelled(items), autoHinted)).toEqual(contentOf(unlabelled(published), autoHinted));
  },
);

test('Services of 250 and of 1,050 pods equal what stock publishes, and a change costs few writes', async (context) => {
  const box = await lab.sandbox(context);
  const pods = [];
  await inParallel(
    range(1050),
    8,
    async (n) =>
      (pods[n] = await box.pod(`p${n}`, { labels: { app: 'web', part: n < 250 ? 'first' : 'rest' } })),
  );
  await box.service('huge');
  await box.service('large', { spec: { selector: { part: 'first' } } });
  const controller = await box.start();
  expect((await box.slices('large')).map(({ endpoints }) => endpoints.length)).toEqual([100, 100, 50]);
  const { metadata, subsets } = await box.endpoints('huge');
  expect([
    metadata.annotations['endpoints.kubernetes.io/over-capacity'],
    subsets[0].addresses.length,
  ]).toEqual(['truncated', 1000]);

  const kept = new Set(subsets[0].addresses.map(({ targetRef }) => targetRef.name));
  box.proxy.calls.length = 0;
  await box.setReady(
    pods.slice(250).find((pod) => !kept.has(pod.metadata.name)),
    false,
  );
  await eventually(() => box.proxy.writes.length > 0);
  await controller.idle();
  expect(box.proxy.writes.map(({ verb, resource }) => `${verb} ${resource}`)).toEqual([
    'update endpointslices',
  ]);
  await controller.stop('SIGTERM');
  await compareWithStock(lab.plane, box.namespace);
});

test('addresses in odd spellings are read as stock reads them', async (context) => {
  const box = await lab.sandbox(context);
  await box.pod('compatible', { ips: ['::10.3.0.4'] });
  await box.pod('padded', { ips: ['0010.3.0.5'] });
  await box.service('web', { spec: { ipFamilies: ['IPv4', 'IPv6'], ipFamilyPolicy: 'RequireDualStack' } });
  await (await box.start()).stop();
  const addresses = (await box.slices()).map(
    ({ addressType, endpoints }) => `${addressType} ${endpoints[0].addresses}`,
  );
  expect(addresses).toEqual(['IPv4 10.3.0.5', 'IPv6 ::a03:4']);
  // An older stock puts the spelling into Endpoints as it is.
  if (kubernetesMinor() >= 34) await compareWithStock(lab.plane, box.namespace);
});

test('with stock left on in scope all, the two come to rest, and the other writer is reported', async (context) => {
  const box = await lab.sandbox(context);
  const stock = await lab.plane.startStock();
  context.onTestFinished(() => stock.stop());
  await box.service('probe');
  await box.publishes([], 'probe');
  const controller = new Controller(box.proxy.kubeconfig, ['-n', box.namespace, '--scope', 'all']);
  context.onTestFinished(() => controller.stop());
  await controller.idle();
  // Slowed, endpointer loses some races, as it would on a busy cluster.
  const end = box.proxy.inject((call) => call.verb === 'update' && { delayMs: 200 });
  await new History(box.kube, new Random(3), box.namespace).play(200);
  await box.pod('last');
  end();
  expect(await box.warned('OtherWriter')).toContain('kube-controller-manager');
  expect(await controller.metric('endpointer_contended_services')).toBeGreaterThan(0);
  await controller.logged('Another writer');
  await eventually(async () => {
    const before = await box.versions();
    await sleep(9000);
    expect(await box.versions()).toEqual(before);
  }, 60_000);
  await stock.stop();
  await eventually(async () => expect((await box.cli(['diff'])).stdout).toContain(' 0 with drift'));
}, 240_000);
