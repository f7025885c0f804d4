import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ENGINES, startServers } from '../../hack/databases/engines.ts';
import { PatroniMember } from '../../hack/databases/postgres.ts';
import { RedisServer, Sentinel } from '../../hack/databases/redis.ts';
import { ROOT } from '../../hack/databases/sealed.ts';
import { PASSWORD } from '../../hack/databases/server.ts';
import { eventually, freePort, Process, range } from '../../hack/lab/process.ts';
import { program } from '../../hack/programs.ts';
import { useOwnLab } from '../support/lab.ts';
import { certificateFor, stage } from './stage.ts';

const lab = useOwnLab();
const LOGIN = 'user=endpointer,password=db/password';
const WAIT_MS = 90_000;
const killAfterwards = ({ onTestFinished }, servers) =>
  onTestFinished(() => Promise.all(servers.map((one) => one.kill())));

test.concurrent.for(ENGINES)('$name over TLS', async (engine, context) => {
  const tls = await certificateFor(engine.name, 'DNS:db.test');
  const servers = await startServers(engine, 10 + ENGINES.indexOf(engine), 3, tls);
  killAfterwards(context, servers);
  const [a, b, c] = servers;
  const ours = {
    active: `${engine.protocol}:${engine.port}`,
    'probe-options': `${LOGIN},ca=db/ca.crt,host=db.test`,
  };
  const { box, explain, changeLeader, setPassword, finish } = await stage(lab, context, ours);
  for (const [n, { ip }] of servers.entries()) await box.pod('abc'[n], { ips: [ip] });
  const routes = async (writer, readers) => {
    await box.publishes([writer], 'web', WAIT_MS);
    await box.publishes([...readers], 'reads', WAIT_MS);
  };
  const explains = (pattern) =>
    eventually(async () => expect(await explain()).toMatch(pattern), WAIT_MS, 1000);
  await routes('a', 'bc');
  await explains(/ b .*standby: the primary is a; it is (a replica|read-only)\n[^]*No findings/);

  // A planned switch-over.
  await b.promote();
  for (const server of [a, c]) await server.follow(b);
  await routes('b', 'ac');

  // The primary is killed, and its successor is promoted while no controller leads. The dead pod is still Ready.
  await b.kill();
  await explains(/ b .*active: .*connection refused[^]*backends-unreachable/);
  await changeLeader(() => c.promote());
  await routes('c', 'a');

  // The old primary returns, and claims the role.
  await b.start();
  await explains(/several-primaries\n.*b and c claim to be the primary/);
  await changeLeader();
  await routes('c', 'a');
  for (const server of [a, b]) await server.follow(c);
  await routes('c', 'ab');

  // A wrong password takes nothing down, under a new leader either.
  await setPassword('pa55-wrong');
  await explains(
    /backends-unreachable\n.*pod a \(wrong password\), pod b \(wrong password\), pod c \(wrong password\)/,
  );
  await changeLeader();
  await routes('c', 'ab');
  await setPassword(PASSWORD);
  await explains(/No findings/);
  await routes('c', 'ab');
  await finish();
});

test.concurrent(
  'the newer timeline of PostgreSQL wins against an incumbent that still claims the role',
  async (context) => {
    const [a, b] = await startServers(ENGINES[2], 20, 2);
    killAfterwards(context, [a, b]);
    const ours = {
      selector: null,
      addresses: `${a.ip},${b.ip}`,
      active: 'postgres:5432',
      'probe-options': LOGIN,
    };
    const { box, explain, finish } = await stage(lab, context, ours);
    await box.publishes([a.ip], 'web', WAIT_MS);
    await b.promote();
    await box.publishes([b.ip]);
    await box.publishes([], 'reads');
    expect(await box.warned('SeveralPrimaries')).toContain(`address/${b.ip} has the newest timeline, 2`);
    await b.kill();
    await eventually(async () => expect(await explain()).toContain('backends-unreachable'), WAIT_MS, 1000);
    await box.publishes([b.ip]);
    await finish();
  },
);

