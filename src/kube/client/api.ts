import type { Meta, Named } from '../../model/objects.ts';
import type { WireObject } from '../../model/wire.ts';
import { ConnectionError, DecodeError, hasCode, ignoreNotFound } from '../errors.ts';
import { pathOf, type Resource, rootOf, type Scope } from '../resource.ts';
import { encodeProtobuf, JSON_TYPE, PROTOBUF_TYPE, type WatchEvent } from '../wire/codec.ts';
import { FrameReader } from '../wire/frames.ts';
import { type Listing, type ListOptions, readAllPages, readFirstPage } from './pages.ts';
import { type Prepared, type Request, REQUEST_TIMEOUT_MS, type Transport } from './transport.ts';

const PAGE_SIZE = 500;
const MERGE_PATCH_TYPE = 'application/merge-patch+json';

export type CallOptions = Partial<Pick<Request, 'timeoutMs' | 'signal' | 'beforeSend'>>;

export interface WatchOptions<T> {
  readonly resourceVersion: string;
  /** The server ends the watch after this many seconds. */
  readonly seconds: number;
  readonly idleMs: number;
  readonly signal: AbortSignal;
  readonly onOpen: () => void;
  readonly onEvent: (event: WatchEvent<T>) => void;
}

export interface Peek<T> {
  /** The server's resourceVersion right now. */
  readonly head: string;
  readonly object: T | undefined;
}

export interface ServerVersion {
  readonly gitVersion: string;
}

export type SampleQuery = { readonly limit: number } | { readonly resourceVersion: '0' };

export interface ServedResource {
  readonly kind: string;
  /** The plural, or PLURAL/SUBRESOURCE. */
  readonly name: string;
  readonly namespaced: boolean;
}

export interface DryRunPatch {
  readonly type: string;
  readonly patch: object;
  readonly options: Query;
}

/** The Kubernetes verbs. What they return is already projected. */
export class Api {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  async version(signal?: AbortSignal): Promise<ServerVersion> {
    const { codec, body } = await this.#fetch({ method: 'GET', path: '/version', accept: JSON_TYPE, signal });
    const version = codec.object(body, undefined) as ServerVersion | null;
    if (version && /^v1\.\d/.test(version.gitVersion)) return version;
    throw new DecodeError(`${this.#transport.origin} is not a Kubernetes API server`);
  }

  async minorVersion(signal?: AbortSignal): Promise<number> {
    return parseInt((await this.version(signal)).gitVersion.slice('v1.'.length));
  }

  async get<T>(resource: Resource<T>, id: Named, options?: CallOptions): Promise<T | undefined> {
    const path = pathOf(resource, id.namespace, id.name);
    return this.#call(resource, { method: 'GET', path, ...options }).catch(ignoreNotFound);
  }

