// Annotations on published objects record what the addresses alone cannot say: which DNS names and Services they came
// from, what came of each probe, and that the Service fails open. A new leader and the read-only commands rely on them.
import { groupBy } from '../model/group.ts';
import type { Family } from '../model/ip.ts';
import { Annotation } from '../model/keys.ts';
import type { Address, Labels } from '../model/objects.ts';
import { identityOf } from '../model/published.ts';
import { isDnsName } from '../model/selector-parser.ts';
import { addressIn, type Backend } from './backend.ts';
import { formatBorrowed } from './borrowing/record.ts';
import { formatObserved, type Observed } from './observed.ts';
import { BY_A_RULE } from './reason.ts';
import type { Verdict } from './verdict.ts';

const KEYS = [Annotation.resolved, Annotation.borrowed, Annotation.observed, Annotation.failingOpen];
/** Marks an IP in `resolved` that is not listed, because a rule withholds it. */
const WITHHELD = '!';
/** Stands for the id of every backend that no object lists. */
const UNLISTED = '';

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

/** Each object records its own backends, and those that no object lists. So one result rarely changes several slices. */
export function stateAnnotator(
  { verdicts, observed }: { verdicts: readonly Verdict[]; observed: readonly Observed[] },
  family: Family,
): Annotate {
  // A selected pod that is not probed needs no record, because its own status says whether it is ready.
  const recorded =
    observed.length > 0 ? verdicts : verdicts.filter(({ backend }) => !backend.pod || backend.loan);
  const isFailingOpen = recorded.some(({ backend }) => backend.failsOpen);
  const byId = new Map(recorded.map((verdict) => [verdict.backend.id, verdict]));
  // An address that could not be published is never recorded.
  const withheld = recorded
    .filter(({ backend: { exclusion }, isWithheld }) =>
      exclusion ? BY_A_RULE.includes(exclusion.code) : isWithheld,
    )
    .flatMap(({ backend }) => resolvedIpsOf(backend, addressIn(backend, family), true));
  const observedOf = groupBy(observed, ({ backend }) => (byId.get(backend)?.inSlices ? backend : UNLISTED));
  return (annotations, addresses) => {
    if (recorded.length + observed.length === 0 && !KEYS.some((key) => annotations.has(key)))
      return annotations;
    const listed = addresses();
    const ips = listed.flatMap((one) => resolvedIpsOf(byId.get(identityOf(one))?.backend, one.ip, false));
    const ids = new Set([UNLISTED, ...listed.map(identityOf)]);
    const loans = listed.flatMap((one) => {
      const loan = byId.get(identityOf(one))?.backend.loan;
      return loan ? [[one.ip, loan.lenders] as const] : [];
    });
    const values = {
      [Annotation.borrowed]: formatBorrowed(new Map(loans)),
      [Annotation.resolved]: formatResolved([...ips, ...withheld]),
      [Annotation.observed]: formatObserved([...ids].flatMap((id) => observedOf.get(id) ?? [])),
      [Annotation.failingOpen]: isFailingOpen ? 'true' : '',
    };
    const updated = new Map(annotations);
    for (const [key, value] of Object.entries(values)) {
      if (value) updated.set(key, value);
      else updated.delete(key);
    }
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
