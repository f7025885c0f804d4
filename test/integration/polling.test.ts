// The probe and the resolver themselves, against servers on loopback.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { DnsServer } from '../../hack/lab/dns-server.ts';
import { eventually } from '../../hack/lab/process.ts';
import { lookUpAt } from '../../src/polling/dns.ts';
import { dial } from '../../src/polling/probes.ts';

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
  return { seen, server, query: { protocol: 'http', ip, port: server.address().port, path: '/healthz?a=b' } };
}

test.concurrent.for([
  ['an endless body', 'HTTP/1.1 200 OK\r\nContent-Length: 99999999\r\n\r\nsome', undefined],
  ['a redirect', 'HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\n\r\n', undefined],
  ['a challenge', 'HTTP/1.1 401 No\r\nWWW-Authenticate: Basic\r\n\r\n', 'status 401'],
  ['an error', 'HTTP/1.1 503 Secret text\r\n\r\n', 'status 503'],
  ['an upgrade', 'HTTP/1.1 101 Go\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n', 'the connection was closed'],
  ['another protocol', 'SSH-2.0-secret\r\n', 'HPE_INVALID_CONSTANT'],
  ['a hang-up', null, 'ECONNRESET'],
  ['silence', '', 'no answer in 2 s'],
])(
  'an HTTP probe that meets %s makes one bare request, and closes it',
  async ([, reply, failure], context) => {
    const { seen, query } = await serve(reply, context);
    expect(await dial(query, NEVER)).toBe(failure);
    await eventually(() => seen.open === 0);
    expect(seen.requests).toEqual([
      `GET /healthz?a=b HTTP/1.1\r\nuser-agent: endpointer-probe\r\nHost: 127.0.0.1:${query.port}\r\nConnection: close\r\n\r\n`,
    ]);
  },
);

test.concurrent('a TCP probe sends nothing, and fails once nobody listens', async (context) => {
  const { seen, server, query } = await serve('', context);
  expect(await dial({ ...query, protocol: 'tcp', path: undefined }, NEVER)).toBeUndefined();
  await once(server.close(), 'close');
  expect([await dial({ ...query, protocol: 'tcp', path: undefined }, NEVER), seen.requests]).toEqual([
    'ECONNREFUSED',
    [],
  ]);
});

test.concurrent('a probe that is stopped closes its connection', async (context) => {
  const { seen, query } = await serve('', context);
  const stop = new AbortController();
  const probe = dial(query, stop.signal);
  await eventually(() => seen.requests.length > 0);
  stop.abort();
  expect(await probe).toBe('stopped');
});

test.concurrent.for([
  [['10.0.0.1', 'fd00::1'], [{ address: '10.0.0.1', ttl: 42 }]],
  [['fd00::1'], []],
  [undefined, []],
  ['servfail', 'ESERVFAIL'],
  ['refused', 'EREFUSED'],
  ['silence', 'ETIMEOUT'],
])('a lookup of %j gives %j, and nothing is cached', async ([entry, expected], { onTestFinished }) => {
  const dns = await DnsServer.start();
  onTestFinished(() => dns.close());
  const lookUp = lookUpAt(dns.address);
  dns.ttl = 42;
  dns.zone.set('db.test', ['10.0.0.9']);
  expect(await lookUp('db.test', 'IPv4', NEVER)).toHaveLength(1);
  dns.zone.set('db.test', entry);
  expect(await lookUp('db.test', 'IPv4', NEVER).catch(({ code }) => code)).toEqual(expected);
});