  /** A consistent list, in no particular order. Returns its resourceVersion. */
  list<T>(
    resource: Resource<T>,
    scope: Scope,
    onObject: (object: T) => void,
    options?: ListOptions,
  ): Promise<string> {
    const onItem = (item: WireObject): void => onObject(resource.project(item));
    return readAllPages(this.#transport, { ...pagesOf(resource, scope, PAGE_SIZE), onItem, ...options });
  }

  /** A consistent list of at most one object. */
  async peek<T>(resource: Resource<T>, scope: Scope, options?: ListOptions): Promise<Peek<T>> {
    let object: T | undefined;
    const onItem = (item: WireObject): void => void (object = resource.project(item));
    const head = await readFirstPage(this.#transport, { ...pagesOf(resource, scope, 1), onItem, ...options });
    return { head, object };
  }

  /** A quick, incomplete read for advice only: the first few objects, or whatever the API server's cache holds. */
  async sample<T>(resource: Resource<T>, scope: Scope, query: SampleQuery): Promise<T[]> {
    const objects: T[] = [];
    await readFirstPage(this.#transport, {
      accept: acceptOf(resource),
      message: resource.message,
      pathFor: () => collectionPath(resource, scope, query),
      onItem: (item) => void objects.push(resource.project(item)),
    });
    return objects;
  }

  /** Resolves when the server ends the watch in good order. */
  async watch<T>(resource: Resource<T>, scope: Scope, options: WatchOptions<T>): Promise<void> {
    const { resourceVersion, seconds, idleMs, signal } = options;
    const query = { watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds: seconds };
    const path = collectionPath(resource, scope, query);
    let frames: FrameReader | undefined;
    const request = { path, accept: acceptOf(resource), timeoutMs: REQUEST_TIMEOUT_MS, idleMs, signal };
    await this.#transport.stream({ method: 'GET', isWatch: true, ...request }, (codec) => {
      options.onOpen();
      frames = new FrameReader(codec.framing, (frame) => {
        const { type, meta, read } = codec.event(frame, resource.message);
        options.onEvent({ type, meta, read: () => resource.project(read()) });
      });
      return frames.push.bind(frames);
    });
    if (frames?.midFrame) throw new ConnectionError('the watch ended in the middle of a frame');
  }

  create<T>(resource: Resource<T>, object: WireObject, options?: CallOptions): Promise<T> {
    const path = pathOf(resource, object.metadata?.namespace ?? '');
    return this.#call(resource, { method: 'POST', path, body: bodyOf(resource, object), ...options });
  }

  update<T>(resource: Resource<T>, object: WireObject, options?: CallOptions): Promise<T> {
    const path = pathOf(resource, object.metadata?.namespace ?? '', object.metadata?.name ?? '');
    return this.#call(resource, { method: 'PUT', path, body: bodyOf(resource, object), ...options });
  }

  patch<T>(
    resource: Resource<T>,
    id: Named,
    patch: object,
    { type = MERGE_PATCH_TYPE, ...options }: CallOptions & { type?: string } = {},
  ): Promise<T> {
    const [path, body] = [pathOf(resource, id.namespace, id.name), jsonBody(patch, type)];
    return this.#call(resource, { method: 'PATCH', path, body, ...options });
  }

  /** Returns the object that the patch would leave. The server stores nothing. */
  async dryRun<T>(resource: Resource<T>, id: Named, { type, patch, options }: DryRunPatch): Promise<T> {
    const path = `${pathOf(resource, id.namespace, id.name)}?${queryOf({ ...options, dryRun: 'All' })}`;
    const { codec, body } = await this.#fetch({
      method: 'PATCH',
      path,
      accept: JSON_TYPE,
      body: jsonBody(patch, type),
    });
    return resource.project(codec.object(body, undefined) as WireObject);
  }

  /** The list is empty for a group or version that the server lacks. */
  async resourcesOf(apiVersion: string): Promise<readonly ServedResource[]> {
    try {
      const { codec, body } = await this.#fetch({
        method: 'GET',
        path: rootOf(apiVersion),
        accept: JSON_TYPE,
      });
      return (codec.object(body, undefined) as { resources?: ServedResource[] } | null)?.resources ?? [];
    } catch (error) {
      if (hasCode(error, 404)) return [];
      throw error;
    }
  }

  /** Deletes exactly this version of the object, or nothing. It is no error if the object is gone already. */
  async delete(resource: Resource<unknown>, object: Meta, options?: CallOptions): Promise<void> {
    const { namespace, name, uid, resourceVersion } = object;
    const path = pathOf(resource, namespace, name);
    const body = jsonBody({
      apiVersion: 'v1',
      kind: 'DeleteOptions',
      preconditions: { uid, resourceVersion },
    });
    await this.#fetch({ method: 'DELETE', path, accept: JSON_TYPE, body, ...options }).catch(ignoreNotFound);
  }

  /** For the requests whose reply is no Kubernetes object, such as a pod's log. */
  prepare(path: string): Promise<Prepared> {
    return this.#transport.prepare(path);
  }

  #fetch(request: Omit<Request, 'timeoutMs'> & CallOptions): ReturnType<Transport['fetch']> {
    return this.#transport.fetch({ timeoutMs: REQUEST_TIMEOUT_MS, ...request });
  }

  async #call<T>(
    resource: Resource<T>,
    request: Omit<Request, 'accept' | 'timeoutMs'> & CallOptions,
  ): Promise<T> {
    const { codec, body } = await this.#fetch({ accept: acceptOf(resource), ...request });
    const object = codec.object(body, resource.message) as WireObject | null;
    if (!object?.metadata?.resourceVersion) throw new DecodeError(`the reply is not a ${resource.kind}`);
    return resource.project(object);
  }
}

function pagesOf(resource: Resource<unknown>, scope: Scope, limit: number): Omit<Listing, 'onItem'> {
  return {
    accept: acceptOf(resource),
    message: resource.message,
    pathFor: (token) => collectionPath(resource, scope, { limit, continue: token }),
  };
}

type Query = Record<string, string | number | boolean | undefined>;

function collectionPath(
  resource: Resource<unknown>,
  { namespace, ...selectors }: Scope,
  query: Query,
): string {
  return `${pathOf(resource, namespace)}?${queryOf({ ...selectors, ...query })}`;
}

function queryOf(query: Query): string {
  const parameters = new URLSearchParams();
  for (const [key, value] of Object.entries(query))
    if (value !== undefined) parameters.set(key, String(value));
  return parameters.toString();
}

function acceptOf({ message }: Resource<unknown>): string {
  return message ? `${PROTOBUF_TYPE},${JSON_TYPE}` : JSON_TYPE;
}

function jsonBody(value: object, type = JSON_TYPE): Request['body'] {
  return { type, bytes: Buffer.from(JSON.stringify(value)) };
}

function bodyOf({ message }: Resource<unknown>, object: WireObject): Request['body'] {
  return message ? { type: PROTOBUF_TYPE, bytes: encodeProtobuf(message, object) } : jsonBody(object);
}
