// Runs in a pod, with the arguments `PROTOCOL RUN NAME=HOST:PORT...`. Until its input ends, it sends each target a
// write every 20 ms, or 100 ms for PostgreSQL, on a new connection, whether or not the last one is done. Then it prints what came of each.
import { setTimeout as pause } from 'node:timers/promises';
import { Redis } from 'ioredis';
import Client from 'pg/lib/client.js';

const TIMEOUT_MS = 1000;
const [protocol, run, ...targets] = process.argv.slice(2);

const CONNECT = {
  redis(host, port) {
    const quiet = { protocol: 2, disableClientInfo: true, enableReadyCheck: false, retryStrategy: null };
    const client = new Redis({ host, port, ...quiet, maintNotifications: 'disabled' }).on(
      'error',
      () => undefined,
    );
    return {
      write: (set, n) => client.sadd(set, n),
      read: (set) => client.smembers(set),
      close: () => client.disconnect(),
    };
  },
  postgres(host, port) {
    const client = new Client({ host, port, user: 'postgres', database: 'postgres' }).on(
      'error',
      () => undefined,
    );
    const query = (...args) => client.connect().then(() => client.query(...args));
    return {
      write: (set, n) => query('INSERT INTO writes VALUES ($1, $2)', [set, n]),
      read: async (set) => (await query('SELECT n FROM writes WHERE run = $1', [set])).rows.map(({ n }) => n),
      close: () => void client.end(),
    };
  },
};

async function writeTo(target, isOn) {
  const [, name, host, port] = /^(.*)=(.*):(\d+)$/.exec(target);
  const set = `${run} ${name}`;
  const attempts = [];
  for (let n = 0; isOn(); n++, await pause(protocol === 'redis' ? 20 : 100)) {
    const [client, sent] = [CONNECT[protocol](host, Number(port)), Date.now()];
    const done = client.write(set, n).then(
      () => true,
      () => false,
    );
    attempts.push(
      Promise.race([done, pause(TIMEOUT_MS, false)]).then((isDone) => (client.close(), { n, sent, isDone })),
    );
  }
  const all = await Promise.all(attempts);
  const done = all.filter(({ isDone }) => isDone);
  const kept = new Set((await CONNECT[protocol](host, Number(port)).read(set)).map(Number));
  // Each failed write stands for the time until the next one was sent.
  const withoutWriterMs = all.reduce(
    (sum, { n, sent, isDone }) => sum + (isDone ? 0 : (all[n + 1]?.sent ?? sent) - sent),
    0,
  );
  const lost = done.filter(({ n }) => !kept.has(n)).length;
  return [
    name,
    {
      sent: all.length,
      failed: all.length - done.length,
      withoutWriterMs,
      lost,
      endsWell: all.slice(-10).every(({ n }) => kept.has(n)),
    },
  ];
}

let isOn = true;
process.stdin.on('end', () => (isOn = false)).resume();
process.stderr.write('started\n');
Promise.all(targets.map((target) => writeTo(target, () => isOn))).then((results) => {
  process.stdout.write(JSON.stringify(Object.fromEntries(results)), () => process.exit());
});
