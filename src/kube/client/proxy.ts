// Chooses a proxy by Go's rules, which kubectl follows. The npm packages for this know no CIDR in NO_PROXY.
import { urlToHttpOptions } from 'node:url';
import { canonicalIp, isInRanges, parseCidr } from '../../model/ip.ts';
import { UserError } from '../../runtime/errors.ts';

/** The kubeconfig's `proxy-url`, or else what the environment says for this server. */
export function proxyFor(server: URL, proxyUrl: string | undefined, env: NodeJS.ProcessEnv): URL | undefined {
  if (proxyUrl) return parseProxy(proxyUrl, "the kubeconfig's proxy-url");
  const variable = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const isSecure = server.protocol === 'https:';
  const name = isSecure ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = variable(name);
  const hostname = urlToHttpOptions(server).hostname ?? '';
  const host = canonicalIp(hostname) || hostname;
  const port = server.port || (isSecure ? '443' : '80');
  const exceptions = ['127.0.0.0/8', '::1', ...variable('NO_PROXY').toLowerCase().split(',')];
  if (!proxy || host === 'localhost' || exceptions.some((entry) => covers(entry.trim(), host, port)))
    return undefined;
  return parseProxy(proxy.includes('://') ? proxy : `http://${proxy}`, name);
}

/** The error leaves out the URL, which may hold a password. */
function parseProxy(text: string, origin: string): URL {
  if (/^(https?|socks(4a?|5h?)?):\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new UserError(`${origin} is not a valid http, https or socks5 URL`);
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const isIp = canonicalIp(host) !== '';
  const cidr = parseCidr(entry);
  if (cidr) return isIp && isInRanges([cidr], host);
  const [, name = entry, onlyPort = port] =
    /^\[(.+)\]:(\d+)$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (name === '' || onlyPort !== port) return false;
  if (isIp) return canonicalIp(name) === host;
  // `example.com` covers itself and all below it; `.example.com` and `*.example.com` only what is below.
  return host === name || host.endsWith(`.${name.replace(/^\*?\./, '')}`);
}
