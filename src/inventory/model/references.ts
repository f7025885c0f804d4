// What pods and volumes refer to. Only names are taken, from specs.
import { shared } from '../../model/intern.ts';
import type { Named } from '../../model/objects.ts';
import type { WirePodDetail, WireVolume } from './wire-details.ts';

/** An object of any kind. */
export interface Reference extends Named {
  readonly kind: string;
}

export function referenceKey({ kind, namespace, name }: Reference): string {
  return `${kind}/${namespace}/${name}`;
}

export function serviceReference({ namespace, name }: Named): Reference {
  return { kind: 'Service', namespace, name };
}

interface VolumeSource {
  readonly name?: unknown;
  readonly namespace?: unknown;
  readonly [field: string]: unknown;
}

const asVolumeSource = (value: unknown): VolumeSource =>
  typeof value === 'object' && value ? (value as VolumeSource) : {};

function reference(kind: string, namespace: unknown, name: unknown): Reference[] {
  if (typeof name !== 'string' || name === '') return [];
  return [{ kind, namespace: shared(typeof namespace === 'string' ? namespace : ''), name: shared(name) }];
}

/** The objects that the pod refers to, sorted and without repeats, so that two lists can be compared. */
export function podReferences({ metadata, spec }: WirePodDetail): Reference[] {
  const namespace = metadata?.namespace ?? '';
  const secret = (name: unknown): Reference[] => reference('Secret', namespace, name);
  const configMap = (name: unknown): Reference[] => reference('ConfigMap', namespace, name);
  const claim = (name: unknown): Reference[] => reference('PersistentVolumeClaim', namespace, name);

  const found = reference('ServiceAccount', namespace, spec?.serviceAccountName);
  for (const { name } of spec?.imagePullSecrets ?? []) found.push(...secret(name));
  for (const containers of [spec?.containers, spec?.initContainers, spec?.ephemeralContainers]) {
    for (const { env, envFrom } of containers ?? []) {
      for (const { valueFrom } of env ?? []) {
        found.push(...secret(valueFrom?.secretKeyRef?.name), ...configMap(valueFrom?.configMapKeyRef?.name));
      }
      for (const from of envFrom ?? [])
        found.push(...secret(from.secretRef?.name), ...configMap(from.configMapRef?.name));
    }
  }
  for (const volume of spec?.volumes ?? []) {
    found.push(...volumeSecrets(volume, namespace), ...configMap(asVolumeSource(volume['configMap']).name));
    found.push(...claim(asVolumeSource(volume['persistentVolumeClaim'])['claimName']));
    if (volume['ephemeral']) found.push(...claim(`${metadata?.name}-${String(volume['name'])}`));
    const { sources } = asVolumeSource(volume['projected']);
    for (const source of Array.isArray(sources) ? sources.map(asVolumeSource) : []) {
      found.push(
        ...secret(asVolumeSource(source['secret']).name),
        ...configMap(asVolumeSource(source['configMap']).name),
      );
    }
  }
  return distinctReferences(found);
}

/** Every volume driver names its Secrets in `secretName` or in a field that ends in `secretRef`. */
export function volumeSecrets(volume: WireVolume, defaultNamespace: string): Reference[] {
  return Object.values(volume)
    .map(asVolumeSource)
    .flatMap((source) => [
      ...reference('Secret', source['secretNamespace'] || defaultNamespace, source['secretName']),
      ...Object.keys(source)
        .filter((field) => /secretRef$/i.test(field))
        .map((field) => asVolumeSource(source[field]))
        .flatMap(({ namespace, name }) => reference('Secret', namespace || defaultNamespace, name)),
    ]);
}

export function distinctReferences(references: readonly Reference[]): Reference[] {
  const byKey = new Map(references.map((item) => [referenceKey(item), item]));
  return [...byKey.keys()].sort().flatMap((key) => byKey.get(key) ?? []);
}
