import type { Named } from '../model/objects.ts';

/** Receives the objects that an informer lists and watches. */
export interface Feed<T> {
  get(id: Named): T | undefined;
  put(object: T): void;
  delete(object: T): void;
  /** Called before each list but the first. */
  relisting?(namespace: string | undefined): void;
  /** Ends a list, after each of its objects has been `put`. */
  replace(objects: readonly T[], namespace: string | undefined, resourceVersion: string): void;
  /** Whether the feed holds changes that the informer has not delivered yet, such as our own writes. */
  isAhead?(namespace: string | undefined): boolean;
}

/** A feed that keeps nothing, and shows each version of an object to a listener. */
export function listeningFeed<T>(listener: (object: T) => void): Feed<T> {
  return { get: () => undefined, put: listener, delete: listener, replace: () => undefined };
}
