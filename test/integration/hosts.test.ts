// Nodes and addresses. The controller's connections are led to loopback by hack/lab/dial-loopback.js.
import { expect, test } from 'vitest';
import { DnsServer } from '../../hack/lab/dns-server.ts';
import { Guard } from '../../hack/lab/guards.ts';
import { Hosts } from '../../hack/lab/hosts.ts';
import { hostNode, nodeStatus } from '../../hack/lab/objects.ts';
import { eventually, range, sleep } from '../../hack/lab/process.ts';
import { cli } from '../support/cli.ts';
import { useLab } from '../support/lab.ts';

const lab = useLab();
const PORTS = { ports: [{ port: 80, targetPort: 8080 }] };
const withoutPods = (ours, spec = {}) => ({ ours: { selector: null, ...ours }, spec: { ...PORTS, ...spec } });

async function setUp(context) {
  const [box, hosts, dns] = [await lab.sandbox(context), await Hosts.start(), await DnsServer.start()];
  context.onTestFinished(() => (hosts.close(), dns.close()));
  const args = [
    '--allow-addresses',
    `${box.namespace}=10.9.0.0/16`,
    '--dns-server',
    dns.address,
    '--probe-period',
    '200ms',
  ];
  return { box, hosts, dns, args };
}

test.concurrent(
  'Nodes are off until allowed, and then follow labels, addresses and readiness, but no heartbeat',
  async (context) => {
    const box = await lab.sandbox(context);
    const [one, two] = ['one', 'two'].map((name) => `${box.namespace}-${name}`);
    const labels = { pool: box.namespace, 'topology.kubernetes.io/zone': 'z' };
    const node = await box.kube.create(hostNode(one, ['10.8.0.1', 'fd08::1'], { labels }));
    await box.service('web', withoutPods({ nodes: `pool=${box.namespace}` }, { clusterIP: 'None' }));
    const refusing = await box.start('--allow-nodes', 'other');
    expect(await box.warned('InvalidAnnotation')).toContain(`--allow-nodes ${box.namespace}`);
    expect(await refusing.metric('endpointer_degraded_services{reason="InvalidAnnotation"')).toBe(1);
    expect((await box.cli(['explain', 'web'])).stdout).toMatch(
      /error: not-published\n.*Node .*--allow-nodes/,
    );
    await box.publishes([]);
    await refusing.stop();

    const controller = await box.start('--allow-nodes', box.namespace);
    const endpoints = async () => (await box.slices()).flatMap((slice) => slice.endpoints ?? []);
    const targetRef = { kind: 'Node', name: one, uid: node.metadata.uid };
    expect(await endpoints()).toMatchObject(
      ['10.8.0.1', 'fd08::1'].map((ip) => ({
        addresses: [ip],
        targetRef,
        nodeName: one,
        zone: 'z',
        conditions: { ready: true },
      })),
    );
    expect((await box.cli(['explain', 'web'])).stdout).toMatch(
      /backends\n.*Node\/.* 10.8.0.1,fd08::1 .* ready[^]*No findings/,
    );
    const withoutNodes = await box.account('list pods,services,endpoints,endpointslices');
    expect((await box.cli(['diff'], { kubeconfig: withoutNodes })).stdout).toContain('0 with drift');

    const syncs = await controller.metric('workqueue_adds_total');
    const beat = { type: 'Ready', status: 'True', lastHeartbeatTime: '2030-01-01T00:00:00Z' };
    await box.kube.patch(node, { metadata: { annotations: { a: 'b' } } });
    await box.kube.patch(node, { status: { conditions: [beat] } });
    await box.kube.patch(node, { status: nodeStatus(['10.8.0.9'], false) });
    await box.publishes([`!${one}`]);
    expect((await endpoints())[0].addresses).toEqual(['10.8.0.9']);
    // One sync of each kind.
    expect(await controller.metric('workqueue_adds_total')).toBe(syncs + 2);
    const other = await box.kube.create(hostNode(two, ['10.8.0.2']));
    await box.kube.patch(other, { metadata: { labels } });
    await box.kube.delete(node);
    await box.publishes([two]);
  },
);

