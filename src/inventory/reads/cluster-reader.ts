import { Caches } from '../../cluster/watches/caches.ts';
import { followNamedLeases } from '../../cluster/watches/named-leases.ts';
import type { SampleQuery } from '../../kube/client/api.ts';
import type { Connection } from '../../kube/connection.ts';
import { ApiError, hasCode, ignoreForbidden } from '../../kube/errors.ts';
import { LEASES, type Resource, type Scope } from '../../kube/resource.ts';
import { leaseStateAt, Sightings } from '../../model/lease-expiry.ts';
import type { Meta, Named, Service } from '../../model/objects.ts';
import { namedBy } from '../../plan/claim.ts';
import { stockLabelsEndpoints } from '../../plan/settings.ts';
import { OTHER_NAMESPACES } from '../gaps.ts';
import type { Inventory } from '../inventory.ts';
import { type InventoryKind, KINDS, ROUTING_KINDS } from '../kinds.ts';
import { type MissingNamespace, missingNamespace } from '../names.ts';
import { readControllers } from './controllers.ts';

export interface Needs {
  /** The command fails if it cannot read one of these kinds. */
  readonly required?: readonly InventoryKind[];
  /** The answer is partial if one of these kinds cannot be read. */
  readonly optional: readonly InventoryKind[];
}

interface ReaderOptions extends Needs {
  readonly namespaces: readonly string[] | undefined;
  readonly onObject: () => void;
}

/** Fills an inventory from a cluster, with the caller's rights. */
export class ClusterReader {
  /** Undefined stands for all namespaces. */
  readonly namespaces: readonly string[] | undefined;
  readonly connection: Connection;
  readonly #inventory: Inventory;
  readonly #options: ReaderOptions;
  readonly #listed = new Map<InventoryKind, Scope[]>();
  readonly #sightings = new Sightings();

  constructor(connection: Connection, inventory: Inventory, options: ReaderOptions) {
    this.connection = connection;
    this.#inventory = inventory;
    this.#options = options;
    this.namespaces = options.namespaces;
  }

  /** One scope for each namespace that is read. */
  get scopes(): Scope[] {
    return this.namespaces?.map((namespace) => ({ namespace })) ?? [{}];
  }

  scopesWith(fieldSelector: string): Scope[] {
    return this.scopes.map((scope) => ({ ...scope, fieldSelector }));
  }

