import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { endpointsUpkeep } from '../../src/plan/endpoints/plan.ts';
import { planSlices, sliceUpkeep } from '../../src/plan/slices/plan.ts';
import { Scene } from '../support/scene.ts';

const LEAVING = { metadata: { deletionTimestamp: '2026-01-02T00:00:00Z' } };
const UNREADY = { ready: false };
const sorry = (more = {}) => ({ labels: { app: 'sorry' }, ...more });
const spare = (more = {}) => ({ labels: { app: 'spare' }, ...more });
const FALLBACK = { fallback: 'app=spare; app=sorry' };

function sceneOf(ours, pods, spec = {}, settings = {}) {
  const scene = new Scene(settings).service({ ours, spec });
  for (const [name, options] of Object.entries(pods)) scene.pod(name, options);
  return scene;
}

describe('fallback', () => {
  test.each([
    ['a ready pod', { a: {}, b: spare(), c: sorry() }, 'a'],
    ['an unready pod', { a: UNREADY, b: spare(), c: sorry() }, '!a b'],
    ['no pod, and an unready first fallback', { b: spare(UNREADY), c: sorry(), d: sorry() }, '!b c d'],
    ['a terminating pod', { a: LEAVING, c: sorry() }, 'c'],
    ['a terminating pod, and no ready fallback', { a: LEAVING, c: sorry(UNREADY) }, '~a'],
    ['only a terminating fallback', { a: UNREADY, c: sorry(LEAVING) }, '!a ~c'],
    ["a pod without the Service's port", { a: { ports: [] }, c: sorry() }, 'c'],
    ['a pod on a Node that is gone', { a: { node: 'gone' }, c: sorry() }, 'c'],
  ])('behind %s', (_, pods, expected) => {
    expect(sceneOf(FALLBACK, pods).published().join(' ')).toBe(expected);
  });

  test.each([
    ['a pod of two tiers is in the first', { fallback: 'app' }, { a: {}, b: spare() }, 'a'],
    ['sticky picks one of a fallback', { ...FALLBACK, active: 'sticky' }, { b: spare(), c: spare() }, 'b'],
    [
      'a pin that fails leads to it',
      { ...FALLBACK, active: 'pod/a' },
      { a: UNREADY, z: {}, b: spare() },
      '!a b',
    ],
    [
      'ready-containers spares another program',
      { ...FALLBACK, 'ready-containers': 'db' },
      { a: {}, b: spare() },
      'b',
    ],
    [
      'it comes before failing open',
      { ...FALLBACK, 'fail-open': 'true' },
      { a: UNREADY, b: spare() },
      '!a b',
    ],
    [
      'the first tier fails open',
      { ...FALLBACK, 'fail-open': 'true' },
      { b: spare(UNREADY), c: sorry(UNREADY) },
      'b',
    ],
  ])('%s', (_, ours, pods, expected) => {
    expect(sceneOf(ours, pods).published().join(' ')).toBe(expected);
  });

  test('publishNotReadyAddresses keeps no fallback from its turn, and gives it none', () => {
    const scene = sceneOf(FALLBACK, { a: {}, z: UNREADY, b: spare() }, { publishNotReadyAddresses: true });
    expect(scene.published()).toEqual(['a', 'z']);
    expect(scene.pod('a', UNREADY).published()).toEqual(['!a', '!z', 'b']);
  });

  test.each([[{ selector: '?' }], [{ fallback: '?' }], [{ selector: '?', fallback: '?' }]])(
    'under %j a fallback neither gains traffic beside a ready pod, nor loses it to an unready one',
    (typo) => {
      const idle = sceneOf(FALLBACK, { a: {}, b: spare() }).settle();
      expect(
        idle
          .service({ ours: { ...FALLBACK, ...typo } })
          .pod('new', spare())
          .published(),
      ).toEqual(['a']);
      const inUse = sceneOf(FALLBACK, { a: UNREADY, b: spare() }).settle();
      expect(inUse.service({ ours: { ...FALLBACK, ...typo } }).published()).toEqual(['!a', 'b']);
      expect(inUse.pod('b', spare(UNREADY)).published()).toEqual(['!a', '!b']);
    },
  );

  test.each([[{}], [{ active: 'pod/a' }]])(
    'with %j, upkeep withdraws a healthy fallback only for a successor',
    (more) => {
      const scene = sceneOf({ ...FALLBACK, ...more }, { b: spare() })
        .settle()
        .pod('a');
      const upkeep = () => [...sliceUpkeep(scene.assess(), true), ...endpointsUpkeep(scene.assess(), true)];
      expect(upkeep()).toEqual([]);
      scene.pod('a', UNREADY).settle().pod('a');
      const ready = () =>
        scene.endpoints
          .filter(({ ready }) => ready)
          .map(({ target }) => target.name)
          .sort();
      upkeep().forEach((write) => scene.apply(write));
      expect(ready()).toEqual(['a', 'b']);
      upkeep().forEach((write) => scene.apply(write));
      expect([ready(), upkeep()]).toEqual([['a'], []]);
    },
  );

  test('in no order of writes is a family left without a ready endpoint, whichever write fails', () => {
    const change = fc.record({
      n: fc.nat(5),
      state: fc.constantFrom('ready', 'ready', 'unready', 'leaving', 'gone'),
      port: fc.constantFrom(8080, 8081),
      reversed: fc.boolean(),
      failing: fc.nat(5),
    });
    const rules = fc.constantFrom({}, { 'fail-open': 'true' }, { active: 'sticky' });
    const property = fc.property(
      fc.array(change, { maxLength: 25, size: 'max' }),
      rules,
      fc.integer({ min: 1, max: 3 }),
      (changes, more, size) => {
        const families = ['IPv4', 'IPv6'];
        const scene = sceneOf(
          { ...FALLBACK, ...more },
          {},
          { ipFamilies: families },
          { maxEndpointsPerSlice: size },
        );
        const readyIn = (family) =>
          scene.slices
            .filter(({ addressType }) => addressType === family)
            .flatMap(({ endpoints }) => endpoints.filter(({ ready }) => ready));
        const tierOf = ({ target }) => Number(target.name[1]) >> 1;
        for (const { n, state, port, reversed, failing } of changes) {
          const [before] = readyIn('IPv4');
          const options = {
            labels: { app: ['web', 'spare', 'sorry'][n >> 1] },
            ips: [`10.0.0.${n + 1}`, `fd00::${n + 1}`],
            ports: [{ name: 'http', containerPort: port }],
            ready: state !== 'unready',
            ...(state === 'leaving' && LEAVING),
          };
          if (state === 'gone') scene.remove(`p${n}`);
          else scene.pod(`p${n}`, options);
          const after = scene.assess().verdicts.find(({ ready }) => ready)?.backend;
          // Between two active pods of one tier the old one goes first, and one that is gone has no tier.
          const mayHaveGap =
            !before ||
            !after ||
            (more.active && (tierOf(before) === after.tier || (state === 'gone' && after.tier === 0)));
          for (let round = 0, writes; (writes = planSlices(scene.assess()).writes).length > 0; round++) {
            expect(round).toBeLessThan(5);
            const failed = round === 0 ? writes[failing] : undefined;
            const ordered = (reversed ? writes.toReversed() : writes).toSorted((a, b) => a.stage - b.stage);
            for (const write of ordered) {
              const isHeld =
                write.needsEarlierStages && failed?.group === write.group && failed.stage < write.stage;
              if (write !== failed && !isHeld) scene.apply(write);
              for (const family of mayHaveGap ? [] : families) expect(readyIn(family)).not.toEqual([]);
            }
          }
          expect(new Set(readyIn('IPv6').map(tierOf))).toEqual(new Set(after ? [after.tier] : []));
        }
      },
    );
    fc.assert(property, { seed: 15, numRuns: 300 });
  });
});

