// Who wrote what, by an object's managedFields.
import { NO_LABELS } from './fields.ts';
import { shared } from './intern.ts';
import type { Labels } from './objects.ts';
import type { WireFullObject } from './wire.ts';

interface FieldSet {
  readonly [field: `f:${string}`]: FieldSet | undefined;
}

export type ManagedFields = readonly { readonly manager: string; readonly fields: FieldSet }[];

export function managedFieldsOf({ metadata }: WireFullObject): ManagedFields {
  return (metadata?.managedFields ?? []).map(({ manager, fieldsV1 }) => ({
    manager: shared(manager),
    fields: fieldsV1?.raw ? parse(fieldsV1.raw) : ((fieldsV1 ?? {}) as FieldSet),
  }));
}

function parse(raw: string): FieldSet {
  try {
    return (JSON.parse(raw) as FieldSet | null) ?? {};
  } catch {
    // Bad JSON is ignored: clients can write managedFields, and one object must not break a watch that all tenants share.
    return {};
  }
}

/** The manager of a top-level field, or '' if it has none. */
export function writerOf(entries: ManagedFields, field: string): string {
  return entries.find(({ fields }) => fields[`f:${field}`])?.manager ?? '';
}

/** The labels that a webhook added. They have no manager, because managers are recorded before admission runs. */
export function unmanagedLabels(entries: ManagedFields, labels: Labels): Labels {
  const managed = entries.map(({ fields }) => fields['f:metadata']?.['f:labels']);
  const unmanaged = [...labels].filter(([key]) => !managed.some((set) => set?.[`f:${key}`]));
  return entries.length > 0 && unmanaged.length > 0 ? new Map(unmanaged) : NO_LABELS;
}
