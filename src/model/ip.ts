import ipaddr from 'ipaddr.js';

export type Family = 'IPv4' | 'IPv6';

const CANONICAL_V4 = /^(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:\.(?!$)|$)){4}$/;
const DOTTED_QUAD = /(?<=^|:)\d+\.\d+\.\d+\.\d+$/;
const LEADING_ZEROS = /(?<=^|[.:])0+(?=[\da-f])/gi;
const LONGEST_IP = 'ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255'.length;

/** The spelling that Kubernetes writes, or '' if the text is no IP address. */
export function canonicalIp(text: string): string {
  if (CANONICAL_V4.test(text)) return text;
  // Kubernetes allows any number of leading zeros, where ipaddr.js would read octal.
  const bare = text.replace(LEADING_ZEROS, '');
  if (CANONICAL_V4.test(bare)) return bare;
  if (bare.length > LONGEST_IP) return '';
  // ipaddr.js takes `::1.2.3.4` for an IPv4-mapped address, so it is given hexadecimal groups only.
  const groups = bare.replace(DOTTED_QUAD, (quad) => (CANONICAL_V4.test(quad) ? asGroups(quad) : quad));
  if (/[%.]/.test(groups) || !ipaddr.IPv6.isValid(groups)) return '';
  const address = ipaddr.IPv6.parse(groups);
  return address.isIPv4MappedAddress() ? address.toIPv4Address().toString() : address.toRFC5952String();
}

function asGroups(quad: string): string {
  const hex = Buffer.from(quad.split('.').map(Number)).toString('hex');
  return `${hex.slice(0, 4)}:${hex.slice(4)}`;
}

export function familyOf(canonical: string): Family {
  return canonical.includes(':') ? 'IPv6' : 'IPv4';
}

/** The first address of that family, or ''. */
export function firstOf(family: Family, canonicals: readonly string[]): string {
  return canonicals.find((ip) => ip !== '' && familyOf(ip) === family) ?? '';
}

const UNPUBLISHABLE = /^(?:127\.|169\.254\.|224\.0\.0\.|0\.0\.0\.0$|::1?$|fe[89ab][\da-f]:|ff[\da-f]2:)/;

/** The API refuses a whole object for one loopback, link-local or unspecified address. */
export function isPublishable(canonical: string): boolean {
  return !UNPUBLISHABLE.test(canonical);
}

export type Cidr = readonly [ipaddr.IPv4 | ipaddr.IPv6, number];

export function parseCidr(text: string): Cidr | undefined {
  const [address = '', bits = '', ...rest] = text.split('/');
  const canonical = `${canonicalIp(address)}/${bits}`;
  return rest.length === 0 && ipaddr.isValidCIDR(canonical) ? ipaddr.parseCIDR(canonical) : undefined;
}

export function isInRanges(ranges: readonly Cidr[], canonical: string): boolean {
  const address = ipaddr.parse(canonical);
  return ranges.some(([base, bits]) => address.kind() === base.kind() && address.match(base, bits));
}

/** An IPv6 address stands in brackets, as in a URL. */
export function joinIpAndPort(ip: string, port: number): string {
  return `${familyOf(ip) === 'IPv6' ? `[${ip}]` : ip}:${port}`;
}
