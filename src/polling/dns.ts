import { NODATA, NOTFOUND, type RecordWithTtl } from 'node:dns';
import { Resolver } from 'node:dns/promises';
import { canonicalIp, type Family, familyOf } from '../model/ip.ts';
import type { NameQuery, Resolution } from '../model/polling.ts';
import type { Attempt } from './poller.ts';

const MIN_TTL_S = 5;
const MAX_TTL_S = 300;

export const LOOKUPS_PER_SECOND = 100;

/** Resolves to no records if the server says that there are none, and rejects if it gives no answer. */
export type LookUp = (name: string, family: Family, signal: AbortSignal) => Promise<readonly RecordWithTtl[]>;

export function resolving({ name, families }: NameQuery, lookUp: LookUp): Attempt<Resolution> {
  let ips: Resolution['ips'] = {};
  return async (signal) => {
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
    const error = outcomes.find((outcome) => outcome.status === 'rejected')?.reason as
      NodeJS.ErrnoException | undefined;
    return { value: { ips, failure: error && (error.code ?? error.message) }, againInMs: seconds * 1000 };
  };
}

/** Asks this server, or else the system's. No search domain and no hosts file applies to a name. */
export function lookUpAt(server: string | undefined): LookUp {
  return async (name, family, signal) => {
    // Each lookup gets a new resolver, because some Node releases cache answers in it for up to an hour.
    const resolver = new Resolver({ timeout: 2_000, tries: 2 });
    if (server) resolver.setServers([server]);
    const cancel = (): void => resolver.cancel();
    signal.addEventListener('abort', cancel);
    try {
      return await resolver[family === 'IPv4' ? 'resolve4' : 'resolve6'](name, { ttl: true });
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === NOTFOUND || code === NODATA) return [];
      throw error;
    } finally {
      signal.removeEventListener('abort', cancel);
    }
  };
}
