import type { Lease, Meta, Named } from '../model/objects.ts';
import { projectLease } from '../model/project.ts';
import type { WireObject } from '../model/wire.ts';
import type { Message } from './wire/schema.ts';

export interface Resource<T = Meta> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly clusterScoped?: true;
  readonly subresource?: string;
  /** A resource without a protobuf message is sent and received as JSON. */
  readonly message?: Message<WireObject> | undefined;
  readonly project: (object: WireObject) => T;
}

export type ProtobufResource<T> = Resource<T> & { readonly message: Message<WireObject> };

/** Selects objects of a resource. By default it selects all of them, in all namespaces. */
export interface Scope {
  readonly namespace?: string | undefined;
  readonly fieldSelector?: string | undefined;
  readonly labelSelector?: string | undefined;
}

export function onlyNamed({ namespace, name }: Named): Scope {
  return { namespace, fieldSelector: `metadata.name=${name}` };
}

export function namespacesOf(objects: readonly Named[]): Scope[] {
  return [...new Set(objects.map(({ namespace }) => namespace))].map((namespace) => ({ namespace }));
}

export const LEASES: Resource<Lease> = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  plural: 'leases',
  project: projectLease,
};

/** The version is encoded, because a manifest can hold any text there. */
export function rootOf(apiVersion: string): string {
  return apiVersion === 'v1'
    ? '/api/v1'
    : `/apis/${apiVersion.split('/', 2).map(encodeURIComponent).join('/')}`;
}

export function pathOf(
  { apiVersion, plural, clusterScoped, subresource }: Resource<unknown>,
  namespace?: string,
  name?: string,
): string {
  const scope = namespace && !clusterScoped ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  const object = name ? `/${encodeURIComponent(name)}${subresource ? `/${subresource}` : ''}` : '';
  return `${rootOf(apiVersion)}${scope}/${plural}${object}`;
}
