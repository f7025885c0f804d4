import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { QUICK_ELECTION } from '../../hack/lab/chaos.ts';
import { eventually } from '../../hack/lab/process.ts';
import { useLab } from '../support/lab.ts';

const lab = useLab();

/** A kubeconfig for the sandbox's proxy, whose plugin hangs once for each call of `hangNext`. */
function withPlugin(box) {
  const file = (name) => join(lab.plane.folder, `${box.namespace}-${name}`);
  const script = [
    '#!/bin/sh',
    `if rm ${file('hang')} 2>/dev/null; then sleep 600 & echo $! > ${file('pid')}; wait; fi`,
    `echo '{"status":{"token":"${lab.plane.token}"}}'`,
  ];
  writeFileSync(file('plugin'), script.join('\n'), { mode: 0o700 });
  const { server } = JSON.parse(readFileSync(box.proxy.kubeconfig, 'utf8')).clusters[0].cluster;
  const user = { exec: { apiVersion: 'client.authentication.k8s.io/v1', command: file('plugin') } };
  const stateOf = (pid) =>
    existsSync(`/proc/${pid}`) && readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ')[2];
  return {
    kubeconfig: lab.plane.writeKubeconfig({ cluster: { server }, user, namespace: box.namespace }),
    hangNext: () => writeFileSync(file('hang'), ''),
    untilHanging: () => eventually(() => readFileSync(file('pid'), 'utf8').endsWith('\n')),
    untilKilled: () =>
      eventually(() => [false, 'Z'].includes(stateOf(readFileSync(file('pid'), 'utf8').trim()))),
  };
}

async function leaderWithHungPlugin(context) {
  const box = await lab.sandbox(context);
  const plugin = withPlugin(box);
  const [a] = await Promise.all([box.pod('a'), box.service()]);
  const controller = box.launch(['--scope', 'all', ...QUICK_ELECTION], plugin.kubeconfig);
  await controller.idle();
  plugin.hangNext();
  let rejections = 1;
  box.proxy.inject(() => rejections-- > 0 && { status: 401 });
  await plugin.untilHanging();
  return { box, a, plugin, controller };
}

test.concurrent(
  'an exec plugin that hangs once is ended, and until then the replica does not claim to lead',
  async (context) => {
    const { box, a, plugin, controller } = await leaderWithHungPlugin(context);
    await box.setReady(a, false);
    await eventually(async () => (await controller.metric('endpointer_leader')) === 0);
    await plugin.untilKilled();
    await box.publishes(['!a']);
    expect(controller.stderr).toContain('the exec plugin did not finish within 15 s');
    expect([
      await controller.metric('endpointer_leader'),
      (await controller.fetch('/healthz')).status,
    ]).toEqual([1, 200]);
  },
);

test.concurrent('SIGTERM does not wait out a plugin that hangs', async (context) => {
  const { plugin, controller } = await leaderWithHungPlugin(context);
  expect([await controller.stop('SIGTERM'), controller.stderr]).toEqual([
    0,
    expect.not.stringContaining('did not finish'),
  ]);
  await plugin.untilKilled();
});

test.concurrent.for(['plugin', 'version', 'pods', 'leases'])(
  'SIGTERM during a start-up that hangs on the %s exits 0, before that times out',
  async (stage, context) => {
    const box = await lab.sandbox(context);
    const plugin = withPlugin(box);
    if (stage === 'plugin') plugin.hangNext();
    box.proxy.inject(({ resource }) => resource === stage && 'hang');
    const controller = box.launch([], plugin.kubeconfig);
    await (stage === 'plugin'
      ? plugin.untilHanging()
      : eventually(() => box.proxy.calls.some(({ resource }) => resource === stage)));
    expect([await controller.stop('SIGTERM'), controller.stderr]).toEqual([
      0,
      expect.not.stringContaining('did not'),
    ]);
  },
);

test.concurrent('it outlives its standard error, and still releases the Lease', async (context) => {
  const box = await lab.sandbox(context);
  const controller = box.launch();
  await controller.idle();
  controller.child.stderr.destroy();
  await Promise.all([box.pod('a'), box.service('web', { ours: { misspelt: '' } })]);
  await box.warned('UnknownAnnotation');
  await box.publishes(['a']);
  expect(await controller.stop('SIGTERM')).toBe(0);
  expect((await box.kube.get('Lease', box.namespace, 'endpointer')).spec.holderIdentity).toBe('');
});

test.concurrent.for([[[]], [['--dry-run']]])(
  'a bad annotation shows as a metric until it is fixed, with %j',
  async ([args], context) => {
    const box = await lab.sandbox(context);
    const controller = box.launch(args);
    const degraded = (count) =>
      eventually(async () =>
        expect(await controller.metric('endpointer_degraded_services{reason="InvalidAnnotation"')).toBe(
          count,
        ),
      );
    await degraded(0);
    const [fixed, deleted] = await Promise.all(
      ['web', 'api'].map((name) => box.service(name, { ours: { active: 'stickyy' } })),
    );
    await degraded(2);
    await box.annotate(fixed, 'active', 'sticky');
    await box.kube.delete(deleted);
    await degraded(0);
  },
);
