// A cluster that has never had the stock controllers. Each test starts where the last one ended.
import { beforeAll, expect, test } from 'vitest';
import { service } from '../../hack/lab/objects.ts';
import { succeed } from '../../hack/lab/process.ts';
import {
  apply,
  CONTROL_PLANE,
  get,
  install,
  kubectl,
  leader,
  names,
  namesOf,
  noDrift,
  oldReplicasAreGone,
  podsOf,
  rolledOut,
  slicesOf,
  SYSTEM,
  workersAreOpen,
} from './cluster.ts';
import { reaches, resolves } from './traffic.ts';
import { backends, CLIENTS } from './workloads.ts';

beforeAll(async () => {
  await workersAreOpen();
  await kubectl('create', 'namespace', 'endpointer');
  await apply(CLIENTS, backends('web', 4), service('default', 'web'));
  await apply(service('default', 'peers', { spec: { clusterIP: 'None' } }));
  for (const name of ['daemonset/client', 'deployment/web']) await rolledOut(name);
  await rolledOut('deployment/coredns', '--namespace=kube-system');
});

test('nothing routes, not even DNS, until endpointer is installed', async () => {
  expect([await slicesOf('web'), await slicesOf('kube-dns', '--namespace=kube-system')]).toEqual([[], []]);
  await reaches('web', ['failed']);
  await resolves('peers', expect.stringMatching(/^E(CONNREFUSED|TIMEOUT)$/));

  const [{ addresses, ports }] = (await get('endpoints', 'kubernetes')).subsets;
  const direct = [`apiServer.host=${addresses[0].ip}`, `apiServer.port=${ports[0].port}`];
  await install('scope=all', 'stockControllersAreOff=true', 'allowAddresses={default=10.0.0.0/8}', ...direct);
  await reaches('web', await namesOf('name=web'));
  await resolves('peers', (await podsOf('name=web')).map(({ status }) => status.podIP).sort());
});

test('on the host network, it resolves a name that only cluster DNS knows', async () => {
  const ours = { selector: null, addresses: 'peers.default.svc.cluster.local' };
  await apply(service('default', 'by-name', { ours, spec: { ports: [{ port: 80, targetPort: 8080 }] } }));
  await reaches('by-name', await namesOf('name=web'));
  await kubectl('delete', 'service/by-name');
});

test('traffic recovers when the worker with the leader and half of the backends dies', async () => {
  let doomed = await leader();
  if (doomed.spec.nodeName === CONTROL_PLANE) {
    // The standby has a Node of its own, which is a worker.
    await kubectl('delete', 'pod', doomed.metadata.name, SYSTEM);
    await oldReplicasAreGone();
    doomed = await leader();
  }
  const { nodeName } = doomed.spec;
  expect(nodeName).not.toBe(CONTROL_PLANE);
  const survivors = (await podsOf('name=web')).filter(({ spec }) => spec.nodeName !== nodeName);
  expect(survivors).toHaveLength(2);

  await succeed('docker', ['kill', nodeName]);
  // Most of the wait is Kubernetes' own: it marks a silent Node's pods unready after 50 s.
  await reaches('web', names(survivors), { withinMs: 180_000 });
  expect((await leader()).spec.nodeName).not.toBe(nodeName);
  await resolves('peers', survivors.map(({ status }) => status.podIP).sort());
  await noDrift();
});
