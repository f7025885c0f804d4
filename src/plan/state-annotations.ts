// Two annotations on published objects record what the addresses alone cannot say: which DNS names they came from,
// and that they are ready only because the Service fails open. A new leader and the read-only commands rely on both.
import { groupBy } from '../model/group.ts';
import { Annotation } from '../model/keys.ts';
import type { Address, Labels } from '../model/objects.ts';
import { identityOf } from '../model/published.ts';
import { isDnsName } from '../model/selector-parser.ts';
import type { Verdict } from './verdict.ts';

const KEYS = [Annotation.resolved, Annotation.failingOpen];

/** Takes an object's present annotations and its addresses, and returns the annotations that it should have. */
type Annotate = (annotations: Labels, addresses: () => readonly Address[]) => Labels;

export function sameStateAnnotations(a: Labels, b: Labels): boolean {
  return a === b || KEYS.every((key) => a.get(key) === b.get(key));
}

export function stateAnnotator(verdicts: readonly Verdict[]): Annotate {
  // A pod needs neither annotation, because its own status says whether it is ready.
  const hosts = verdicts.filter(({ backend }) => !backend.pod).map(({ backend }) => backend);
  const isFailingOpen = hosts.some(({ failsOpen }) => failsOpen);
  const namesById = new Map(hosts.map(({ id, names }) => [id, names]));
  return (annotations, addresses) => {
    const resolved = hosts.length > 0 ? formatResolved(addresses(), namesById) : '';
    if (!resolved && !isFailingOpen && !KEYS.some((key) => annotations.has(key))) return annotations;
    const updated = new Map(annotations);
    for (const key of KEYS) updated.delete(key);
    if (resolved) updated.set(Annotation.resolved, resolved);
    if (isFailingOpen) updated.set(Annotation.failingOpen, 'true');
    return updated;
  };
}

/** The format is `NAME=IP,IP NAME=IP`. */
function formatResolved(
  addresses: readonly Address[],
  namesById: ReadonlyMap<string, readonly string[] | undefined>,
): string {
  const pairs = addresses.flatMap((address) =>
    (namesById.get(identityOf(address)) ?? []).map((name) => ({ name, ip: address.ip })),
  );
  return [...groupBy(pairs, ({ name }) => name)]
    .map(([name, group]) => `${name}=${[...new Set(group.map(({ ip }) => ip))].sort().join(',')}`)
    .sort()
    .join(' ');
}

export function resolvedIn(annotations: Labels): { name: string; ip: string }[] {
  return (annotations.get(Annotation.resolved)?.split(' ') ?? []).flatMap((entry) => {
    const [name = '', ips = ''] = entry.split('=');
    return isDnsName(name) ? ips.split(',').map((ip) => ({ name, ip })) : [];
  });
}
