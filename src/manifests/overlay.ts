// `--live`: the cluster as it would be once some manifests are applied.
import { isDeepStrictEqual } from 'node:util';
import { afterAdmission } from '../inventory/apply/admission.ts';
import type { Prediction } from '../inventory/apply/dry-run.ts';
import type { PendingApply } from '../inventory/input.ts';
import { Inventory } from '../inventory/inventory.ts';
import type { PodDetail, ServiceDetail } from '../inventory/model/details.ts';
import { referenceKey, serviceReference } from '../inventory/model/references.ts';
import type { Workload } from '../inventory/model/workload.ts';
import { metaOf } from '../model/fields.ts';
import { groupBy } from '../model/group.ts';
import { compareText, keyOf } from '../model/objects.ts';
import { ManifestLoader, type PlacedManifest, readManifests, type ReadOptions } from './load.ts';
import { StandIns, type WorkloadManifest } from './stand-ins.ts';
import { isSameTemplate } from './templates.ts';

export interface Overlay extends PendingApply {
  /** The namespaces of the manifests' objects, and of the Services that their cluster-scoped objects call. */
  readonly namespaces: readonly string[];
}

interface PredictedManifest extends PlacedManifest {
  readonly prediction: Prediction;
}

export async function readOverlay({ settings }: Inventory, options: ReadOptions): Promise<Overlay> {
  const manifests: PlacedManifest[] = [];
  for await (const manifest of readManifests(options)) manifests.push(manifest);
  // Loading the manifests on their own refuses bad input before the cluster is read.
  const alone = new Inventory(settings);
  const checker = new ManifestLoader(alone, options.kinds);
  for (const { manifest, namespace } of manifests) checker.add(manifest, namespace);
  const called = alone
    .callers()
    .flatMap(({ namespace, calls }) => (namespace ? [] : calls.map(({ service }) => service)));
  const namespaces = new Set([...alone.manifests.values(), ...called].map(({ namespace }) => namespace));
  const definitions = alone.callersOf('CustomResourceDefinition').list();
  const definedGroups = new Set<unknown>(definitions.map(({ name }) => name.slice(name.indexOf('.') + 1)));
  return {
    namespaces: [...namespaces].filter(Boolean),
    async applyTo(inventory, dryRun) {
      const predict = async ({ manifest: { object }, namespace }: PlacedManifest): Promise<Prediction> => {
        const prediction = await dryRun.predict(object, namespace);
        return prediction.is === 'refused' && definedGroups.has(object.apiVersion.split('/')[0])
          ? { is: 'unknown', because: 'the same apply may change their definition' }
          : prediction;
      };
      const predicted = await Promise.all(
        manifests.map(async (placed) => ({
          ...placed,
          prediction: await predict(placed),
        })),
      );
      apply(inventory, new ManifestLoader(inventory, options.kinds), predicted);
      return uncheckedAmong(predicted);
    },
  };
}

function uncheckedAmong(manifests: readonly PredictedManifest[]): string[] {
  const unchecked = manifests.flatMap(({ manifest: { object }, prediction }) =>
    prediction.is === 'unknown' && prediction.because
      ? { because: prediction.because, kind: object.kind }
      : [],
  );
  return [...groupBy(unchecked, ({ because }) => because)].map(([because, group]) => {
    const kinds = [...new Set(group.map(({ kind }) => kind))].sort().join(', ');
    return `The API server has not checked the manifests of ${kinds}, because ${because}. They count as accepted, without defaults or admission, and as removing whatever they omit.`;
  });
}

