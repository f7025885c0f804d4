// Recognises files that are not manifests. They are skipped, or refused with the command that renders them.
import { basename, dirname } from 'node:path';
import type { Mapping } from '../inventory/model/mapping.ts';
import { UserError } from '../runtime/errors.ts';
import { type InputFile, KUSTOMIZATION_FILES } from './files.ts';
import type { Path } from './yaml.ts';

/** A document with two of these fields is taken as an object. If it lacks the third, it is refused and not skipped. */
const IDENTIFYING_FIELDS = ['apiVersion', 'kind', 'metadata'];
const INERT_KUSTOMIZATION_FIELDS = [...IDENTIFYING_FIELDS, 'resources'];

function looksLikeObject(has: (field: string) => boolean): boolean {
  return [...IDENTIFYING_FIELDS, 'items'].filter(has).length >= 2;
}

/** This is decided before parsing, because a folder's other files need not even be valid YAML. */
export function mayHoldManifests({ name, source, text }: InputFile): boolean {
  if (source !== 'folder' || KUSTOMIZATION_FILES.includes(basename(name))) return true;
  return looksLikeObject((field) => new RegExp(`\\b${field}["']?\\s*:`).test(text));
}

export function isPassedOver({ name, source }: InputFile, documents: readonly Mapping[]): boolean {
  const [first] = documents;
  const isKustomization =
    KUSTOMIZATION_FILES.includes(basename(name)) ||
    String(first?.['apiVersion']).startsWith('kustomize.config.k8s.io/');
  if (first && isKustomization && documents.length === 1) {
    const change = Object.keys(first).find((field) => !INERT_KUSTOMIZATION_FIELDS.includes(field));
    if (!change) return true;
    const folder = source === 'generated' ? 'FOLDER' : dirname(name);
    throw new UserError(
      `${name}: this kustomization has "${change}", so its files are not what gets applied; use -k ${folder}`,
    );
  }
  return source === 'folder' && !documents.some((document) => looksLikeObject((field) => field in document));
}

export function refuseUnprocessed(document: Mapping, fail: (path: Path, cause: string) => never): void {
  const { kind, apiVersion, objects, manifest, info } = document;
  if (
    kind === 'Template' &&
    Array.isArray(objects) &&
    /^(?:template\.openshift\.io\/)?v1$/.test(String(apiVersion))
  )
    fail(
      [],
      'this is an OpenShift Template; process it first, as in: oc process --local -f FILE | endpointer explain -f -',
    );
  if (kind === undefined && typeof manifest === 'string' && info)
    fail([], 'this is a Helm release as JSON or YAML; run helm again without -o');
}
