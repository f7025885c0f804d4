// One story on one cluster: each test starts where the one before it ended.
import { beforeAll, expect, test } from 'vitest';
import { service } from '../../hack/lab/objects.ts';
import { eventually, sleep } from '../../hack/lab/process.ts';
import {
  apply,
  endpointer,
  get,
  helm,
  install,
  kubectl,
  leader,
  leaseHolder,
  names,
  namesOf,
  noDrift,
  oldReplicasAreGone,
  podsOf,
  replicas,
  rolledOut,
  scale,
  slicesOf,
  SYSTEM,
  workersAreOpen,
} from './cluster.ts';
import {
  addToKubeadmConfig,
  runAtDesk,
  runOnControlPlane,
  stockIs,
  upgradeWouldChangeControllers,
} from './documented.ts';
import { leaderInReach } from './signals.ts';
import { fromClient, overOneUdpFlow, reaches, resolves, toggleReadiness, withoutLoss } from './traffic.ts';
import { backends, CLIENTS } from './workloads.ts';

const SHOP = 'app in (web,api),!canary';

async function staysInItsZone(name) {
  const pods = await podsOf('name=web');
  const workers = new Set(pods.map(({ spec }) => spec.nodeName));
  expect(workers.size).toBe(2);
  for (const from of workers)
    await reaches(name, names(pods.filter(({ spec }) => spec.nodeName === from)), { from });
  // The control plane is in no zone.
  await reaches(name, names(pods));
}

beforeAll(async () => {
  await workersAreOpen();
  await kubectl('create', 'namespace', 'endpointer');
  await kubectl('label', 'namespace', 'endpointer', 'pod-security.kubernetes.io/enforce=restricted');
  await apply(
    CLIENTS,
    backends('web', 2),
    backends('api', 1),
    backends('canary', 1, { app: 'api', canary: 'true' }),
  );
  await apply(service('default', 'web'), service('default', 'shop', { ours: { selector: SHOP } }));
  await install('readLeases=true');
  for (const name of ['daemonset/client', 'deployment/web', 'deployment/api', 'deployment/canary'])
    await rolledOut(name);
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
  await kubectl('delete', 'deployment/canary');
});

test("an annotated Service with a traffic distribution keeps requests in the client's zone", async () => {
  await apply(service('default', 'near', { ours: {}, spec: { trafficDistribution: 'PreferClose' } }));
  await staysInItsZone('near');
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

  const answered = await withoutLoss('single', () => kubectl('delete', 'pod', second));
  expect(answered).toEqual([second, await active()]);
  await kubectl('delete', 'service/single');
  await rolledOut('deployment/web');
});

test("new connections, open UDP flows and DNS follow a Lease's holder, and its expiry stops traffic", async () => {
  const [first, second] = await podsOf('name=web');
  const hold = ({ metadata }, leaseDurationSeconds = 3600) =>
    apply({
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { name: 'primary' },
      spec: {
        holderIdentity: `${metadata.name}_1`,
        leaseDurationSeconds,
        renewTime: new Date().toISOString().replace('Z', '000Z'),
      },
    });
  const ours = { active: 'lease/primary' };
  const ports = ['TCP', 'UDP'].map((protocol) => ({
    name: protocol.toLowerCase(),
    protocol,
    port: 80,
    targetPort: 8080,
  }));
  await apply(
    service('default', 'primary', { ours, spec: { ports } }),
    service('default', 'primary-dns', { ours, spec: { clusterIP: 'None' } }),
  );
  await hold(first);
  await reaches('primary', [first.metadata.name]);
  await resolves('primary-dns', [first.status.podIP]);

  let overTcp;
  const overUdp = await overOneUdpFlow('primary', async () => {
    overTcp = await withoutLoss('primary', async () => {
      await hold(second);
      await reaches('primary', [second.metadata.name]);
      await resolves('primary-dns', [second.status.podIP]);
      await sleep(3000);
    });
  });
  const inOrder = [first.metadata.name, second.metadata.name];
  expect({ overTcp, overUdp }).toEqual({ overTcp: inOrder, overUdp: inOrder });

  await hold(second, 2);
  await reaches('primary', ['failed']);
  await kubectl('delete', 'service/primary', 'service/primary-dns');
});

