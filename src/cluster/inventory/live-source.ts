import type { SampleQuery } from '../../kube/client/api.ts';
import type { Connection } from '../../kube/connection.ts';
import { ApiError, hasCode, ignoreForbidden } from '../../kube/errors.ts';
import { LEASES, type Resource, type Scope } from '../../kube/resource.ts';
import { leaseStateAt, Sightings } from '../../model/lease-expiry.ts';
import type { Meta, Named, Service } from '../../model/objects.ts';
import { leasesOf } from '../../plan/claim.ts';
import { stockLabelsEndpoints } from '../../plan/world.ts';
import { Caches } from '../caches.ts';
import { followNamedLeases } from '../named-leases.ts';
import { OTHER_NAMESPACES } from './gaps.ts';
import type { Inventory } from './inventory.ts';
import { type Kind, KINDS, ROUTING_KINDS } from './kinds.ts';

export interface Needs {
  /** Without these there is no answer. */
  readonly required?: readonly Kind[];
  /** Without these the answer is partial. */
  readonly optional: readonly Kind[];
  /** Of the above, those that the command reads by itself with `add`. `start` runs beside the first lists. */
  readonly deferred?: { readonly kinds: readonly Kind[]; start?(live: LiveSource): Promise<void> };
  /** The Leases that Services name. */
  readonly leases?: true;
}

/** Fills an inventory from a cluster, with the caller's rights. */
export class LiveSource {
  /** Undefined: all. */
  namespaces: readonly string[] | undefined;
  readonly #connection: Connection;
  readonly #inventory: Inventory;
  readonly #needs: Needs;
  readonly #listed = new Map<Kind, Scope[]>();
  readonly #sightings = new Sightings();
  #onObject: (() => void) | undefined;

  constructor(connection: Connection, inventory: Inventory, namespace: string | undefined, needs: Needs) {
    this.#connection = connection;
    this.#inventory = inventory;
    this.namespaces = namespace === undefined ? undefined : [namespace];
    this.#needs = needs;
  }

  /** One for each of its namespaces. */
  get scopes(): Scope[] {
    return this.namespaces?.map((namespace) => ({ namespace })) ?? [{}];
  }