/** Puts what the API server would store in place of each object. Where it could not be asked, the manifest stands in. */
function apply(inventory: Inventory, loader: ManifestLoader, manifests: readonly PredictedManifest[]): void {
  const { pods, services } = inventory.stores;
  const [livePods, liveServices] = [pods.list(), services.list()];
  const liveWorkloads = new Map(inventory.workloads().map((workload) => [referenceKey(workload), workload]));
  const podsByOwner = groupBy(livePods, (pod) =>
    referenceKey({ ...inventory.owners.topOwnerOf(pod), namespace: pod.namespace }),
  );
  const answered = new Set<string>();
  for (const { manifest, namespace, prediction } of manifests) {
    if (prediction.is === 'refused') loader.addRefused(manifest, prediction.namespace, prediction.cause);
    else if (prediction.is === 'unknown') loader.add(manifest, namespace);
    else {
      const { object } = prediction;
      loader.add({ ...manifest, object }, namespace);
      answered.add(referenceKey({ ...metaOf(object), kind: object.kind }));
    }
  }
  const { unstarted } = loader;

  for (const live of liveServices) {
    const applied = services.get(live);
    if (!applied || applied === live) continue;
    inventory.beforeApply.set(keyOf(live), live);
    if (!answered.has(referenceKey(serviceReference(live)))) services.put(withAssignments(applied, live));
  }
  // An apply can change only the labels of a running pod.
  const running = new Set<string>();
  for (const live of livePods) {
    const applied = pods.get(live);
    if (!applied || applied === live) continue;
    pods.put({ ...live, labels: applied.labels, resourceVersion: '' });
    running.add(referenceKey(live));
  }
  const standIns = new StandIns(inventory);
  const workloads = [...unstarted.workloads.values()];
  standIns.checkLimit(workloads);
  standIns.start(
    unstarted.pods.map((pod) => standIns.forPod(pod)).filter((pod) => !running.has(referenceKey(pod))),
  );
  for (const manifest of workloads) {
    const key = referenceKey(manifest.workload);
    const [live, owned] = [liveWorkloads.get(key), podsByOwner.get(key) ?? []];
    if (live) {
      const isSame = answered.has(key) ? isDeepStrictEqual : isSameTemplate;
      update(inventory, standIns, manifest, live, owned, isSame(manifest.workload.template, live.template));
      continue;
    }
    // Workloads of custom kinds are not read from the cluster, so their templates count as changed.
    for (const pod of owned) pods.delete(pod);
    standIns.start(standIns.forWorkload(manifest));
  }
}

function withAssignments(applied: ServiceDetail, live: ServiceDetail): ServiceDetail {
  return {
    ...afterAdmission(applied, live),
    uid: live.uid,
    created: live.created,
    clusterIP: applied.clusterIP || (applied.type === 'ExternalName' ? '' : live.clusterIP),
    families: applied.families.length > 0 ? applied.families : live.families,
    addresses: live.addresses,
    awaitsBalancer: live.awaitsBalancer && applied.type === 'LoadBalancer',
  };
}

function update(
  inventory: Inventory,
  standIns: StandIns,
  { workload: applied, wire }: WorkloadManifest,
  live: Workload,
  livePods: readonly PodDetail[],
  isKept: boolean,
): void {
  // Without `replicas`, the manifest leaves the count to an autoscaler.
  const replicas = wire.spec?.replicas == null ? live.replicas : applied.replicas;
  const workload = { ...applied, uid: live.uid, replicas, failure: isKept ? live.failure : '' };
  inventory.workloadsOf(workload.kind).put(workload);
  if (isKept && replicas === live.replicas) return;

  const made = standIns.forWorkload({ workload, wire });
  const kept = isKept
    ? livePods
        .filter((pod) => !pod.finished && !pod.terminating)
        .sort(byKeepingOrder(workload))
        .slice(0, replicas)
    : [];
  const keep = new Set(kept);
  for (const pod of livePods) if (!keep.has(pod)) inventory.stores.pods.delete(pod);
  // No stand-ins are added for a template whose pods all fail, because more of them would fail too.
  if (!isKept || live.replicas === 0 || kept.some(({ ready }) => ready))
    standIns.start(made.slice(kept.length));
}

/** Scaling down ends a StatefulSet's highest ordinals, and otherwise unready and young pods first. */
function byKeepingOrder({ kind }: Workload): (a: PodDetail, b: PodDetail) => number {
  return kind === 'StatefulSet'
    ? (a, b) => a.name.length - b.name.length || compareText(a.name, b.name)
    : (a, b) => Number(b.ready) - Number(a.ready) || a.created - b.created || compareText(a.name, b.name);
}
