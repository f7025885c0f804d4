import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import packet from 'dns-packet';

const RCODES = { servfail: 2, nxdomain: 3, refused: 5 };

/** A DNS server on loopback. */
export class DnsServer {
  /** A name's addresses, or how it fails. A name that is not here does not exist. */
  readonly zone = new Map<string, string[] | 'servfail' | 'refused' | 'silence'>();
  /** As `TYPE NAME`. */
  readonly asked: string[] = [];
  ttl = 0;
  readonly #socket = createSocket('udp4');

  static async start() {
    const server = new DnsServer();
    server.#socket.on('message', (query, { port, address }) => {
      const reply = server.#answer(packet.decode(query));
      if (reply) server.#socket.send(packet.encode(reply), port, address);
    });
    await once(server.#socket.bind(0, '127.0.0.1'), 'listening');
    return server;
  }

  get address() {
    return `127.0.0.1:${this.#socket.address().port}`;
  }

  close() {
    this.#socket.close();
  }

  #answer({ id, questions }) {
    const [{ name, type }] = questions;
    this.asked.push(`${type} ${name}`);
    const entry = this.zone.get(name) ?? 'nxdomain';
    if (entry === 'silence') return undefined;
    const ips = Array.isArray(entry) ? entry.filter((ip) => ip.includes(':') === (type === 'AAAA')) : [];
    return {
      id,
      type: 'response',
      flags: packet.RECURSION_AVAILABLE | (Array.isArray(entry) ? 0 : RCODES[entry]),
      questions,
      answers: ips.map((data) => ({ name, type, ttl: this.ttl, data })),
    };
  }
}
