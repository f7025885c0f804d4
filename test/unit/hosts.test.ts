import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { range } from '../../hack/lab/process.ts';
import { answer, FAILING, NO_ANSWER, PASSING, ranges, sceneOf, specOf } from '../support/host-scene.ts';

describe('nodes', () => {
  const pool = (ours = {}, settings = {}) =>
    sceneOf({ nodes: 'pool=a', ...ours }, undefined, settings)
      .host('one', ['10.0.1.1'])
      .host('two', ['10.0.1.2']);

  test('a Node is published in both families, with its target, name and zone', () => {
    const labels = { pool: 'a', 'topology.kubernetes.io/zone': 'z' };
    const scene = sceneOf({ nodes: 'pool' }, specOf('IPv4', 'IPv6')).host(
      'one',
      ['FD00::1', '10.0.1.1', '10.0.1.9'],
      { labels },
    );
    const target = { kind: 'Node', namespace: '', name: 'one', uid: 'uid-one' };
    expect(scene.settle().endpoints).toMatchObject(
      ['10.0.1.1', 'fd00::1'].map((ip) => ({ ip, target, nodeName: 'one', zone: 'z', ready: true })),
    );
    expect(scene.subsets).toMatchObject([{ ports: [{ port: 8080 }], ready: [{ ip: '10.0.1.1', target }] }]);
  });

  test.each([
    ['is not Ready', ['10.0.1.2'], { ready: false }, '!two one'],
    ['has other labels', ['10.0.1.2'], { labels: { pool: 'b' } }, 'one'],
    [
      'is being deleted',
      ['10.0.1.2'],
      { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } },
      'one ~two',
    ],
    ['has no InternalIP', [], {}, 'one'],
    ['has a loopback address', ['127.0.0.1'], {}, 'one'],
  ])('a Node that %s', (_, ips, options, expected) => {
    const scene = pool().settle().host('two', ips, options);
    expect(scene.short).toBe(expected);
    expect(scene.annotate({ nodes: 'pool=a', probe: 'tcp:1' }).dialled).toHaveLength(
      expected.split(' ').length,
    );
  });

  test.each([
    [['*'], 'one two'],
    [['other'], ''],
  ])('what was published, once only %j is allowed', (allowedNodes, expected) => {
    const scene = pool().settle();
    Object.assign(scene, { settings: { ...scene.settings, allowedNodes } });
    expect(scene.short).toBe(expected);
    expect(scene.warnings).toEqual(expected ? [] : [expect.stringContaining('--allow-nodes ns')]);
  });

  test.each(['pool in (', ''])('under the bad value "%s" no Node is added, and dead ones leave', (nodes) => {
    const scene = pool().settle().annotate({ nodes }).host('new', ['10.0.1.3']);
    expect(scene.host('two', ['10.0.1.2'], { ready: false }).short).toBe('!two one');
  });

  test('a command that may not read Nodes goes by what is published', () => {
    const scene = pool().host('two', ['10.0.1.2'], { ready: false }).settle().restart({ polls: false });
    scene.cluster.stores.nodes.replace([]);
    scene.cluster.knowsNodes = false;
    expect(scene.writes()).toEqual([]);
  });
});

