// `npm run record-release -- CHECKOUT`: records what a built checkout of a release stores and offers.
import { ok } from 'node:assert';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { dump } from 'js-yaml';
import { ControlPlane } from '../lab/control-plane.ts';
import { Controller } from '../lab/endpointer.ts';
import { createNodes } from '../lab/history.ts';
import { namespace } from '../lab/objects.ts';
import { cleanUpOnSignals, succeed } from '../lab/process.ts';
import { offeredChart, offeredFlags, offeredJson, offeredMetrics } from './offered.ts';
import {
  buildScene,
  COMMANDS,
  disturbScene,
  NAMESPACE,
  sceneObjects,
  startOutside,
  STORED_KINDS,
} from './scene.ts';

ok(process.argv[2], 'expected the folder of a built checkout');
cleanUpOnSignals();
const checkout = resolve(process.argv[2]);
const commit = (await succeed('git', ['rev-parse', '--short=7', 'HEAD'], { cwd: checkout })).trim();

const plane = await ControlPlane.start();
const { kube } = plane;
await createNodes(kube);
const kubeconfig = plane.writeKubeconfig({ namespace: NAMESPACE });
await kube.create(namespace(NAMESPACE));
process.env.POD_NAME = 'released-leader';
const outside = await startOutside();
const controller = new Controller(kubeconfig, outside.runArgs, [], join(checkout, 'dist/endpointer.mjs'));
await buildScene(kube, outside.probe);
await controller.idle();
const metrics = await offeredMetrics(controller);
// Killed, it leaves its Lease held.
await controller.stop('SIGKILL');

const stored = [];
for (const kind of STORED_KINDS) {
  for (const object of await sceneObjects(kube, kind)) {
    const managedFields = object.metadata.managedFields?.filter(({ manager }) => manager === 'endpointer');
    stored.push({ ...object, metadata: { ...object.metadata, managedFields } });
  }
}
await disturbScene(kube);
const offered = {
  flags: await offeredFlags(checkout),
  json: await offeredJson(checkout, kubeconfig, COMMANDS),
  metrics,
  chart: await offeredChart(checkout),
};
await plane.stop();
outside.close();

const folder = join('test/releases', commit);
mkdirSync(folder, { recursive: true });
writeFileSync(join(folder, 'stored.jsonl'), stored.map((object) => `${JSON.stringify(object)}\n`).join(''));
writeFileSync(join(folder, 'offered.yaml'), dump(offered, { lineWidth: -1 }));
console.log(`Recorded ${folder}`);
