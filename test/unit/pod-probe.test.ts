// `pod-probe`, `probe-options`, and the Secrets that the options name.
import { expect, test } from 'vitest';
import { range } from '../../hack/lab/process.ts';
import { Secrets } from '../../src/cluster/secrets.ts';
import { ApiError } from '../../src/kube/errors.ts';
import { Annotation } from '../../src/model/keys.ts';
import { driftOf } from '../../src/plan/drift.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { sceneOf, specOf } from '../support/host-scene.ts';
import { databaseScene } from '../support/role-scene.ts';

const PROBE = { 'pod-probe': 'http:8008/replica?lag=1MB' };
/** `?` has just gone unanswered, and `x` has gone unanswered often enough to fail. */
const RESULTS = {
  '+': { failure: undefined },
  '-': { failure: 'status 503' },
  '?': { failure: undefined, silence: 'no answer' },
  x: { failure: 'no answer', silence: 'no answer' },
};

function probed(scene, ...steps) {
  for (const step of steps) {
    [...step].forEach((sign, n) => scene.answer('probes', `10.0.0.${n + 1} `, RESULTS[sign]));
    scene.settle();
  }
  return scene;
}

test.each([
  ['nothing gets traffic before its first pass', ['.+.'], 'db-1', ''],
  ['a Ready pod that fails is not listed', ['+++', '+-x'], 'db-0', ''],
  ['all pods answer, and all fail', ['+++', '---'], '', ''],
  ['one pod answers with an error, and the others do not answer', ['+++', '-xx'], '', ''],
  ['one probe of each pod is lost', ['+++', '???'], 'db-0 db-1 db-2', ''],
  ['no pod can be reached', ['++-', 'x?x'], 'db-0 db-1 db-2', 'BackendsUnreachable'],
  ['no pod could ever be reached', ['xxx'], 'db-0 db-1 db-2', 'BackendsUnreachable'],
  ['some pods have not been tried yet', ['x..'], '', ''],
  ['the first pod answers again', ['xxx', '???', '+??'], 'db-0 db-1 db-2', ''],
])('under a pod probe, %s', (_, steps, published, reasons) => {
  const scene = probed(databaseScene(PROBE), ...steps);
  expect([scene.short, scene.reasons()]).toEqual([published, reasons]);
  expect([scene.restart().sync(), scene.reasons()]).toEqual([[], reasons]);
  expect([driftOf(scene.restart({ polls: false }).assess()), scene.reasons()]).toEqual([[], reasons]);
});

test('a pod that starts while none can be reached gets traffic once it is ready', () => {
  const scene = probed(databaseScene(PROBE), 'xxx').pod('db-3').pod('db-0', { ready: false });
  expect(scene.short).toBe('!db-0 db-1 db-2 db-3');
  expect(scene.assess().queries.probes.map(({ isExcused }) => isExcused)).toEqual([true, true, true]);
});

test('a mistyped port name takes no pod out', () => {
  const scene = databaseScene({ 'pod-probe': 'tcp:htp' });
  expect([scene.short, scene.dialled]).toEqual(['db-0 db-1 db-2', []]);
  expect(scene.warnings).toEqual([expect.stringContaining('reaches no pod (it has no port htp)')]);
});

test("neither an unready pod nor a fallback's is probed, and publishNotReadyAddresses overrules no probe", () => {
  const scene = databaseScene({})
    .pod('db-2', { ready: false })
    .pod('sorry', { labels: { app: 'sorry' } });
  scene.annotate(
    { selector: 'app=web', fallback: 'app=sorry', ...PROBE },
    { ...specOf('IPv4'), publishNotReadyAddresses: true },
  );
  expect(scene.dialled.sort()).toEqual(['10.0.0.1', '10.0.0.2']);
  expect([probed(scene, '+-').short, probed(scene, '--').short]).toEqual(['!db-2 db-0', '!db-2 sorry']);
});

test('a new leader does not take pods that only fail open for passing ones', () => {
  const scene = probed(databaseScene({ ...PROBE, 'fail-open': 'true' }), '---').restart();
  expect([scene.sync(), scene.short]).toEqual([[], 'db-0 db-1 db-2']);
  expect(scene.assess().queries.probes.map(({ wasPassing }) => wasPassing)).toEqual([false, false, false]);
});

test('a new pod at the name and address of a passing one starts anew', () => {
  const scene = probed(databaseScene(PROBE, 2), '++');
  expect(scene.pod('db-0', { metadata: { uid: 'another' } }).short).toBe('db-1');
});

test('where no controller has probed yet, as in manifests, a reader goes by readiness', () => {
  expect(databaseScene(PROBE).restart({ polls: false }).short).toBe('db-0 db-1 db-2');
});

