// Picks out the annotations of a Service that can affect its endpoints, including those that were meant to.
import { distance } from 'fastest-levenshtein';
import { NO_LABELS, NONE } from './fields.ts';
import { Annotation, OUR_PREFIX, RoutingKey } from './keys.ts';
import type { Service, UnknownKey, Unusable } from './objects.ts';

/** The limit for all routing values together, apart from `addresses`. A parsed selector takes ten times the memory of its text. */
const MAX_LENGTH = 8_192;
/** This is room for the most entries that `addresses` may have, with IPv6 addresses written in full. */
const MAX_ADDRESSES_LENGTH = 49_152;
const MAX_UNKNOWN_KEYS = 5;

const ROUTING_KEYS: readonly string[] = Object.values(RoutingKey);
/** Nobody types `spec-selector`, so no key counts as a misspelling of it. */
const TYPED_KEYS = [...ROUTING_KEYS, Annotation.shareWith, Annotation.ignore].filter(
  (key) => key !== RoutingKey.specSelector,
);
const KEPT_KEYS = [
  ...ROUTING_KEYS,
  Annotation.shareWith,
  Annotation.topologyMode,
  Annotation.topologyAwareHints,
];

type ServiceAnnotations = Pick<Service, 'annotations' | 'unusable' | 'unknownKeys'>;

const NO_ANNOTATIONS: ServiceAnnotations = { annotations: NO_LABELS, unusable: new Map(), unknownKeys: NONE };

export function serviceAnnotationsOf(all: Readonly<Record<string, string>>): ServiceAnnotations {
  const annotations = new Map<string, string>();
  const unknownKeys: UnknownKey[] = [];
  for (const [key, value] of Object.entries(all)) {
    if (KEPT_KEYS.includes(key)) annotations.set(key, value);
    else if (key !== Annotation.ignore) unknownKeys.push(...asUnknownKey(key));
  }
  if (annotations.size + unknownKeys.length === 0) return NO_ANNOTATIONS;

  const unusable = oversized(annotations);
  // If a misspelt key had no effect, the Service would lose its backends, or send traffic to its standbys.
  for (const { key, meant } of unknownKeys) {
    if (meant && ROUTING_KEYS.includes(meant) && !annotations.has(meant))
      unusable.set(meant, { misspeltAs: key });
  }
  for (const key of unusable.keys()) annotations.set(key, '');
  return { annotations, unusable, unknownKeys: unknownKeys.slice(0, MAX_UNKNOWN_KEYS) };
}

function oversized(annotations: ReadonlyMap<string, string>): Map<string, Unusable> {
  const others = ROUTING_KEYS.filter((key) => key !== RoutingKey.addresses && annotations.has(key));
  const over = (keys: readonly string[], limit: number): [string, Unusable][] => {
    const length = keys.reduce((sum, key) => sum + (annotations.get(key)?.length ?? 0), 0);
    return length > limit ? keys.map((key) => [key, { length, limit, isShared: keys.length > 1 }]) : [];
  };
  return new Map([
    ...over(others, MAX_LENGTH),
    ...over([RoutingKey.addresses], MAX_ADDRESSES_LENGTH),
    ...over([Annotation.shareWith], MAX_LENGTH),
  ]);
}

/** A key with a prefix that is only close to ours counts as ours if its name is close to a known one too. */
function asUnknownKey(key: string): UnknownKey[] {
  const [, prefix = '', name = ''] = /^(.*)[/.]([^/.]*)$/.exec(key.toLowerCase()) ?? [];
  if (!prefix.startsWith('endpointer') && distance(`${prefix}/`, OUR_PREFIX) > 2) return [];
  const meant = nearestKey(name);
  return meant || key.startsWith(OUR_PREFIX) ? [{ key, meant }] : [];
}

/** Two edits cover a swap of two letters. A long name may be off by a third. */
function nearestKey(name: string): string | undefined {
  const near = TYPED_KEYS.flatMap((key) => {
    const known = key.slice(OUR_PREFIX.length);
    const edits = distance(name, known);
    return edits <= Math.max(2, known.length / 3) ? { key, edits } : [];
  });
  return near.sort((a, b) => a.edits - b.edits)[0]?.key;
}
