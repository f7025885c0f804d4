import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';
import packet, { type Packet } from 'dns-packet';
import { freePort } from './process.ts';

const RCODES = { servfail: 2, nxdomain: 3, refused: 5, notauth: 9 };
const MAX_UDP_BYTES = 512;

/** A name's addresses, how its lookup fails, or the fields of the reply. */
type Entry = string[] | keyof typeof RCODES | 'silence' | Packet;

/** A DNS server on loopback, over UDP and TCP. */
export class DnsServer {
  /** A name that is not here does not exist. */
  readonly zone = new Map<string, Entry>();
  /** As `TYPE NAME`. */
  readonly asked: string[] = [];
  ttl = 0;
  readonly #udp = createSocket('udp4');
  readonly #tcp = createServer();

  static async start() {
    const server = new DnsServer();
    server.#udp.on('message', (query, { port, address }) => {
      const reply = server.#answer(packet.decode(query));
      if (!reply) return;
      const bytes = packet.encode(reply);
      // Like some real servers, it cuts a long reply in the middle of a record.
      if (bytes.length > MAX_UDP_BYTES)
        bytes.writeUInt16BE(bytes.readUInt16BE(2) | packet.TRUNCATED_RESPONSE, 2);
      server.#udp.send(bytes.subarray(0, MAX_UDP_BYTES), port, address);
    });
    server.#tcp.on('connection', (socket) => {
      socket.on('error', () => undefined);
      socket.on('data', (query) =>
        socket.write(packet.streamEncode(server.#answer(packet.streamDecode(query)))),
      );
    });
    const port = await freePort();
    await once(server.#udp.bind(port, '127.0.0.1'), 'listening');
    await once(server.#tcp.listen(port, '127.0.0.1'), 'listening');
    return server;
  }

  get address() {
    return `127.0.0.1:${this.#udp.address().port}`;
  }

  close() {
    this.#udp.close();
    this.#tcp.close();
  }

  #answer({ id, questions }: Packet): Packet | undefined {
    const [{ name, type }] = questions;
    this.asked.push(`${type} ${name}`);
    const entry = this.zone.get(name) ?? 'nxdomain';
    const reply = { id, type: 'response', flags: packet.RECURSION_AVAILABLE, questions };
    if (entry === 'silence') return undefined;
    if (typeof entry === 'string') return { ...reply, flags: reply.flags | RCODES[entry] };
    if (!Array.isArray(entry)) return { ...reply, ...entry };
    const ips = entry.filter((ip) => ip.includes(':') === (type === 'AAAA'));
    return { ...reply, answers: ips.map((data) => ({ name, type, ttl: this.ttl, data })) };
  }
}