  async read(onObject: () => void): Promise<void> {
    await this.#readVersion();
    this.#onObject = onObject;
    const { deferred } = this.#needs;
    await Promise.all([
      deferred?.start?.(this),
      this.#forEachKind(async (kind) => (deferred?.kinds.includes(kind) ? undefined : this.#readWhole(kind))),
    ]);
    this.#onObject = undefined;
    await this.addLeases(this.#inventory.stores.services.list());
  }

  async addLeases(services: readonly Service[]): Promise<void> {
    if (!this.#needs.leases) return;
    const { stores, settings } = this.#inventory;
    for (const id of services.flatMap((service) => leasesOf(service, settings)))
      if (!stores.leases.get(id))
        await this.#noteGap({ resource: LEASES }, undefined, () => this.#readLease(id));
  }

  /** Reads more. What the caller may not see becomes a gap, unless the answer cannot do without it. */
  async add(kind: Kind, scopes: readonly Scope[]): Promise<void> {
    await Promise.all(
      scopes.map(async (scope) => {
        const isOwn = kind.resource.clusterScoped ?? this.covers(scope.namespace);
        const load = (): Promise<void> => this.#addScope(kind, scope);
        if (isOwn && this.#needs.required?.includes(kind)) await load();
        else await this.#noteGap(kind, isOwn ? undefined : (scope.namespace ?? OTHER_NAMESPACES), load);
      }),
    );
  }

  /** For hints, so it is no gap if that is forbidden. Returns what had not been read before. */
  async sample(kind: Kind, scope: Scope, query: SampleQuery): Promise<Meta[]> {
    if (this.#hasListed(kind, scope)) return [];
    const objects = await this.#connection.api.sample(kind.resource, scope, query).catch(ignoreForbidden);
    // The cache may still hold what a consistent list has shown to be gone.
    const isNews = (object: Meta): boolean => 'limit' in query || !this.covers(object.namespace);
    const store = kind.store(this.#inventory);
    const added = (objects ?? []).filter((object) => isNews(object) && !store.get(object));
    for (const object of added) store.put(object);
    return added;
  }

  /** Undefined asks about all of them. */
  covers(namespace: string | undefined): boolean {
    return this.namespaces?.some((own) => own === namespace) ?? true;
  }

  /** A second look at all that a verdict rests on. */
  async readAgain(): Promise<void> {
    await this.#readVersion();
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
    await this.#connection.api.minorVersion();
    const caches = new Caches(this.#connection);
    if (this.#needs.leases) {
      inventory.stores.leases.subscribe(onChange);
      followNamedLeases(this.#connection, caches, inventory.stores, inventory.settings);
    }
    await this.#forEachKind((kind) => {
      const store = kind.store(inventory);
      store.subscribe(onChange);
      const cache = caches.start(kind.resource, { namespace: this.namespaces?.[0] }, store, 'all');
      const load = (): Promise<void> =>
        cache.completion().catch((error: unknown) => {
          cache.stop();
          throw error;
        });
      return this.#needs.required?.includes(kind) ? load() : this.#noteGap(kind, undefined, load);
    });
  }

  async #readVersion(): Promise<void> {
    const minor = await this.#connection.api.minorVersion();
    this.#inventory.settings = {
      ...this.#inventory.settings,
      stockLabelsEndpoints: stockLabelsEndpoints(minor),
    };
  }

  async #readWhole(kind: Kind): Promise<void> {
    if (kind.resource.clusterScoped || !this.namespaces) return this.add(kind, [{}]);
    if (!kind.crossesNamespaces) return this.add(kind, this.scopes);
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

  #hasListed(kind: Kind, scope: Scope): boolean {
    return this.#listed.get(kind)?.some((listed) => includes(listed, scope)) ?? false;
  }

  async #addScope(kind: Kind, scope: Scope): Promise<void> {
    if (this.#hasListed(kind, scope)) return;
    const store = kind.store(this.#inventory);
    // What is there already may have come from a manifest.
    for (const object of await this.#list(kind, scope)) if (!store.get(object)) store.put(object);
    const others = (this.#listed.get(kind) ?? []).filter((listed) => !includes(scope, listed));
    this.#listed.set(kind, [...others, scope]);
  }

  async #list({ resource, olderVersions = [] }: Kind, scope: Scope): Promise<Meta[]> {
    const objects: Meta[] = [];
    const project: Resource['project'] = (wire) => {
      this.#inventory.noteIgnoredCodes(resource.kind, wire);
      this.#onObject?.();
      return resource.project(wire);
    };
    const listAt = (apiVersion: string): Promise<string> =>
      this.#connection.api.list(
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
    const { api, clock } = this.#connection;
    const lease = await api.get(LEASES, id);
    const sighting = this.#sightings.note(id, lease, clock.now(), clock.wallTime());
    this.#inventory.stores.leases.put({ ...id, ...leaseStateAt(sighting, clock.now()) });
  }

  async #forEachKind(load: (kind: Kind) => Promise<void>): Promise<void> {
    const { required = [], optional } = this.#needs;
    await Promise.all([...new Set([...required, ...optional])].map(load));
    const { cluster, gaps } = this.#inventory;
    cluster.knowsNodes = optional.includes(KINDS.nodes) && !gaps.hides(KINDS.nodes.resource.plural);
  }

  async #noteGap(
    { resource: { plural }, olderVersions }: Pick<Kind, 'resource' | 'olderVersions'>,
    place: string | undefined,
    load: () => Promise<void>,
  ): Promise<void> {
    try {
      await load();
    } catch (error) {
      const { gaps } = this.#inventory;
      if (hasCode(error, 403)) return gaps.add({ plural, place, cause: 'forbidden' });
      // A custom resource fails when its conversion webhook is down, and another namespace when a caller misspells it.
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
