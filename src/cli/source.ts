// Where a read-only command gets its objects: a cluster, or manifests.
import { type Command, Option } from 'commander';
import { Inventory } from '../cluster/inventory/inventory.ts';
import { KINDS, WORKLOAD_KINDS } from '../cluster/inventory/kinds.ts';
import { LiveSource, type Needs } from '../cluster/inventory/live-source.ts';
import { some } from '../diagnose/finding.ts';
import type { Api } from '../kube/client/api.ts';
import { loadManifests, type ReadOptions } from '../manifests/load.ts';
import { Overlay } from '../manifests/overlay.ts';
import type { ServiceDetail } from '../model/details.ts';
import { byName, keyOf, type Named } from '../model/objects.ts';
import { needsPolling } from '../plan/assess.ts';
import { probe } from '../plan/rules/probe.ts';
import { addresses } from '../plan/sources/addresses.ts';
import { UserError } from '../runtime/errors.ts';
import {
  addConnectionFlags,
  addNamespaceFlags,
  connect,
  type ConnectionFlags,
  type NamespaceFlags,
  serviceName,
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
import { noSuch, remarkOnMissingNamespace } from './missing.ts';
import { Progress, remark } from './output.ts';

export interface SourceFlags extends ConnectionFlags, NamespaceFlags, PlannerFlags, Partial<ResourcesFlag> {
  readonly filename?: readonly string[];
  readonly recursive?: boolean;
  readonly kustomize?: string;
  readonly live?: boolean;
}

export function addSourceFlags(command: Command, defaultNamespace = "the context's"): Command {
  const path = (text: string): string => text || refuse('a path');
  command
    .option(
      '-f, --filename <path>',
      'read manifests, not a cluster: a file, a folder or -; repeatable',
      repeatable(path),
    )
    .option('-R, --recursive', 'with -f, read subfolders too')
    .option('-k, --kustomize <folder>', 'read what `kubectl kustomize` makes of the folder', path);
  addNamespaceFlags(command, `${defaultNamespace}; with -f, that of objects that name none`);
  return addPlannerFlags(addConnectionFlags(command), '; with none, all count as allowed');
}

/** For the commands that answer what endpoints should be. */
export function addPlanningSourceFlags(command: Command): Command {
  return addSourceFlags(command)
    .option('--live', 'with -f or -k: the cluster as it would be once those manifests are applied')
    .addOption(resourcesOption('which kinds the controller maintains'));
}

export function watchOption(): Option {
  return new Option('-w, --watch', 'keep running, and print changes').conflicts(['filename', 'kustomize']);
}

/** Time for a working controller to catch up with a change. */
const SECOND_LOOK_MS = 2_000;

export class Source {
  readonly inventory: Inventory;
  /** Undefined: all namespaces. */
  readonly namespace: string | undefined;
  readonly live: LiveSource | undefined;
  #overlay: Overlay | undefined;
  readonly #flags: SourceFlags;
  readonly #needs: Needs;
  readonly #api: Api | undefined;
  readonly #manifestNamespace: string;
  #isNamespaceMissing = false;

  constructor(flags: SourceFlags, needs: Needs) {
    const { allowNetwork, allowNodes, allowAddresses, maxEndpointsPerSlice, resources } = flags;
    const hasManifests = flags.filename !== undefined || flags.kustomize !== undefined;
    if (flags.live && !hasManifests)
      throw new UserError('--live needs manifests to lay over the cluster: add -f or -k');
    this.#flags = flags;
    this.#needs = flags.live
      ? { ...needs, optional: [...needs.optional, ...Object.values(WORKLOAD_KINDS)] }
      : needs;
    this.#manifestNamespace = flags.namespace ?? 'default';
    this.inventory = new Inventory({
      allowedNetworks: allowNetwork.size > 0 ? allowNetwork : 'any',
      allowedNodes: allowNodes.length > 0 ? allowNodes : 'any',
      allowedAddresses: allowAddresses.size > 0 ? allowAddresses : 'any',
      maxEndpointsPerSlice,
      ...(resources && maintainedKinds({ resources })),
    });
    if (hasManifests && !flags.live) return;
    const { connection, namespace } = connect({ ...flags, allNamespaces: false });
    this.#manifestNamespace = namespace ?? 'default';
    this.namespace = flags.allNamespaces ? undefined : namespace;
    this.#api = connection.api;
    this.live = new LiveSource(connection, this.inventory, this.namespace, this.#needs);
  }

  async read({ standIns }: { standIns: boolean }): Promise<void> {
    await this.load({ standIns });
    await this.remarkOnGaps();
  }

  /** Says nothing yet of what could not be read. */
  async load({ standIns }: { standIns: boolean }): Promise<void> {
    const { inventory, live } = this;
    const progress = new Progress();
    let count = 0;
    try {
      if (!live) return await loadManifests(inventory, { ...this.#readOptions(progress), standIns });
      if (this.#flags.live) {
        this.#overlay = await Overlay.read(inventory, this.#readOptions(progress));
        live.namespaces &&= this.#overlay.namespaces;
      }
      await live.read(() => {
        count++;
        progress.update(() => `Reading the cluster: ${count} objects`);
      });
    } finally {
      progress.clear();
    }
  }

  /** With --live, turns the inventory into the cluster as it would be. */
  async applyOverlay(): Promise<void> {
    if (!this.#overlay) return;
    this.#overlay.applyTo(this.inventory);
    await this.live?.addLeases(this.ownServices);
  }

  /** Reads the cluster again after a pause. */
  async lookAgain(): Promise<void> {
    await new Promise((resolve) => setTimeout(resolve, SECOND_LOOK_MS));
    await this.live?.readAgain();
  }

  async remarkOnGaps(): Promise<void> {
    const { gaps, stores } = this.inventory;
    // An apply may create the namespace.
    if (this.#api && !this.#overlay && stores.services.list().length + stores.pods.list().length === 0)
      this.#isNamespaceMissing = await remarkOnMissingNamespace(this.#api, this.live?.namespaces?.[0]);
    if (this.#isNamespaceMissing) process.exitCode = 1;
    const [forbidden, failed] = [gaps.labels('forbidden'), gaps.labels('failed')];
    const zones = gaps.hides(KINDS.nodes.resource.plural) ? ' Without Nodes there are no zones.' : '';
    if (forbidden.length > 0)
      remark(`Partial answer: you are forbidden to read ${forbidden.join(', ')}.${zones}`);
    if (failed.length > 0) remark(`Partial answer: the API server failed to list ${failed.join(', ')}.`);
  }

  /** For the Services that an answer is about. */
  remarkOnPolling(services: readonly Named[]): void {
    const polled = services.filter((id) => {
      const annotations = this.inventory.cluster.service(id)?.annotations;
      return (
        (annotations?.has(addresses.key) || annotations?.has(probe.key)) &&
        needsPolling(this.inventory.assess(id))
      );
    });
    if (polled.length > 0)
      remark(
        `This command neither resolves names nor probes, so it goes by what is published for ${some(polled.map(keyOf))}.`,
      );
  }

  /** Without those that were read only because something calls them. */
  get ownServices(): ServiceDetail[] {
    const all = this.inventory.stores.services.list();
    return all.filter(({ namespace }) => this.live?.covers(namespace) ?? true).sort(byName);
  }

  get isPreview(): boolean {
    return this.#overlay !== undefined;
  }

  get place(): string {
    if (!this.live) return 'the input';
    return this.live.namespaces?.length ? `namespace ${this.live.namespaces.join(', ')}` : 'the cluster';
  }

  /** Says what was asked for and not found, unless the whole namespace is missing. */
  miss(sentence: string): void {
    if (!this.#isNamespaceMissing) remark(sentence);
    process.exitCode = 1;
  }

  remarkOnNoService(): void {
    if (!this.#isNamespaceMissing) remark(`There is no Service in ${this.place}.`);
  }

  /** The named Services, or all. When there are none, it says so. */
  services(names: readonly string[]): ServiceDetail[] {
    const all = this.ownServices;
    if (all.length === 0 && names.length === 0) {
      if (!this.live) throw new UserError('the input has no Service');
      this.remarkOnNoService();
    }
    const known = all.map(({ name }) => name);
    const wanted = new Set(names.map(serviceName));
    for (const name of wanted)
      if (!known.includes(name)) this.miss(noSuch('Service', name, this.place, known));
    return wanted.size > 0 ? all.filter(({ name }) => wanted.has(name)) : all;
  }

  #readOptions(progress: Progress): ReadOptions {
    const { filename: paths = [], recursive = false, kustomize } = this.#flags;
    const onProgress = (file: string, share: number): void =>
      progress.update(() => `Reading ${file}: ${Math.floor(share * 100)}%`);
    return {
      paths,
      recursive,
      kustomize,
      namespace: this.#manifestNamespace,
      kinds: this.#needs.optional,
      onProgress: progress.isVisible ? onProgress : undefined,
      onSkip: (file) => remark(`Skipped ${file}: it holds no Kubernetes object.`),
    };
  }
}
