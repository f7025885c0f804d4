import { byName } from '../model/objects.ts';
import { sleep, systemClock } from '../runtime/clock.ts';
import { DryRun } from './apply/dry-run.ts';
import type { Inventory } from './inventory.ts';
import type { ServiceDetail } from './model/details.ts';
import type { ClusterReader } from './reads/cluster-reader.ts';
import { readLenders } from './reads/lenders.ts';

/** Manifests that `--live` lays over the cluster. */
export interface PendingApply {
  /** Returns a sentence for each reason that kept the API server from checking some manifests. */
  applyTo(inventory: Inventory, dryRun: DryRun): Promise<string[]>;
}

/** The time that a working controller gets to catch up with a change. */
const SECOND_LOOK_MS = 2_000;

/** What a read-only command answers about: manifests that are already in the inventory, a cluster, or both. */
export class Input {
  readonly inventory: Inventory;
  readonly cluster: ClusterReader | undefined;
  /** Where a name without a namespace is looked for. Undefined stands for every namespace. */
  readonly namespace: string | undefined;
  /** With `--live`: the sentences that say which manifests the API server has not checked, and why. */
  unchecked: readonly string[] = [];
  readonly #apply: PendingApply | undefined;

  constructor(inventory: Inventory, cluster?: ClusterReader, namespace?: string, apply?: PendingApply) {
    this.inventory = inventory;
    this.cluster = cluster;
    this.namespace = namespace;
    this.#apply = apply;
    if (apply) inventory.previews = (id) => cluster?.covers(id.namespace) ?? false;
  }

  get isPreview(): boolean {
    return this.#apply !== undefined;
  }

  /** Leaves out the Services of other namespaces, which were read only because something calls them. */
  get ownServices(): ServiceDetail[] {
    const all = this.inventory.stores.services.list();
    return all.filter(({ namespace }) => this.cluster?.covers(namespace) ?? true).sort(byName);
  }

  /** For messages such as "There is no Service in ...". */
  get place(): string {
    if (!this.cluster) return 'the input';
    return this.cluster.namespaces?.length
      ? `namespace ${this.cluster.namespaces.join(', ')}`
      : 'the cluster';
  }

  async readAll(): Promise<void> {
    await this.cluster?.readKinds();
    await this.#readNamedBy(this.inventory.stores.services.list());
  }

  /** With `--live`, turns the inventory into the cluster as it would be after the apply. */
  async applyManifests(): Promise<void> {
    if (!this.#apply || !this.cluster) return;
    this.unchecked = await this.#apply.applyTo(this.inventory, new DryRun(this.cluster.connection.api));
    await this.#readNamedBy(this.ownServices);
  }

  /** Reads the cluster again after a pause. */
  async lookAgain(): Promise<void> {
    await sleep(systemClock, SECOND_LOOK_MS);
    await this.cluster?.readAgain();
  }

  async #readNamedBy(services: readonly ServiceDetail[]): Promise<void> {
    if (this.cluster)
      await Promise.all([
        this.cluster.addLeases(services),
        readLenders(this.cluster, this.inventory, services),
      ]);
  }
}
