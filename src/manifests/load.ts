import type { Inventory } from '../inventory/inventory.ts';
import { type InventoryKind, KINDS, WORKLOAD_KINDS } from '../inventory/kinds.ts';
import { referenceKey } from '../inventory/model/references.ts';
import type { WirePodDetail } from '../inventory/model/wire-details.ts';
import { projectWorkload } from '../inventory/model/workload.ts';
import { metaOf } from '../model/fields.ts';
import { Annotation } from '../model/keys.ts';
import { keyOf } from '../model/objects.ts';
import type { WireLease } from '../model/wire.ts';
import { UserError } from '../runtime/errors.ts';
import { customWorkload, hasPartialTemplate, labelSetsIn } from './custom-resources.ts';
import { type Manifest, manifestsOf } from './documents.ts';
import { type Inputs, readInputs } from './files.ts';
import { invalidNamesIn } from './invalid-names.ts';
import { DumpedLeases } from './leases.ts';
import { misspellingsIn } from './misspellings.ts';
import { PATH_SHAPES } from './path-shapes.ts';
import { checkShape } from './shape.ts';
import { SHAPES, WORKLOAD_SHAPE } from './shapes.ts';
import { addStandIns, type Unstarted } from './stand-ins.ts';
import { withoutToolOutput } from './tool-output.ts';

export interface ReadOptions extends Inputs {
  /** The namespace of the objects that name none. */
  readonly namespace: string;
  /** The kinds to load besides those that every command reads. */
  readonly kinds?: readonly InventoryKind[];
  readonly onProgress?: ((file: string, share: number) => void) | undefined;
  readonly onSkip?: (file: string) => void;
}

const groupOf = (apiVersion: string): string => apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
const isCustomGroup = (group: string): boolean => group.includes('.') && !group.endsWith('.k8s.io');
const WORKLOAD_GROUPS = ['', 'apps', 'batch', 'extensions'];
const WORKLOADS: readonly InventoryKind[] = Object.values(WORKLOAD_KINDS);

/** Fills an inventory from manifests alone. */
export async function loadManifests(
  inventory: Inventory,
  options: ReadOptions & { standIns: boolean },
): Promise<void> {
  const loader = new ManifestLoader(inventory, options.kinds);
  for await (const { manifest, namespace } of readManifests(options)) loader.add(manifest, namespace);
  inventory.offline = true;
  inventory.hasRealPods = inventory.stores.pods.list().length > loader.unstarted.pods.length;
  inventory.cluster.knowsNodes = inventory.stores.nodes.list().length > 0;
  inventory.controllers = loader.leases.controllersOf(inventory);
  if (options.standIns) addStandIns(inventory, loader.unstarted);
}

export interface PlacedManifest {
  readonly manifest: Manifest;
  /** The manifest's namespace, unless it names one itself. */
  readonly namespace: string;
}

export async function* readManifests(options: ReadOptions): AsyncGenerator<PlacedManifest> {
  const { onProgress, onSkip } = options;
  let isEmpty = true;
  for await (const file of readInputs(options)) {
    const { text, namespace = options.namespace } = withoutToolOutput(file.text);
    const manifests = manifestsOf({ ...file, text }, onProgress && ((share) => onProgress(file.name, share)));
    if (!manifests) onSkip?.(file.name);
    for (const manifest of manifests ?? []) {
      isEmpty = false;
      if (!isHelmTest(manifest)) yield { manifest, namespace };
    }
  }
  if (isEmpty) throw new UserError('the input holds no Kubernetes object');
}

/** Installing a chart does not create its test pods. One that has a UID comes from a cluster, and does exist. */
function isHelmTest({ object: { metadata } }: Manifest): boolean {
  const hooks: unknown = metadata?.annotations?.[Annotation.helmHook];
  return (
    !metadata?.uid &&
    typeof hooks === 'string' &&
    hooks.split(',').every((hook) => hook.trim().startsWith('test'))
  );
}

/** Checks manifests, and puts their projections into an inventory. */
export class ManifestLoader {
  readonly unstarted: Unstarted = { pods: [], workloads: new Map() };
  readonly leases = new DumpedLeases();
  readonly #inventory: Inventory;
  readonly #kinds: readonly InventoryKind[];