describe('fail-open', () => {
  const OPEN = { 'fail-open': 'true' };
  const crashing = { ...UNREADY, status: { containerStatuses: [{ name: 'app', state: { waiting: {} } }] } };

  test.each([
    ['all unready', { a: UNREADY, b: UNREADY }, 'a b'],
    ['one ready', { a: UNREADY, b: {} }, '!a b'],
    ['one terminating', { a: UNREADY, b: { ...UNREADY, ...LEAVING } }, '!b a'],
    ['one still serving', { a: UNREADY, b: LEAVING }, 'a ~b'],
    ['one pending', { a: UNREADY, b: { ...UNREADY, status: { phase: 'Pending' } } }, '!b a'],
    ['one crashing', { a: UNREADY, b: crashing }, '!b a'],
    ['one on a lost Node', { a: UNREADY, b: { ...UNREADY, node: 'lost' } }, '!b a'],
  ])('%s', (_, pods, expected) => {
    const scene = sceneOf(OPEN, pods).host('lost', [], UNREADY);
    expect(scene.published().join(' ')).toBe(expected);
    expect(scene.warnings).toEqual(expected === '!a b' ? [] : [expect.stringMatching(/^FailingOpen/)]);
  });

  test.each([[{ active: 'sticky' }], [{ active: 'pod/a' }], [{ active: '?' }], [{ 'fail-open': 'false' }]])(
    '%j keeps it closed',
    (more) => {
      const scene = sceneOf({ ...OPEN, ...more }, {})
        .service({ ours: OPEN })
        .pod('a')
        .settle();
      expect(
        scene
          .service({ ours: { ...OPEN, ...more } })
          .pod('a', UNREADY)
          .published(),
      ).toEqual(more.active === 'sticky' ? [] : ['!a']);
    },
  );

  test('under a bad value it stays open for those that have traffic, while they run', () => {
    const scene = sceneOf(OPEN, { a: UNREADY, b: UNREADY, c: crashing }).settle();
    scene
      .service({ ours: { 'fail-open': 'yes' } })
      .pod('b', crashing)
      .pod('c', UNREADY);
    expect(scene.published()).toEqual(['!b', '!c', 'a']);
  });
});

