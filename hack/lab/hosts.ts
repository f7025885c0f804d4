import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';

/** HTTP servers that stand for pods, Nodes and hosts outside the cluster, all on one port. dial-loopback.js leads to them. */
export class Hosts {
  port!: number;
  /** How many connections each address has had. */
  readonly dialled = new Map<string, number>();
  /** The addresses that answer 200 for `/primary`. Every other answers 503 there. */
  readonly primaries = new Set<string>();
  readonly #servers = new Map<string, Server>();
  readonly #statuses = new Map<string, number | 'silence'>();

  static async start() {
    const hosts = new Hosts();
    // It keeps the port from anyone who would listen on every address.
    const anchor = createServer().listen(0, '127.0.0.1');
    await once(anchor, 'listening');
    hosts.#servers.set('', anchor);
    hosts.port = (anchor.address() as AddressInfo).port;
    return hosts;
  }

  answers(ip: string) {
    return this.#servers.has(ip) && this.#statuses.get(ip) !== 'silence';
  }

  passes(ip: string, protocol: string) {
    return protocol === 'tcp'
      ? this.#servers.has(ip)
      : this.#servers.has(ip) && this.#statuses.get(ip) === 200;
  }

  async up(ip: string, status: number | 'silence' = 200) {
    this.#statuses.set(ip, status);
    if (this.#servers.has(ip)) return;
    const server = createServer(({ url }, response) => {
      const answer = this.#statuses.get(ip);
      if (typeof answer !== 'number') return;
      response.writeHead(url !== '/primary' ? answer : this.primaries.has(ip) ? 200 : 503).end();
    });
    this.#servers.set(
      ip,
      server.on('connection', () => this.dialled.set(ip, (this.dialled.get(ip) ?? 0) + 1)),
    );
    await once(server.listen(this.port, ip.replace(/^\d+/, '127')), 'listening');
  }

  down(ip: string) {
    this.#servers.get(ip)?.close().closeAllConnections();
    this.#servers.delete(ip);
  }

  close() {
    for (const ip of this.#servers.keys()) this.down(ip);
  }
}