  constructor(inventory: Inventory, kinds: readonly InventoryKind[] = []) {
    this.#inventory = inventory;
    this.#kinds = [...new Set([...Object.values(KINDS), ...kinds])].filter(
      (kind) => !WORKLOADS.includes(kind),
    );
  }

  add(manifest: Manifest, namespace: string): void {
    const { kind, apiVersion } = manifest.object;
    const group = groupOf(apiVersion);
    // Ingress and NetworkPolicy began in the group `extensions`.
    const groups = group === 'extensions' ? [group, 'networking.k8s.io'] : [group];
    const known = this.#kinds.find(
      ({ resource }) => resource.kind === kind && groups.includes(groupOf(resource.apiVersion)),
    );
    const isLease = kind === 'Lease' && group === 'coordination.k8s.io';
    const shape = known || isLease ? (SHAPES[kind] ?? PATH_SHAPES[kind]) : undefined;
    if (shape) {
      checkShape(manifest, shape);
      this.#addKnown(
        manifest,
        known,
        identified(manifest, known?.resource.clusterScoped ? undefined : namespace),
      );
    } else if (WORKLOAD_GROUPS.includes(group) && WORKLOADS.some(({ resource }) => resource.kind === kind)) {
      checkShape(manifest, WORKLOAD_SHAPE);
      this.#addWorkload(manifest, identified(manifest, namespace));
    } else {
      refuseMisspeltKind(manifest);
      this.#addOther(manifest, namespace);
    }
  }

  /** Records why the API server would refuse the manifest. The object stays as it is on the cluster. */
  addRefused(manifest: Manifest, namespace: string, cause: string): void {
    this.#record(manifest, identified(manifest, namespace || undefined), [{ cause }]);
  }

  #addKnown(
    manifest: Manifest,
    kind: InventoryKind | undefined,
    object: Manifest['object'] & WirePodDetail,
  ): void {
    const inventory = this.#inventory;
    this.#record(manifest, object);
    inventory.dump.note(kind?.resource.plural ?? 'leases', metaOf(object));
    if (!kind) return this.leases.add(inventory, object as WireLease);
    kind.store(inventory).put(kind.resource.project(object));
    if (kind === KINDS.pods && Object.keys(object.status ?? {}).length === 0)
      this.unstarted.pods.push(object);
  }

  #addWorkload(manifest: Manifest, wire: Manifest['object'], isPartial = false): void {
    const workload = { ...projectWorkload(wire.kind, wire), isPartial };
    // Knative's workload is called Service, and must not take the place of the real one.
    if (wire.kind !== 'Service') this.#record(manifest, wire);
    this.#inventory.workloadsOf(wire.kind).put(workload);
    this.unstarted.workloads.set(`${wire.kind}/${keyOf(workload)}`, { workload, wire });
  }

  #addOther(manifest: Manifest, defaultNamespace: string): void {
    const { kind, apiVersion, metadata } = manifest.object;
    this.#inventory.otherKinds.add(kind);
    const workload = customWorkload(manifest.object);
    if (workload)
      this.#addWorkload(
        manifest,
        identified({ ...manifest, object: workload }, defaultNamespace),
        hasPartialTemplate(manifest.object),
      );
    // An object of an unknown kind has not been validated, so any field may be of any type.
    const [name, namespace] = [metadata?.name, metadata?.namespace || defaultNamespace];
    if (typeof name !== 'string' || typeof namespace !== 'string') return;
    if (!workload && manifest.secondKindLine && kind !== 'Service')
      this.#record(manifest, { kind, apiVersion, metadata: { namespace, name } }, []);
    if (isCustomGroup(groupOf(apiVersion)))
      this.#inventory.customResources.push({
        kind,
        namespace,
        name,
        labelSets: labelSetsIn(manifest.object),
      });
  }

  #record(
    { origin, secondKindLine }: Manifest,
    object: Manifest['object'],
    refusals = invalidNamesIn(object),
  ): void {
    const { kind, metadata } = object;
    const reference = { kind, namespace: metadata?.namespace ?? '', name: metadata?.name ?? '' };
    const misspellings = kind === 'Service' ? misspellingsIn(object) : [];
    this.#inventory.manifests.set(referenceKey(reference), {
      ...reference,
      origin,
      secondKindLine,
      misspellings,
      refusals,
    });
    this.#inventory.noteIgnoredCodes(kind, object);
  }
}

/** A misspelt kind is refused. If it were skipped like an unknown kind, a broken file would look healthy. */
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

/** Fills in the object's name and namespace. A later manifest of the same object always replaces an earlier one. */
function identified({ object, fail }: Manifest, defaultNamespace: string | undefined): Manifest['object'] {
  const { metadata } = object;
  const name = metadata?.name || metadata?.generateName?.replace(/-$/, '');
  if (!name) fail(['metadata'], `this ${object.kind} has no metadata.name`);
  const namespace = defaultNamespace === undefined ? '' : metadata?.namespace || defaultNamespace;
  return { ...object, metadata: { ...metadata, name, namespace, resourceVersion: '' } };
}
