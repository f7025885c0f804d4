// Two annotations on published objects record what the addresses alone cannot say: what DNS names resolved to, and that
// the addresses are ready only because the Service fails open. A new leader and the read-only commands rely on both.
import { groupBy } from '../model/group.ts';
import type { Family } from '../model/ip.ts';
import { Annotation } from '../model/keys.ts';
import type { Address, Labels } from '../model/objects.ts';
import { identityOf } from '../model/published.ts';
import { isDnsName } from '../model/selector-parser.ts';
import { addressIn, type Backend } from './backend.ts';
import type { Reason } from './reason.ts';
import type { Verdict } from './verdict.ts';

const KEYS = [Annotation.resolved, Annotation.failingOpen];
/** Marks an IP in `resolved` that is not listed, because a rule withholds it. */
const WITHHELD = '!';
/** The exclusions of addresses that could be published. An address that could not is never recorded. */
const BY_A_RULE: readonly Reason['code'][] = ['frozen', 'peer-undecided', 'active-elsewhere'];

export interface ResolvedIp {
  readonly name: string;
  readonly ip: string;
  readonly isWithheld: boolean;
}

/** Takes an object's present annotations and its addresses, and returns the annotations that it should have. */
type Annotate = (annotations: Labels, addresses: () => readonly Address[]) => Labels;

export function sameStateAnnotations(a: Labels, b: Labels): boolean {
  return a === b || KEYS.every((key) => a.get(key) === b.get(key));
}

export function stateAnnotator(verdicts: readonly Verdict[], family: Family): Annotate {
  // A pod needs neither annotation, because its own status says whether it is ready.
  const hosts = verdicts.filter(({ backend }) => !backend.pod);
  const isFailingOpen = hosts.some(({ backend }) => backend.failsOpen);
  const byId = new Map(hosts.map(({ backend }) => [backend.id, backend]));
  const withheld = hosts
    .filter(({ backend: { exclusion }, isWithheld }) =>
      exclusion ? BY_A_RULE.includes(exclusion.code) : isWithheld,
    )
    .flatMap(({ backend }) => resolvedIpsOf(backend, addressIn(backend, family), true));
  return (annotations, addresses) => {
    const listed = (hosts.length > 0 ? addresses() : []).flatMap((address) =>
      resolvedIpsOf(byId.get(identityOf(address)), address.ip, false),
    );
    const resolved = formatResolved([...listed, ...withheld]);
    if (!resolved && !isFailingOpen && !KEYS.some((key) => annotations.has(key))) return annotations;
    const updated = new Map(annotations);
    for (const key of KEYS) updated.delete(key);
    if (resolved) updated.set(Annotation.resolved, resolved);
    if (isFailingOpen) updated.set(Annotation.failingOpen, 'true');
    return updated;
  };
}

function resolvedIpsOf(backend: Backend | undefined, ip: string, isWithheld: boolean): ResolvedIp[] {
  const names = backend?.entries?.filter((entry) => ip !== '' && entry !== ip) ?? [];
  return names.map((name) => ({ name, ip, isWithheld }));
}

/** The format is `NAME=IP,IP NAME=!IP`. */
function formatResolved(records: readonly ResolvedIp[]): string {
  const textOf = ({ ip, isWithheld }: ResolvedIp): string => (isWithheld ? WITHHELD + ip : ip);
  return [...groupBy(records, ({ name }) => name)]
    .map(([name, group]) => `${name}=${[...new Set(group.map(textOf))].sort().join(',')}`)
    .sort()
    .join(' ');
}

export function resolvedIn(annotations: Labels): ResolvedIp[] {
  return (annotations.get(Annotation.resolved)?.split(' ') ?? []).flatMap((entry) => {
    const [name = '', ips = ''] = entry.split('=');
    if (!isDnsName(name)) return [];
    return ips
      .split(',')
      .map((text) => ({ name, ip: text.replace(WITHHELD, ''), isWithheld: text.startsWith(WITHHELD) }));
  });
}