describe('a pin', () => {
  test('moves traffic, which stays there once it is sticky again', () => {
    const scene = sceneOf({ active: 'sticky' }, { a: {}, b: {} });
    expect(scene.published()).toEqual(['a']);
    expect(scene.service({ ours: { active: 'pod/b' } }).published()).toEqual(['b']);
    expect(scene.service({ ours: { active: 'sticky' } }).published()).toEqual(['b']);
  });

  test('gives no other pod the traffic, and says so', () => {
    const scene = sceneOf({ active: 'pod/b' }, { a: {}, b: UNREADY });
    expect(scene.published()).toEqual(['!b']);
    expect(scene.warnings).toEqual([
      expect.stringMatching(/^NoActivePod: .*pinned to b, which is not a ready pod/),
    ]);
  });
});

describe('standbys-of', () => {
  const following = (other = { active: 'pod/a' }, more = {}) =>
    sceneOf({ 'standbys-of': 'primary', ...more }, { a: {}, b: {}, c: {} }).service(
      { ours: other },
      'primary',
    );

  test("leaves out the other Service's active pod, whichever that is", () => {
    const scene = following();
    expect(scene.published()).toEqual(['b', 'c']);
    expect(scene.service({ ours: { active: 'pod/b' } }, 'primary').published()).toEqual(['a', 'c']);
    expect(scene.service({ ours: { active: 'pod/none' } }, 'primary').published()).toEqual(['a', 'b', 'c']);
  });

  test('goes before the other rules', () => {
    expect(following(undefined, { active: 'sticky' }).published()).toEqual(['b']);
    const open = following(undefined, { 'fail-open': 'true' });
    expect(open.pod('b', UNREADY).pod('c', UNREADY).published()).toEqual(['b', 'c']);
  });

  test.each([
    [
      'there is no Service primary',
      (scene) => scene.cluster.stores.services.delete({ namespace: 'ns', name: 'primary' }),
    ],
    ['has no valid endpointer.dev/active', (scene) => scene.service({ ours: {} }, 'primary')],
    [
      'has no valid endpointer.dev/active',
      (scene) => scene.service({ ours: { active: 'sticky' }, spec: { selector: { a: 'b' } } }, 'primary'),
    ],
    [
      'cycle: web, primary, web',
      (scene) => scene.service({ ours: { active: 'pod/b', 'standbys-of': 'web' } }, 'primary'),
    ],
    ['cycle: web, web', (scene) => scene.service({ ours: { 'standbys-of': 'web' } })],
    [
      'expected the name of a Service',
      (scene) => scene.service({ ours: { 'standbys-of': 'other/primary' } }),
    ],
    [
      'chain of more than 8',
      (scene) =>
        [...'12345678'].reduce(
          (from, to) => (
            scene.service({ ours: { active: 'sticky', 'standbys-of': `s${to}` } }, from),
            `s${to}`
          ),
          'primary',
        ),
    ],
  ])('is a bad value: %s', (problem, spoil) => {
    const scene = following().settle();
    spoil(scene);
    expect(scene.pod('new').remove('c').published()).toEqual(['b']);
    expect(scene.warnings).toEqual([expect.stringMatching(new RegExp(`^InvalidAnnotation: .*${problem}`))]);
  });
});

