import type { Agent, AgentOptions } from 'node:https';
import { checkServerIdentity } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { SocksProxyAgent } from 'socks-proxy-agent';

export function socksAgent(proxy: URL, server: URL, options: AgentOptions): Agent {
  const host = options.servername ?? urlToHttpOptions(server).hostname ?? '';
  const completed: AgentOptions & { protocol: string } = {
    ...options,
    // Without it, the agent guesses from the call stack, and never finds an idle connection again.
    protocol: server.protocol,
    // For a server that is known by its IP, the agent would check the certificate against "localhost".
    checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
  };
  // kubectl lets the proxy resolve the server's name, which is often known only on the far side.
  return new SocksProxyAgent(proxy.href.replace(/^socks5:/, 'socks5h:'), completed);
}