test.concurrent.for([
  ['IP', 21, ({ ip }) => ip],
  ['host name', 22, (_, n, namespace) => `redis-${n}.redis.${namespace}.svc.cluster.local`],
])('Sentinels that name the master by its %s', async ([, network, hostOf], context) => {
  const servers = await startServers({ Server: RedisServer }, network, 3);
  const ours = { active: 'sentinel:sentinels:26379/main', 'probe-options': LOGIN };
  const { box, explain, changeLeader, finish } = await stage(lab, context, ours);
  const hosts = servers.map((server, n) => hostOf(server, n, box.namespace));
  for (const [n, server] of servers.entries()) {
    appendFileSync(`${ROOT}/etc/hosts`, `${server.ip} ${hosts[n]}\n`);
    await server.call('CONFIG', 'SET', 'replica-announce-ip', hosts[n]);
    await server.call('CONFIG', 'REWRITE');
    await box.pod(`redis-${n}`, { ips: [server.ip], spec: { hostname: `redis-${n}`, subdomain: 'redis' } });
  }
  // The replicas announce their names when they next connect.
  await servers[0].call('CLIENT', 'KILL', 'TYPE', 'replica');
  await eventually(
    async () =>
      String(await servers[0].call('ROLE')).includes(hosts[1]) &&
      String(await servers[0].call('ROLE')).includes(hosts[2]),
  );
  const sentinels = await Promise.all(
    range(3).map((n) => new Sentinel(`10.70.${network}.${11 + n}`, hosts[0]).create()),
  );
  killAfterwards(context, [...servers, ...sentinels]);
  // Stock is not running, so nothing is published for this Service, and only its pods can tell the controller of a change.
  await box.service('sentinels', { spec: { selector: { app: 'sentinel' }, ports: [{ port: 26379 }] } });
  await box.warned('BackendsUnreachable');
  for (const [n, { ip }] of sentinels.entries())
    await box.pod(`sentinel-${n}`, { ips: [ip], labels: { app: 'sentinel' } });
  await box.publishes(['redis-0'], 'web', WAIT_MS);

  const follows = (former) =>
    eventually(async () => {
      const [host] = await sentinels[0].call('SENTINEL', 'get-master-addr-by-name', 'main');
      const master = hosts.indexOf(host);
      expect([master === former, await box.published()]).toEqual([
        false,
        { slices: [`redis-${master}`], endpoints: [`redis-${master}`] },
      ]);
      return master;
    }, WAIT_MS);
  const knowsAll = async (sentinel) =>
    /num-slaves,2,num-other-sentinels,2/.test(await sentinel.call('SENTINEL', 'master', 'main'));
  for (const sentinel of sentinels) await eventually(() => knowsAll(sentinel), WAIT_MS);
  await eventually(() => sentinels[0].call('SENTINEL', 'failover', 'main'));
  const second = await follows(0);
  await eventually(async () => (await servers[0].call('ROLE'))[3] === 'connected', WAIT_MS);

  await changeLeader(() => servers[second].kill());
  const third = await follows(second);
  // The old master returns as a master, until the Sentinels tell it otherwise.
  await servers[second].start();
  await eventually(async () => (await servers[second].call('ROLE'))[0] === 'slave', WAIT_MS);

  for (const sentinel of sentinels.slice(1)) await sentinel.kill();
  await eventually(
    async () => expect(await explain()).toMatch(/backends-unreachable\n.*sentinel-1 \(connection refused\)/),
    WAIT_MS,
    1000,
  );
  await box.publishes([`redis-${third}`]);
  await finish();
});

test.concurrent('Patroni, asked over HTTP', async (context) => {
  const [client, peer] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const urls = [
    `--listen-client-urls=http://${client}`,
    `--advertise-client-urls=http://${client}`,
    `--listen-peer-urls=http://${peer}`,
  ];
  const etcd = new Process(await program('etcd'), ['--data-dir=/run/patroni-etcd', ...urls]);
  const [a, b] = [
    await new PatroniMember('10.70.23.1', client).create(),
    await new PatroniMember('10.70.23.2', client).create(),
  ];
  killAfterwards(context, [a, b, { kill: () => etcd.stop() }]);
  const reads = { 'pod-probe': 'http:8008/replica?lag=1MB', 'probe-options': 'period=1s' };
  const { box, explain, changeLeader, finish } = await stage(
    lab,
    context,
    { active: 'http:8008/primary' },
    reads,
  );
  await box.pod('a', { ips: [a.ip] });
  await box.pod('b', { ips: [b.ip] });
  const routes = async (writers, readers) => {
    await box.publishes(writers, 'web', WAIT_MS);
    await box.publishes(readers, 'reads', WAIT_MS);
  };
  await routes(['a'], ['b']);
  expect(await explain()).toMatch(/ b .*it answers with status 503/);
  await a.switchOverTo(b);
  await routes(['b'], ['a']);
  await b.kill();
  await changeLeader();
  await routes(['a'], []);
  await b.start();
  await routes(['a'], ['b']);
  await finish();
});
