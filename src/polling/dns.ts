import { canonicalIp, type Family, familyOf } from '../model/ip.ts';
import type { NameQuery, Resolution } from '../model/polling.ts';
import { messageOf } from '../runtime/errors.ts';
import type { Attempt } from './poller.ts';

const MIN_TTL_S = 5;
const MAX_TTL_S = 300;

export const LOOKUPS_PER_SECOND = 100;

export interface AddressRecord {
  readonly address: string;
  readonly ttl: number;
}

/** Resolves to no records if the server says that there are none, and rejects if it gives no answer. */
export type LookUp = (name: string, family: Family, signal: AbortSignal) => Promise<readonly AddressRecord[]>;

export function resolving(
  { name, families }: NameQuery,
  lookUp: LookUp,
  signal: AbortSignal,
): Attempt<Resolution> {
  let ips: Resolution['ips'] = {};
  return async () => {
    const outcomes = await Promise.allSettled(
      families.map(async (family) => {
        const records = await lookUp(name, family, signal);
        // The family is checked, because an AAAA record can hold an IPv4-mapped address.
        const found = records
          .map(({ address }) => canonicalIp(address))
          .filter((ip) => ip && familyOf(ip) === family);
        ips = { ...ips, [family]: [...new Set(found)].sort() };
        return records.map(({ ttl }) => ttl);
      }),
    );
    const ttls = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? outcome.value : 0));
    const seconds = Math.max(MIN_TTL_S, ttls.length > 0 ? Math.min(MAX_TTL_S, ...ttls) : 0);
    const failed = outcomes.find((outcome) => outcome.status === 'rejected');
    return { value: { ips, failure: failed && messageOf(failed.reason) }, againInMs: seconds * 1000 };
  };
}

/** Asks this server, or else the system's. The DNS client is loaded when the first name needs it. */
export function lookUpAt(server: string | undefined): LookUp {
  return async (name, family, signal) => {
    const { lookUp } = await import('./protocols/dns.ts');
    return lookUp(server, name, family === 'IPv4' ? 'A' : 'AAAA', signal);
  };
}