describe('addresses', () => {
  test.each([
    [' 10.9.0.1,\n10.9.0.2\n', '.1 .2'],
    ['10.9.0.1,10.9.0.1,::ffff:10.9.0.1', '.1'],
    ['10.9.0.1,fd09::1', '.1'],
  ])('%j is published', (addresses, expected) => {
    const scene = sceneOf({ addresses });
    expect([scene.short, scene.warnings, scene.endpoints[0].target]).toEqual([expected, [], undefined]);
  });

  test.each([
    ['', 'expected an IP or a DNS name'],
    ['10.9.0.1:5432', 'with no port or range'],
    ['10.9.0.0/24', 'with no port or range'],
    ['10.9.0.256', 'expected an IP or a DNS name'],
    ['10.9.0.7,10.8.0.1', '10.8.0.1 is outside the ranges allowed for namespace ns'],
    [String(range(1001).map(() => '10.9.0.7')), 'the limit is 1000'],
    [String(range(33).map((n) => `db${n}.test`)), 'the limit is 32'],
  ])('under bad value %#, what is published stays and nothing is added', (addresses, problem) => {
    const scene = sceneOf({ addresses: '10.9.0.1,db.test' })
      .answer('names', 'db', answer('10.9.0.2'))
      .settle();
    expect(scene.annotate({ addresses }).restart().short).toBe('.1 .2');
    expect(scene.warnings).toEqual([expect.stringContaining(problem)]);
    expect(scene.answer('names', 'db', answer('10.9.0.3')).short).toBe('.1 .3');
  });

  test.each(['127.0.0.1', '169.254.169.254', '0.0.0.0', '::1', 'fe80::1', '::ffff:127.0.0.1'])(
    '%s is neither published nor dialled, whatever the range',
    (ip) => {
      const allowedAddresses = ranges('*', '0.0.0.0/0', '::/0');
      const scene = sceneOf({ addresses: ip, probe: 'tcp:80' }, specOf('IPv4', 'IPv6'), { allowedAddresses });
      expect([scene.short, scene.dialled, scene.warnings]).toEqual([
        '',
        [],
        [expect.stringContaining('loopback')],
      ]);
    },
  );

  test('a namespace with no range resolves nothing, and loses what it had', () => {
    const scene = sceneOf({ addresses: '10.9.0.1' }).settle();
    Object.assign(scene, {
      settings: { ...scene.settings, allowedAddresses: ranges('other', '10.9.0.0/16') },
    });
    expect(scene.annotate({ addresses: 'db.test' }).short).toBe('');
    expect([scene.assess().queries.names, scene.warnings[0]]).toEqual([
      [],
      expect.stringContaining('--allow-addresses ns=CIDR'),
    ]);
  });

  test('a named targetPort leaves an address out', () => {
    expect(sceneOf({ addresses: '10.9.0.1' }, {}).short).toBe('');
  });

  test('sources add up', () => {
    const scene = sceneOf({ selector: 'app=web', nodes: 'pool', addresses: '10.9.0.1' });
    expect(scene.pod('a').host('one', ['10.0.1.1']).short).toBe('one a .1');
  });
});

describe('names', () => {
  const resolved = (settings = {}) =>
    sceneOf({ addresses: '10.9.0.1, One.Test., two.test' }, undefined, settings)
      .answer('names', 'one', answer('10.9.0.2', '10.9.0.3'))
      .answer('names', 'two', answer('10.9.0.3', '10.9.0.4'))
      .settle();
  const readyIps = (scene) =>
    scene
      .settle()
      .subsets.flatMap(({ ready }) => ready.map(({ ip }) => ip.slice(6)))
      .join(' ');

  test.each([[{ maxEndpointsPerSlice: 1 }], [{ maintainsSlices: false }]])(
    'with %j, a new process keeps the last answer of a failing name, and of no other',
    (settings) => {
      const scene = resolved(settings).restart();
      expect(scene.writes()).toEqual([]);
      scene.answer('names', 'one', NO_ANSWER).answer('names', 'two', answer('10.9.0.5'));
      expect(readyIps(scene)).toBe('.1 .2 .3 .5');
      expect(scene.warnings).toEqual([expect.stringMatching(/^NameUnresolved: Name one.test: .*ETIMEOUT/)]);
      expect(readyIps(scene.annotate({ addresses: 'one.test' }))).toBe('.2 .3');
      expect(readyIps(scene.annotate({ addresses: 'other.test' }).answer('names', 'other', NO_ANSWER))).toBe(
        '',
      );
    },
  );

  test('a name that gives an address that is listed already is remembered too', () => {
    const scene = sceneOf({ addresses: '10.9.0.1' }).settle().annotate({ addresses: 'db.test,10.9.0.1' });
    scene.answer('names', 'db', answer('10.9.0.1')).settle().restart();
    expect(scene.annotate({ addresses: 'db.test' }).short).toBe('.1');
    expect(scene.annotate({ addresses: '10.9.0.1' }).settle().slices[0].annotations.size).toBe(0);
  });

  test('no such name withdraws its addresses', () => {
    const scene = resolved().answer('names', 'one', answer());
    expect([scene.short, scene.warnings]).toEqual(['.1 .3 .4', [expect.stringContaining('does not exist')]]);
  });

  test('an answer outside the range is neither published nor dialled', () => {
    const scene = sceneOf({ addresses: 'db.test', probe: 'tcp:80' }).answer(
      'names',
      'db',
      answer('10.8.0.1', '10.9.0.1', '127.0.0.1'),
    );
    expect([scene.short, scene.dialled]).toEqual(['!.1', ['10.9.0.1']]);
    expect(scene.warnings).toEqual([
      expect.stringMatching(/^UnpublishableAddress: .*name db.test: 10.8.0.1 is outside.*1 more/),
    ]);
  });

  test('the read-only commands find no drift', () => {
    expect(resolved().restart({ polls: false }).writes()).toEqual([]);
  });
});

