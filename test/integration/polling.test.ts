// The probe and the resolver themselves, against servers on loopback.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { DnsServer } from '../../hack/lab/dns-server.ts';
import { eventually, range } from '../../hack/lab/process.ts';
import { lookUpAt, resolving } from '../../src/polling/dns.ts';
import { asker } from '../support/asking.ts';

const NEVER = new AbortController().signal;

/** It sends the reply, and never ends a connection unless the reply is null. */
async function serve(reply, { onTestFinished }) {
  const ip = '127.0.0.1';
  const seen = { requests: [], open: 0 };
  const server = createServer((socket) => {
    seen.open++;
    socket.on('error', () => undefined).on('close', () => seen.open--);
    socket.on(
      'data',
      (request) => (seen.requests.push(String(request)), reply === null ? socket.end() : socket.write(reply)),
    );
  });
  await once(server.listen(0, ip), 'listening');
  onTestFinished(() => void server.close());
  return {
    seen,
    server,
    query: { protocol: 'http', ip, port: server.address().port, subject: '/healthz?a=b' },
  };
}

test.concurrent.for([
  ['an endless body', 'HTTP/1.1 200 OK\r\nContent-Length: 99999999\r\n\r\nsome', 'passes'],
  ['a redirect', 'HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\n\r\n', 'passes'],
  ['a challenge', 'HTTP/1.1 401 No\r\nWWW-Authenticate: Basic\r\n\r\n', 'fails: status 401'],
  ['an error', 'HTTP/1.1 503 Secret text\r\n\r\n', 'fails: status 503'],
  ['an upgrade', 'HTTP/1.1 101 Go\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n', 'fails: status 101'],
  ['another protocol', 'SSH-2.0-secret\r\n', 'unreachable: the reply is not HTTP'],
  ['a hang-up', null, 'unreachable: the connection was closed'],
  ['bare line feeds', 'HTTP/1.1 200 OK\nServer: x\n\n', 'passes'],
  ['17 KB of headers', `HTTP/1.1 200 OK\r\nX: ${'x'.repeat(17_000)}\r\n\r\n`, 'passes'],
  ['a repeated length', 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\nContent-Length: 0\r\n\r\n', 'passes'],
  [
    'a length beside chunks',
    'HTTP/1.1 200 OK\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n',
    'passes',
  ],
  ['a folded header', 'HTTP/1.1 200 OK\r\nX: a\r\n b\r\n\r\n', 'passes'],
  ['no reason phrase', 'HTTP/1.0 204\r\n\r\n', 'passes'],
  [
    'early hints before an error',
    'HTTP/1.1 103 Early Hints\r\nLink: a\r\n\r\nHTTP/1.1 500 No\r\n\r\n',
    'fails: status 500',
  ],
  ['headers that never end', 'HTTP/1.1 200 OK\r\n', 'unreachable: no answer in 2 s'],
  [
    'a flood of headers',
    `HTTP/1.1 200 OK\r\n${'X: x\r\n'.repeat(300_000)}`,
    'unreachable: the reply is over 64 KiB',
  ],
  ['silence', '', 'unreachable: no answer in 2 s'],
])(
  'an HTTP probe that meets %s makes one bare request, and closes it',
  async ([, reply, expected], context) => {
    const { seen, query } = await serve(reply, context);
    expect(await asker(context, 'health', query).ask()).toBe(expected);
    await eventually(() => seen.open === 0);
    expect(seen.requests).toEqual([
      `GET /healthz?a=b HTTP/1.1\r\nHost: 127.0.0.1:${query.port}\r\nUser-Agent: endpointer-probe\r\nConnection: close\r\n\r\n`,
    ]);
  },
);

test.concurrent.for([
  [200, 'primary'],
  [302, 'not-primary: answers with status 302'],
  [401, 'unreachable: status 401'],
  [404, 'unreachable: status 404'],
  [429, 'not-primary: answers with status 429'],
  [503, 'not-primary: answers with status 503'],
])('asked for its role, a server that answers %s counts as %s', async ([status, expected], context) => {
  const { query } = await serve(`HTTP/1.1 ${status} Text\r\n\r\n`, context);
  expect(await asker(context, 'role', query).ask()).toBe(expected);
});

test.concurrent('a TCP probe sends nothing, and fails once nobody listens', async (context) => {
  const { seen, server, query } = await serve('', context);
  const { ask } = asker(context, 'health', { ...query, protocol: 'tcp' });
  expect(await ask()).toBe('passes');
  await once(server.close(), 'close');
  expect([await ask(), seen.requests]).toEqual(['unreachable: connection refused', []]);
});

test.concurrent('a probe that is stopped closes its connection', async (context) => {
  const { seen, query } = await serve('', context);
  const { ask, poll } = asker(context, 'health', query, { timeoutMs: 600_000 });
  const probe = ask();
  await eventually(() => seen.requests.length > 0);
  poll.stop();
  expect(await probe).toBe('unreachable: the connection was closed');
  await eventually(() => seen.open === 0);
});

const SOA = { name: 'test', type: 'SOA', data: { mname: 'ns.test', rname: 'admin.test' } };
const NS = { name: 'test', type: 'NS', data: 'ns.test' };
const a = (name, ttl) => ({ name, type: 'A', ttl, data: '10.0.0.1' });
const alias = (data, ttl) => ({ name: 'db.test', type: 'CNAME', ttl, data });
const found = (ttl) => [{ address: '10.0.0.1', ttl }];

test.concurrent.for([
  ['a record', ['10.0.0.1', 'fd00::1'], found(42)],
  ['an alias with its record', { answers: [alias('Real.test', 7), a('real.TEST', 60)] }, found(7)],
  ['an alias alone', { answers: [alias('real.test', 60)] }, found(42)],
  ['an alias of a name without a record', { answers: [alias('real.test', 60)], authorities: [SOA] }, []],
  ['an alias of itself', { answers: [alias('db.test', 60)] }, 'its aliases form a loop'],
  ["another name's record", { answers: [a('other.test', 60)], authorities: [SOA] }, []],
  ['no record, and nothing else', ['fd00::1'], []],
  ['no record, with the zone and its servers', { authorities: [SOA, NS] }, []],
  ['no such name', undefined, []],
  ['a referral', { authorities: [NS] }, 'the server only referred to other servers'],
  ['nothing, from a lame server', { flags: 0 }, 'the server neither has the zone nor resolves names'],
  ['SERVFAIL', 'servfail', 'the server answered SERVFAIL'],
  ['REFUSED', 'refused', 'the server answered REFUSED'],
  ['NOTAUTH', 'notauth', 'the server answered NOTAUTH'],
  ['an error without the question', { flags: 4, questions: [] }, 'the server answered NOTIMP'],
  [
    'no such name, for another question',
    { flags: 3, questions: [{ name: 'x.test', type: 'A' }] },
    'no answer in 2 s',
  ],
  ['silence', 'silence', 'no answer in 2 s'],
])('a lookup that gets %s, after one that got an answer', async ([, entry, expected], { onTestFinished }) => {
  const dns = await DnsServer.start();
  onTestFinished(() => dns.close());
  const lookUp = lookUpAt(dns.address);
  dns.ttl = 42;
  dns.zone.set('db.test', ['10.0.0.9']).set('real.test', ['10.0.0.1']);
  expect(await lookUp('db.test', 'IPv4', NEVER)).toHaveLength(1);
  dns.zone.set('db.test', entry);
  expect(await lookUp('db.test', 'IPv4', NEVER).catch(({ message }) => message)).toEqual(expected);
});

test.concurrent('a name with 300 records is read whole over TCP, and kept for its TTL', async (context) => {
  const dns = await DnsServer.start();
  context.onTestFinished(() => dns.close());
  dns.ttl = 42;
  dns.zone.set(
    'db.test',
    range(300).map((n) => `10.0.${n >> 8}.${n & 255}`),
  );
  const { value, againInMs } = await resolving(
    { name: 'db.test', families: ['IPv4'] },
    lookUpAt(dns.address),
    NEVER,
  )();
  expect([value.ips.IPv4.length, againInMs]).toEqual([300, 42_000]);
});

test.concurrent('a lookup fails at once if no server listens', async () => {
  const dns = await DnsServer.start();
  const lookUp = lookUpAt(dns.address);
  dns.close();
  await expect(lookUp('db.test', 'IPv4', NEVER)).rejects.toThrow('ECONNREFUSED');
});