  async readVersion(): Promise<void> {
    const minor = await this.connection.api.minorVersion();
    this.#inventory.settings = {
      ...this.#inventory.settings,
      stockLabelsEndpoints: stockLabelsEndpoints(minor),
    };
  }

  /** Lists each kind that the command needs in full, except those that it reads more narrowly with `add`. */
  readKinds(except: readonly InventoryKind[] = []): Promise<void> {
    return this.#forEachKind(async (kind) => (except.includes(kind) ? undefined : this.#readWhole(kind)));
  }

  /** Asks only if nothing was found, because the API server lists a namespace that does not exist as an empty one. */
  async missingNamespace(): Promise<MissingNamespace | undefined> {
    const { services, pods } = this.#inventory.stores;
    if ([...services.list(), ...pods.list()].some(({ namespace }) => this.covers(namespace)))
      return undefined;
    return missingNamespace(this.connection.api, this.namespaces?.[0]);
  }

  async addLeases(services: readonly Service[]): Promise<void> {
    const { stores, settings } = this.#inventory;
    for (const id of services.flatMap((service) => namedBy(service, 'leases', settings)))
      if (!stores.leases.get(id))
        await this.#noteGap({ resource: LEASES }, undefined, () => this.#readLease(id));
  }

  readControllers(services: readonly Service[]): Promise<void> {
    return readControllers(this.connection, this.#inventory, services, this.namespaces ? this.scopes : []);
  }

  /** Reads more objects. What the caller may not see is recorded as a gap, unless the kind is required. */
  async add(kind: InventoryKind, scopes: readonly Scope[]): Promise<void> {
    await Promise.all(
      scopes.map(async (scope) => {
        const isOwn = kind.resource.clusterScoped ?? this.covers(scope.namespace);
        const load = (): Promise<void> => this.#addScope(kind, scope);
        if (isOwn && this.#options.required?.includes(kind)) await load();
        else await this.#noteGap(kind, isOwn ? undefined : (scope.namespace ?? OTHER_NAMESPACES), load);
      }),
    );
  }

  /** Reads objects that the user has not asked about, so a 403 is no gap. */
  async addIfAllowed(kind: InventoryKind, scope: Scope): Promise<void> {
    await this.#addScope(kind, scope).catch(ignoreForbidden);
  }

  /** Reads objects that only improve advice, so a 403 is no gap. Returns those that had not been read before. */
  async sample(kind: InventoryKind, scope: Scope, query: SampleQuery): Promise<Meta[]> {
    if (this.#hasListed(kind, scope)) return [];
    const objects = await this.connection.api.sample(kind.resource, scope, query).catch(ignoreForbidden);
    // The API server's cache may still hold an object that a consistent list has shown to be gone.
    const isNews = (object: Meta): boolean => 'limit' in query || !this.covers(object.namespace);
    const store = kind.store(this.#inventory);
    const added = (objects ?? []).filter((object) => isNews(object) && !store.get(object));
    for (const object of added) store.put(object);
    return added;
  }

  /** Whether the namespace is read. Undefined asks whether all namespaces are. */
  covers(namespace: string | undefined): boolean {
    return this.namespaces?.some((own) => own === namespace) ?? true;
  }

  /** Reads everything that a verdict depends on a second time. */
  async readAgain(): Promise<void> {
    await this.readVersion();
    await Promise.all(
      [KINDS.pods, ...ROUTING_KINDS].map(async (kind) => {
        const lists = await Promise.all(
          (this.#listed.get(kind) ?? []).map((scope) => this.#list(kind, scope)),
        );
        kind.store(this.#inventory).replace(lists.flat());
      }),
    );
    for (const lease of this.#inventory.stores.leases.list()) await this.#readLease(lease);
  }

  /** Resolves once everything is loaded, and keeps it current for as long as the process lives. */
  async watch(onChange: () => void): Promise<void> {
    const inventory = this.#inventory;
    const caches = new Caches(this.connection);
    inventory.stores.leases.subscribe(onChange);
    followNamedLeases(this.connection, caches, inventory.stores, inventory.settings);
    await this.#forEachKind((kind) => {
      const store = kind.store(inventory);
      store.subscribe(onChange);
      const cache = caches.start(kind.resource, { namespace: this.namespaces?.[0] }, store, 'all');
      const load = (): Promise<void> =>
        cache.completion().catch((error: unknown) => {
          cache.stop();
          throw error;
        });
      return this.#options.required?.includes(kind) ? load() : this.#noteGap(kind, undefined, load);
    });
  }

  async #readWhole(kind: InventoryKind): Promise<void> {
    if (kind.resource.clusterScoped || !this.namespaces) return this.add(kind, [{}]);
    return kind.crossesNamespaces ? this.addEverywhere(kind) : this.add(kind, this.scopes);
  }

  /** Lists the kind in all namespaces, or in the command's own if that is forbidden. */
  async addEverywhere(kind: InventoryKind): Promise<void> {
    const { gaps } = this.#inventory;
    const { plural } = kind.resource;
    await this.#noteGap(kind, undefined, () =>
      this.#addScope(kind, {}).catch(async (error: unknown) => {
        if (!hasCode(error, 403)) throw error;
        await Promise.all(this.scopes.map((scope) => this.#addScope(kind, scope)));
        gaps.add({ plural, place: OTHER_NAMESPACES, cause: 'forbidden' });
      }),
    );
  }

  #hasListed(kind: InventoryKind, scope: Scope): boolean {
    return this.#listed.get(kind)?.some((listed) => includes(listed, scope)) ?? false;
  }

  async #addScope(kind: InventoryKind, scope: Scope): Promise<void> {
    if (this.#hasListed(kind, scope)) return;
    const store = kind.store(this.#inventory);
    // An object that is in the store already is kept, because it may have come from a manifest.
    for (const object of await this.#list(kind, scope)) if (!store.get(object)) store.put(object);
    const others = (this.#listed.get(kind) ?? []).filter((listed) => !includes(scope, listed));
    this.#listed.set(kind, [...others, scope]);
  }

  async #list({ resource, olderVersions = [] }: InventoryKind, scope: Scope): Promise<Meta[]> {
    const objects: Meta[] = [];
    const project: Resource['project'] = (wire) => {
      this.#inventory.noteIgnoredCodes(resource.kind, wire);
      this.#options.onObject();
      return resource.project(wire);
    };
    const listAt = (apiVersion: string): Promise<string> =>
      this.connection.api.list(
        { ...resource, apiVersion, project },
        scope,
        (object) => void objects.push(object),
      );
    let listing = listAt(resource.apiVersion);
    for (const version of olderVersions) {
      listing = listing.catch((error: unknown) => {
        if (!hasCode(error, 404)) throw error;
        return listAt(resource.apiVersion.replace(/[^/]+$/, version));
      });
    }
    await listing;
    return objects;
  }

  async #readLease({ namespace, name }: Named): Promise<void> {
    const id = { namespace, name };
    const { api, clock } = this.connection;
    const lease = await api.get(LEASES, id);
    const sighting = this.#sightings.note(id, lease, clock.now(), clock.wallTime());
    this.#inventory.stores.leases.put({ ...id, ...leaseStateAt(sighting, clock.now()) });
  }

  async #forEachKind(load: (kind: InventoryKind) => Promise<void>): Promise<void> {
    const { required = [], optional } = this.#options;
    await Promise.all([...new Set([...required, ...optional])].map(load));
    const { cluster, gaps } = this.#inventory;
    cluster.knowsNodes = optional.includes(KINDS.nodes) && !gaps.hides(KINDS.nodes.resource.plural);
  }

  async #noteGap(
    { resource: { plural }, olderVersions }: Pick<InventoryKind, 'resource' | 'olderVersions'>,
    place: string | undefined,
    load: () => Promise<void>,
  ): Promise<void> {
    try {
      await load();
    } catch (error) {
      const { gaps } = this.#inventory;
      if (hasCode(error, 403)) return gaps.add({ plural, place, cause: 'forbidden' });
      // A list may also fail because a conversion webhook is down, or because a caller has misspelt a namespace.
      if (!(error instanceof ApiError) || (!olderVersions && place === undefined)) throw error;
      const isAbsent = olderVersions !== undefined && error.code === 404;
      gaps.add(isAbsent ? { plural, cause: 'not-installed' } : { plural, place, cause: 'failed' });
    }
  }
}

function includes(wide: Scope, narrow: Scope): boolean {
  return (['namespace', 'labelSelector', 'fieldSelector'] as const).every(
    (term) => wide[term] === undefined || wide[term] === narrow[term],
  );
}
