// A host is the entry of `addresses` that names it, whatever its IPs are.
import { describe, expect, test } from 'vitest';
import { assess } from '../../src/plan/assess.ts';
import { upkeepOf } from '../../src/plan/upkeep.ts';
import { answer, FAILING, NO_ANSWER, PASSING, ranges, sceneOf, specOf } from '../support/host-scene.ts';

const DUAL = specOf('IPv4', 'IPv6');
const STICKY = { addresses: 'a.test,b.test', active: 'sticky' };

/** Returns the addresses that get traffic after each single write, until the plans come to rest. */
function steps(scene) {
  const seen = [];
  for (let writes; (writes = scene.writes()).length > 0;)
    for (const write of writes) {
      scene.apply(write);
      seen.push(scene.endpoints.filter(({ ready }) => ready).map(({ ip }) => ip));
    }
  return seen;
}

describe('after a fail-over from a to b, sticky stays with b', () => {
  function failedOver(more = {}, spec = undefined, settings = {}) {
    const scene = sceneOf({ ...STICKY, ...more }, spec, settings)
      .answer('names', 'a', answer())
      .answer('names', 'b', answer('10.9.0.2'))
      .answer('probes', '', PASSING)
      .settle();
    scene.answer('names', 'a', answer('10.9.0.1')).answer('probes', '', PASSING);
    expect(scene.short).toBe('.2');
    return scene;
  }

  test.each([[{}], [{ maintainsSlices: false }]])('when b gets a new IP, with %j', (settings) => {
    const scene = sceneOf({ addresses: 'b.test', active: 'sticky' }, undefined, settings);
    scene.answer('names', 'b', answer('10.9.0.2')).settle().annotate(STICKY);
    scene.answer('names', 'a', answer('10.9.0.1')).answer('names', 'b', answer('10.9.0.3')).settle();
    expect(scene.subsets).toMatchObject([{ ready: [{ ip: '10.9.0.3' }], notReady: [] }]);
  });

  test('when b gets a new IP while no controller runs', () => {
    const scene = failedOver().restart().answer('names', 'a', answer('10.9.0.1')).settle();
    expect(scene.answer('names', 'b', answer('10.9.0.3')).short).toBe('.3');
  });

  test("when upkeep has removed b's old IP before the new one could be added", () => {
    const scene = failedOver().answer('names', 'b', answer('10.9.0.3'));
    for (const object of upkeepOf(scene.assess(), scene.slices, false))
      scene.apply({ verb: 'update', object });
    expect([scene.endpoints, scene.short]).toEqual([[], '.3']);
  });

  test('when both of its families move, with no gap', () => {
    const scene = failedOver({}, DUAL).answer('names', 'b', answer('10.9.0.2', 'fd09::2')).settle();
    const seen = steps(scene.answer('names', 'b', answer('10.9.0.3', 'fd09::3')));
    expect([seen.map(({ length }) => length), scene.short]).toEqual([[2, 2, 2], '.3 fd09::3']);
  });

  test("when b's new IP must pass a probe first", () => {
    const scene = failedOver({ probe: 'tcp:1' }).answer('names', 'b', answer('10.9.0.3'));
    expect(scene.short).toBe('.2');
    expect(scene.answer('probes', '10.9.0.3', PASSING).short).toBe('.3');
  });

  test.each([[{}], [{ probe: 'tcp:1' }]])('when b is respelt in every way, with %j', (more) => {
    const scene = failedOver(more);
    const respell = (entry) => scene.annotate({ ...STICKY, ...more, addresses: `a.test,${entry}` }).short;
    expect([respell('B.TEST.'), respell('10.9.0.2'), respell('c.test')]).toEqual(['.2', '.2', '.2']);
    expect([scene.answer('names', 'c', answer('10.9.0.2')).short, respell('d.test')]).toEqual(['.2', '.2']);
  });

  test("but not when b's new IP fails its probe", () => {
    const scene = failedOver({ probe: 'tcp:1' }).answer('names', 'b', answer('10.9.0.3')).settle();
    expect(scene.answer('probes', '10.9.0.3', FAILING).short).toBe('.1');
  });

  test.each([{ active: '?' }, { probe: '?' }])(
    'and b still follows its name under the bad value %j',
    (typo) => {
      const scene = failedOver().annotate({ ...STICKY, ...typo });
      expect(scene.answer('names', 'b', answer('10.9.0.3')).short).toBe('.3');
    },
  );

  test.each([{ active: '?' }, { fallback: '?' }])(
    'also when it is probed, under the bad value %j',
    (typo) => {
      const scene = failedOver({ probe: 'tcp:1' }).annotate({ ...STICKY, probe: 'tcp:1', ...typo });
      expect(scene.answer('names', 'b', answer('10.9.0.3')).short).toBe('.2');
      expect(scene.answer('probes', '10.9.0.3', PASSING).short).toBe('.3');
    },
  );

  test("and a new leader without a resolver still knows the standby's address", () => {
    const scene = failedOver({ probe: 'tcp:1' }).restart().answer('names', '', NO_ANSWER);
    expect(scene.answer('probes', '', PASSING).answer('probes', '10.9.0.2', FAILING).short).toBe('.1');
  });
});

