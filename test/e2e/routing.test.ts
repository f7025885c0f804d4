// Fail-over, and backends that are no pods.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { IMAGE } from '../../hack/e2e/kind.ts';
import { service } from '../../hack/lab/objects.ts';
import { eventually, succeed } from '../../hack/lab/process.ts';
import {
  apply,
  CONTROL_PLANE,
  endpointer,
  get,
  install,
  kubectl,
  names,
  namesOf,
  noDrift,
  podsOf,
  rolledOut,
  scale,
  workersAreOpen,
} from './cluster.ts';
import { reaches, toggleReadiness, withoutLoss } from './traffic.ts';
import { backends, CLIENTS, SERVER } from './workloads.ts';

const docker = async (...args) => (await succeed('docker', args)).trim();
const HOSTS = ['one', 'two'].map((name) => `${CONTROL_PLANE}-outside-${name}`);
const ipOf = (container) =>
  docker('inspect', '--format={{.NetworkSettings.Networks.kind.IPAddress}}', container);
const annotate = (name, value) =>
  kubectl('annotate', '--overwrite', `service/${name}`, `endpointer.dev/${value}`);
const withoutPods = (name, ours) =>
  service('default', name, {
    ours: { selector: null, ...ours },
    spec: { ports: [{ port: 80, targetPort: 8080 }] },
  });

/** Its address stays its own while the server inside dies and returns. */
const serve = (host) =>
  docker(
    'exec',
    '--detach',
    host,
    'node',
    '-e',
    `require('fs').writeFileSync('/tmp/pid', String(process.pid)); ${SERVER}`,
  );
const crash = (host) =>
  docker(
    'exec',
    host,
    'node',
    '-e',
    `process.kill(Number(require('fs').readFileSync('/tmp/pid')), 'SIGKILL')`,
  );

beforeAll(async () => {
  await workersAreOpen();
  await kubectl('create', 'namespace', 'endpointer');
  await apply(CLIENTS, backends('web', 2), backends('sorry', 1));
  for (const [index, host] of HOSTS.entries())
    await docker(
      'run',
      '--detach',
      '--network=kind',
      `--name=${host}`,
      `--hostname=host-${index}`,
      '--entrypoint=sleep',
      IMAGE,
      '1h',
    );
  const ranges = await Promise.all(HOSTS.map(async (host) => `default=${await ipOf(host)}/32`));
  await install(
    'allowNodes={default}',
    `allowAddresses={${ranges}}`,
    'extraArgs={--probe-period=1s,--max-endpoints-per-slice=1}',
  );
  for (const name of ['daemonset/client', 'deployment/web', 'deployment/sorry']) await rolledOut(name);
});

afterAll(() => docker('rm', '--force', ...HOSTS));

test('a fallback takes over and gives the traffic back, and no request is lost', async () => {
  await apply(service('default', 'shop', { ours: { fallback: 'app=sorry' } }));
  const [web, sorry] = [await podsOf('name=web'), await namesOf('name=sorry')];
  await reaches('shop', names(web));
  await withoutLoss('shop', async () => {
    for (const pod of web) await toggleReadiness(pod);
    await reaches('shop', sorry);
    for (const pod of web) await toggleReadiness(pod);
    await reaches('shop', names(web));
    await scale('web', 0);
    await reaches('shop', sorry);
    await scale('web', 2);
    await reaches('shop', await namesOf('name=web'));
  });
});

test('a Service that fails open keeps reaching its pods while all are unready', async () => {
  await apply(service('default', 'open', { ours: { 'fail-open': 'true' } }), service('default', 'closed'));
  const web = await podsOf('name=web');
  await reaches('open', names(web));
  await withoutLoss('open', async () => {
    for (const pod of web) await toggleReadiness(pod);
    await reaches('closed', ['failed']);
    await reaches('open', names(web));
    for (const pod of web) await toggleReadiness(pod);
    await reaches('closed', names(web));
  });
});

test('a planned switch-over moves the traffic for good, and the standbys the other way', async () => {
  await apply(
    service('default', 'writes', { ours: { active: 'sticky' } }),
    service('default', 'reads', { ours: { 'standbys-of': 'writes' } }),
  );
  const readyIn = async (name) =>
    (await endpointer('pods', `svc/${name}`, '--ready', '-o', 'name')).stdout.trim().replace('pod/', '');
  await noDrift();
  const [first, second] = [await readyIn('writes'), await readyIn('reads')];
  await reaches('writes', [first]);
  await reaches('reads', [second]);
  await annotate('writes', `active=pod/${second}`);
  await reaches('writes', [second]);
  await reaches('reads', [first]);
  await annotate('writes', 'active=sticky');
  await noDrift();
  await reaches('writes', [second]);
  expect(await kubectl('get', 'events', '--field-selector=reason=ActiveChanged')).toContain(
    `pod ${second} is active, in place of pod ${first}`,
  );
});

test('a Service for Nodes reaches those that match and pass its probe', async () => {
  const agents = backends('agent', 2);
  agents.spec.template.spec.hostNetwork = true;
  await apply(agents, withoutPods('agents', { nodes: 'kubernetes.io/hostname', probe: 'http:8080/ready' }));
  await rolledOut('deployment/agent');
  // The control plane runs no agent.
  const [first, second] = names(
    (await get('nodes', '--selector=!node-role.kubernetes.io/control-plane')).items,
  );
  await reaches('agents', [first, second]);
  await annotate('agents', 'nodes=!retired');
  await kubectl('label', `node/${first}`, 'retired=true');
  await reaches('agents', [second]);
});

test('hosts outside the cluster get traffic while they pass their probe', async () => {
  const addresses = String(await Promise.all(HOSTS.map(ipOf)));
  for (const host of HOSTS) await serve(host);
  await apply(withoutPods('legacy', { addresses, probe: 'tcp:8080', fallback: 'app=sorry' }));
  await reaches('legacy', ['host-0', 'host-1']);
  await crash(HOSTS[0]);
  await reaches('legacy', ['host-1']);
  // Now nothing answers at its address at all.
  await docker('kill', HOSTS[1]);
  await reaches('legacy', await namesOf('name=sorry'));
  await eventually(async () =>
    expect((await endpointer('explain', 'legacy')).stdout).toContain('warning: no-ready-hosts'),
  );
  await serve(HOSTS[0]);
  await reaches('legacy', ['host-0']);
  await docker('start', HOSTS[1]);
  await serve(HOSTS[1]);
  await reaches('legacy', ['host-0', 'host-1']);
  await noDrift();
});