test.concurrent(
  'names follow DNS, keep their last answer across a restart, and stay inside the range',
  async (context) => {
    const { box, dns, args } = await setUp(context);
    dns.zone
      .set('one.test', ['10.9.0.2', '10.8.0.1', '169.254.0.1', 'fd09::1'])
      .set('two.test', ['10.9.0.3']);
    await box.service('web', withoutPods({ addresses: '10.9.0.1,one.test,two.test' }));
    const first = await box.start(...args);
    await box.publishes(['10.9.0.1', '10.9.0.2', '10.9.0.3']);
    expect(await box.warned('UnpublishableAddress')).toContain('10.8.0.1 is outside the ranges');
    dns.zone.set('one.test', ['10.9.0.4']);
    await box.publishes(['10.9.0.1', '10.9.0.3', '10.9.0.4']);
    await first.stop();

    dns.asked.length = 0;
    for (const command of ['plan', 'diff', 'explain']) {
      const stderr = expect.stringContaining('neither resolves names nor probes');
      expect(await box.cli([command, 'web'])).toMatchObject({ code: 0, stderr });
    }
    const dryRun = box.launch(['--dry-run', ...args]);
    await dryRun.logged('a dry run neither resolves');
    expect([await dryRun.metric('endpointer_drift_services'), dns.asked]).toEqual([0, []]);

    dns.zone.set('one.test', 'servfail').set('two.test', ['10.9.0.5']);
    const second = await box.start(...args);
    await box.publishes(['10.9.0.1', '10.9.0.4', '10.9.0.5']);
    expect(await box.warned('NameUnresolved')).toContain('Its last answer stays');
    expect(await second.metric('endpointer_degraded_services{reason="NameUnresolved"')).toBe(1);
    dns.zone.delete('one.test');
    await box.publishes(['10.9.0.1', '10.9.0.5']);
    expect((await box.cli(['explain', 'web'])).stdout).toMatch(
      /warning: no-ready-hosts\n.*name one.test.*NameUnresolved/,
    );
    expect(new Set(dns.asked)).toEqual(new Set(['A one.test', 'A two.test']));
  },
);

test.concurrent('only the leader probes, and the next one starts from what is published', async (context) => {
  const { box, hosts, dns, args } = await setUp(context);
  await Promise.all(['10.9.0.1', '10.9.0.2', '10.8.0.1'].map((ip) => hosts.up(ip)));
  dns.zone.set('db.test', ['10.9.0.2', '10.8.0.1']);
  const probe = `http:${hosts.port}/healthz`;
  const service = await box.service('web', withoutPods({ addresses: 'db.test,10.9.0.1,10.9.0.3', probe }));
  // The leader is frozen below for as long as `explain` takes, and must not lose its Lease meanwhile.
  const patient = [...args, '--leader-elect-lease-duration=1h', '--leader-elect-renew-deadline=30m'];
  const leader = box.launch(patient);
  await box.publishes(['10.9.0.1', '10.9.0.2', '!10.9.0.3']);
  const standby = box.launch(patient);
  await standby.logged('standing by');

  leader.child.kill('SIGSTOP');
  await sleep(500);
  const dialled = new Map(hosts.dialled);
  expect((await box.cli(['explain', 'web'])).stdout).toMatch(
    /10.9.0.3 +unready +it fails probe .*: connection refused/,
  );
  await sleep(500);
  leader.child.kill('SIGCONT');
  expect(hosts.dialled).toEqual(dialled);

  const versions = await box.versions();
  await leader.stop('SIGTERM');
  await standby.idle();
  const before = hosts.dialled.get('10.9.0.1');
  await eventually(() => hosts.dialled.get('10.9.0.1') > before + 3);
  expect(await box.versions()).toEqual(versions);

  await hosts.up('10.9.0.1', 503);
  await hosts.up('10.9.0.3');
  await box.publishes(['!10.9.0.1', '10.9.0.2', '10.9.0.3']);
  await box.annotate(service, 'active', 'sticky');
  await box.publishes(['10.9.0.2']);
  hosts.down('10.9.0.2');
  await box.publishes(['10.9.0.3']);
  await standby.logged(
    `Now address 10.9.0.3 is active, in place of address 10.9.0.2 (it fails probe ${probe}: connection re`,
  );

  await box.kube.delete(service);
  await box.publishes(undefined);
  await sleep(500);
  const last = new Map(hosts.dialled);
  await sleep(1000);
  expect([hosts.dialled, hosts.dialled.has('10.8.0.1')]).toEqual([last, false]);
});

