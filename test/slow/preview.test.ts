// `--live`: manifests laid over a real cluster.
import { expect, test } from 'vitest';
import { service } from '../../hack/lab/objects.ts';
import { range } from '../../hack/lab/process.ts';
import { useLab } from '../support/lab.ts';
import { asList, ignoring, ingress, kindsOf, workload } from '../support/manifests.ts';

const lab = useLab();

/** A Deployment with two pods, an Ingress, and an unrelated Service that is broken. */
async function running(context) {
  const box = await lab.sandbox(context);
  const { namespace, kube } = box;
  const deployment = (options, labels = { app: 'web' }) =>
    workload('web', labels, { namespace, replicas: 2, ...options });
  const ownedBy = ({ kind, metadata: { name, uid } }) => ({
    ownerReferences: [{ apiVersion: 'apps/v1', kind, name, uid, controller: true }],
  });
  const metadata = ownedBy(await kube.create(deployment()));
  const replicaSet = await kube.create(
    workload('web-1', { app: 'web' }, { kind: 'ReplicaSet', namespace, metadata }),
  );
  for (const name of ['a', 'b']) await box.pod(name, { metadata: ownedBy(replicaSet) });
  await Promise.all([
    box.service('web', {
      metadata: {
        annotations: {
          'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(service(namespace, 'web')),
        },
      },
    }),
    box.service('broken', { spec: { selector: { app: 'none' } } }),
    kube.create(ignoring('ingress-not-served', ingress(namespace, 'shop', 'web'))),
  ]);
  const controller = await box.start();
  await box.publishes(['a', 'b']);
  const preview = (command, ...objects) =>
    box.cli([...command.split(' '), '--live', '-f', '-'], { input: asList(objects) });
  const changes = async (...objects) =>
    (await preview('diff -o json', ...objects)).json.services.flatMap(({ changes }) =>
      changes
        .filter(({ kind }) => kind === 'EndpointSlice')
        .map(({ action, backend }) => `${action} ${backend}`),
    );
  const findings = async (...objects) =>
    kindsOf((await preview('explain -o json', ...objects)).json.findings);
  return {
    box,
    controller,
    deployment,
    preview,
    changes,
    findings,
    web: (options) => service(undefined, 'web', options),
  };
}

test.concurrent('applying what is there changes nothing, and writes nothing', async (context) => {
  const { box, controller, deployment, preview, findings, web } = await running(context);
  await controller.stop();
  const before = box.proxy.calls.length;
  expect(await preview('diff', web(), deployment())).toMatchObject({
    code: 0,
    stdout: '2 Services compared, 0 would change.\n',
  });
  expect(await findings(web(), deployment())).toEqual([]);
  const writes = box.proxy.calls.slice(before).filter(({ verb }) => !['get', 'list'].includes(verb));
  expect(new Set(writes.map(({ query }) => query.get('dryRun')))).toEqual(new Set(['All']));
});

test.concurrent("a selector's typo would remove every endpoint", async (context) => {
  const { preview, changes, findings, web } = await running(context);
  const typo = web({ spec: { selector: { app: 'wbe' } } });
  expect(await changes(typo)).toEqual(['remove a', 'remove b']);
  expect(await preview('diff', typo)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('No ready endpoint would be left.'),
  });
  expect(await findings(typo)).toEqual(['error no-matching-pods']);
});

test.concurrent("a changed template stands in for the workload's pods", async (context) => {
  const { deployment, preview, changes, findings } = await running(context);
  const newImage = deployment({ container: { image: 'app:2' } });
  expect(await changes(newImage)).toEqual([
    'remove a',
    'remove b',
    'add web-deployment-0',
    'add web-deployment-1',
  ]);
  expect(await findings(newImage)).toEqual([]);
  expect((await preview('plan web', newImage)).stdout).toContain('web-deployment-0 (stand-in)');
  expect(await findings(deployment({ ports: [{ name: 'www', containerPort: 8080 }] }))).toEqual([
    'error port-not-found',
  ]);
  expect(await findings(deployment({}, { app: 'shop' }))).toEqual(['error apply-refused']);
});

test.concurrent('scaling keeps the pods that stay', async (context) => {
  const { deployment, changes } = await running(context);
  expect(await changes(deployment({ replicas: 3 }))).toEqual(['add web-deployment-2']);
  expect(await changes(deployment({ replicas: 1 }))).toEqual(['remove b']);
  expect(await changes(deployment({ replicas: undefined }))).toEqual([]);
});

test.concurrent('it tells what would break for callers, old and new', async (context) => {
  const { findings, web } = await running(context);
  expect(await findings(web({ spec: { ports: [{ name: 'http', port: 81, targetPort: 'http' }] } }))).toEqual([
    'error missing-service-port',
  ]);
  expect(await findings(ingress(undefined, 'new', 'billing'))).toEqual([
    'error missing-service',
    'warning ingress-not-served',
  ]);
  expect(await findings(ingress(undefined, 'new', 'broken'))).toEqual([
    'error no-matching-pods',
    'warning ingress-not-served',
  ]);
});

test.concurrent(
  'what the apply has yet to publish is no finding, but a controller that is down is',
  async (context) => {
    const { box, controller, changes, findings, web } = await running(context);
    expect(await findings(service(undefined, 'second'))).toEqual([]);
    const ruled = web({ ours: { active: 'sticky' } });
    expect([await changes(ruled), await findings(ruled)]).toEqual([['remove b'], []]);
    await controller.stop();
    await box.pod('c');
    expect(await findings(web())).toEqual(['error not-published']);
  },
);

test.concurrent('the namespace may be new, and --live needs manifests', async (context) => {
  const { box, preview } = await running(context);
  const objects = [service('later', 'web'), workload('web', { app: 'web' }, { namespace: 'later' })];
  expect(await preview('explain', ...objects)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('their namespace does not exist yet'),
    stdout: expect.stringContaining('1 Service checked: 0 errors'),
  });
  expect(await box.cli(['diff', '--live'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('add -f or -k'),
  });
});

test.concurrent(
  'manifests of many namespaces are read a few requests at a time, and a 429 is waited out',
  async (context) => {
    const box = await lab.sandbox(context);
    const manifests = asList(range(100).map((n) => service(`${box.namespace}-${n}`, 'web')));
    const explain = () => box.cli(['explain', '--live', '-f', '-', '-o', 'json'], { input: manifests });
    const calm = await explain();

    box.proxy.calls.length = 0;
    let most = 0;
    box.proxy.inject((call) => {
      most = Math.max(most, box.proxy.calls.filter(({ status }) => !status).length);
      if (box.proxy.calls.length % 100 !== 1) return undefined;
      call.status = 429;
      return { status: 429, headers: { 'retry-after': '1' } };
    });
    const throttled = await explain();
    expect([throttled.code, throttled.json.findings.length]).toEqual([calm.code, calm.json.findings.length]);
    expect([calm.json.findings.length >= 100, most > 1, most <= 8]).toEqual([true, true, true]);
  },
);
