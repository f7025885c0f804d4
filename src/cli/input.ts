// The flags that say where a read-only command gets its objects: a cluster, manifests, or both.
import { type Command, Option } from 'commander';
import { Input } from '../inventory/input.ts';
import { Inventory, type PlanningFlags } from '../inventory/inventory.ts';
import { WORKLOAD_KINDS } from '../inventory/kinds.ts';
import { ClusterReader, type Needs } from '../inventory/reads/cluster-reader.ts';
import { loadManifests, type ReadOptions } from '../manifests/load.ts';
import { readOverlay } from '../manifests/overlay.ts';
import { UserError } from '../runtime/errors.ts';
import {
  addConnectionFlags,
  addNamespaceFlags,
  connect,
  type ConnectionFlags,
  type NamespaceFlags,
} from './connect.ts';
import {
  addPlannerFlags,
  maintainedKinds,
  type PlannerFlags,
  refuse,
  repeatable,
  type ResourcesFlag,
  resourcesOption,
} from './flags.ts';
import { remark } from './output.ts';
import { showProgress } from './progress.ts';

export interface InputFlags extends ConnectionFlags, NamespaceFlags, PlannerFlags, Partial<ResourcesFlag> {
  readonly filename?: readonly string[];
  readonly recursive?: boolean;
  readonly kustomize?: string;
  readonly enableHelm?: boolean;
  readonly live?: boolean;
}

export function addInputFlags(command: Command, defaultNamespace = "the context's"): Command {
  const path = (text: string): string => text || refuse('a path');
  command
    .option(
      '-f, --filename <path>',
      'read manifests, not a cluster: a file, a folder or -; repeatable',
      repeatable(path),
    )
    .option('-R, --recursive', 'with -f, read subfolders too')
    .option('-k, --kustomize <folder>', 'read what `kubectl kustomize` makes of the folder', path)
    .option('--enable-helm', 'with -k, let the kustomization render Helm charts');
  addNamespaceFlags(command, `${defaultNamespace}; with -f, the namespace of objects that name none`);
  return addPlannerFlags(addConnectionFlags(command), '; with none, all count as allowed');
}

/** Adds the input flags of the commands that compute what a Service's endpoints should be. */
export function addPlanningInputFlags(command: Command): Command {
  return addInputFlags(command)
    .option('--live', 'with -f or -k: the cluster as it would be once those manifests are applied')
    .addOption(resourcesOption('which kinds the controller maintains'));
}

export function watchOption(): Option {
  return new Option('-w, --watch', 'keep running, and print changes').conflicts(['filename', 'kustomize']);
}

interface OpenOptions {
  /** Whether to make up pods for the workloads in manifests. */
  readonly standIns?: true;
  /** The namespaces to read, where undefined stands for that of the flags. By default only that one is read. */
  readonly namespaces?: readonly (string | undefined)[];
}

/** Reads the manifests that the flags name, and connects to the cluster. No object of the cluster is read yet. */
export async function openInput(flags: InputFlags, needs: Needs, options: OpenOptions = {}): Promise<Input> {
  const hasManifests = flags.filename !== undefined || flags.kustomize !== undefined;
  if (flags.live && !hasManifests)
    throw new UserError('--live needs manifests to lay over the cluster: add -f or -k');
  if (flags.enableHelm && flags.kustomize === undefined) throw new UserError('--enable-helm needs -k');
  const inventory = new Inventory(planningFlags(flags));
  if (hasManifests && !flags.live) {
    await loadManifests(inventory, {
      ...readOptions(flags, needs, flags.namespace),
      standIns: options.standIns ?? false,
    });
    return new Input(inventory);
  }

  const { connection, namespace } = connect({ ...flags, allNamespaces: false });
  const overlay = flags.live ? await readOverlay(inventory, readOptions(flags, needs, namespace)) : undefined;
  const named = options.namespaces?.length ? options.namespaces : [namespace];
  const namespaces = overlay?.namespaces ?? [...new Set(named.flatMap((one) => one ?? namespace ?? []))];
  const optional = overlay ? [...needs.optional, ...Object.values(WORKLOAD_KINDS)] : needs.optional;
  let count = 0;
  const onObject = (): void => {
    count++;
    if (process.stderr.isTTY) showProgress(() => `Reading the cluster: ${count} objects`);
  };
  const scope = { ...needs, optional, namespaces: flags.allNamespaces ? undefined : namespaces, onObject };
  const cluster = new ClusterReader(connection, inventory, scope);
  await cluster.readVersion();
  // With `--live`, the manifests decide which namespaces are read.
  return new Input(inventory, cluster, flags.allNamespaces || overlay ? undefined : namespace, overlay);
}

function planningFlags(flags: InputFlags): PlanningFlags {
  const { allowNetwork, allowNodes, allowAddresses, allowSecret, maxEndpointsPerSlice, resources } = flags;
  return {
    allowedNetworks: allowNetwork.size > 0 ? allowNetwork : 'any',
    allowedNodes: allowNodes.length > 0 ? allowNodes : 'any',
    allowedAddresses: allowAddresses.size > 0 ? allowAddresses : 'any',
    allowedSecrets: allowSecret.length > 0 ? allowSecret : 'any',
    maxEndpointsPerSlice,
    ...(resources && maintainedKinds({ resources })),
  };
}

function readOptions(flags: InputFlags, { optional: kinds }: Needs, namespace = 'default'): ReadOptions {
  const { filename: paths = [], recursive = false, kustomize, enableHelm } = flags;
  const showShare = (file: string, share: number): void =>
    showProgress(() => `Reading ${file}: ${Math.floor(share * 100)}%`);
  const onProgress = process.stderr.isTTY ? showShare : undefined;
  const onSkip = (file: string): void => remark(`Skipped ${file}: it holds no Kubernetes object.`);
  return { paths, recursive, kustomize, enableHelm, namespace, kinds, onSkip, onProgress };
}
