import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ControlPlane } from '../lab/control-plane.ts';
import { namespace } from '../lab/objects.ts';
import { inParallel, range } from '../lab/process.ts';
import { cacheFolder, kubernetesVersion } from '../programs.ts';
import { benchNode, benchPod, benchService, NODES, type Shape } from './shapes.ts';

/** The folder with etcd's data for this shape. It is filled once, and kept in the cache. */
export async function snapshotOf(shape: Shape) {
  const folder = join(cacheFolder(), `bench-${shape.name}-${kubernetesVersion()}`);
  if (existsSync(folder)) return folder;
  const plane = await ControlPlane.start();
  const { kube } = plane;
  await inParallel(range(shape.namespaces), 8, (index) => kube.create(namespace(`bench-${index}`)));
  await inParallel(range(NODES), 8, (index) => kube.create(benchNode(index)));
  await inParallel(range(shape.services), 4, (index) => kube.create(benchService(shape, index)));
  await inParallel(range(shape.pods), 16, async (index) => {
    await kube.create(benchPod(shape, index));
    if (index % 2000 === 0) console.error(`${shape.name}: filling etcd, ${index} of ${shape.pods} pods`);
  });
  rmSync(`${folder}.partial`, { recursive: true, force: true });
  await plane.stop({ keepDataIn: `${folder}.partial` });
  renameSync(`${folder}.partial`, folder);
  return folder;
}