test('a frozen leader keeps its Lease to the end, and a killed one does not', async () => {
  const lease = async () => (await get('lease', 'endpointer', SYSTEM)).spec;
  const frozen = await leaderInReach();
  await frozen.signal('SIGSTOP');
  const held = await lease();
  await eventually(async () => (await leaseHolder()) !== held.holderIdentity, 60_000);
  expect(Date.parse((await lease()).acquireTime) - Date.parse(held.renewTime)).toBeGreaterThanOrEqual(15_000);
  await frozen.signal('SIGCONT');
  await eventually(async () =>
    expect(await kubectl('logs', SYSTEM, frozen.pod.metadata.name)).toMatch(/lost the Lease[^]*standing by/),
  );

  const { pod, signal } = await leaderInReach();
  const holder = await leaseHolder();
  await signal('SIGKILL');
  await eventually(async () =>
    expect(await kubectl('logs', SYSTEM, frozen.pod.metadata.name)).toMatch(
      new RegExp(`${holder}.*container has ended|container has ended.*${holder}`),
    ),
  );
  await eventually(async () => (await leaseHolder()) !== holder);
  await kubectl('wait', '--for=condition=Ready', `pod/${pod.metadata.name}`, SYSTEM);
  await noDrift();
});

test('the documented steps opt out a headless Service that has never had a selector', async () => {
  await apply(service('default', 'peers', { ours: {}, spec: { clusterIP: 'None' } }));
  const managers = async () =>
    (await slicesOf('peers')).map(
      ({ metadata }) => metadata.labels['endpointslice.kubernetes.io/managed-by'],
    );
  await eventually(async () => expect(await managers()).toEqual(['endpointer.dev', 'endpointer.dev']));
  await runAtDesk('"ipFamilyPolicy": "SingleStack"');
  await eventually(async () => expect(await managers()).toEqual(['endpointslice-controller.k8s.io']));
  await resolves('peers', (await podsOf('name=web')).map(({ status }) => status.podIP).sort());
  await kubectl('delete', 'service/peers');
});

test('the documented steps replace stock on kubeadm, and lose no request', async () => {
  await withoutLoss('web', async () => {
    await runAtDesk('scope=all,dryRun=true');
    await oldReplicasAreGone();
    expect(await leaseHolder()).toBe('');
    const [shadow] = await replicas();
    const metrics = `return (await fetch('http://${shadow.status.podIP}:10263/metrics')).text()`;
    await eventually(async () => {
      expect(await kubectl('logs', SYSTEM, shadow.metadata.name)).toContain('"service":"default/web"');
      expect(await fromClient(metrics)).toMatch(/^endpointer_drift_services 0$/m);
    }, 60_000);
    await noDrift();

    await runOnControlPlane('- --controllers=.*');
    expect(await upgradeWouldChangeControllers()).toBe(true);
    await addToKubeadmConfig('name: controllers');
    expect(await upgradeWouldChangeControllers()).toBe(false);
    await stockIs(false);

    await runAtDesk('stockControllersAreOff=true');
    await oldReplicasAreGone();
    await leader();
    await scale('web', 2);
    await reaches('web', await namesOf('name=web'));
  });
  const hosts = (await replicas()).filter(({ spec }) => spec.hostNetwork).map(({ spec }) => spec.nodeName);
  expect(new Set(hosts).size).toBe(2);
});

test("with stock off, a plain Service with a traffic distribution keeps requests in the client's zone", async () => {
  await apply(service('default', 'close', { spec: { trafficDistribution: 'PreferClose' } }));
  await staysInItsZone('close');
});

test('with stock off, a rolling update loses no request, though the leader is deleted during it', async () => {
  const before = await namesOf('name=web');
  const { name } = (await leader()).metadata;
  const answered = await withoutLoss('web', async () => {
    await kubectl('rollout', 'restart', 'deployment/web');
    await eventually(async () => (await podsOf('name=web')).length > before.length);
    await kubectl('delete', 'pod', name, SYSTEM);
    await rolledOut('deployment/web');
    await kubectl('wait', '--for=delete', '--timeout=2m', ...before.map((name) => `pod/${name}`));
  });
  expect(answered.sort()).toEqual([...before, ...(await namesOf('name=web'))].sort());
  expect((await leader()).metadata.name).not.toBe(name);
});

test('the documented steps lead back to stock, and lose no request', async () => {
  await withoutLoss('web', async () => {
    await runAtDesk('scope=annotated');
    await oldReplicasAreGone();
    await runOnControlPlane('s/,-endpoints-controller');
    await stockIs(true);
    await scale('web', 3);
    await reaches('web', await namesOf('name=web'));
  });
  await noDrift();
});

test('an upgrade and a forced uninstall leave traffic flowing, and release ends it', async () => {
  await withoutLoss('shop', async () => {
    await install('logLevel=debug');
    await helm('uninstall', 'endpointer', '--no-hooks');
    await kubectl('wait', '--for=delete', '--timeout=2m', 'pods', '--all', SYSTEM);
  });
  await reaches('shop', await namesOf(SHOP));
  expect((await endpointer('release', '-A', '--yes')).code).toBe(0);
  expect(await slicesOf('shop')).toEqual([]);
  await reaches('shop', ['failed']);
  await reaches('web', await namesOf('name=web'));
});
