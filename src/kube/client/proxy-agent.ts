import type { Agent } from 'node:http';
import type { AgentOptions } from 'node:https';
import { checkServerIdentity } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import { SocksProxyAgent } from 'socks-proxy-agent';

export function proxyAgent(proxy: URL, server: URL, options: AgentOptions): Agent {
  const name = options.servername ?? urlToHttpOptions(server).hostname ?? '';
  const checked: AgentOptions = {
    ...options,
    // For a server that is known by its IP, the SOCKS agent would check the certificate against "localhost".
    checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate),
  };
  if (proxy.protocol.startsWith('http')) {
    // Passing the host explicitly keeps the brackets of an IPv6 address in the CONNECT request.
    const tunnel = { ...checked, proxy, host: server.hostname };
    return new (server.protocol === 'https:' ? HttpsProxyAgent : HttpProxyAgent)(tunnel);
  }
  // Without the protocol, the agent guesses from the call stack, and never finds an idle connection again.
  const pooled = { ...checked, protocol: server.protocol };
  // kubectl lets the proxy resolve the server's name, which is often known only on the far side.
  return new SocksProxyAgent(proxy.href.replace(/^socks5:/, 'socks5h:'), pooled);
}
