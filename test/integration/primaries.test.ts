// Roles and pod probes through the whole controller, over HTTP. test/databases has the real databases.
import { expect, test } from 'vitest';
import { Guard } from '../../hack/lab/guards.ts';
import { Hosts } from '../../hack/lab/hosts.ts';
import { eventually, sleep } from '../../hack/lab/process.ts';
import { useLab } from '../support/lab.ts';

const lab = useLab();
const IPS = { a: '10.1.0.1', b: '10.1.0.2', c: '10.1.0.3' };

async function setUp(context) {
  const [box, hosts] = [await lab.sandbox(context), await Hosts.start()];
  context.onTestFinished(() => hosts.close());
  for (const [name, ip] of Object.entries(IPS)) {
    await hosts.up(ip);
    await box.pod(name, { ips: [ip], ports: [{ name: 'http', containerPort: hosts.port }] });
  }
  const said = (reason, text) =>
    eventually(async () =>
      expect(
        (await box.events()).filter((event) => event.reason === reason).map(({ message }) => message),
      ).toContainEqual(expect.stringContaining(text)),
    );
  return { box, hosts, said };
}

test.concurrent(
  'the writes follow the primary and the reads the others, and each change is on record',
  async (context) => {
    const { box, hosts, said } = await setUp(context);
    const guard = await Guard.start(box.kube, box.namespace, (service, _, after) =>
      service === 'web' && after.length > 1 ? `${after}` : undefined,
    );
    context.onTestFinished(() => guard.stop());
    hosts.primaries.add(IPS.b);
    await box.service('web', {
      ours: { active: 'http:http/primary', 'probe-options': 'period=200ms,timeout=5s' },
    });
    await box.service('reads', { ours: { 'standbys-of': 'web' } });
    const controller = await box.start('--max-endpoints-per-slice=1');
    await box.publishes(['b']);
    await box.publishes(['a', 'c'], 'reads');

    hosts.down(IPS.c);
    await said('BackendFailed', 'pod c does not give its role: connection refused');
    await eventually(async () =>
      expect((await box.cli(['explain', 'web'])).stdout).toMatch(
        / a .*standby: the primary is b; it answers with status 503\n.* b .*active: .*it answers as the primary\n.* c .*connection refused\n/,
      ),
    );
    await hosts.up(IPS.c);
    await said('BackendRecovered', 'pod c gives its role again');

    hosts.primaries.add(IPS.a);
    expect(await box.warned('SeveralPrimaries')).toContain('a and b claim to be the primary');
    await box.publishes(['b']);
    await box.publishes(['c'], 'reads');
    hosts.primaries.delete(IPS.b);
    await box.publishes(['a']);
    await box.publishes(['b', 'c'], 'reads');
    await said('ActiveChanged', 'pod a is active, in place of pod b (it answers with status 503)');

    await controller.idle();
    const [versions, asked] = [
      await box.versions(),
      await controller.metric('endpointer_probes_total{protocol="http",result="success"'),
    ];
    await eventually(
      async () => (await controller.metric('endpointer_probe_duration_seconds_count')) > asked + 60,
    );
    await controller.stop('SIGTERM');
    await box.start('--max-endpoints-per-slice=1');
    await sleep(1000);
    expect([await box.versions(), guard.violations]).toEqual([versions, []]);
    expect((await box.cli(['diff'])).stdout).toContain('0 with drift');
  },
);

test.concurrent(
  'a pod probe takes out a pod that is Ready, but none when it reaches no pod',
  async (context) => {
    const { box, hosts, said } = await setUp(context);
    await box.service('web', {
      ours: { 'pod-probe': 'http:http/replica', 'probe-options': 'period=500ms,timeout=1s' },
    });
    const controller = await box.start();
    await box.publishes(['a', 'b', 'c']);
    await hosts.up(IPS.a, 503);
    await hosts.up(IPS.b, 'silence');
    await box.publishes(['c']);
    await said('BackendFailed', 'pod a fails its probe: status 503');
    expect((await box.cli(['explain', 'web'])).stdout).toMatch(
      / b .*it fails probe http:http\/replica: no answer in 1 s/,
    );

    for (const ip of Object.values(IPS)) hosts.down(ip);
    await box.publishes(['a', 'b', 'c']);
    // Pod b may not have been probed again yet, and then its last cause is still its silence.
    expect(await box.warned('BackendsUnreachable')).toMatch(
      /reaches no pod \((connection refused|no answer)/,
    );
    expect(await controller.metric('endpointer_degraded_services{reason="BackendsUnreachable"')).toBe(1);
    expect((await box.cli(['explain', 'web'])).stdout).toContain('warning: backends-unreachable');
    await hosts.up(IPS.a);
    await hosts.up(IPS.b);
    await box.publishes(['a', 'b']);
  },
);

test.concurrent(
  'a Secret is read only once it is allowed, and only in the namespace of the Service',
  async (context) => {
    const { box, said } = await setUp(context);
    const secretReads = () => box.proxy.calls.filter(({ resource }) => resource === 'secrets');
    await box.service('web', { ours: { active: 'redis:http', 'probe-options': 'password=db/password' } });
    const refusing = await box.start('--allow-secret=default/db', `--allow-secret=${box.namespace}/other`);
    expect(await box.warned('InvalidAnnotation')).toContain(`--allow-secret ${box.namespace}/db`);
    await refusing.stop();
    expect(secretReads()).toEqual([]);

    await box.start(`--allow-secret=${box.namespace}/db`);
    await said('BackendsUnreachable', 'Secret db does not exist');
    await box.create('Secret', 'db', { stringData: { password: 'hunter2' } });
    await said('BackendsUnreachable', 'the reply is not from Redis');
    expect([...new Set(secretReads().map(({ verb, name }) => `${verb} ${name}`))]).toEqual(['get db']);
  },
);
