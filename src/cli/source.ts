// Where a read-only command gets its objects: a cluster, or manifests.
import { type Command, Option } from 'commander';
import { Inventory } from '../cluster/inventory/inventory.ts';
import { LiveSource, type Needs } from '../cluster/inventory/live-source.ts';
import type { Api } from '../kube/client/api.ts';
import { loadManifests } from '../manifests/load.ts';
import type { ServiceDetail } from '../model/details.ts';
import { byName } from '../model/objects.ts';
import { UserError } from '../runtime/errors.ts';
import {
  addConnectionFlags,
  addNamespaceFlags,
  connect,
  type ConnectionFlags,
  type NamespaceFlags,
  serviceName,
} from './connect.ts';
import { addPlannerFlags, type PlannerFlags, repeatable } from './flags.ts';
import { remarkOnMissingNamespace, suggestion } from './missing.ts';
import { Progress, remark } from './output.ts';

export interface SourceFlags extends ConnectionFlags, NamespaceFlags, PlannerFlags {
  readonly filename?: readonly string[];
  readonly recursive?: boolean;
}

export function addSourceFlags(command: Command): Command {
  command
    .option(
      '-f, --filename <path>',
      'read manifests, not a cluster: a file, a folder or -; repeatable',
      repeatable(String),
    )
    .option('-R, --recursive', 'with -f, read subfolders too');
  return addPlannerFlags(addConnectionFlags(addNamespaceFlags(command)));
}

export function watchOption(): Option {
  return new Option('-w, --watch', 'keep running, and print changes').conflicts('filename');
}

/** Time for a working controller to catch up with a change. */
const SECOND_LOOK_MS = 2_000;

export class Source {
  readonly inventory: Inventory;
  /** Undefined: all namespaces. */
  readonly namespace: string | undefined;
  readonly live: LiveSource | undefined;
  readonly #flags: SourceFlags;
  readonly #api: Api | undefined;
  #isNamespaceMissing = false;

  constructor(flags: SourceFlags, needs: Needs) {
    this.#flags = flags;
    this.inventory = new Inventory({
      allowedNetworks: flags.allowNetwork,
      maxEndpointsPerSlice: flags.maxEndpointsPerSlice,
    });
    if (flags.filename) return;
    const { connection, namespace } = connect(flags);
    this.namespace = namespace;
    this.#api = connection.api;
    this.live = new LiveSource(connection, this.inventory, namespace, needs);
  }

  async read({ standIns }: { standIns: boolean }): Promise<void> {
    const { filename: paths = [], recursive = false, namespace = 'default' } = this.#flags;
    const progress = new Progress();
    let count = 0;
    try {
      if (this.live) {
        await this.live.read(() => {
          count++;
          progress.update(() => `Reading the cluster: ${count} objects`);
        });
      } else {
        const onProgress = (file: string, share: number): void =>
          progress.update(() => `Reading ${file}: ${Math.floor(share * 100)}%`);
        await loadManifests(this.inventory, {
          paths,
          recursive,
          namespace,
          standIns,
          onProgress: progress.isVisible ? onProgress : undefined,
        });
      }
    } finally {
      progress.clear();
    }
    await this.remarkOnGaps();
    if (this.#isNamespaceMissing) process.exitCode = 1;
  }

  /** Reads the cluster again after a pause. */
  async lookAgain(): Promise<void> {
    await new Promise((resolve) => setTimeout(resolve, SECOND_LOOK_MS));
    await this.live?.read();
  }

  async remarkOnGaps(): Promise<void> {
    const { forbidden, stores } = this.inventory;
    if (this.#api && stores.services.list().length + stores.pods.list().length === 0)
      this.#isNamespaceMissing = await remarkOnMissingNamespace(this.#api, this.namespace);
    if (forbidden.size === 0) return;
    const zones = forbidden.has('nodes') ? ' Without Nodes there are no zones.' : '';
    remark(`Partial answer: you are forbidden to read ${[...forbidden].sort().join(', ')}.${zones}`);
  }

  /** The named Services, or all. When there are none, it says so. */
  services(names: readonly string[]): ServiceDetail[] {
    if (this.#isNamespaceMissing) return [];
    const all = this.inventory.stores.services.list().sort(byName);
    const place = this.live ? (this.namespace ? `namespace ${this.namespace}` : 'the cluster') : 'the input';
    if (all.length === 0 && names.length === 0) {
      if (!this.live) throw new UserError('the input has no Service');
      remark(`There is no Service in ${place}.`);
    }
    const known = all.map(({ name }) => name);
    const wanted = new Set(names.map(serviceName));
    for (const name of wanted) {
      if (known.includes(name)) continue;
      remark(`There is no Service "${name}" in ${place}.${suggestion(name, known)}`);
      process.exitCode = 1;
    }
    return wanted.size > 0 ? all.filter(({ name }) => wanted.has(name)) : all;
  }
}
