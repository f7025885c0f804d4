import http from 'node:http';
import https from 'node:https';
import { checkServerIdentity, createSecureContext } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import type { Cluster } from '@kubernetes/client-node';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import { SocksProxyAgent } from 'socks-proxy-agent';

/** One for each worker, at the default number. */
const MAX_IDLE_SOCKETS = 32;

/** A pool of kept-alive connections. client-node's own agents close theirs after each request. */
export function createAgent({ server, proxyUrl: proxy }: Cluster, tls: https.RequestOptions): http.Agent {
  const { ca, cert, key, servername, rejectUnauthorized } = tls;
  const options = {
    keepAlive: true,
    maxFreeSockets: MAX_IDLE_SOCKETS,
    // Given one by one, the certificates would be spelt out in the pool's name, twice a request.
    secureContext: createSecureContext({ ca, cert, key }),
    ...(servername && { servername }),
    ...(rejectUnauthorized === false && { rejectUnauthorized }),
  };
  const isSecure = server.startsWith('https:');
  if (!proxy) return new (isSecure ? https : http).Agent(options);
  if (proxy.startsWith('socks')) {
    // For a server that is known by its IP, this agent would check the certificate against "localhost".
    const host = servername || (urlToHttpOptions(new URL(server)).hostname ?? '');
    const checked: https.AgentOptions & { protocol: string } = {
      ...options,
      // Without this it guesses the protocol from the call stack, and finds no idle connection again.
      protocol: new URL(server).protocol,
      checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
    };
    return new SocksProxyAgent(proxy, checked);
  }
  return new (isSecure ? HttpsProxyAgent : HttpProxyAgent)({ ...options, proxy });
}

export function closeIdleSockets(agent: http.Agent): void {
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
}

/** Requests that are under way go on, and their connections close after them. */
export function retire(agent: http.Agent): void {
  agent.maxFreeSockets = 0;
  closeIdleSockets(agent);
}
