import type { Connection } from '../../kube/connection.ts';
import { hasCode, ignoreForbidden } from '../../kube/errors.ts';
import { LEASES, type Scope } from '../../kube/resource.ts';
import type { Meta, Named } from '../../model/objects.ts';
import { leaseStateAt } from '../../model/project.ts';
import { formatSelector, type Selector } from '../../model/selector.ts';
import { leasesOf } from '../../plan/claim.ts';
import { stockLabelsEndpoints } from '../../plan/world.ts';
import { Caches } from '../caches.ts';
import { followNamedLeases } from '../named-leases.ts';
import type { Inventory } from './inventory.ts';
import { type Kind, KINDS } from './kinds.ts';

export interface Needs {
  /** Without these there is no answer. */
  readonly required?: readonly Kind[];
  /** Without these the answer is partial. */
  readonly optional: readonly Kind[];
  /** The Leases that Services name. */
  readonly leases?: true;
}

/** Fills an inventory from a cluster, with the caller's rights. */
export class LiveSource {
  readonly #connection: Connection;
  readonly #inventory: Inventory;
  readonly #scope: Scope;
  readonly #needs: Needs;

  constructor(connection: Connection, inventory: Inventory, namespace: string | undefined, needs: Needs) {
    this.#connection = connection;
    this.#inventory = inventory;
    this.#scope = { namespace };
    this.#needs = needs;
  }

  /** Can be called again for a second look. */
  async read(onObject: () => void = () => undefined): Promise<void> {
    const { api } = this.#connection;
    const inventory = this.#inventory;
    inventory.settings = {
      ...inventory.settings,
      stockLabelsEndpoints: stockLabelsEndpoints(await api.minorVersion()),
    };
    await this.#forEachKind(async (kind) => {
      const objects: Meta[] = [];
      const collect = (object: Meta): void => {
        objects.push(object);
        onObject();
      };
      await api.list(kind.resource, this.#scope, collect);
      kind.store(inventory).replace(objects);
    });
    if (!this.#needs.leases) return;
    for (const service of inventory.stores.services.list()) {
      for (const id of leasesOf(service, inventory.settings))
        await this.#unlessForbidden(LEASES.plural, () => this.#readLease(id));
    }
  }

  /** Adds what a selector matches in other namespaces, if the caller may see it. */
  async readPodsElsewhere(selector: Selector): Promise<void> {
    if (this.#scope.namespace === undefined) return;
    const store = KINDS.pods.store(this.#inventory);
    const put = (pod: Meta): void => void (pod.namespace === this.#scope.namespace || store.put(pod));
    const scope = { labelSelector: formatSelector(selector) };
    await this.#connection.api.list(KINDS.pods.resource, scope, put).catch(ignoreForbidden);
  }

  /** Resolves once everything is loaded, and keeps it current for as long as the process lives. */
  async watch(onChange: () => void): Promise<void> {
    const inventory = this.#inventory;
    await this.#connection.api.minorVersion();
    const caches = new Caches(this.#connection);
    if (this.#needs.leases) {
      inventory.stores.leases.subscribe(onChange);
      followNamedLeases(this.#connection, caches, inventory.stores, inventory.settings);
    }
    await this.#forEachKind(async (kind) => {
      const store = kind.store(inventory);
      store.subscribe(onChange);
      const cache = caches.start(kind.resource, this.#scope, store, 'all');
      await cache.completion().catch((error: unknown) => {
        cache.stop();
        throw error;
      });
    });
  }

  async #readLease(id: Named): Promise<void> {
    const lease = await this.#connection.api.get(LEASES, id);
    this.#inventory.stores.leases.put({ ...id, ...leaseStateAt(lease, this.#connection.clock.wallTime()) });
  }

  async #forEachKind(load: (kind: Kind) => Promise<void>): Promise<void> {
    const { required = [], optional } = this.#needs;
    await Promise.all([
      ...required.map(load),
      ...[...new Set(optional)].map((kind) => this.#unlessForbidden(kind.resource.plural, () => load(kind))),
    ]);
    const { cluster, forbidden } = this.#inventory;
    cluster.knowsNodes = optional.includes(KINDS.nodes) && !forbidden.has(KINDS.nodes.resource.plural);
  }

  async #unlessForbidden(plural: string, load: () => Promise<void>): Promise<void> {
    try {
      await load();
    } catch (error) {
      if (!hasCode(error, 403)) throw error;
      this.#inventory.forbidden.add(plural);
    }
  }
}