describe("a Lease's identity", () => {
  const LONG = `${'x'.repeat(62)}-`;
  const onHost = (node) => ({ node, spec: { hostNetwork: true } });
  const named = (hostname, subdomain) => ({ spec: { hostname, subdomain } });
  const CERT_MANAGER = '-external-cert-manager-controller';

  test.each([
    ['node-b_1f3', { a: onHost('node-a'), b: onHost('node-b') }, 'b'],
    [`node-b${CERT_MANAGER}`, { a: onHost('node-a'), b: onHost('node-b') }, 'b'],
    ['node-b.example.com_1', { a: onHost('node-a'), b: onHost('node-b') }, 'b'],
    ['ip-1_1', { a: onHost('node-a'), b: onHost('ip-1.internal') }, 'b'],
    ['node-a_1', { a: {} }, undefined],
    ['node-a-big_1', { a: onHost('node-a') }, undefined],
    ['db-1.peers.ns.svc.cluster.local_1', { a: named('db-0', 'peers'), b: named('db-1', 'peers') }, 'b'],
    ['db.two.ns.svc.example', { a: named('db', 'one'), b: named('db', 'two') }, 'b'],
    ['a.peers.ns.svc.cluster.local', { a: named(undefined, 'peers') }, 'a'],
    ['a.peers.other.svc.cluster.local', { a: named(undefined, 'peers') }, undefined],
    ['custom', { a: named('custom') }, 'a'],
    ['db.example.com_1', { a: { spec: { hostnameOverride: 'db.example.com' } }, b: {} }, 'a'],
    ['custom_1', { a: { spec: { hostname: 'custom', hostnameOverride: 'other' } } }, undefined],
    [`${'x'.repeat(62)}_1`, { [`${LONG}a`]: {}, b: {} }, `${LONG}a`],
    [`web-x${CERT_MANAGER}`, { web: {}, 'web-x': {} }, 'web-x'],
    [`web-x${CERT_MANAGER}`, { web: {}, 'web-x': UNREADY }, undefined],
    ['web-x_1', { web: {}, 'web-x': sorry() }, undefined],
    ['web-2_1', { web: {} }, undefined],
    [`web-2${CERT_MANAGER}`, { web: {} }, undefined],
    ['web-10', { 'web-1': {} }, undefined],
    ['node-a', { a: { ...onHost('node-a'), status: { phase: 'Failed' } }, b: onHost('node-a') }, 'b'],
    ['-x', { a: {} }, undefined],
  ])('%s among %j', (holder, pods, expected) => {
    const scene = sceneOf({ active: 'lease/lock' }, pods).lease({ status: 'held', holder });
    for (const name of ['node-b', 'ip-1.internal', 'node-a-big']) scene.node(name);
    expect(scene.published().filter((name) => name[0] !== '!')).toEqual(expected ? [expected] : []);
  });

  test.each([
    ['node-a_1', { a: onHost('node-a'), b: { ...onHost('node-a'), ...UNREADY } }],
    ['x'.repeat(62), { [`${LONG}a`]: {}, [`${LONG}b`]: {} }],
  ])('%s fits two pods, so neither is active', (holder, pods) => {
    const scene = sceneOf({ active: 'lease/lock' }, pods).lease({ status: 'held', holder });
    expect(scene.published()).toEqual([]);
    expect(scene.warnings).toEqual([expect.stringMatching(/^NoActivePod: .* fits .*a and .*b equally/)]);
  });

  test('an overdue holder keeps the traffic that it has, and gains none', () => {
    const scene = sceneOf({ active: 'lease/lock' }, { a: {}, b: {} })
      .lease({ status: 'held', holder: 'a' })
      .settle();
    expect(scene.lease({ status: 'overdue', holder: 'a' }).published()).toEqual(['a']);
    expect(scene.lease({ status: 'overdue', holder: 'b' }).published()).toEqual([]);
  });
});