test('the record is bounded, and keeps the failures', () => {
  const scene = databaseScene(PROBE, 1000)
    .answer('probes', '', RESULTS['+'])
    .answer('probes', '10.0.3.200 ', RESULTS['-'])
    .settle();
  const record = scene.cluster.stores.endpoints.list()[0].annotations.get(Annotation.observed);
  expect(record.length).toBeLessThanOrEqual(32_768);
  expect(JSON.parse(record)[0]).toMatchObject({ backend: 'db-967', detail: 'status 503' });
  expect(driftOf(scene.restart({ polls: false }).assess())).toEqual([]);
});

test('the options reach the queries of all three rules, and a change starts those anew', () => {
  const ours = {
    selector: 'app=web',
    addresses: '10.9.0.1',
    probe: 'grpc:50/a.B',
    'pod-probe': 'https:http',
    active: 'redis:6379',
  };
  const text =
    'period=1.5s, timeout = 200ms,failures=1,successes=2,host=DB.test,user=a@b,database=c d,password=db/pw,ca=db/ca.crt';
  const queriesWith = (options) => {
    const { probes, roles } = sceneOf({ ...ours, 'probe-options': options })
      .pod('a')
      .assess().queries;
    return [...probes, ...roles];
  };
  const queries = queriesWith(text);
  expect(queries.map(({ protocol, port, subject }) => `${protocol}:${port} ${subject}`)).toEqual([
    'grpc:50 a.B',
    'https:8080 ',
    'redis:6379 ',
    'redis:6379 ',
  ]);
  for (const { options } of queries) {
    expect(options).toEqual({
      ...{
        periodMs: 1500,
        timeoutMs: 200,
        failures: 1,
        successes: 2,
        host: 'DB.test',
        user: 'a@b',
        database: 'c d',
      },
      ...{ password: { secret: 'db', key: 'pw' }, ca: { secret: 'db', key: 'ca.crt' } },
    });
  }
  expect(new Set([...queries, ...queriesWith('period=2s')].map(({ id }) => id)).size).toBe(8);
});

test.each([
  ['period=99ms', 'period must be a duration from 100ms to 1h'],
  ['timeout=11s', 'timeout must be a duration from 100ms to 10s'],
  ['failures=0', 'failures must be a whole number from 1 to 99'],
  ['host=a\r\nX: y', 'host must be a DNS name or an IP'],
  ['user=a\0b', 'user must be 1 to 128 printable characters'],
  ['tls=yes', 'tls must be true or false'],
  ['tls=false,ca=db/ca', 'ca has no effect beside tls=false'],
  ['user=a,user=b', 'user is given twice'],
  ['password=hunter2', "password must be SECRET/KEY, for a Secret in the Service's namespace"],
  ['password=other/db/hunter2', 'password must be SECRET/KEY'],
  ['user=a,hunter2', 'option 2 must be NAME=VALUE, where NAME is one of period, timeout'],
  ['password=admin/pw', 'Secret admin is not allowed; the operator allows it with --allow-secret ns/admin'],
  ['ca=admin/ca', 'Secret admin is not allowed'],
])('the options %j are bad, so nothing is asked and all stays', (options, problem) => {
  const ours = { selector: 'app=web', active: 'redis:6379', ...PROBE };
  const scene = probed(databaseScene(ours).says('r P r'), '+++');
  scene.annotate({ ...ours, 'probe-options': options });
  expect(scene.warnings).toEqual([expect.stringContaining(`probe-options: ${problem}`)]);
  expect(scene.warnings.join()).not.toContain('hunter2');
  expect([scene.short, scene.assess().queries]).toEqual(['db-1', { names: [], probes: [], roles: [] }]);
});

test('a Secret is read once for all its users, refreshed within a minute, and kept only through an outage', async () => {
  const clock = new FakeClock();
  const server = { reads: 0, reply: () => undefined };
  const api = { get: async ({ project }) => (server.reads++, server.reply(project)) };
  const secrets = new Secrets({ api, clock }, new AbortController().signal);
  const read = (key = 'pw') => secrets.read('ns', { secret: 'db', key });
  const afterwards = async (reply, seconds) => {
    server.reply = reply;
    for (let left = seconds; left > 0; left--) await Promise.all([read(), clock.advance(1000)]);
    return read();
  };
  const holding = (password) => (project) => project({ data: { pw: btoa(password) } });
  const failing = (code) => () => Promise.reject(new ApiError({ code, message: 'text of the reply' }));

  expect(await Promise.all(range(3).map(() => read()))).toEqual(
    range(3).map(() => ({ problem: 'Secret db does not exist' })),
  );
  expect(server.reads).toBe(1);
  expect(await afterwards(holding('one'), 4)).toEqual({ value: 'one' });
  expect(await read('constructor')).toEqual({ problem: 'Secret db has no value for constructor' });
  expect([await afterwards(holding('two'), 35), server.reads]).toEqual([{ value: 'two' }, 3]);
  expect(await afterwards(failing(503), 120)).toEqual({ value: 'two' });
  expect(await afterwards(failing(403), 4)).toEqual({ problem: 'Secret db may not be read by endpointer' });
});
