import { expect, test } from 'vitest';
import { range } from '../../hack/lab/process.ts';
import { answerId } from '../../src/cluster/view/answer.ts';
import { Store } from '../../src/indexes/store.ts';
import { resolving } from '../../src/polling/dns.ts';
import { Poller } from '../../src/polling/poller.ts';
import { PROBES_PER_SECOND, probing } from '../../src/polling/probes.ts';
import { sleep } from '../../src/runtime/clock.ts';
import { FakeClock } from '../support/fake-clock.ts';

const WEB = { namespace: 'ns', name: 'web' };
const query = (ip, wasPassing = false) => ({ id: ip, ip, port: 80, wasPassing });

/** A host whose name begins with `dead` never answers. */
function setUp() {
  const [clock, answers] = [new FakeClock(), new Store()];
  const starts = [];
  const open = { now: 0, most: 0 };
  const dial = async ({ ip }, signal) => {
    starts.push({ ip, at: clock.now() });
    if (!ip.startsWith('dead')) return undefined;
    open.most = Math.max(open.most, ++open.now);
    await sleep(clock, 2000, signal);
    open.now--;
    return 'no answer';
  };
  const poller = new Poller(clock, answers, PROBES_PER_SECOND, (one) => probing(one, 5000, dial));
  return { clock, answers, poller, open, starts };
}

test.each([
  [false, '+', '+'],
  [false, '--+', '--+'],
  [false, '+---+', '+++-+'],
  [true, '----', '++--'],
  [true, '--+--+', '++++++'],
])('from passing=%s, the probes %s count as %s', async (wasPassing, probes, expected) => {
  const outcomes = [...probes];
  const attempt = probing(query('a', wasPassing), 5000, async () =>
    outcomes.shift() === '+' ? undefined : 'no',
  );
  let states = '';
  while (outcomes.length > 0) states += (await attempt()).value.failure ? '-' : '+';
  expect(states).toBe(expected);
});

test('only a change is reported, a query that stays goes on undisturbed, and one that ends leaves nothing', async () => {
  const { clock, answers, poller, starts } = setUp();
  const reported = [];
  answers.subscribe((before, after) => reported.push(after ? after.name : `no ${before.name}`));
  poller.follow(WEB, [query('a')]);
  await clock.advance(1000);
  poller.follow(WEB, [query('a'), query('dead')]);
  await clock.advance(1000);
  expect(starts).toEqual([
    { ip: 'a', at: 0 },
    { ip: 'dead', at: 1000 },
  ]);
  poller.follow(WEB, [query('a')]);
  await clock.advance(60_000);
  poller.stop();
  await clock.advance();
  expect([reported, clock.pending]).toEqual([['web a', 'no web a'], 0]);
});

test.each([
  ['one Service of its namespace', () => ({ ...WEB, name: 'big' }), 1],
  ['1,000 Services of another namespace', (n) => ({ namespace: 'other', name: `s${n}` }), 1000],
])(
  '1,000 dead hosts in %s delay no other probe, and are spread in time',
  { timeout: 60_000 },
  async (_, serviceOf, count) => {
    const { clock, answers, poller, open, starts } = setUp();
    for (const n of range(count))
      poller.follow(
        serviceOf(n),
        range(1000 / count).map((m) => query(`dead-${n}-${m}`)),
      );
    await clock.advance(100);
    poller.follow(WEB, [query('a')]);
    await clock.advance(10);
    expect(answers.get(answerId(WEB, 'a')).value).toEqual({ failure: undefined });
    await clock.advance(20_000);
    const times = starts.filter(({ ip }) => ip === 'a').map(({ at }) => at);
    expect(Math.max(...times.slice(2).map((at, index) => at - times[index + 1]))).toBeLessThan(5020);
    expect(open.most).toBeLessThanOrEqual(2 * PROBES_PER_SECOND + 10);
    const perSecond = range(5).map(
      (second) => starts.filter(({ at }) => Math.floor(at / 1000) === 15 + second).length,
    );
    expect(Math.max(...perSecond)).toBeLessThan(300);
    poller.stop();
  },
);

const record = (address, ttl) => ({ address, ttl });
const failure = new Error('the server answered SERVFAIL');

test.each([
  [
    'the shortest TTL',
    [record('10.0.0.2', 60), record('10.0.0.1', 30)],
    [],
    { IPv4: ['10.0.0.1', '10.0.0.2'], IPv6: [] },
    30,
  ],
  ['a TTL of 0', [record('10.0.0.1', 0)], [], { IPv4: ['10.0.0.1'], IPv6: [] }, 5],
  ['a TTL of a day', [], [record('FD00:0::1', 86_400)], { IPv4: [], IPv6: ['fd00::1'] }, 300],
  ['no such name', [], [], { IPv4: [], IPv6: [] }, 5],
  ['a mapped address', [], [record('::ffff:127.0.0.1', 60)], { IPv4: [], IPv6: [] }, 60],
  ['one failing family', failure, [record('fd00::1', 60)], { IPv4: ['10.0.0.9'], IPv6: ['fd00::1'] }, 5],
  ['a failing resolver', failure, failure, { IPv4: ['10.0.0.9'], IPv6: [] }, 5],
])('a name is resolved again after %s', async (_, IPv4, IPv6, ips, seconds) => {
  let zone = { IPv4: [record('10.0.0.9', 60)], IPv6: [] };
  const attempt = resolving({ name: 'db.test', families: ['IPv4', 'IPv6'] }, async (_, family) =>
    zone[family] === failure ? Promise.reject(failure) : zone[family],
  );
  await attempt();
  zone = { IPv4, IPv6 };
  expect(await attempt()).toEqual({
    value: { ips, failure: IPv4 === failure ? failure.message : undefined },
    againInMs: seconds * 1000,
  });
});
