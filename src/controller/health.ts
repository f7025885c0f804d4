import { once } from 'node:events';
import { createServer, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Registry } from 'prom-client';
import { joinIpAndPort } from '../model/ip.ts';
import { messageOf, UserError } from '../runtime/errors.ts';

export interface ListenAddress {
  readonly host: string;
  readonly port: number;
}

interface HealthChecks {
  readonly isStuck: boolean;
  readonly isReady: boolean;
}

/** Serves /healthz, /readyz and /metrics. None of them reveals the cluster's objects. */
export async function serveHealth(
  address: ListenAddress,
  health: HealthChecks,
  registry: Registry,
): Promise<Server> {
  const server = createServer((request, response) => {
    switch (request.url?.split('?')[0]) {
      case '/healthz':
        return health.isStuck
          ? reply(response, 500, 'the leader has neither renewed its Lease nor stepped down\n')
          : reply(response, 200, 'ok\n');
      case '/readyz':
        return health.isReady
          ? reply(response, 200, 'ok\n')
          : reply(response, 503, 'caches are not synced\n');
      case '/metrics':
        return void registry.metrics().then(
          (text) => reply(response, 200, text, registry.contentType),
          (error: unknown) => reply(response, 500, `${messageOf(error)}\n`),
        );
      default:
        return reply(response, 404, 'not found\n');
    }
  });
  try {
    await once(server.listen(address.port, address.host || undefined), 'listening');
  } catch (error) {
    throw new UserError(`cannot serve health and metrics (--listen): ${messageOf(error)}`);
  }
  return server;
}

export function addressOf(server: Server): string {
  const { address, port } = server.address() as AddressInfo;
  return joinIpAndPort(address, port);
}

function reply(response: ServerResponse, status: number, body: string, type = 'text/plain'): void {
  response.writeHead(status, { 'Content-Type': type }).end(body);
}
