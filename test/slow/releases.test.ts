// The two promises: what a release stored is taken over as it is, and what it offered is still offered.
import { readdirSync, readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { listedIn, routedIn, serviceOf } from '../../hack/lab/audit.ts';
import { Controller } from '../../hack/lab/endpointer.ts';
import { FaultProxy } from '../../hack/lab/fault-proxy.ts';
import { namespace, pod, readiness } from '../../hack/lab/objects.ts';
import { publishedObjects } from '../../hack/lab/oracle.ts';
import { eventually } from '../../hack/lab/process.ts';
import { kubernetesMinor } from '../../hack/programs.ts';
import { offeredChart, offeredFlags, offeredJson, offeredMetrics } from '../../hack/release/offered.ts';
import {
  COMMANDS,
  disturbScene,
  NAMESPACE,
  readyBackends,
  restoreScene,
  startOutside,
} from '../../hack/release/scene.ts';
import { useOwnLab } from '../support/lab.ts';

function expectAll(recorded, present) {
  expect(recorded.length).toBeGreaterThan(20);
  expect(recorded.filter((line) => !present.includes(line))).toEqual([]);
}

const [flags, chart] = await Promise.all([offeredFlags('.'), offeredChart('.')]);

describe.for(readdirSync('test/releases'))('release %s', { concurrent: true }, (commit) => {
  const lab = useOwnLab();
  const read = (file) => readFileSync(`test/releases/${commit}/${file}`, 'utf8');
  const offered = load(read('offered.yaml'));
  const stored = read('stored.jsonl').trim().split('\n').map(JSON.parse);
  // Before Kubernetes 1.33 stock does not label its Endpoints, and neither does a release in its place.
  for (const { metadata } of kubernetesMinor() < 33 ? stored : []) {
    const manager = 'endpoints.kubernetes.io/managed-by';
    if (metadata.labels?.[manager] === 'endpoint-controller') delete metadata.labels[manager];
  }

  test('its commands, flags and finding codes are still there', () => {
    expectAll(offered.flags, flags);
  });

  test('its chart values still render its objects and arguments', () => {
    expectAll(offered.chart, chart);
  });

  test('its objects and its Lease are taken over, and no traffic moves; its metrics and JSON stay', async (context) => {
    const { kube } = lab.plane;
    await kube.create(namespace(NAMESPACE));
    const outside = await startOutside();
    // The addresses of a name must come from what the release has stored.
    outside.dns.zone.set('db.test', 'servfail');
    await restoreScene(kube, stored, outside.probe);
    const restored = await publishedObjects(kube, NAMESPACE);
    const proxy = await FaultProxy.start(lab.plane, NAMESPACE);
    const controller = new Controller(proxy.kubeconfig, outside.runArgs);
    context.onTestFinished(async () => void (await controller.stop(), proxy.close(), outside.close()));

    expect((await controller.logged('standing by')).leader).toMatch(/^released-leader_/);
    await controller.idle();
    expect((await kube.get('Lease', NAMESPACE, 'endpointer')).spec.leaseTransitions).toBe(1);
    expect(await controller.metric('workqueue_work_duration_seconds_count')).toBeGreaterThanOrEqual(20);
    // The only writes take out what the release listed although a rule withheld it, or record a probe's result. No object's traffic changes.
    const taken = await publishedObjects(kube, NAMESPACE);
    const traffic = (objects) =>
      objects
        .flatMap((object) => routedIn(object).map(({ ip }) => `${object.kind} ${object.metadata.name} ${ip}`))
        .sort();
    expect(traffic(taken)).toEqual(traffic(restored));
    const hasRule = ({ metadata }) =>
      /"endpointer.dev\/(active|fallback|probe|ready-containers)"/.test(JSON.stringify(metadata));
    const withRules = stored.filter(hasRule).map(({ metadata }) => metadata.name);
    const mayChange = restored
      .filter((object) => withRules.includes(serviceOf(object)))
      .map(({ metadata }) => metadata.name);
    expect(mayChange).toEqual(expect.arrayContaining(proxy.writes.map(({ name }) => name)));
    proxy.calls.length = 0;
    const standbys = taken.filter((object) =>
      ['sticky', 'lease', 'idle-fallback'].includes(serviceOf(object)),
    );
    expect(standbys.flatMap(listedIn)).toHaveLength(standbys.flatMap(routedIn).length);
    expect([await readyBackends(kube, 'sticky'), await readyBackends(kube, 'lease')]).toEqual(['p1', 'p2']);

    // The same objects are then updated, and none is made beside them.
    for (const [ready, expected] of [
      [false, 'p1,p2'],
      [true, 'p0,p1,p2'],
    ]) {
      await kube.patch(pod(NAMESPACE, 'p0'), { status: readiness(ready) });
      await eventually(async () => expect(await readyBackends(kube, 'plain')).toBe(expected));
    }
    await controller.idle();
    expect(new Set(proxy.writes.map(({ verb }) => verb))).toEqual(new Set(['update']));
    expectAll(offered.metrics, await offeredMetrics(controller));

    await controller.stop();
    // The recorded exit codes are those for a controller that is alive, but behind.
    await kube.patch(await kube.get('Lease', NAMESPACE, 'endpointer'), {
      spec: { leaseDurationSeconds: 3600 },
    });
    await disturbScene(kube);
    expectAll(offered.json, await offeredJson('.', proxy.kubeconfig, COMMANDS));
  });
});
