import type { Named } from '../model/objects.ts';
import type { Api, Peek, WatchOptions } from './client/api.ts';
import type { ListOptions } from './client/pages.ts';
import { onlyNamed, type Resource, type Scope } from './resource.ts';

/** All that an informer needs of the API server, for one collection. */
export interface ListWatch<T> {
  readonly plural: string;
  /** Undefined stands for all namespaces. */
  readonly namespace: string | undefined;
  /** A consistent list. Returns its resourceVersion. */
  list(onObject: (object: T) => void, options: ListOptions): Promise<string>;
  /** The server's resourceVersion right now, with that object if one is named and exists. */
  peek(id: Named | undefined, options: ListOptions): Promise<Peek<T>>;
  /** Resolves when the server ends the watch in good order. */
  watch(options: WatchOptions<T>): Promise<void>;
}

export function listWatchOf<T>(api: Api, resource: Resource<T>, scope: Scope): ListWatch<T> {
  return {
    plural: resource.plural,
    namespace: resource.clusterScoped ? undefined : scope.namespace,
    list: (onObject, options) => api.list(resource, scope, onObject, options),
    peek: (id, options) => api.peek(resource, id ? onlyNamed(id) : scope, options),
    watch: (options) => api.watch(resource, scope, options),
  };
}
