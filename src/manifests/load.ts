import type { Inventory } from '../cluster/inventory/inventory.ts';
import { KINDS, WORKLOAD_KINDS } from '../cluster/inventory/kinds.ts';
import { nodeDetail, projectWorkload, type Workload } from '../model/details.ts';
import { keyOf, type Lease } from '../model/objects.ts';
import { leaseStateAt, projectLease } from '../model/project.ts';
import type { WirePodDetail, WireTemplate, WireWorkload } from '../model/wire-details.ts';
import { UserError } from '../runtime/errors.ts';
import { isMapping, type Manifest, manifestsOf } from './documents.ts';
import { readInputs } from './files.ts';
import { checkShape, fitsShape, SHAPES, WORKLOAD_SHAPE } from './shapes.ts';
import { MAX_STAND_INS, STAND_IN_NODE, StandIns } from './stand-ins.ts';

export interface ManifestOptions {
  readonly paths: readonly string[];
  readonly recursive: boolean;
  /** For objects that name none. */
  readonly namespace: string;
  readonly standIns: boolean;
  readonly onProgress?: ((file: string, share: number) => void) | undefined;
}

/** What would become pods on a cluster. */
interface Unstarted {
  readonly pods: WirePodDetail[];
  readonly workloads: Map<string, { workload: Workload; wire: WireWorkload }>;
}

const groupOf = (apiVersion: string): string => apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
const WORKLOAD_GROUPS = ['', 'apps', 'batch', 'extensions'];

export async function loadManifests(inventory: Inventory, options: ManifestOptions): Promise<void> {
  const unstarted: Unstarted = { pods: [], workloads: new Map() };
  const { onProgress } = options;
  for await (const file of readInputs(options.paths, options.recursive)) {
    for (const manifest of manifestsOf(file, onProgress && ((share) => onProgress(file.name, share)))) {
      add(inventory, manifest, options.namespace, unstarted);
    }
  }
  inventory.offline = true;
  inventory.hasRealPods = inventory.stores.pods.list().length > unstarted.pods.length;
  inventory.cluster.knowsNodes = inventory.stores.nodes.list().length > 0;
  if (options.standIns) addStandIns(inventory, unstarted);
}

function add(inventory: Inventory, manifest: Manifest, namespace: string, unstarted: Unstarted): void {
  const { kind, apiVersion } = manifest.object;
  const group = groupOf(apiVersion);
  const known = Object.values(KINDS).find(
    ({ resource }) => resource.kind === kind && groupOf(resource.apiVersion) === group,
  );
  const shape = known || (kind === 'Lease' && group === 'coordination.k8s.io') ? SHAPES[kind] : undefined;
  if (shape) {
    checkShape(manifest, shape);
    const object: WirePodDetail = identified(manifest, known?.resource.clusterScoped ? undefined : namespace);
    if (!known) return addLease(inventory, projectLease(object as object));
    known.store(inventory).put(known.resource.project(object));
    if (kind === 'Pod' && Object.keys(object.status ?? {}).length === 0) unstarted.pods.push(object);
    return;
  }
  const isBuiltIn =
    WORKLOAD_GROUPS.includes(group) &&
    Object.values(WORKLOAD_KINDS).some(({ resource }) => resource.kind === kind);
  if (isBuiltIn) checkShape(manifest, WORKLOAD_SHAPE);
  else refuseMisspeltKind(manifest);
  const object = isBuiltIn ? manifest.object : customWorkload(manifest.object);
  if (!object) return;
  const wire = identified({ ...manifest, object }, namespace);
  const workload = projectWorkload(kind, wire);
  inventory.workloadsOf(kind).put(workload);
  unstarted.workloads.set(`${kind}/${keyOf(workload)}`, { workload, wire });
}

/** Skipped like any unknown kind, a `service` in `apps/v1` would make a broken file look healthy. */
function refuseMisspeltKind({ object: { apiVersion, kind }, fail }: Manifest): void {
  // The group of a custom resource always has a dot.
  if (groupOf(apiVersion).includes('.')) return;
  const letters = kind
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^a-z]/g, '');
  const meant = Object.values({ ...KINDS, ...WORKLOAD_KINDS }).find(
    ({ resource }) => resource.kind.toLowerCase() === letters,
  );
  if (!meant) return;
  const { resource } = meant;
  fail(
    [kind === resource.kind ? 'apiVersion' : 'kind'],
    `expected kind ${resource.kind} in apiVersion ${resource.apiVersion}`,
  );
}

