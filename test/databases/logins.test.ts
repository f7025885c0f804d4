// Each client against its real server, without a controller.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { ENGINES, startServers } from '../../hack/databases/engines.ts';
import { PASSWORD, USER } from '../../hack/databases/server.ts';
import { inParallel, range } from '../../hack/lab/process.ts';
import { Random } from '../../hack/lab/random.ts';
import { asker } from '../support/asking.ts';
import { CA, certificateFor, OTHER_CA } from './stage.ts';

const LOGIN = { user: USER, password: PASSWORD, timeoutMs: 10_000 };

describe.each(ENGINES)('$name', (engine) => {
  const { protocol, port } = engine;
  const network = 40 + ENGINES.indexOf(engine);
  const ip = `10.70.${network}.1`;
  const plainPort = protocol === 'redis' ? 6380 : port;
  let server;
  beforeAll(async () => {
    [server] = await startServers(
      engine,
      network,
      1,
      await certificateFor(engine.name, `DNS:db.test,IP:${ip}`),
    );
  });
  afterAll(() => server.kill());

  /** `change` may edit each chunk that the server sends. */
  async function proxy({ onTestFinished }, serverPort, change = (bytes) => bytes) {
    const seen = { connections: 0 };
    const listener = createServer((client) => {
      const upstream = connect(serverPort, ip).on('data', (bytes) => client.write(change(bytes)));
      seen.connections++;
      client.pipe(upstream);
      for (const socket of [client, upstream])
        socket.on('error', () => undefined).on('close', () => (client.destroy(), upstream.destroy()));
    });
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void listener.close());
    return { seen, query: { protocol, port: listener.address().port } };
  }

  test('one plain connection serves many questions', async (context) => {
    const { seen, query } = await proxy(context, plainPort);
    const { ask } = asker(context, 'role', query, LOGIN);
    for (const n of range(300))
      expect(await ask(), `question ${n}`).toBe(protocol === 'postgres' ? 'primary: 1' : 'primary');
    expect(seen.connections).toBe(1);
  });

  test.for([
    ['TLS without an authority', { tls: true }, /^primary/],
    ['a certificate for its name', { ca: CA, host: 'db.test' }, /^primary/],
    ['a certificate for its IP', { ca: CA }, /^primary/],
    [
      'a certificate for another name',
      { ca: CA, host: 'other.test' },
      /^unreachable: the certificate is for another host$/,
    ],
    [
      'a certificate for another IP',
      { ca: CA, host: '10.9.9.9' },
      /^unreachable: the certificate is for another host$/,
    ],
    ['another authority', { ca: OTHER_CA }, /^unreachable: the certificate is not signed by the ca$/],
    ['a wrong password', { tls: true, password: 'wrong' }, /^unreachable: wrong password$/],
    [
      'no password',
      { tls: true, password: undefined },
      /^unreachable: (the server asks for a password|wrong password)$/,
    ],
  ])('%s', async ([, options, expected], context) => {
    expect(await asker(context, 'role', { protocol, ip, port }, { ...LOGIN, ...options }).ask()).toMatch(
      expected,
    );
  });

  // A library that loops for ever, throws outside its call or allocates without bound would end this test's process.
  test.for([false, true])('replies with damaged bytes do no harm, with tls=%s', async (tls, context) => {
    // The bundle has none of the libraries' own printing.
    vi.spyOn(console, 'trace').mockReturnValue();
    const outcomes = new Set();
    await inParallel(range(300), 20, async (seed) => {
      const random = new Random(seed);
      const { query } = await proxy(context, tls ? port : plainPort, (bytes) => {
        while (random.percent(35))
          bytes[random.below(bytes.length)] = random.pick([
            0,
            1,
            0x7f,
            0xfb,
            0xfc,
            0xfe,
            0xff,
            random.below(256),
          ]);
        return bytes;
      });
      const { ask, poll } = asker(context, 'role', query, { ...LOGIN, tls, timeoutMs: 1000 });
      outcomes.add((await ask()).split(':')[0]);
      poll.stop();
    });
    expect([...outcomes]).toEqual(expect.arrayContaining(['primary', 'unreachable']));
  });
});