describe('a name with several addresses', () => {
  const resolved = (scene) =>
    scene
      .answer('names', 'a', answer('10.9.0.1', 'fd09::1'))
      .answer('names', 'b', answer('10.9.0.2', 'fd09::2'));

  test('is active in both families, and fails over in both with its first', () => {
    const scene = resolved(sceneOf({ ...STICKY, probe: 'tcp:1' }, DUAL)).answer('probes', '', PASSING);
    expect(scene.short).toBe('.1 fd09::1');
    const seen = steps(scene.answer('probes', '10.9.0.1', FAILING));
    expect(seen.filter((ips) => new Set(ips.map((ip) => ip.at(-1))).size > 1)).toEqual([]);
    expect(scene.short).toBe('.2 fd09::2');
  });

  test('has one active address in each family, and its others are first in line', () => {
    const scene = sceneOf({ addresses: 'b.test', active: 'sticky', probe: 'tcp:1' });
    scene.answer('names', 'b', answer('10.9.0.2', '10.9.0.3')).answer('probes', '', PASSING).settle();
    scene.annotate({ ...STICKY, probe: 'tcp:1' }).answer('names', 'a', answer('10.9.0.1'));
    expect(scene.answer('probes', '', PASSING).short).toBe('.2');
    expect(scene.answer('probes', '10.9.0.2', FAILING).short).toBe('.3');
  });

  /** `web` is the write Service. The read Service has both families, and its own answers. */
  function readsOf(scene, ips) {
    const ours = { selector: null, addresses: 'a.test,10.9.0.9', 'standbys-of': 'web' };
    const { cluster, settings } = scene.settle().service({ ours, spec: DUAL }, 'reads');
    const service = { namespace: 'ns', name: 'reads' };
    cluster.stores.resolutions.put({
      ...service,
      name: 'reads a.test IPv4,IPv6',
      service,
      value: answer(...ips),
    });
    const { verdicts } = assess(service, cluster, settings);
    return verdicts.flatMap(({ inSlices, backend }) => (inSlices ? backend.id.replace('address/', '') : []));
  }

  test.each([[specOf('IPv4')], [DUAL]])('is left out of the read Service as a whole (%#)', (spec) => {
    const ips = ['10.9.0.1', '10.9.0.4', 'fd09::1'];
    const scene = sceneOf({ addresses: 'a.test', active: 'sticky' }, spec).answer(
      'names',
      'a',
      answer(...ips),
    );
    expect(readsOf(scene, ips)).toEqual(['10.9.0.9']);
  });

  test('stands for several machines if the probe tells them apart', () => {
    const ips = ['10.9.0.1', '10.9.0.4'];
    const scene = sceneOf({ addresses: 'a.test', active: 'sticky', probe: 'http:1/primary' });
    scene
      .answer('names', 'a', answer(...ips))
      .answer('probes', '', FAILING)
      .answer('probes', ips[1], PASSING);
    expect(readsOf(scene, ips)).toEqual(['10.9.0.1', '10.9.0.9']);
  });
});

describe('an address keeps its traffic until its successor has been tried', () => {
  const RULES = { probe: 'tcp:1', fallback: 'app=sorry' };
  const serving = (addresses) =>
    sceneOf({ addresses, ...RULES })
      .pod('sorry', { labels: { app: 'sorry' } })
      .answer('names', 'a', answer('10.9.0.1'))
      .answer('probes', '', PASSING)
      .settle();
  const CHANGES = [
    ['a name moves', () => serving('a.test').answer('names', 'a', answer('10.9.0.2'))],
    ['an IP is replaced', () => serving('10.9.0.1').annotate({ addresses: '10.9.0.2', ...RULES })],
    [
      'an IP is replaced by a name',
      () => {
        const scene = serving('10.9.0.1').annotate({ addresses: 'b.test', ...RULES });
        expect(scene.short).toBe('.1');
        return scene.answer('names', 'b', answer('10.9.0.2'));
      },
    ],
  ];

  test.each(CHANGES)('when %s', (_, change) => {
    const scene = change();
    expect([scene.short, scene.dialled]).toEqual(['!.2 .1', ['10.9.0.2', '10.9.0.1']]);
    expect([scene.answer('probes', '10.9.0.2', PASSING).dialled, scene.short]).toEqual([['10.9.0.2'], '.2']);
  });

  test.each(CHANGES)('when %s, and no longer, nor while it fails', (_, change) => {
    expect(change().settle().answer('probes', '10.9.0.2', FAILING).short).toBe('!.2 sorry');
    expect(change().settle().answer('probes', '10.9.0.1', FAILING).short).toBe('!.2 sorry');
  });

  test('unless it is no longer allowed', () => {
    const scene = serving('10.9.0.1');
    Object.assign(scene, { settings: { ...scene.settings, allowedAddresses: ranges('ns', '10.9.0.2/32') } });
    expect(scene.annotate({ addresses: '10.9.0.2', probe: 'tcp:1' }).short).toBe('!.2');
  });

  test('and one that is only removed leaves at once', () => {
    expect(serving('10.9.0.1,10.9.0.2').annotate({ addresses: '10.9.0.2', ...RULES }).short).toBe('.2');
  });
});

test.each([
  [DUAL, [['IPv4']], []],
  [specOf('IPv6'), [['IPv6']], [expect.stringContaining('fd09::1 is outside the ranges')]],
])(
  'a family without an allowed range is looked up only if the Service has no other (%#)',
  (spec, asked, warnings) => {
    const scene = sceneOf({ addresses: 'a.test' }, spec, { allowedAddresses: ranges('ns', '10.9.0.0/16') });
    scene.answer('names', 'a', answer('10.9.0.1', 'fd09::1'));
    expect([scene.assess().queries.names.map(({ families }) => families), scene.warnings]).toEqual([
      asked,
      warnings,
    ]);
  },
);
