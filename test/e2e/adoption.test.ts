// A platform team adopts endpointer for a chart that is not theirs, and leaves again. Each test starts where the one
// before it ended.
import { beforeAll, expect, test } from 'vitest';
import { service } from '../../hack/lab/objects.ts';
import { eventually, run, sleep, succeed } from '../../hack/lab/process.ts';
import { SHOP_CHART } from '../support/chart.ts';
import {
  apply,
  endpointer,
  get,
  HELM,
  helm,
  install,
  kubeconfig,
  kubectl,
  leader,
  names,
  namesOf,
  noDrift,
  podsOf,
  rolledOut,
  slicesOf,
  SYSTEM,
} from './cluster.ts';
import { expose, installTraefik, reachesThroughTraefik, withoutLossThroughTraefik } from './traefik.ts';
import { reaches, resolves, toggleReadiness, withoutLoss } from './traffic.ts';
import { backends, CLIENTS } from './workloads.ts';

const SHOP = 'app.kubernetes.io/name=shop';
const [INFRA, SHARED] = ['--namespace=infra', 'name=sorry'];
const { containers } = backends('shop', 2).spec.template.spec;

async function deployShop(annotations, replicas = 2) {
  const prefixed = Object.entries(annotations).map(([key, value]) => [`endpointer.dev/${key}`, value]);
  const values = {
    replicas,
    podSpec: { containers },
    service: { annotations: Object.fromEntries(prefixed) },
  };
  const args = ['upgrade', '--install', 'shop', SHOP_CHART, '--values=-', `--kubeconfig=${kubeconfig}`];
  await succeed(HELM, args, { input: JSON.stringify(values) });
  await rolledOut('deployment/shop');
}

const explained = async (name) => (await endpointer('explain', name, '--output=json')).json.services[0];
const toggleAll = async (pods) => Promise.all(pods.map(toggleReadiness));
const selecting = (app) => ({ spec: { selector: { app } } });

async function scaleController(replicas) {
  await kubectl('scale', 'deployment/endpointer', `--replicas=${replicas}`, SYSTEM);
  if (replicas > 0) await leader();
  else
    await kubectl(
      'wait',
      '--for=delete',
      '--timeout=2m',
      'pods',
      '--selector=app.kubernetes.io/name=endpointer',
      SYSTEM,
    );
}

beforeAll(async () => {
  for (const name of ['endpointer', 'infra']) await kubectl('create', 'namespace', name);
  await kubectl('label', 'namespace', 'endpointer', 'pod-security.kubernetes.io/enforce=restricted');
  const sorry = backends('sorry', 1);
  await apply(
    CLIENTS,
    backends('maintenance', 1),
    service('default', 'maintenance', selecting('maintenance')),
    { ...sorry, metadata: { name: 'sorry', namespace: 'infra' } },
    service('infra', 'sorry', selecting('sorry')),
  );
  await Promise.all([install('replicaCount=1'), installTraefik(), deployShop({})]);
  await expose('shop');
  for (const name of ['daemonset/client', 'deployment/maintenance']) await rolledOut(name);
  await rolledOut('deployment/sorry', INFRA);
});

test('one annotation gives an unchanged chart a maintenance page', async () => {
  const pods = await podsOf(SHOP);
  await reachesThroughTraefik('shop', names(pods));
  const answered = await withoutLossThroughTraefik('shop', async () => {
    await deployShop({ fallback: 'service:maintenance' });
    await eventually(async () => expect(await slicesOf('shop')).toHaveLength(2));
    await sleep(3000);
  });
  expect(answered).toEqual(names(pods));
  expect((await get('service', 'shop')).spec.selector).toMatchObject({ tier: 'front' });

  // Stock withdraws the last pod without waiting for our slice, so only the way back is free of loss.
  await deployShop({ fallback: 'service:maintenance' }, 0);
  await reachesThroughTraefik('shop', await namesOf('name=maintenance'));
  await reaches('shop', await namesOf('name=maintenance'));
  await withoutLossThroughTraefik('shop', async () => {
    await deployShop({ fallback: 'service:maintenance' });
    await reachesThroughTraefik('shop', await namesOf(SHOP));
  });
  const reasons = (await explained('shop')).history.map(({ reason }) => reason);
  expect(reasons).toEqual(['RoutingChanged', 'FallbackChanged', 'FallbackChanged']);
  await noDrift();
});