describe('probe', () => {
  const probed = (more = {}) =>
    sceneOf({ addresses: '10.9.0.2,10.9.0.1', probe: 'http:80/healthz', ...more });

  test.each([
    ['tcp:80', { protocol: 'tcp', port: 80 }],
    [' http:8080/a?b=c\n', { port: 8080, subject: '/a?b=c' }],
    ['https:443', { protocol: 'https', port: 443, subject: '' }],
    ['grpc:50/shop.Cart', { protocol: 'grpc', port: 50, subject: 'shop.Cart' }],
    ...[
      'tcp:0',
      'tcp:65536',
      'tcp:80/a',
      'http:80/a b',
      'grpc:50/',
      'redis:6379',
      'http://host/',
      'tcp:http',
      '',
    ].map((value) => [value, undefined]),
  ])('%j', (probe, query) => {
    const { queries, routing } = probed({ probe }).assess();
    expect([queries.probes[0], routing.frozen]).toEqual(
      query ? [expect.objectContaining(query), false] : [undefined, true],
    );
  });

  test('a new backend starts unready, and a new leader from what is published', () => {
    const scene = probed();
    expect(scene.short).toBe('!.1 !.2');
    expect(scene.answer('probes', '10.9.0.1', PASSING).short).toBe('!.2 .1');
    expect(scene.restart().writes()).toEqual([]);
    expect(scene.assess().queries.probes.map(({ wasPassing }) => wasPassing)).toEqual([false, true]);
    expect(scene.answer('probes', '', FAILING).short).toBe('!.1 !.2');
  });

  test('a Node must be Ready too, and a pod is not probed', () => {
    const scene = sceneOf({ selector: 'app=web', nodes: 'pool', probe: 'tcp:1' }).pod('a');
    scene.host('one', ['10.0.1.1']).host('two', ['10.0.1.2'], { ready: false }).answer('probes', '', PASSING);
    expect([scene.short, scene.dialled]).toEqual(['!two one a', ['10.0.1.1', '10.0.1.2']]);
    expect(scene.annotate({ selector: 'app=web', probe: 'tcp:1' }).warnings).toEqual([
      expect.stringMatching(/^AnnotationIgnored/),
    ]);
  });

  test('under a bad value, readiness stays as it is published', () => {
    const scene = probed().answer('probes', '10.9.0.1', PASSING).settle();
    expect(scene.annotate({ addresses: '10.9.0.2,10.9.0.1', probe: '?' }).short).toBe('!.2 .1');
  });

  test('sticky prefers the order written, however quick the answers are, and does not fail back', () => {
    const scene = sceneOf({ addresses: 'db.test,10.9.0.1', probe: 'tcp:80', active: 'sticky' });
    expect([scene.answer('probes', '', PASSING).short, scene.warnings]).toEqual(['', []]);
    expect(scene.answer('names', 'db', answer('10.9.0.2')).short).toBe('');
    expect(scene.answer('probes', '', PASSING).short).toBe('.2');
    expect(scene.answer('probes', '10.9.0.2', FAILING).short).toBe('.1');
    expect(scene.answer('probes', '', PASSING).short).toBe('.1');
  });

  test('it fails open only for backends that were tried, and any other process can tell', () => {
    const scene = probed({ 'fail-open': 'true' });
    expect(scene.short).toBe('!.1 !.2');
    expect(scene.answer('probes', '', FAILING).short).toBe('.1 .2');
    for (const polls of [false, true])
      expect([scene.restart({ polls }).writes(), scene.warnings]).toEqual([
        [],
        [expect.stringMatching(/^FailingOpen/)],
      ]);
    expect(scene.answer('probes', '10.9.0.1', PASSING).short).toBe('!.2 .1');
    expect(scene.restart().warnings).toEqual([]);
  });
});

