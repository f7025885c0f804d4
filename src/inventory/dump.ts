import type { Meta } from '../model/objects.ts';

/**
 * What the files hold of a real cluster. Only an object from a cluster has a UID. A dump is taken to be complete for each
 * kind that it has an object of, in each namespace that it has an object from.
 */
export class Dump {
  readonly #plurals = new Set<string>();
  readonly #namespaces = new Set<string>(['']);

  note(plural: string, { uid, namespace }: Meta): void {
    if (!uid) return;
    this.#plurals.add(plural);
    this.#namespaces.add(namespace);
  }

  holdsAll(plural: string, namespace: string): boolean {
    // Whoever has both of these namespaces in a dump has asked for all.
    const isWholeCluster = this.#namespaces.has('default') && this.#namespaces.has('kube-system');
    return this.#plurals.has(plural) && (isWholeCluster || this.#namespaces.has(namespace));
  }
}
