import { groupBy } from '../../model/group.ts';
import { canonicalIp, type Cidr, type Family, familyOf, isInRanges, isPublishable } from '../../model/ip.ts';
import { identityOf } from '../../model/published.ts';
import { isDnsName } from '../../model/selector-parser.ts';
import { type Backend, hostBackend } from '../backend.ts';
import { warnOfRefused } from '../families.ts';
import { type RuleContext, type Source, unexpected } from '../phases.ts';
import { type Reason, wordsFor } from '../reason.ts';
import { EVERY_NAMESPACE, type Settings } from '../settings.ts';

const MAX_ENTRIES = 1_000;
const MAX_NAMES = 32;
/** The limit is for each family. With the limit above, it keeps the `resolved` annotation well within the size limit. */
const MAX_IPS_PER_NAME = 32;

/** An entry is either an IP or a DNS name. */
type Entry = { readonly ip: string; readonly name?: undefined } | { readonly name: string };

/** Publishes hosts outside the cluster. */
export const addresses: Source = {
  key: 'endpointer.dev/addresses',
  parse(value, settings, namespace) {
    const words = value.split(',');
    if (words.length > MAX_ENTRIES)
      throw new Error(`it has ${words.length} entries; the limit is ${MAX_ENTRIES}`);
    const entries = words.map((word) => entryOf(word.trim()));
    const names = entries.filter(({ name }) => name).length;
    if (names > MAX_NAMES) throw new Error(`it has ${names} names; the limit is ${MAX_NAMES}`);
    checkAllowed(entries, settings, namespace);
    const shown = words.slice(0, 3).map((word) => word.trim());
    return {
      description: `publishes ${shown.join(', ')}${words.length > 3 ? ` and ${words.length - 3} more` : ''}`,
      backends: (context) => backendsOf(entries, context),
    };
  },
  whileInvalid: {
    description: 'unusable addresses: keeps those that are published, if they are allowed',
    backends: (context) => backendsOf(publishedEntries(context), context),
  },
};

function entryOf(word: string): Entry {
  const ip = canonicalIp(word);
  if (ip) return { ip };
  const name = word.toLowerCase().replace(/\.$/, '');
  // A name that ends in a number is a mistyped IP.
  if (isDnsName(name) && !/(?:^|\.)\d+$/.test(name)) return { name };
  throw unexpected('an IP or a DNS name, with no port or range,', word);
}

function checkAllowed(entries: readonly Entry[], settings: Settings, namespace: string): void {
  const remedy = `the operator allows a range with --allow-addresses ${namespace}=CIDR`;
  if (rangesOf(settings, namespace)?.length === 0)
    throw new Error(`namespace ${namespace} may not publish addresses; ${remedy}`);
  for (const entry of entries) {
    if (entry.name !== undefined) continue;
    const refusal = refusalOf(entry.ip, settings, namespace);
    if (refusal)
      throw new Error(wordsFor(refusal) + (refusal.code === 'ip-not-allowed' ? `; ${remedy}` : ''));
  }
}

/** The ranges that the namespace may publish. Undefined allows any address. */
function rangesOf({ allowedAddresses }: Settings, namespace: string): Cidr[] | undefined {
  if (allowedAddresses === 'any') return undefined;
  return [namespace, EVERY_NAMESPACE].flatMap((key) => allowedAddresses.get(key) ?? []);
}

function refusalOf(ip: string, settings: Settings, namespace: string): Reason | undefined {
  if (!isPublishable(ip)) return { code: 'ip-unpublishable', ip };
  const ranges = rangesOf(settings, namespace);
  return ranges && !isInRanges(ranges, ip) ? { code: 'ip-not-allowed', ip, namespace } : undefined;
}

function publishedEntries({ published }: RuleContext): Entry[] {
  const { resolved } = published;
  const byName = new Set([...resolved.values()].flat());
  const ips = published.listed.flatMap(({ ip, target }) =>
    target || byName.has(ip) ? [] : canonicalIp(ip) || [],
  );
  return [...ips.map((ip) => ({ ip })), ...[...resolved.keys()].map((name) => ({ name }))];
}

function backendsOf(entries: readonly Entry[], context: RuleContext): Backend<never>[] {
  const { service, settings, published, warnings } = context;
  const lastAnswers = entries.some(({ name }) => name) ? published.resolved : new Map<string, string[]>();
  const unresolved = new Map<string, Backend<never>>();
  const found = entries.flatMap((entry, rank): { ip: string; rank: number; name?: string }[] => {
    const { name } = entry;
    if (name === undefined) return [{ ip: entry.ip, rank }];
    const { ips, whyNone } = resolve(name, lastAnswers.get(name) ?? [], context);
    if (ips.length === 0) {
      const pending = whyNone.code === 'name-pending' || undefined;
      unresolved.set(name, hostBackend(service, { id: `name/${name}`, rank, exclusion: whyNone, pending }));
    }
    return ips.map((ip) => ({ ip, rank, name }));
  });

  const refused: string[] = [];
  const backends = [...groupBy(found, ({ ip }) => ip)].map(([ip, group]) => {
    const names = [...new Set(group.flatMap(({ name }) => name ?? []))];
    const refusal = refusalOf(ip, settings, service.namespace);
    if (refusal) refused.push(`${names.length > 0 ? `name ${names[0]}: ` : ''}${wordsFor(refusal)}`);
    return hostBackend(service, {
      id: identityOf({ ip, target: undefined }),
      rank: group[0].rank,
      names,
      [familyOf(ip) === 'IPv4' ? 'ipv4' : 'ipv6']: ip,
      exclusion: refusal,
    });
  });
  warnOfRefused(refused, warnings);
  return [...backends, ...unresolved.values()];
}

/** While DNS has given no answer for a family, the name keeps its published addresses of that family. */
function resolve(
  name: string,
  published: readonly string[],
  { service, view, queries, warnings }: RuleContext,
): { ips: string[]; whyNone: Reason } {
  const families: readonly Family[] = service.families.length > 0 ? service.families : ['IPv4', 'IPv6'];
  const id = `${name} ${families.join()}`;
  queries.names.push({ id, name, families });
  const resolution = view.resolution(service, id);
  const ips = families.flatMap((family) =>
    (resolution?.ips[family] ?? published.filter((ip) => canonicalIp(ip) === ip && familyOf(ip) === family))
      .toSorted()
      .slice(0, MAX_IPS_PER_NAME),
  );
  if (!view.polls) return { ips, whyNone: { code: 'name-not-published' } };
  if (!resolution) return { ips, whyNone: { code: 'name-pending' } };

  const { failure } = resolution;
  const whyNone: Reason = failure
    ? { code: 'name-unresolved', failure }
    : { code: 'name-not-found', families };
  const kept = ips.length > 0 ? ' Its last answer stays.' : '';
  if (failure || ips.length === 0)
    warnings.push({ reason: 'NameUnresolved', message: `Name ${name}: ${wordsFor(whyNone)}.${kept}` });
  return { ips, whyNone };
}