test('after any history, a restart and the read-only commands change nothing, and only allowed addresses are used', () => {
  const sometimes = (...values) => fc.constantFrom(null, ...values);
  const ours = fc.record({
    addresses: fc.constantFrom('10.9.0.1,one.test', 'one.test,two.test,10.9.0.2', 'two.test', '10.8.0.1'),
    nodes: sometimes('pool', '?'),
    selector: sometimes('app=web'),
    probe: sometimes('tcp:1', 'tcp:2', '?'),
    active: sometimes('sticky', 'sticky', '?'),
    'fail-open': sometimes('true'),
    fallback: sometimes('app=sorry'),
  });
  const ips = fc.subarray(['10.9.0.1', '10.9.0.2', '10.9.0.3', '10.8.0.1', '127.0.0.1']);
  const step = fc.oneof(
    ours.map((values) => (scene) => scene.annotate(values)),
    fc.tuple(fc.constantFrom('one', 'two'), fc.option(ips)).map(
      ([name, found]) =>
        (scene) =>
          scene.answer('names', name, found ? answer(...found) : NO_ANSWER),
    ),
    fc
      .tuple(fc.constantFrom('', '10.9.0.1', '10.9.0.2', '10.0'), fc.constantFrom(PASSING, FAILING))
      .map((result) => (scene) => scene.answer('probes', ...result)),
    fc.tuple(fc.constantFrom('web', 'sorry'), fc.boolean()).map(
      ([app, ready]) =>
        (scene) =>
          scene.pod(app, { labels: { app }, ready }),
    ),
    fc.boolean().map((ready) => (scene) => scene.host('one', ['10.0.1.1'], { ready })),
  );
  const property = fc.property(
    ours,
    fc.array(step, { maxLength: 20, size: 'max' }),
    fc.constantFrom('', '10.9.0.1', 'none'),
    (first, steps, passing) => {
      const scene = sceneOf(first, undefined, { maxEndpointsPerSlice: 2 }).settle();
      for (const change of steps) {
        change(scene).settle();
        const used = [...scene.endpoints.map(({ ip }) => ip), ...scene.dialled];
        expect(used.filter((ip) => !/^10\.[09]\./.test(ip))).toEqual([]);
      }
      expect(scene.restart().writes()).toEqual([]);
      // The read-only commands cannot know that a first answer is still to come.
      scene
        .answer('names', '', NO_ANSWER)
        .answer('probes', '', FAILING)
        .answer('probes', passing, PASSING)
        .settle();
      expect(scene.restart({ polls: false }).writes()).toEqual([]);
    },
  );
  fc.assert(property, { seed: 15, numRuns: 500 });
});
