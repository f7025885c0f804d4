// Beside the real stock controllers: adding to a selector, seeing what happens, and leaving.
import { expect, test } from 'vitest';
import { Guard } from '../../hack/lab/guards.ts';
import { eventually, sleep } from '../../hack/lab/process.ts';
import { useLab } from '../support/lab.ts';

const lab = useLab('with-stock');
const SORRY = { labels: { app: 'sorry' } };
const STOCK = 'endpointslice-controller.k8s.io';

const beside = (app, ours) => ({ ours: { selector: null, ...ours }, spec: { selector: { app } } });
const inSlices = (box, names, name) =>
  eventually(async () => expect((await box.published(name)).slices).toEqual(names));
const managers = async (box, name) =>
  (await box.slices(name)).map(({ metadata }) => metadata.labels['endpointslice.kubernetes.io/managed-by']);
const run = (box, ...args) => box.cli([...args, '-n', box.namespace]);
const explained = async (box, name = 'web') =>
  (await run(box, 'explain', name, '-o', 'json')).json.services[0];
const codesOf = ({ findings }) =>
  findings.filter(({ severity }) => severity !== 'note').map(({ code }) => code);

async function lead(box, ...args) {
  const controller = box.launch(['--leader-elect-namespace', box.namespace, ...args]);
  await controller.logged('leading');
  return controller;
}

test.concurrent(
  "a shared fallback goes beside stock's objects, and the history tells of it",
  async (context) => {
    const [box, infra] = [await lab.sandbox(context), await lab.sandbox(context)];
    const pod = await box.pod('a');
    await infra.pod('page', { ...SORRY, ips: ['10.2.0.1'] });
    const page = await infra.service('page', beside('sorry', { 'share-with': box.namespace }));
    const web = await box.service();
    const controller = await lead(box, '-n', infra.namespace);
    await box.annotate(web, 'fallback', `service:${infra.namespace}/page`);
    await eventually(async () => expect((await managers(box)).sort()).toEqual(['endpointer.dev', STOCK]));
    await box.setReady(pod, false);
    await inSlices(box, ['!a', 'page']);
    expect((await box.published()).endpoints).toEqual(['!a']);
    expect((await run(box, 'diff')).stdout).toBe('1 Service compared, 0 with drift.\n');
    expect((await explained(box)).pods).toMatchObject([
      { name: `Pod/${infra.namespace}/page`, state: 'ready' },
      { name: 'a' },
    ]);

    await infra.annotate(page, 'share-with', null);
    await inSlices(box, ['!a']);
    await box.warned('NoReadyBackend');
    expect(await (await controller.fetch('/metrics')).text()).toContain(
      `endpointer_service_degraded{namespace="${box.namespace}",service="web",reason="NoReadyBackend"} 1`,
    );
    const { history } = await explained(box);
    const reasons = history.map(({ reason }) => reason).filter((reason) => /Changed|Backend/.test(reason));
    expect(reasons).toEqual(['RoutingChanged', 'FallbackChanged', 'NoReadyBackend']);
    expect(history[0]).toEqual({
      time: expect.stringMatching(/^\d{4}-.*Z$/),
      reason: expect.any(String),
      message: expect.any(String),
      count: 1,
    });
    expect((await run(box, 'explain', 'web')).stdout).toMatch(
      /history\n.*RoutingChanged +endpointer.dev\/fallback is now/s,
    );
    expect(box.proxy.writes.filter(({ name }) => name && !/added|^endpointer|^web\./.test(name))).toEqual([]);
    expect((await box.events()).map(({ reason }) => reason)).not.toContain('OtherWriter');
  },
);

test.concurrent('the lookups know the Services that borrow a pod', async (context) => {
  const box = await lab.sandbox(context);
  await box.node();
  await box.pod('a', { node: box.namespace });
  await box.service('web');
  await box.service('second', { ours: { selector: null, services: 'web', active: 'sticky' } });
  await lead(box);
  await box.publishes(['a'], 'second');
  const [pods, node] = await Promise.all([
    run(box, 'pods', 'svc/second', '-o', 'json'),
    run(box, 'node', box.namespace, '-o', 'json'),
  ]);
  expect(pods.json.pods).toMatchObject([{ name: 'a', services: ['second', 'web'] }]);
  expect(node.json.services).toMatchObject(
    ['second', 'web'].map((name) => ({ name, ready: 1, readyElsewhere: 0 })),
  );
});

