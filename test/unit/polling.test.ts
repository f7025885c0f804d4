import { expect, test } from 'vitest';
import { range } from '../../hack/lab/process.ts';
import { answerId } from '../../src/cluster/view/answer.ts';
import { Store } from '../../src/indexes/store.ts';
import { DEFAULT_PROBE_OPTIONS } from '../../src/model/polling.ts';
import { resolving } from '../../src/polling/dns.ts';
import { Poller } from '../../src/polling/poller.ts';
import { PROBES_PER_SECOND, probing } from '../../src/polling/probes.ts';
import { askingRole } from '../../src/polling/roles.ts';
import { sleep } from '../../src/runtime/clock.ts';
import { FakeClock } from '../support/fake-clock.ts';

const WEB = { namespace: 'ns', name: 'web' };
const query = (ip, wasPassing = false, options = {}) => ({
  id: ip,
  ip,
  port: 80,
  wasPassing,
  options: { ...DEFAULT_PROBE_OPTIONS, ...options },
});

/** A host whose name begins with `dead` never answers. */
function setUp() {
  const [clock, answers] = [new FakeClock(), new Store()];
  const starts = [];
  const open = { now: 0, most: 0 };
  const dial = async ({ query: { ip }, stopped }) => {
    starts.push({ ip, at: clock.now() });
    if (!ip.startsWith('dead')) return { outcome: 'passes' };
    open.most = Math.max(open.most, ++open.now);
    await sleep(clock, 2000, stopped);
    open.now--;
    return { outcome: 'unreachable', detail: 'no answer' };
  };
  const poller = new Poller(clock, answers, PROBES_PER_SECOND, (poll) =>
    probing(poll, 5000, () => dial(poll)),
  );
  return { clock, answers, poller, open, starts };
}

const HEALTH = { '+': 'passes', '-': 'fails', '?': 'unreachable' };

test.each([
  [false, {}, '+', '+'],
  [false, {}, '--+', '--+'],
  [false, {}, '+-?-+', '+++-+'],
  [true, {}, '----', '++--'],
  [true, {}, '--+--+', '++++++'],
  [true, { failures: 1 }, '-+', '-+'],
  [false, { successes: 2 }, '++---+-++', '.+++----+'],
])('from passing=%s with %j, the probes %s count as %s', async (wasPassing, options, probes, expected) => {
  const outcomes = [...probes];
  const ask = async () => ({ outcome: HEALTH[outcomes.shift()], detail: 'no' });
  const attempt = probing({ query: query('a', wasPassing, options) }, 5000, ask);
  let states = '';
  while (outcomes.length > 0) {
    const { value } = await attempt();
    states += !value ? '.' : value.failure ? '-' : '+';
  }
  expect(states).toBe(expected);
});

test('silence does not count while it is excused, so a pod keeps its traffic when the first other pod answers again', async () => {
  const poll = { query: { ...query('a'), isExcused: true } };
  const attempt = probing(poll, 5000, async () => ({ outcome: 'unreachable', detail: 'no' }));
  for (const n of range(5))
    expect((await attempt()).value, `probe ${n}`).toEqual({ failure: undefined, silence: 'no' });
  poll.query = query('a');
  const failures = [await attempt(), await attempt(), await attempt()].map(({ value }) => value.failure);
  expect(failures).toEqual([undefined, undefined, 'no']);
});

const ROLES = {
  P: { outcome: 'primary', timeline: 2 },
  r: { outcome: 'not-primary' },
  '?': { outcome: 'unreachable' },
};

test.each([
  ['a no counts at once', undefined, {}, 'PrP', 'P r P'],
  ['silence needs three in a row', undefined, {}, 'P??P???', 'P P? P? P! P!? P!? ??'],
  ['a first silence counts at once', undefined, {}, '?P', '?? P'],
  ['a new leader starts from the record', ROLES.P, {}, '?P', 'P!? P!'],
  ['a claim settles after three periods', ROLES.r, {}, 'PPPP', 'P P P P!'],
  ['`successes` delays only a claim', undefined, { successes: 2 }, 'PPrPP', '. P r r P'],
])('of the answers about a role, %s', async (_, recorded, options, replies, expected) => {
  const [clock, left, states] = [new FakeClock(), [...replies], []];
  const poll = { query: { ...query('a', false, options), recorded, urgency: '' } };
  const attempt = askingRole(poll, clock, async () => ROLES[left.shift()]);
  for (; left.length > 0; await clock.advance(1000)) {
    const { value } = await attempt();
    const letter = Object.keys(ROLES).find((key) => ROLES[key].outcome === value?.observation.outcome);
    states.push((letter ?? '.') + (value?.isSettled ? '!' : '') + (value?.isSilent ? '?' : ''));
    if (letter === '?' && replies.startsWith('P')) expect(value.observation.timeline).toBe(2);
  }
  expect(states.join(' ')).toBe(expected);
});

test('an urgent query is asked at once, then five times a period for a minute, and never in a busy loop', async () => {
  const [clock, times] = [new FakeClock(), []];
  const ask = async () => (times.push(clock.now()), ROLES.r);
  const poller = new Poller(clock, new Store(), 2000, (poll) => askingRole(poll, clock, ask));
  const askedIn = async (ms, urgency) => {
    times.length = 0;
    poller.follow(WEB, [{ ...query('a'), urgency }]);
    await clock.advance(ms);
    return times.length;
  };
  await askedIn(5000, '');
  expect(await askedIn(10_000, '')).toBe(10);
  expect(await askedIn(60, 'claimed by nobody')).toBe(1);
  expect(await askedIn(10_000, 'claimed by nobody')).toBe(50);
  await askedIn(55_000, 'claimed by nobody');
  expect(await askedIn(10_000, 'claimed by nobody')).toBe(10);
  let flapping = 0;
  for (const n of range(1000)) flapping += await askedIn(1, `claimed by ${n}`);
  expect(flapping).toBeLessThanOrEqual(21);
  poller.stop();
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
    expect(answers.get(answerId(WEB, 'a')).value).toEqual({ failure: undefined, silence: undefined });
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
  const attempt = resolving(
    { name: 'db.test', families: ['IPv4', 'IPv6'] },
    async (_, family) => (zone[family] === failure ? Promise.reject(failure) : zone[family]),
    new AbortController().signal,
  );
  await attempt();
  zone = { IPv4, IPv6 };
  expect(await attempt()).toEqual({
    value: { ips, failure: IPv4 === failure ? failure.message : undefined },
    againInMs: seconds * 1000,
  });
});
