// How the fields of a manifest are checked, and the parts that many kinds share.
import * as z from 'zod/mini';
import type { WireLabelSelector } from '../inventory/model/wire-details.ts';
import type { WireCondition, WireFullMeta } from '../model/wire.ts';
import type { Manifest } from './documents.ts';
import { UNRENDERED } from './yaml.ts';

export type Shape = z.ZodMiniType;

/** Every field of a wire type: a list as `[item]`, and a scalar or a dictionary as its check. */
export type Outline<V> = [keyof V] extends [never]
  ? Shape
  : [V] extends [readonly (infer Item)[]]
    ? readonly [Outline<Item>]
    : [V] extends [object]
      ? string extends keyof V
        ? Shape
        : { readonly [K in keyof V]-?: Outline<NonNullable<V[K]>> }
      : z.ZodMiniType<V>;

export function compile(outline: object): Shape {
  if (outline instanceof z.ZodMiniType) return outline;
  if (Array.isArray(outline)) return z.array(compile(outline[0] as object));
  const fields = Object.entries(outline as Record<string, object>);
  return z.object(Object.fromEntries(fields.map(([key, field]) => [key, z.nullish(compile(field))])));
}

/** A shape leaves out apiVersion and kind, because those are checked earlier. */
export const shapeOf = <T>(outline: Outline<Omit<T, 'apiVersion' | 'kind'>> & object): Shape =>
  compile(outline);

export const oneOf = (...values: string[]): z.ZodMiniType<string> =>
  z.enum(values, `expected ${values.filter(Boolean).join(' or ')}`);

export const text = z.string();
export const flag = z.boolean();
export const rendered = text.check(z.refine((value) => !value.includes('{{'), UNRENDERED));
export const labels = z.record(text, z.nullable(rendered));
export const count = z.int().check(z.gte(0, 'expected a number that is not negative'));
export const portNumber = z
  .int()
  .check(z.refine((port) => port >= 0 && port <= 65_535, 'expected a port from 1 to 65535'));
export const protocol = oneOf('TCP', 'UDP', 'SCTP', '');
export const portOrName = z.union([portNumber, rendered], 'expected a port number or name');

export const metadata: Outline<WireFullMeta> = {
  name: rendered,
  generateName: text,
  namespace: rendered,
  uid: text,
  resourceVersion: text,
  creationTimestamp: text,
  deletionTimestamp: text,
  labels,
  annotations: z.record(text, text),
  finalizers: [text],
  ownerReferences: [
    { apiVersion: text, kind: text, name: text, uid: text, controller: flag, blockOwnerDeletion: flag },
  ],
  managedFields: [{ manager: text, fieldsV1: { raw: text } }],
};

export const condition: Outline<WireCondition> = { type: text, status: text, lastTransitionTime: text };
export const explainedCondition = { ...condition, reason: text, message: text };

export const selector: Outline<WireLabelSelector> = {
  matchLabels: labels,
  matchExpressions: [{ key: text, operator: oneOf('In', 'NotIn', 'Exists', 'DoesNotExist'), values: [text] }],
};

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'a string',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping',
  record: 'a mapping',
};

/** The errors name types and never values, which could be secret. */
export function checkShape({ object: value, fail }: Manifest, shape: Shape): void {
  const issue = z.safeParse(shape, value, { reportInput: true }).error?.issues[0];
  if (!issue) return;
  const { path, input } = issue;
  if (typeof input === 'string' && /\{\{|\$[{(]/.test(input)) return fail(path, UNRENDERED);
  const field = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`)).join('');
  let cause = issue.message;
  if (issue.code === 'invalid_type') {
    const found =
      typeof input === 'boolean' ? 'a boolean' : TYPE_NAMES[Array.isArray(input) ? 'array' : typeof input];
    const advice = issue.expected === 'string' && typeof input !== 'object' ? '; put it in quotes' : '';
    cause = `expected ${TYPE_NAMES[issue.expected]}, found ${found}${advice}`;
  }
  fail(path, `${value.kind} ${field.slice(1)}: ${cause}`);
}

export function fitsShape(value: unknown, shape: Shape): boolean {
  return z.safeParse(shape, value).success;
}