test.concurrent(
  'explain and diff say that the controller is down, and trust none of its probes or Events',
  async (context) => {
    const box = await lab.sandbox(context);
    const ports = [{ name: 'http', port: 80, targetPort: 8080 }];
    const web = await box.service('web', { ours: { selector: 'app in (' } });
    await box.service('outside', {
      ours: { selector: null, addresses: '10.9.0.1', probe: 'tcp:1' },
      spec: { ports },
    });
    await box.service('plain');
    expect((await explained(box)).findings[0].message).toContain(
      `no endpointer serves namespace ${box.namespace}`,
    );
    const controller = await lead(box, '--allow-addresses', '*=10.9.0.0/16');
    await box.warned('InvalidAnnotation');
    await box.warned('BackendFailed');
    expect(codesOf(await explained(box, 'outside'))).toEqual(['no-ready-hosts']);

    await controller.stop('SIGTERM');
    await box.annotate(web, 'selector', 'app=web');
    await box.pod('a');
    await box.publishes(['a'], 'plain');
    const [ofWeb, outside, plain, diff] = await Promise.all([
      ...['web', 'outside', 'plain'].map((name) => explained(box, name)),
      run(box, 'diff', 'outside', '-o', 'json'),
    ]);
    expect([ofWeb, outside, plain].map(codesOf)).toEqual([
      ['controller-down', 'not-published'],
      ['controller-down'],
      [],
    ]);
    expect(JSON.stringify(ofWeb.findings)).not.toContain('InvalidAnnotation');
    expect(outside.pods).toMatchObject([{ state: 'unknown' }]);
    expect([diff.code, diff.json.services]).toMatchObject([1, [{ changes: [], controllerDown: true }]]);

    const kubeconfig = await box.account('get,list pods,services,endpoints,endpointslices,nodes,events');
    const blind = await box.cli(['diff', 'outside'], { kubeconfig });
    expect(blind.stderr).toContain('it is not known whether endpointer is alive');
  },
);

test.concurrent('an Event that a new leader sends at once is quoted', async (context) => {
  const box = await lab.sandbox(context);
  const spec = { ports: [{ name: 'http', port: 80, targetPort: 8080 }] };
  await box.service('web', { ours: { selector: null, addresses: '10.9.0.1' }, spec });
  await lead(box);
  await box.warned('InvalidAnnotation');
  const { message } = (await explained(box)).findings.find(({ code }) => code === 'not-published');
  expect(message).toContain('may not publish addresses');
});

test.concurrent('an Event from before a change of routing is not quoted', async (context) => {
  const box = await lab.sandbox(context);
  const web = await box.service('web', { ours: { selector: 'app in (' } });
  const controller = await lead(box);
  await box.warned('InvalidAnnotation');
  // Events have whole seconds.
  await sleep(1100);
  await box.annotate(web, 'selector', 'app=web');
  await eventually(async () => (await box.events()).some(({ reason }) => reason === 'RoutingChanged'));
  controller.child.kill('SIGSTOP');
  context.onTestFinished(() => controller.child.kill('SIGCONT'));
  await box.pod('a');
  const { message } = (await explained(box)).findings.find(({ code }) => code === 'not-published');
  expect(message).not.toContain('InvalidAnnotation');
});

test.concurrent.for(['runs', 'is gone'])(
  'release --restore leaves no gap while the controller %s',
  async (state, context) => {
    const box = await lab.sandbox(context);
    for (const name of ['a', 'b']) await box.pod(name);
    await box.service('web', { ours: {} });
    await box.service('peers', { ours: { selector: 'app in (web)' }, spec: { clusterIP: 'None' } });
    await box.service('single', { ours: { active: 'pod/a' } });
    await box.service('sets', { ours: { selector: 'app=web,!canary' } });
    await box.service('covered', beside('web', { fallback: 'app=sorry' }));
    const controller = await lead(box);
    await Promise.all([
      box.publishes(['a', 'b']),
      box.publishes(['a', 'b'], 'peers'),
      box.publishes(['a'], 'single'),
    ]);
    if (state === 'is gone') await controller.stop('SIGTERM');
    const guard = await Guard.start(box.kube, box.namespace, (service, before, after) =>
      after.length < before.length ? `${service} lost a pod` : undefined,
    );

    const check = await run(box, 'uninstall-check');
    expect([check.code, check.stdout]).toEqual([
      1,
      expect.stringMatching(/5 Services.*single +its single active backend.*--no-hooks/s),
    ]);
    const refused = await box.cli(['release', '--restore', '-n', box.namespace], { input: 'n\n' });
    expect([refused.code, await managers(box)]).toEqual([1, ['endpointer.dev']]);
    const { code, stdout } = await run(box, 'release', '--restore', '--yes');
    expect(code).toBe(1);
    for (const row of [
      /covered +none: it would lose its fallback/,
      /sets +none: it would lose its selector/,
      /peers +spec.selector app=web/,
    ])
      expect(stdout).toMatch(row);
    for (const name of ['web', 'peers']) {
      const { spec, metadata } = await box.kube.get('Service', box.namespace, name);
      expect([spec.selector, metadata.annotations, new Set(await managers(box, name))]).toEqual([
        { app: 'web' },
        undefined,
        new Set([STOCK]),
      ]);
    }
    guard.stop();
    expect([guard.violations, guard.seen.has('EndpointSlice peers a')]).toEqual([[], true]);
    await box.publishes(['a'], 'single');
    expect((await run(box, 'release', '--restore', 'wep')).stderr).toContain('wep');
  },
);

test.concurrent(
  'uninstall-check lets go of plain Services, and of those that leave with the release',
  async (context) => {
    const box = await lab.sandbox(context);
    await box.service('plain', beside('web', { 'share-with': '*' }));
    const web = await box.service('web', { ours: {} });
    const annotations = { 'meta.helm.sh/release-name': 'shop', 'meta.helm.sh/release-namespace': 'x' };
    await box.kube.patch(web, { metadata: { annotations } });
    const codeWith = async (...args) => (await run(box, 'uninstall-check', ...args)).code;
    expect([
      await codeWith(),
      await codeWith('--helm-release=x/shop'),
      await codeWith('--helm-release=x/shop', '--scope=all'),
    ]).toEqual([1, 0, 1]);
  },
);
