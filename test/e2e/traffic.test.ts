// One story on one cluster: each test starts where the one before it ended.
import { beforeAll, expect, test } from 'vitest';
import { service } from '../../hack/lab/objects.ts';
import { eventually, sleep } from '../../hack/lab/process.ts';
import {
  apply,
  deployment,
  endpointer,
  fromClient,
  get,
  helm,
  install,
  kubectl,
  leaderPod,
  namesOf,
  podsOf,
  reaches,
  rolledOut,
  setStock,
  SYSTEM,
  toggleReadiness,
  withoutLoss,
} from './cluster.ts';

const REPLACE_STOCK = ['scope=all', 'stockControllersAreOff=true'];
const SHOP = 'app in (web,api),!canary';

const noDrift = () =>
  eventually(async () => expect((await endpointer('diff', '-A')).stdout).toMatch(/ 0 with drift/));

async function scale(name, replicas) {
  await kubectl('scale', `deployment/${name}`, `--replicas=${replicas}`);
  await rolledOut(name);
}

beforeAll(async () => {
  await kubectl('create', 'namespace', 'endpointer');
  await kubectl('label', 'namespace', 'endpointer', 'pod-security.kubernetes.io/enforce=restricted');
  await apply(
    deployment('client', 1),
    deployment('web', 2),
    deployment('api', 1),
    deployment('canary', 1, { app: 'api', canary: 'true' }),
  );
  await apply(service('default', 'web'), service('default', 'shop', { ours: { selector: SHOP } }));
  await install();
  for (const name of ['client', 'web', 'api', 'canary']) await rolledOut(name);
});

test('an annotated Service beside stock reaches exactly its pods, and follows scaling and readiness', async () => {
  await reaches('shop', await namesOf(SHOP));
  await scale('web', 3);
  await reaches('shop', await namesOf(SHOP));
  const [api] = await podsOf('name=api');
  await toggleReadiness(api);
  await reaches('shop', await namesOf('name=web'));
  await toggleReadiness(api);
  await reaches('shop', await namesOf(SHOP));
});

test('an active pod takes all traffic while all stay Ready, and a standby takes over for good', async () => {
  await apply(service('default', 'single', { ours: { active: 'sticky' } }));
  const active = () =>
    eventually(async () => {
      const ready = (await get('endpoints', 'single')).subsets[0].addresses;
      expect(ready).toHaveLength(1);
      return ready[0].targetRef.name;
    });
  const first = await active();
  await reaches('single', [first]);
  const pod = await get('pod', first);
  await toggleReadiness(pod);
  await eventually(async () => (await active()) !== first);
  const second = await active();
  await toggleReadiness(pod);
  await kubectl('wait', '--for=condition=Ready', 'pods', '--selector=name=web');
  await reaches('single', [second]);

  const answered = await withoutLoss('single', async () => {
    await sleep(1000);
    await kubectl('delete', 'pod', second);
  });
  expect(answered).toEqual([second, await active()]);
});

test('traffic flows from a dry run beside stock, through stock going off, to endpointer writing', async () => {
  await kubectl('delete', 'deployment/canary', 'service/single');
  // The host network is not allowed at the restricted level.
  await kubectl('label', 'namespace', 'endpointer', 'pod-security.kubernetes.io/enforce-');
  await withoutLoss('web', async () => {
    await install('scope=all', 'dryRun=true', 'replicaCount=1');
    const [shadow] = (await get('pods', SYSTEM)).items;
    const metrics = () =>
      fromClient(`return (await fetch('http://${shadow.status.podIP}:10263/metrics')).text()`);
    expect(await kubectl('logs', SYSTEM, shadow.metadata.name)).toContain('"service":"default/web"');
    await eventually(async () => expect(await metrics()).toMatch(/^endpointer_drift_services 0$/m));
    await noDrift();

    await setStock(false);
    const { subsets } = await get('endpoints', 'kubernetes');
    const direct = [
      `apiServer.host=${subsets[0].addresses[0].ip}`,
      `apiServer.port=${subsets[0].ports[0].port}`,
    ];
    await install(...REPLACE_STOCK, ...direct, 'replicaCount=1');
    expect((await get('pods', SYSTEM)).items[0].spec.hostNetwork).toBe(true);
    await scale('web', 2);
    await reaches('web', await namesOf('name=web'));
  });
});

test('with stock off, a rolling update loses no request, though the leader is deleted during it', async () => {
  // Two replicas on the host network would need two Nodes.
  await install(...REPLACE_STOCK, 'hostNetwork=false');
  const before = await namesOf('name=web');
  const leader = await leaderPod();
  const answered = await withoutLoss('web', async () => {
    await kubectl('rollout', 'restart', 'deployment/web');
    await eventually(async () => (await podsOf('name=web')).length > before.length);
    await kubectl('delete', 'pod', leader, SYSTEM);
    await rolledOut('web');
    await kubectl('wait', '--for=delete', '--timeout=2m', ...before.map((name) => `pod/${name}`));
  });
  expect(answered.sort()).toEqual([...before, ...(await namesOf('name=web'))].sort());
  expect(await leaderPod()).not.toBe(leader);
});

test('with stock off, a headless Service resolves in DNS', async () => {
  await apply(service('default', 'peers', { spec: { clusterIP: 'None' } }));
  const ips = (await podsOf('name=web')).map(({ status }) => status.podIP).sort();
  const resolve = () =>
    fromClient(`return (await require('dns/promises').resolve4('peers.default.svc.cluster.local')).sort()`);
  await eventually(async () => expect(await resolve()).toEqual(ips), 60_000);
});

test('traffic flows on the way back to stock', async () => {
  await withoutLoss('web', async () => {
    await install();
    await setStock(true);
    await scale('web', 3);
    await reaches('web', await namesOf('name=web'));
  });
  await noDrift();
});

test('an upgrade and an uninstall leave traffic flowing, and release ends it', async () => {
  await withoutLoss('shop', async () => {
    await install('logLevel=debug');
    await helm('uninstall', 'endpointer');
    await kubectl('wait', '--for=delete', '--timeout=2m', 'pods', '--all', SYSTEM);
  });
  await reaches('shop', await namesOf(SHOP));
  expect((await endpointer('release', '-A', '--yes')).code).toBe(0);
  expect((await get('endpointslices', '--selector=kubernetes.io/service-name=shop')).items).toEqual([]);
  await reaches('shop', ['failed']);
  await reaches('web', await namesOf('name=web'));
});