test.concurrent(
  'an active name moves to another host, is respelt, and outlasts a referral, with no gap',
  async (context) => {
    const { box, hosts, dns, args } = await setUp(context);
    await Promise.all(['10.9.0.2', '10.9.0.3'].map((ip) => hosts.up(ip)));
    dns.zone.set('b.test', ['10.9.0.2']).set('c.test', ['10.9.0.3']);
    await box.pod('sorry', { labels: { app: 'sorry' } });
    const ours = {
      addresses: '10.9.0.1,b.test',
      probe: `tcp:${hosts.port}`,
      active: 'sticky',
      fallback: 'app=sorry',
    };
    const service = await box.service('web', withoutPods(ours));
    const controller = await box.start(...args);
    await box.publishes(['10.9.0.2']);
    await hosts.up('10.9.0.1');
    const guard = await Guard.start(box.kube, box.namespace, (_, __, after) =>
      ['10.9.0.2', '10.9.0.3'].includes(String(after)) ? undefined : `[${after}] get the traffic`,
    );
    context.onTestFinished(() => guard.stop());

    dns.zone.set('b.test', ['10.9.0.3']);
    await box.publishes(['10.9.0.3']);
    const resolved = (value) =>
      eventually(
        async () => (await box.slices())[0].metadata.annotations?.['endpointer.dev/resolved'] === value,
      );
    await box.annotate(service, 'addresses', '10.9.0.1,10.9.0.3');
    await resolved(undefined);
    await box.annotate(service, 'addresses', '10.9.0.1,c.test');
    await resolved('c.test=10.9.0.3');
    dns.zone.set('c.test', { authorities: [{ name: 'test', type: 'NS', data: 'ns.test' }] });
    expect(await box.warned('NameUnresolved')).toContain(
      'only referred to other servers. Its last answer stays',
    );
    expect(guard.violations).toEqual([]);
    const changes = controller.logs.filter(
      ({ reason, message }) => reason === 'ActiveChanged' && /Now address/.test(message),
    );
    expect(changes).toHaveLength(1);
  },
);

test.concurrent(
  'an AAAA record does not degrade a headless Service whose namespace has only IPv4 ranges',
  async (context) => {
    const { box, dns, args } = await setUp(context);
    dns.zone.set('db.test', ['10.9.0.2', 'fd09::2']);
    const { spec } = await box.service('web', withoutPods({ addresses: 'db.test' }, { clusterIP: 'None' }));
    const controller = await box.start(...args);
    await box.publishes(['10.9.0.2']);
    expect([spec.ipFamilyPolicy, await controller.metric('endpointer_degraded_services')]).toEqual([
      'RequireDualStack',
      0,
    ]);
  },
);

test.concurrent('beside 1,000 dead hosts, another Service follows its probe', async (context) => {
  const { box, hosts, args } = await setUp(context);
  const probe = `tcp:${hosts.port}`;
  const dead = range(1000).map((n) => `10.9.${1 + (n >> 8)}.${n & 255}`);
  await box.service('dead', withoutPods({ addresses: String(dead), probe }));
  await box.service('web', withoutPods({ addresses: '10.9.0.1', probe }));
  await box.start(...args);
  await box.publishes(
    dead.map((ip) => `!${ip}`),
    'dead',
  );
  await hosts.up('10.9.0.1');
  await box.publishes(['10.9.0.1']);
  hosts.down('10.9.0.1');
  await box.publishes(['!10.9.0.1']);
});

test.concurrent('addresses leave once their range is no longer allowed', async (context) => {
  const { box, args } = await setUp(context);
  await box.service('web', withoutPods({ addresses: '10.9.0.1,10.9.1.1' }));
  await (await box.start(...args)).stop();
  await box.publishes(['10.9.0.1', '10.9.1.1']);
  const narrower = ['--allow-addresses', '*=10.9.0.0/24'];
  await box.start(...narrower);
  await box.publishes(['10.9.0.1']);
  expect(await box.warned('InvalidAnnotation')).toContain('10.9.1.1 is outside the ranges');
  expect((await box.cli(['explain', 'web', ...narrower])).stdout).toContain('error: invalid-annotation');
});

test.concurrent.each([
  ['--allow-addresses 10.0.0.0/8', 'NAMESPACE=CIDR'],
  ['--allow-addresses a=10.0.0.1', 'NAMESPACE=CIDR'],
  ['--allow-nodes A,b', "a namespace's name"],
  ['--allow-nodes a --no-nodes', '--allow-nodes needs'],
  ['--dns-server dns.example:53', 'an IP and a port'],
  ['--dns-server 127.0.0.1:0', 'an IP and a port'],
  ['--probe-period 0', '100ms or more'],
])('run %s is refused', async (args, message) => {
  expect(await cli(['run', '--kubeconfig', 'none', ...args.split(' ')])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});
