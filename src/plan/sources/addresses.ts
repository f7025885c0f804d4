import { groupBy } from '../../model/group.ts';
import { canonicalIp, type Cidr, type Family, familyOf, isInRanges, isPublishable } from '../../model/ip.ts';
import { RoutingKey } from '../../model/keys.ts';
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
  key: RoutingKey.addresses,
  onlyAdds: true,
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
  const ips = published.own.flatMap(({ ip, target }) =>
    target || byName.has(ip) ? [] : canonicalIp(ip) || [],
  );
  return [...ips.map((ip) => ({ ip })), ...[...resolved.keys()].map((name) => ({ name }))];
}

function backendsOf(entries: readonly Entry[], context: RuleContext): Backend<never>[] {
  const { service, settings, published, warnings } = context;
  const lastAnswers = published.resolved;
  const unresolved = new Map<string, Backend<never>>();
  const found = entries.flatMap((entry, rank): { ip: string; rank: number; entry: string }[] => {
    const { name } = entry;
    if (name === undefined) return [{ ip: entry.ip, rank, entry: entry.ip }];
    const { ips, whyNone } = resolve(name, lastAnswers.get(name) ?? [], context);
    if (ips.length === 0) {
      const pending = whyNone.code === 'name-pending' || undefined;
      unresolved.set(name, hostBackend(service, { id: `name/${name}`, rank, exclusion: whyNone, pending }));
    }
    return ips.map((ip) => ({ ip, rank, entry: name }));
  });

  const refused: string[] = [];
  const byIp = groupBy(found, ({ ip }) => ip);
  const backends = [...byIp].map(([ip, group]) => {
    const [{ rank, entry: first }] = group;
    const exclusion = refusalOf(ip, settings, service.namespace);
    if (exclusion) refused.push(`${first === ip ? '' : `name ${first}: `}${wordsFor(exclusion)}`);
    return backendAt(ip, context, {
      rank,
      entries: [...new Set(group.map(({ entry }) => entry))],
      exclusion,
    });
  });
  warnOfRefused(refused, warnings);
  return [...backends, ...unresolved.values(), ...outgoingBackends(byIp, context)];
}

/** The allowed addresses that have traffic, but that no entry yields any more. Only the leader waits for a successor. */
function outgoingBackends(current: ReadonlyMap<string, unknown>, context: RuleContext): Backend<never>[] {
  const { service, settings, published, view } = context;
  if (!view.polls) return [];
  const own = published.serving.filter(({ ip, target }) => !target && published.lendersOf(ip).length === 0);
  const ips = new Set(own.flatMap(({ ip }) => canonicalIp(ip) || []));
  return [...ips]
    .filter((ip) => !current.has(ip) && !refusalOf(ip, settings, service.namespace))
    .map((ip) => {
      const entries = published.namesOfAddress({ ip, target: undefined });
      return backendAt(ip, context, { rank: MAX_ENTRIES, entries, outgoing: true });
    });
}

function backendAt(ip: string, { service }: RuleContext, fields: Partial<Backend<never>>): Backend<never> {
  const id = identityOf({ ip, target: undefined });
  return hostBackend<never>(service, { id, [familyOf(ip) === 'IPv4' ? 'ipv4' : 'ipv6']: ip, ...fields });
}

/**
 * A family in which the namespace may publish nothing is not looked up, unless the Service has no other. A headless
 * Service without a selector has both families by default, even on a cluster that has only one.
 */
function familiesToResolve({ service, settings }: RuleContext): readonly Family[] {
  const families: readonly Family[] = service.families.length > 0 ? service.families : ['IPv4', 'IPv6'];
  const ranges = rangesOf(settings, service.namespace);
  const allowed = families.filter((family) => ranges?.some(([base]) => familyOf(base.toString()) === family));
  return allowed.length > 0 ? allowed : families;
}

/** While DNS has given no answer for a family, the name keeps its published addresses of that family. */
function resolve(
  name: string,
  published: readonly string[],
  context: RuleContext,
): { ips: string[]; whyNone: Reason } {
  const { service, view, queries, warnings } = context;
  const families = familiesToResolve(context);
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
