// Asks the API server what an apply would store. A dry run goes through defaults, validation and admission, and writes nothing.
import type { Api, ServedResource } from '../../kube/client/api.ts';
import { ApiError } from '../../kube/errors.ts';
import type { Resource } from '../../kube/resource.ts';
import { Annotation } from '../../model/keys.ts';
import type { WireFullObject } from '../../model/wire.ts';
import { isMapping, type Mapping } from '../model/mapping.ts';
import { causeText } from '../model/why-unready.ts';
import { applyRequest, type LiveObject } from './applier.ts';

export type TypedObject = WireFullObject & { readonly apiVersion: string; readonly kind: string };

export type Prediction =
  | { readonly is: 'stored'; readonly object: TypedObject }
  | { readonly is: 'refused'; readonly cause: string; readonly namespace: string }
  /** `because` completes "The API server has not checked them, because". Without it, there was nothing to ask. */
  | { readonly is: 'unknown'; readonly because?: string };

/** Errors that say nothing about the manifest, because the real apply runs with other rights, or after other manifests. */
const INCONCLUSIVE: readonly (readonly [RegExp, string])[] = [
  [/cannot (?:get|patch|create) resource|attempting to grant RBAC/, 'you are forbidden to apply them'],
  [/^namespaces ".*" not found/, 'their namespace does not exist yet'],
  [/does not support dry run/, 'an admission webhook allows no dry run'],
  [
    /(?:serviceaccount|roles\.rbac\S*) ".*" not found|no \w+Class with name|Class ".*" not found/,
    'they need an object that does not exist yet',
  ],
];

const BUILT_IN_GROUP =
  /^(?:networking|admissionregistration|discovery|rbac\.authorization|storage|scheduling|apiextensions|apiregistration)\.k8s\.io$/;

export class DryRun {
  readonly #api: Api;
  readonly #served = new Map<string, Promise<readonly ServedResource[]>>();

  constructor(api: Api) {
    this.#api = api;
  }

  async predict(manifest: TypedObject, defaultNamespace: string): Promise<Prediction> {
    const { apiVersion, kind, metadata } = manifest;
    const name: unknown = metadata?.name;
    // A hook is deleted and made anew. A Secret is never sent, so that no error can quote it.
    const isHook = [Annotation.helmHook, Annotation.argoHook].some((key) => metadata?.annotations?.[key]);
    if (typeof name !== 'string' || name === '' || isHook || kind === 'Secret') return { is: 'unknown' };
    const group = apiVersion.includes('/') ? apiVersion.slice(0, apiVersion.indexOf('/')) : '';
    const isCustom = group.includes('.') && !BUILT_IN_GROUP.test(group);
    let namespace = String(metadata?.namespace || defaultNamespace);
    try {
      const served = (await this.#resourcesOf(apiVersion)).find(
        (one) => one.kind === kind && !one.name.includes('/'),
      );
      if (!served)
        return isCustom
          ? { is: 'unknown', because: 'their kind is not installed yet' }
          : { is: 'refused', cause: `it serves no kind ${kind} in ${apiVersion}`, namespace };
      if (!served.namespaced) namespace = '';
      const resource: Resource<LiveObject> = {
        apiVersion,
        kind,
        plural: served.name,
        project: (wire) => wire as LiveObject,
      };
      const id = { namespace, name };
      const live = await this.#api.get(resource, id);
      const sent = {
        ...manifest,
        metadata: { ...metadata, namespace: namespace || undefined },
        status: undefined,
      };
      const request = applyRequest(JSON.parse(JSON.stringify(sent)) as Mapping, live, isCustom);
      const stored = await this.#api.dryRun(resource, id, request);
      return { is: 'stored', object: (live ? stored : asNew(stored)) as TypedObject };
    } catch (error) {
      if (!(error instanceof ApiError) || error.code === 401) throw error;
      return predictionFrom(error, namespace);
    }
  }

  #resourcesOf(apiVersion: string): Promise<readonly ServedResource[]> {
    const resources = this.#served.get(apiVersion) ?? this.#api.resourcesOf(apiVersion);
    this.#served.set(apiVersion, resources);
    return resources;
  }
}

/** A dry run makes up a UID and a status, by which the checks would take the object for one that exists. */
function asNew(stored: Mapping): Mapping {
  const metadata = isMapping(stored['metadata']) ? stored['metadata'] : {};
  return {
    ...stored,
    metadata: { ...metadata, uid: undefined, creationTimestamp: undefined },
    status: undefined,
  };
}

function predictionFrom({ code, message }: ApiError, namespace: string): Prediction {
  const [, because] = INCONCLUSIVE.find(([pattern]) => pattern.test(message)) ?? [];
  if (because) return { is: 'unknown', because };
  const isAboutManifest =
    /failed calling webhook|typed patch object/.test(message) || (code < 500 && code !== 429);
  if (!isAboutManifest) return { is: 'unknown', because: `it answered with status ${code}` };
  // The server quotes a refused value in full, and a pod template's environment can hold credentials.
  const cause = message
    .replace(/(?<=Invalid value): (?:[\w.&[\]]*\{|"map\[|"\{|\[).*[}\]]"?(?=: )/s, '')
    .replace(/&value\.\w+\{.*\}/s, 'another type')
    .replace(/\n[@ +-].*/s, '');
  return { is: 'refused', cause: causeText({ message: cause }), namespace };
}
