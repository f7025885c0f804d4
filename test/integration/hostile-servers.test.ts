// The servers belong to tenants. Whatever one sends, the question ends soon, with a cause in our own words.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { eventually, range, run } from '../../hack/lab/process.ts';
import { asker, newDialer } from '../support/asking.ts';

const PASSWORD = 'hunter2';

/** Sends the greeting, and then the next reply for each chunk that it receives. A reply may be a function of the socket. */
async function serve({ onTestFinished }, { greeting = '', replies = [] }) {
  const seen = { received: '', connections: 0, open: 0 };
  const server = createServer((socket) => {
    const left = [...replies];
    const send = (reply = '') =>
      typeof reply === 'function' ? reply(socket) : socket.write(reply, 'latin1');
    seen.connections++;
    seen.open++;
    socket.on('error', () => undefined).on('close', () => seen.open--);
    socket.on('data', (bytes) => ((seen.received += bytes.toString('latin1')), send(left.shift())));
    send(greeting);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { seen, port: server.address().port };
}

const flood = (text) =>
  function again(socket) {
    socket.write(text.repeat(1000), 'latin1', (error) => error || setImmediate(again, socket));
  };
const int32 = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex').toString('latin1');
const pg = (type, body) => type + int32(body.length + 4) + body;
const PG_READY = pg('R', int32(0)) + pg('Z', 'I');
const packet = (sequence, body) =>
  String.fromCharCode(body.length & 255, body.length >> 8, 0, sequence) + body;
const greeting = packet(
  0,
  `\x0a8.0.0\0${int32(1)}12345678\0\xff\xf7\x21\x02\0\x08\0\x15${'\0'.repeat(10)}123456789012\0mysql_native_password\0`,
);
const MYSQL_OK = packet(2, '\0\0\0\x02\0\0\0');
const TOO_LONG = 'the reply is over 16 KiB';

test.concurrent.for([
  ['redis', 'silence', {}, 'no answer in 2 s'],
  ['redis', 'an endless line', { replies: [flood('+')] }, TOO_LONG],
  [
    'redis',
    'a huge array',
    { replies: ['*30000000\r\n'.repeat(100)] },
    'the reply is not from Redis, or has over 99 entries',
  ],
  [
    'redis',
    'a huge array inside a string',
    { replies: ['*2\r\n$1\r\naXX*30000000\r\n'] },
    'the reply is not valid for redis',
  ],
  ['redis', 'endless nesting', { replies: [flood('*1\r\n')] }, /over 16 KiB|not valid/],
  [
    'redis',
    'the password in an error',
    { replies: [`-ERR bad ${PASSWORD}\r\n`] },
    'the reply is not valid for redis',
  ],
  [
    'redis',
    'a redirection',
    { replies: ['+OK\r\n', '-MOVED 1 127.0.0.2:1\r\n'] },
    'the reply is not valid for redis',
  ],
  [
    'sentinel',
    'a host that is none',
    { replies: ['+OK\r\n', '*1\r\n$4\r\n\x1b[2J\r\n'] },
    'it names neither an IP nor a host',
  ],
  ['postgres', 'silence', {}, 'no answer in 2 s'],
  ['postgres', 'an error that does not end', { replies: [pg('E', 'S')] }, 'the reply is malformed'],
  [
    'postgres',
    'an unknown way to log in',
    { replies: [pg('R', int32(77))] },
    'the reply is not valid for postgres',
  ],
  ['postgres', 'endless challenges', { replies: [flood(pg('R', int32(3)))] }, 'the reply is malformed'],
  ['postgres', 'endless notices', { replies: [PG_READY, flood(pg('N', 'Mx\0\0'))] }, TOO_LONG],
  [
    'postgres',
    'a row of 32,767 columns',
    { replies: [PG_READY, pg('D', '\x7f\xff\xff\xff\xff\xfc')] },
    'the reply is malformed',
  ],
  [
    'postgres',
    'a request for a file',
    { replies: [PG_READY, pg('G', '\0\0\0')] },
    'the reply is not from PostgreSQL',
  ],
  [
    'postgres',
    'the password in an error',
    { replies: [pg('E', `C${PASSWORD}\0M${PASSWORD}\0\0`)] },
    'the reply is not valid for postgres',
  ],
  ['mysql', 'silence', {}, 'no answer in 2 s'],
  ['mysql', 'a packet of 16 MiB', { greeting: flood('\xff\xff\xff\0') }, TOO_LONG],
  [
    'mysql',
    'packets out of order',
    { greeting, replies: [flood(packet(9, '\x01'))] },
    'the reply is malformed',
  ],
  [
    'mysql',
    'a request for a file',
    { greeting, replies: [MYSQL_OK, packet(1, '\xfbpackage.json'), packet(3, '\0\0\0\x02\0\0\0')] },
    'the reply is not valid for mysql',
  ],
  [
    'mysql',
    'the password in an error',
    { greeting, replies: [packet(2, `\xff\x01\x10#HY000${PASSWORD}`)] },
    'error 4097',
  ],
])('a %s server that sends %s', async ([protocol, , script, cause], context) => {
  const { seen, port } = await serve(context, script);
  const result = await asker(
    context,
    'role',
    { protocol, port, subject: 'main' },
    // The floods of the other cases share this thread, so only a case that waits for the timeout gets a short one.
    { password: PASSWORD, timeoutMs: cause === 'no answer in 2 s' ? 2000 : 60_000 },
  ).ask();
  expect(result).toMatch(cause instanceof RegExp ? cause : new RegExp(`^unreachable: ${cause}$`));
  await eventually(() => seen.open === 0);
  expect([seen.connections, seen.received.includes('kube-endpointer')]).toEqual([1, false]);
});

test.concurrent('a server that floods an idle connection loses it', async (context) => {
  const answer = (socket) => socket.write('*1\r\n$6\r\nmaster\r\n', () => setTimeout(flood('+'), 50, socket));
  const { seen, port } = await serve(context, { replies: [answer] });
  expect(await asker(context, 'role', { protocol: 'redis', port }).ask()).toBe('primary');
  await eventually(() => seen.open === 0);
});

test('one namespace cannot take the connections of another', async (context) => {
  const { port } = await serve(context, { replies: ['*1\r\n$6\r\nmaster\r\n'] });
  const dialer = newDialer();
  const askerIn = (namespace) =>
    asker(context, 'role', { namespace, protocol: 'redis', port }, { timeoutMs: 30_000 }, dialer);
  const greedy = range(1001).map(() => askerIn('greedy'));
  for (const { ask } of greedy.slice(1)) expect(await ask()).toBe('primary');
  expect(await greedy[0].ask()).toBe('unreachable: the namespace is at its limit of 1000 connections');
  expect(await askerIn('modest').ask()).toBe('primary');
  greedy[1].poll.stop();
  expect(await greedy[0].ask()).toBe('primary');
});

test.concurrent(
  "nothing comes from the environment, and no library's debugging prints the password",
  async (context) => {
    const postgres = await serve(context, { replies: [pg('R', int32(3))] });
    const redis = await serve(context, { replies: ['-WRONGPASS\r\n'] });
    const script = `const { asker } = await import('./test/support/asking.ts');
    const ask = (query, options) => asker({ onTestFinished() {} }, 'role', query, options).ask();
    console.log(await ask({ protocol: 'postgres', port: ${postgres.port} }));
    console.log(await ask({ protocol: 'redis', port: ${redis.port} }, { password: '${PASSWORD}\\n' }));`;
    const variables = 'PASSWORD USER DATABASE OPTIONS APPNAME REPLICATION SSLNEGOTIATION'
      .split(' ')
      .map((name) => [`PG${name}`, 'ambient']);
    const env = {
      ...Object.fromEntries(variables),
      PGSSLMODE: 'require',
      NODE_PG_FORCE_NATIVE: '1',
      DEBUG: '*',
    };
    const { stdout, stderr } = await run(
      process.execPath,
      ['--import=tsx', '--input-type=module', '-e', script],
      { env },
    );
    expect([stdout.split('\n'), stderr]).toEqual([
      [
        'unreachable: the server asks for a password',
        "unreachable: wrong password; remove the line break at the end of the Secret's value",
        '',
      ],
      '',
    ]);
    expect(postgres.seen.received).toMatch(/user\0postgres\0database\0postgres\0/);
    expect(postgres.seen.received).not.toContain('ambient');
  },
);
