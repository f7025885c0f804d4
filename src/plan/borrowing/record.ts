// The annotation `borrowed` on a published object says which Services each address came through. So consent can be
// checked along a chain, no address can circle between Services, and a bad value can keep what is published.
import { groupBy } from '../../model/group.ts';
import { Annotation } from '../../model/keys.ts';
import type { Published } from '../../model/objects.ts';
import { isNamespacedName } from '../../model/selector-parser.ts';

/** The `lenders` of each borrowed address's `Loan`, by its IP. */
export type LendersByIp = ReadonlyMap<string, readonly string[]>;

/** The format is `NAMESPACE/NAME=IP,IP NAMESPACE/NAME,NAMESPACE/NAME=IP`. */
export function formatBorrowed(lendersByIp: LendersByIp): string {
  return [...groupBy(lendersByIp, ([, lenders]) => lenders.join())]
    .map(
      ([lenders, group]) =>
        `${lenders}=${group
          .map(([ip]) => ip)
          .sort()
          .join()}`,
    )
    .sort()
    .join(' ');
}

/** A damaged entry counts as absent, and the next write replaces it. */
export function borrowedIn(objects: readonly Published[]): LendersByIp {
  const entries = objects.flatMap(
    ({ annotations }) => annotations.get(Annotation.borrowed)?.split(' ') ?? [],
  );
  return new Map(
    entries.flatMap((entry) => {
      const [keys = '', ips = ''] = entry.split('=');
      const lenders = keys.split(',');
      return lenders.every(isNamespacedName) ? ips.split(',').map((ip) => [ip, lenders] as const) : [];
    }),
  );
}

/** The keys of the Services that these addresses came from directly. */
export function directLenders(lendersByIp: LendersByIp): string[] {
  return [...new Set([...lendersByIp.values()].flatMap((lenders) => lenders.slice(0, 1)))].sort();
}