function addLease(inventory: Inventory, lease: Lease): void {
  // A dump's age is unknown, so its Leases are taken as they stood.
  inventory.stores.leases.put({ namespace: lease.namespace, name: lease.name, ...leaseStateAt(lease, 0) });
}

/** With its name and namespace filled in. A later manifest of the same object always replaces an earlier one. */
function identified({ object, fail }: Manifest, defaultNamespace: string | undefined): Manifest['object'] {
  const { metadata } = object;
  const name = metadata?.name || metadata?.generateName?.replace(/-$/, '');
  if (!name) fail(['metadata'], `this ${object.kind} has no metadata.name`);
  const namespace = defaultNamespace === undefined ? '' : metadata?.namespace || defaultNamespace;
  return { ...object, metadata: { ...metadata, name, namespace, resourceVersion: '' } };
}

/** Any custom resource with a pod template counts. Its schema is unknown, so a misfit is no error. */
function customWorkload(object: Manifest['object']): Manifest['object'] | undefined {
  const { spec } = object as { spec?: unknown };
  const template = findTemplate(spec, 3);
  if (!template || !isMapping(spec)) return undefined;
  const replicas = typeof spec['replicas'] === 'number' ? spec['replicas'] : undefined;
  const workload = { ...object, spec: { replicas, template } };
  return fitsShape(workload, WORKLOAD_SHAPE) ? workload : undefined;
}

function findTemplate(value: unknown, depth: number): WireTemplate | undefined {
  if (!isMapping(value)) return undefined;
  const { spec } = value;
  if (isMapping(spec) && Array.isArray(spec['containers'])) return value;
  return depth > 0
    ? Object.values(value)
        .map((child) => findTemplate(child, depth - 1))
        .find(Boolean)
    : undefined;
}

function addStandIns(inventory: Inventory, unstarted: Unstarted): void {
  const { pods, nodes } = inventory.stores;
  const standIns = new StandIns(
    nodes
      .list()
      .map(({ name }) => name)
      .sort(),
  );
  const workloads = [...unstarted.workloads.values()].filter(({ workload }) => {
    const { controller, namespace, uid } = workload;
    const parent =
      controller && inventory.workloadsOf(controller.kind).get({ namespace, name: controller.name });
    // In a dump that has pods, a workload without any really has none.
    return !parent && !(uid && inventory.hasRealPods) && !hasPods(inventory, workload);
  });
  const total = workloads.reduce((sum, { workload }) => sum + standIns.countFor(workload), 0);
  if (total > MAX_STAND_INS)
    throw new UserError(`the workloads ask for ${total} replicas in all; the limit is ${MAX_STAND_INS}`);

  const made = [
    ...unstarted.pods.map((pod) => standIns.forPod(pod)),
    ...workloads.flatMap(({ workload, wire }) =>
      standIns.forWorkload(workload, wire).filter((pod) => !pods.get(pod)),
    ),
  ];
  for (const pod of made) pods.put(pod);
  if (made.some(({ nodeName }) => nodeName === STAND_IN_NODE))
    nodes.put(nodeDetail({ metadata: { name: STAND_IN_NODE } }));
}

function hasPods(inventory: Inventory, workload: Workload): boolean {
  const { namespace, name, selector } = workload;
  if (inventory.owners.podsOf(workload).length > 0) return true;
  // Its ReplicaSets may be missing from the input, or the pods may have been written by hand.
  return (selector ? inventory.cluster.podsMatching(namespace, selector) : []).some(
    ({ phase, ipv4, ipv6, controller }) => {
      const hasStatus = Boolean(phase || ipv4 || ipv6);
      return (
        hasStatus &&
        (!controller ||
          controller.name === name ||
          (controller.kind === 'ReplicaSet' && controller.name.startsWith(`${name}-`)))
      );
    },
  );
}