test('stock keeps serving it while the controller is scaled to zero, and explain says that it is down', async () => {
  await withoutLossThroughTraefik('shop', async () => {
    await scaleController(0);
    await deployShop({ fallback: 'service:maintenance' }, 3);
    await reachesThroughTraefik('shop', await namesOf(SHOP));
  });
  const { code, stdout } = await endpointer('explain', 'shop');
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/error: controller-down\n.*Stock still publishes/),
  ]);
  await scaleController(1);
  expect((await explained('shop')).findings.map(({ code }) => code)).not.toContain('controller-down');
});

test('a fallback in another namespace serves only while that namespace consents', async () => {
  const share = (value) => kubectl('annotate', INFRA, 'service/sorry', `endpointer.dev/share-with${value}`);
  await deployShop({ fallback: 'service:infra/sorry' }, 3);
  const pods = await podsOf(SHOP);
  await toggleAll(pods);
  await reachesThroughTraefik('shop', ['failed']);
  await share('=default');
  const shared = names(await podsOf(SHARED, INFRA));
  await reachesThroughTraefik('shop', shared);
  await reaches('shop', shared);
  await share('-');
  await reachesThroughTraefik('shop', ['failed']);
  await toggleAll(pods);
  await reachesThroughTraefik('shop', names(pods));
});

test('an Ingress and a route reach another namespace without ExternalName', async () => {
  await kubectl('annotate', INFRA, 'service/sorry', 'endpointer.dev/share-with=*');
  await apply(service('default', 'abroad', { ours: { selector: null, services: 'infra/sorry' } }));
  await expose('abroad');
  await reachesThroughTraefik('abroad', names(await podsOf(SHARED, INFRA)));
});

test("`active` in the chart's values works through the policy, and loses no request", async () => {
  const [first, second] = await namesOf(SHOP);
  await withoutLossThroughTraefik('shop', async () => {
    for (const pod of [first, second]) {
      await deployShop({ active: `pod/${pod}` }, 3);
      await reachesThroughTraefik('shop', [pod]);
    }
    expect((await get('service', 'shop')).spec.selector).toBeUndefined();
    await deployShop({}, 3);
    await reachesThroughTraefik('shop', await namesOf(SHOP));
  });
  await eventually(async () => expect(await slicesOf('shop')).toHaveLength(1));
});

test('the guard stops an uninstall, and names the Services and the ways out', async () => {
  await apply(
    service('default', 'front', { ours: { selector: SHOP } }),
    service('default', 'peers', { ours: { selector: SHOP }, spec: { clusterIP: 'None' } }),
  );
  await expose('front');
  const { code, stdout, stderr } = await run(HELM, [
    'uninstall',
    'endpointer',
    SYSTEM,
    `--kubeconfig=${kubeconfig}`,
  ]);
  expect(code).toBe(1);
  for (const text of [
    /abroad +the other Services' backends/,
    /front +nothing/,
    /release --restore/,
    /--no-hooks/,
  ])
    expect(stdout + stderr).toMatch(text);
  await reachesThroughTraefik('front', await namesOf(SHOP));
  await helm('rollback', 'endpointer', '1');
  expect(JSON.parse(await helm('status', 'endpointer', '--output=json')).info.status).toBe('deployed');
});

test('release --restore loses no request, and then the uninstall goes through', async () => {
  const ips = (await podsOf(SHOP)).map(({ status }) => status.podIP).sort();
  await resolves('peers', ips);
  await withoutLossThroughTraefik('front', () =>
    withoutLoss('front', async () => {
      const { code, json } = await endpointer('release', '--restore', '--yes', '--output=json');
      const restored = json.services.map(({ name, restored }) => `${name} ${restored}`);
      expect([code, restored]).toEqual([1, ['abroad false', 'front true', 'peers true']]);
      await resolves('peers', ips);
      await kubectl('delete', 'service/abroad');
      await helm('uninstall', 'endpointer');
      await deployShop({}, 4);
      await reachesThroughTraefik('front', await namesOf(SHOP));
    }),
  );
  const ours = await get(
    'endpointslices',
    '--selector=endpointslice.kubernetes.io/managed-by=endpointer.dev',
  );
  expect(ours.items).toEqual([]);
});
