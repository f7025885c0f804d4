// `active` by what the backends, or their Sentinels, say.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Annotation } from '../../src/model/keys.ts';
import { assess } from '../../src/plan/assess.ts';
import { driftOf } from '../../src/plan/drift.ts';
import { isReady } from '../../src/plan/verdict.ts';
import { answer, NO_ANSWER, sceneOf, specOf } from '../support/host-scene.ts';
import { databaseScene, namedBy, roleResult } from '../support/role-scene.ts';

const POSTGRES = { active: 'postgres:5432' };
const TERMINATING = { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } };
const readyIn = (scene, name) =>
  assess({ namespace: 'ns', name }, scene.cluster, scene.settings)
    .verdicts.filter(isReady)
    .map(({ backend }) => backend.id)
    .sort()
    .join(' ');

describe('by their own claims', () => {
  test.each([
    ['the only primary is chosen', ['r P r'], 'db-1', ''],
    ['no claim counts before every backend has been asked', ['P - r'], '', ''],
    ['a dead standby does not hold up the choice', ['P x r'], 'db-0', ''],
    ['a no takes the traffic away at once', ['P r r', 'r* r r'], '', 'NoActivePod'],
    ['a switch-over', ['P r r', 'r* P* r'], 'db-1', ''],
    ['a new claim waits for the incumbent to be asked again', ['P r r', 'P P* r'], 'db-0', ''],
    ['a promotion beside a silent incumbent', ['P r r', 'P? P* r'], 'db-1', ''],
    ['an old primary that returns', ['r P r', 'P P r'], 'db-1', 'SeveralPrimaries'],
    ['one lost reply beside that old primary', ['r P r', 'P P? r'], 'db-1', 'SeveralPrimaries'],
    ['a lasting silence beside that old primary', ['r P r', 'P x r'], 'db-0', ''],
    ['two claims and no incumbent', ['P P r'], '', 'NoActivePod SeveralPrimaries'],
    ['two claims once the incumbent has said no', ['P r r', 'r P P'], '', 'NoActivePod SeveralPrimaries'],
    ['the newer timeline, with no incumbent', ['P1 P2 r'], 'db-1', 'SeveralPrimaries'],
    ['the newer timeline, against the incumbent', ['P1 r r', 'P1 P2* r'], 'db-1', ''],
    ['the same timeline', ['r P2 r', 'P2 P2 r'], 'db-1', 'SeveralPrimaries'],
    ['an older timeline beside a silent incumbent', ['r P2 r', 'P1* x2 r'], 'db-1', 'BackendsUnreachable'],
    ['silence all round', ['r P r', 'x x x'], 'db-1', 'BackendsUnreachable'],
    ['a silent incumbent, and no promotion', ['P r r', 'x r r'], 'db-0', 'BackendsUnreachable'],
    ['silence from the start', ['x x x'], '', 'BackendsUnreachable NoActivePod'],
  ])('%s', (_, steps, published, reasons) => {
    const scene = databaseScene(POSTGRES);
    for (const words of steps) scene.says(words).settle();
    expect([scene.short, scene.reasons()]).toEqual([published, reasons]);
  });

  test.each([
    ['unready, with no rival', { ready: false }, 'P r r', '!db-0'],
    ['unready, beside a promotion', { ready: false }, 'P P* r', 'db-1'],
    ['unready, beside an old rival', { ready: false }, 'P P r', '!db-0'],
    ['terminating, with no rival', TERMINATING, 'P r r', '~db-0'],
    ['terminating, beside any rival', TERMINATING, 'P P r', 'db-1'],
  ])('an incumbent that is %s', (_, change, words, published) => {
    expect(databaseScene(POSTGRES).says('P r r').settle().pod('db-0', change).says(words).short).toBe(
      published,
    );
  });

  test('an unready pod that starts as a primary takes nothing from an incumbent that cannot be asked', () => {
    const scene = databaseScene(POSTGRES).says('P r r').settle();
    expect(scene.pod('db-1', { ready: false }).says('x P* r').short).toBe('db-0');
  });

  test('an incumbent that cannot be asked gets the traffic back after a spell of being unready', () => {
    const scene = databaseScene(POSTGRES).says('r P r').settle().says('x x x');
    expect([scene.pod('db-1', { ready: false }).short, scene.pod('db-1').short]).toEqual(['!db-1', 'db-1']);
  });

  test.each([
    ['- - -', 'db-0 db-1 db-2'],
    ['x x x', 'db-0 db-1 db-2'],
    ['r - P', 'db-1 db-2'],
    ['r x P', 'db-2'],
    ['P r P', ''],
  ])('a Service that opts in with all pods published, and hears "%s"', (words, published) => {
    const scene = databaseScene({}).settle();
    scene.annotate({ selector: 'app=web', ...POSTGRES });
    expect(scene.says(words).short).toBe(published);
  });

  test('a new leader writes nothing, and gives a rival nothing before it has asked the incumbent', () => {
    const scene = databaseScene(POSTGRES).says('r P r').settle().says('P P x').settle().restart();
    expect([scene.sync(), scene.reasons()]).toEqual([[], 'SeveralPrimaries']);
    expect(scene.says('P* - r').short).toBe('db-1');
    expect(scene.assess().queries.roles[1].recorded).toMatchObject({ outcome: 'primary' });
  });

  test.each([
    ['P r r', false],
    ['- - -', false],
    ['P x r', false],
    ['r r r', true],
    ['P? r r', true],
    ['P P* r', true],
  ])('after "%s", the questions are urgent: %s', (words, isUrgent) => {
    const { roles } = databaseScene(POSTGRES).says(words).assess().queries;
    expect(roles.map(({ urgency }) => urgency !== '')).toEqual([isUrgent, isUrgent, isUrgent]);
  });

  test('each result is recorded on both kinds, and written only when it changes', () => {
    const scene = databaseScene(POSTGRES).says('P3 r x').settle();
    for (const { annotations } of [...scene.slices, ...scene.cluster.stores.endpoints.list()]) {
      expect(JSON.parse(annotations.get(Annotation.observed))).toEqual([
        { backend: 'db-0', about: 'role', outcome: 'primary', timeline: 3 },
        { backend: 'db-1', about: 'role', outcome: 'not-primary', detail: 'is a replica' },
        { backend: 'db-2', about: 'role', outcome: 'unreachable', detail: 'wrong password' },
      ]);
    }
    expect(scene.says('P3? r* x').sync()).toEqual([]);
    expect(scene.says('P3 r r').sync()).toEqual(['update Endpoints', 'update EndpointSlice']);
  });

  test.each([
    '{',
    '7',
    '[null]',
    '[{"backend":1}]',
    '[{"backend":"db-1","about":"role","outcome":"primary","timeline":"x"}]',
  ])('the damaged record %s is ignored, and replaced', (text) => {
    const scene = databaseScene(POSTGRES).says('P r r').settle().restart();
    const [slice] = scene.slices;
    scene.cluster.stores.slices.put({ ...slice, annotations: new Map([[Annotation.observed, text]]) });
    expect([scene.short, scene.slices[0].annotations.has(Annotation.observed)]).toEqual(['db-0', false]);
  });

  test.each([
    ['P r r', 'db-1 db-2'],
    ['P P r', 'db-2'],
    ['x P* r', 'db-2'],
    ['x x x', 'db-1 db-2'],
    ['P x r', 'db-2'],
    ['x x r', 'db-2'],
    ['P r? r', 'db-1 db-2'],
    ['P x x', 'db-1 db-2'],
    ['r r r', 'db-0 db-1 db-2'],
  ])('once the answers are "%s", the standbys are %s', (words, standbys) => {
    const scene = databaseScene(POSTGRES).service(
      { ours: { 'standbys-of': 'web' }, spec: specOf('IPv4') },
      'reads',
    );
    expect(readyIn(scene.says('P r r').settle().settle('reads').says(words).settle(), 'reads')).toBe(
      standbys,
    );
  });

  test.each([{ ready: false }, TERMINATING])(
    'a silent standby stays while the one that answers is %o',
    (state) => {
      const scene = databaseScene(POSTGRES).service(
        { ours: { 'standbys-of': 'web' }, spec: specOf('IPv4') },
        'reads',
      );
      scene.says('P r r').settle().settle('reads').pod('db-2', state);
      expect(readyIn(scene.says('P x r').settle(), 'reads')).toBe('db-1');
    },
  );

  test('a port name is looked up in each pod, and a pod without it is not dialled', () => {
    const scene = databaseScene({ active: 'redis:db' }, 2).pod('db-0', {
      ports: [{ name: 'db', containerPort: 7000 }],
    });
    expect(scene.assess().queries.roles.map(({ ip, port }) => `${ip}:${port}`)).toEqual(['10.0.0.1:7000']);
    expect(scene.says('P -').short).toBe('db-0');
  });

  test('a name is asked at its first family, never outside the allowed ranges, and keeps its traffic while it moves', () => {
    const scene = sceneOf({ addresses: 'a.test, 10.9.0.2', active: 'mysql:3306' }, specOf('IPv4', 'IPv6'));
    scene.answer('names', 'a.test', answer('10.9.0.1', 'fd09::1', '10.8.0.1'));
    expect(scene.assess().queries.roles.map(({ ip }) => ip)).toEqual(['10.9.0.1', '10.9.0.2']);
    scene.answer('roles', '10.9.0.1', roleResult('P')).answer('roles', '10.9.0.2', roleResult('r'));
    expect(scene.short).toBe('.1 fd09::1');
    expect(scene.answer('names', 'a.test', answer('10.9.0.3', 'fd09::1')).short).toBe('.1 fd09::1');
    scene.answer('roles', '10.9.0.2', roleResult('P')).answer('roles', '10.9.0.3', roleResult('P'));
    expect(scene.short).toBe('.3 fd09::1');
  });

  test('in any history, at most one backend is listed, none that says no, and a reader of the record sees no drift', () => {
    const word = fc.constantFrom('P', 'P*', 'P?', 'P1', 'P2*', 'r', 'r*', 'x', 'x2', '-');
    const step = fc.record({
      words: fc.tuple(word, word, word),
      pod: fc.nat(2),
      change: fc.constantFrom({}, {}, { ready: false }, TERMINATING),
    });
    const property = fc.property(
      fc.array(step, { maxLength: 8 }),
      fc.constantFrom(1, 100),
      (steps, maxEndpointsPerSlice) => {
        const scene = databaseScene(POSTGRES, 3, { maxEndpointsPerSlice });
        for (const { words, pod, change } of steps) {
          scene.pod(`db-${pod}`, change).says(words.join(' '));
          for (let writes; (writes = scene.writes()).length > 0;)
            for (const write of writes) {
              scene.apply(write);
              expect(scene.endpoints.length).toBeLessThanOrEqual(1);
            }
          for (const { target } of scene.endpoints) expect(words[target.name.at(-1)]).not.toMatch(/^r/);
          // A lost reply, a new claim and a missing first answer last only moments, and are not recorded.
          if (/[?*-]/.test(words.join())) continue;
          expect(driftOf(scene.restart({ polls: false }).assess())).toEqual([]);
          scene.restart();
        }
      },
    );
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe('by the Sentinels', () => {
  const vote = (scene, ...hosts) => {
    hosts.forEach((host, n) =>
      scene.answer('roles', `10.0.0.${n + 1} `, /^[x-]$/.test(host) ? roleResult(host) : namedBy(host)),
    );
    return scene;
  };
  const withMaster = () =>
    vote(databaseScene({ active: 'sentinel:26379/main' }), '10.0.0.1', '10.0.0.1', '10.0.0.1').settle();

  test.each([
    [['10.0.0.2', '10.0.0.2', 'x'], 'db-1', ''],
    [['10.0.0.2', '10.0.0.2', '10.0.0.1'], 'db-1', 'SeveralPrimaries'],
    [['10.0.0.2', 'x', 'x'], 'db-0', 'BackendsUnreachable'],
    [['10.0.0.2', '10.0.0.3', '10.0.0.1'], 'db-0', 'SeveralPrimaries'],
    [['-', '-', '10.0.0.3'], 'db-0', ''],
    [['db-2.db.ns.svc.cluster.local', '10.0.0.3', 'db-2.db'], 'db-2', ''],
    [['db-1', 'db-1.db.ns', 'x'], 'db-1', ''],
    [['10.7.7.7', '10.7.7.7', '10.7.7.7'], '', 'NoActivePod'],
    [['db-1.db.other.svc', 'db-1.db.other.svc', 'x'], 'db-0', 'BackendsUnreachable'],
  ])('after db-0, they name %j', (hosts, published, reasons) => {
    const scene = vote(withMaster(), ...hosts);
    expect([scene.short, scene.reasons()]).toEqual([published, reasons]);
  });

  test.each([
    [answer('10.0.0.3'), 'db-2', ''],
    [answer('10.7.7.7'), '', 'NoActivePod'],
    [NO_ANSWER, 'db-0', 'NameUnresolved'],
  ])('any other name goes by DNS, which says %j', (resolution, published, reasons) => {
    const scene = vote(withMaster(), 'cache.test', 'cache.test', 'cache.test').answer(
      'names',
      'cache.test',
      resolution,
    );
    expect([scene.short, scene.reasons()]).toEqual([published, reasons]);
    expect(scene.assess().queries.roles.map(({ ip }) => ip)).toEqual(['10.0.0.1', '10.0.0.2', '10.0.0.3']);
    expect(driftOf(scene.restart({ polls: false }).assess())).toEqual([]);
  });

  test('the Sentinels of a plain Service are asked, even if that Service follows this one', () => {
    const scene = databaseScene({ active: 'sentinel:watchers:26379/main' }, 2, { scope: 'annotated' });
    expect(scene.warnings[0]).toContain('there is no Service watchers');
    scene.pod('watcher', { labels: { app: 'watcher' }, ready: false });
    for (const options of [
      { spec: { selector: { app: 'watcher' } } },
      { ours: { selector: 'app=watcher', 'standbys-of': 'web' } },
    ]) {
      scene.service(options, 'watchers');
      expect(scene.assess().queries.roles).toMatchObject([{ ip: '10.0.0.3', port: 26379, subject: 'main' }]);
      expect(scene.answer('roles', '', namedBy('10.0.0.2')).short).toBe('db-1');
    }
  });
});

test.each([
  ['address/10.9.0.2', '.2'],
  ['address/A.test.', '.1'],
  ['address/10.9.0.9', ''],
  ['node/one', 'one'],
  ['node/down', '!down'],
])('the pin %s publishes "%s"', (active, published) => {
  const scene = sceneOf({ addresses: 'a.test, 10.9.0.2', nodes: 'pool', active });
  scene.host('one', ['10.5.0.1']).host('down', ['10.5.0.2'], { ready: false });
  expect(scene.answer('names', 'a.test', answer('10.9.0.1', '10.9.0.3')).short).toBe(published);
});

test.each([
  'redis',
  'redis:0',
  'redis:65536',
  'redis:6379/x',
  'postgres:Db',
  'sentinel:26379',
  'sentinel:26379/',
  'sentinel::26379/m',
  'sentinel:a.b:26379/m',
  'sentinel:26379/a b',
  'http:80/a b',
  'http:80/a\r\nX: y',
  'tcp:80',
  'grpc:80',
  'address/',
  'node/A',
])('%j is a bad value of `active`, which keeps what is published and asks nobody', (active) => {
  const scene = databaseScene(POSTGRES).says('r P r').settle();
  scene.annotate({ selector: 'app=web', active });
  expect([scene.short, scene.reasons(), scene.assess().queries.roles]).toEqual([
    'db-1',
    'InvalidAnnotation',
    [],
  ]);
});

test('a primary that has fallen silent and lost the traffic is no rival', () => {
  const scene = databaseScene({ active: 'redis:6379' }, 2);
  for (const words of ['P r', 'P? P*', 'P? P']) scene.says(words).settle();
  expect(scene.reasons()).toBe('');
  expect(scene.assess().observed).toMatchObject([
    { backend: 'db-0', outcome: 'unreachable', detail: 'connection refused' },
    { backend: 'db-1', outcome: 'primary' },
  ]);
});
