import http from 'node:http';
import https from 'node:https';
import { createSecureContext } from 'node:tls';
import type { Context } from './kubeconfig.ts';
import { systemCertificates } from './system-certificates.ts';

/** The pool keeps one idle connection for each worker, at the default number of workers. */
const MAX_IDLE_SOCKETS = 32;

/** A pool of kept-alive connections. client-node's own agents close theirs after each request. */
export async function createAgent(
  { server, proxy }: Context,
  tls: https.RequestOptions,
): Promise<http.Agent> {
  const { cert, key, servername, rejectUnauthorized } = tls;
  const isVerified = server.protocol === 'https:' && rejectUnauthorized !== false;
  const ca = tls.ca ?? (isVerified ? await systemCertificates() : undefined);
  const options = {
    keepAlive: true,
    maxFreeSockets: MAX_IDLE_SOCKETS,
    // Passed as separate options, the certificates would be copied into the pool's key twice for each request.
    // Like Go, the client trusts any certificate that it is given, even one of an intermediate CA.
    secureContext: createSecureContext({ ca, cert, key, allowPartialTrustChain: true }),
    ...(servername && { servername }),
    ...(rejectUnauthorized === false && { rejectUnauthorized }),
  };
  if (!proxy) return new (server.protocol === 'https:' ? https : http).Agent(options);
  // The proxy agents are loaded on demand, because they are large and rarely used.
  return (await import('./proxy-agent.ts')).proxyAgent(proxy, server, options);
}

export function closeIdleSockets(agent: http.Agent): void {
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
}

/** Closes an agent's connections. Requests in flight go on, and their connections close when they end. */
export function retire(agent: http.Agent): void {
  agent.maxFreeSockets = 0;
  closeIdleSockets(agent);
}
