// A stub resolver. Node's own reports a referral, and any unusual error code, as "no such record".
import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { Resolver } from 'node:dns';
import { on, once } from 'node:events';
import { connect, isIP, isIPv6 } from 'node:net';
import { decode, type DecodedPacket, encode, type Packet, RECURSION_DESIRED, streamEncode } from 'dns-packet';
import type { AddressRecord } from '../dns.ts';
import { withTimeout } from './timeout.ts';

const TIMEOUT_MS = 2_000;
const TRIES = 2;
const MAX_ALIASES = 8;

type RecordType = 'A' | 'AAAA';
type Reply = DecodedPacket & { readonly rcode?: string };

interface Server {
  readonly host: string;
  readonly port: number;
}

/** Either the name's records, or the alias at which the server stopped. */
type Outcome = { readonly records: AddressRecord[] } | { readonly alias: string; readonly ttl: number };

/** Resolves to no records only if a server says that there are none. No search domain and no hosts file applies. */
export async function lookUp(
  server: string | undefined,
  name: string,
  type: RecordType,
  signal: AbortSignal,
): Promise<AddressRecord[]> {
  // Only a new Resolver reads the system's configuration again.
  const servers = (server ? [server] : new Resolver().getServers()).map(serverAt);
  let [asked, ttl] = [name, Infinity];
  for (let aliases = 0; aliases <= MAX_ALIASES; aliases++) {
    const outcome = await askInTurn(servers, asked, type, signal);
    if ('records' in outcome)
      return outcome.records.map((record) => ({ ...record, ttl: Math.min(ttl, record.ttl) }));
    [asked, ttl] = [outcome.alias, Math.min(ttl, outcome.ttl)];
  }
  throw new Error('its aliases form a loop');
}

/** `text` is an IP, or an IP and a port. */
function serverAt(text: string): Server {
  if (isIP(text)) return { host: text, port: 53 };
  const colon = text.lastIndexOf(':');
  return { host: text.slice(0, colon).replace(/[[\]]/g, ''), port: Number(text.slice(colon + 1)) };
}

async function askInTurn(
  servers: readonly Server[],
  name: string,
  type: RecordType,
  stop: AbortSignal,
): Promise<Outcome> {
  let failure: unknown = new Error('no DNS server is configured');
  for (const server of Array.from({ length: TRIES }, () => servers).flat()) {
    stop.throwIfAborted();
    const query: Packet = {
      type: 'query',
      id: randomInt(2 ** 16),
      flags: RECURSION_DESIRED,
      questions: [{ name, type }],
    };
    try {
      return await withTimeout(TIMEOUT_MS, stop, async (signal) => {
        const reply = await overUdp(server, query, signal);
        return outcomeOf(reply.flag_tc ? await overTcp(server, query, signal) : reply, name, type);
      });
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

/** Follows RFC 2308, sections 2.1 and 2.2. It throws for a reply that says nothing about the name. */
function outcomeOf(reply: Reply, name: string, type: RecordType): Outcome {
  const { rcode, answers = [], authorities = [] } = reply;
  if (rcode === 'NXDOMAIN') return { records: [] };
  if (rcode !== 'NOERROR') throw new Error(`the server answered ${rcode}`);

  let [owner, ttl] = [name, Infinity];
  for (let aliases = 0; aliases <= MAX_ALIASES; aliases++) {
    const owned = answers.filter((answer) => answer.name.toLowerCase() === owner);
    const records = owned.flatMap((answer) =>
      (answer.type === 'A' || answer.type === 'AAAA') && answer.type === type
        ? { address: answer.data, ttl: Math.min(ttl, answer.ttl ?? 0) }
        : [],
    );
    if (records.length > 0) return { records };
    const [alias] = owned.flatMap((answer) => (answer.type === 'CNAME' ? answer : []));
    if (!alias) break;
    [owner, ttl] = [alias.data.toLowerCase(), Math.min(ttl, alias.ttl ?? 0)];
  }

  const has = (wanted: string): boolean => authorities.some((record) => record.type === wanted);
  if (has('SOA')) return { records: [] };
  if (answers.some((answer) => answer.type === 'CNAME')) return { alias: owner, ttl };
  if (has('NS')) throw new Error('the server only referred to other servers');
  if (!reply.flag_aa && !reply.flag_ra) throw new Error('the server neither has the zone nor resolves names');
  return { records: [] };
}

/** A datagram that does not answer this query is ignored, because anyone can send one. */
async function overUdp({ host, port }: Server, query: Packet, signal: AbortSignal): Promise<Reply> {
  const socket = createSocket({ type: isIPv6(host) ? 'udp6' : 'udp4', signal });
  // The socket stays open during a retry over TCP, and an error that nobody listens for would end the process.
  socket.on('error', () => undefined).connect(port, host);
  await once(socket, 'connect', { signal });
  socket.send(encode(query));
  for await (const [bytes] of on(socket, 'message', { signal })) {
    const reply = replyTo(query, bytes as Buffer);
    if (reply) return reply;
  }
  throw new Error('the socket was closed');
}

/** Over TCP, each message follows its length in two bytes. */
async function overTcp(server: Server, query: Packet, signal: AbortSignal): Promise<Reply> {
  const socket = connect({ ...server, signal });
  socket.write(streamEncode(query));
  let received = Buffer.alloc(0);
  for await (const chunk of socket) {
    received = Buffer.concat([received, chunk as Buffer]);
    if (received.length >= 2 && received.length >= 2 + received.readUInt16BE()) break;
  }
  const reply = replyTo(query, received.subarray(2));
  if (!reply || reply.flag_tc) throw new Error('the reply over TCP is incomplete');
  return reply;
}

function replyTo({ id, questions: [asked] = [] }: Packet, bytes: Buffer): Reply | undefined {
  try {
    // Some servers cut a truncated reply in the middle of a record, so only its header and question are decoded.
    const isTruncated = (bytes.readUInt8(2) & 2) !== 0;
    const reply: Reply = decode(isTruncated ? bytes.fill(0, 6, 12) : bytes);
    const [question] = reply.questions ?? [];
    const isSameQuestion = question?.name.toLowerCase() === asked?.name && question?.type === asked?.type;
    // A server may leave the question out of an error reply. Such a reply never withdraws an address.
    const isBareError = !question && reply.rcode !== 'NOERROR' && reply.rcode !== 'NXDOMAIN';
    return reply.type === 'response' && reply.id === id && (isSameQuestion || isBareError)
      ? reply
      : undefined;
  } catch {
    return undefined;
  }
}
