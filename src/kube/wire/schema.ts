// Protobuf messages, declared against the TypeScript type that they decode to. Undeclared fields are skipped unread.
import protobuf from 'protobufjs/light.js';

/** Every field of `T`, each with its number, its type and how it occurs. */
export type Schema<T> = { readonly [K in keyof T]-?: Field<NonNullable<T[K]>> };

type Field<V> = [V] extends [readonly (infer Item)[]]
  ? readonly [number, Type<Item>, 'repeated']
  : [V] extends [Readonly<Record<string, infer Value>>]
    ? string extends keyof V
      ? readonly [number, Type<Value>, 'map']
      : readonly [number, Type<V>]
    : readonly [number, Type<V>, 'true if absent'?];

/** Where JSON has a scalar and protobuf a message, as for a time, the type is a union of the two. */
type Type<V> = [V] extends [Uint8Array]
  ? 'bytes'
  : [Extract<V, object>] extends [never]
    ? Scalar<V>
    : Schema<Extract<V, object>>;

type Scalar<V> = V extends string ? 'string' : V extends number ? 'int32' | 'uint32' : 'bool';

interface AnySchema {
  readonly [field: string]: readonly [number, string | AnySchema, string?];
}

export interface Message<T> {
  readonly name: string;
  decode(bytes: Uint8Array): T;
  encode(value: T): Uint8Array;
}

const root = new protobuf.Root();
/** A schema that several messages share gets one decoder. */
const typeNames = new Map<AnySchema, string>();

export function defineMessage<T extends object>(name: string, schema: Schema<T>): Message<T> {
  const type = root.lookupType(typeNameOf(schema));
  root.resolveAll();
  return { name, decode: (bytes) => type.decode(bytes) as T, encode: (value) => type.encode(value).finish() };
}

function typeNameOf(schema: AnySchema): string {
  const known = typeNames.get(schema);
  if (known) return known;
  const name = `Message${typeNames.size}`;
  typeNames.set(schema, name);
  const fields = Object.fromEntries(Object.entries(schema).map(([key, field]) => [key, describe(field)]));
  // proto2 writes out a false or an empty string, which Kubernetes distinguishes from an absent field.
  root.addJSON({ [name]: { edition: 'proto2', fields } });
  return name;
}

function describe([id, type, occurrence]: AnySchema[string]): protobuf.IField {
  return {
    id,
    type: typeof type === 'string' ? type : typeNameOf(type),
    ...(occurrence === 'repeated' && { rule: 'repeated' }),
    ...(occurrence === 'map' && { keyType: 'string' }),
    ...(occurrence === 'true if absent' && { options: { default: true } }),
  };
}
