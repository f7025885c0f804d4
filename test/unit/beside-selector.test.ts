import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { addressesOf, identityOf } from '../../src/model/published.ts';
import { FAILING, PASSING } from '../support/host-scene.ts';
import { LendingScene } from '../support/lending-scene.ts';
import { WEB } from '../support/scene.ts';

const inEndpoints = ({ cluster }) => addressesOf(cluster.endpoints(WEB)).map(identityOf);

describe.each(['annotated', 'all'])('in scope %s', (scope) => {
  const sceneOf = (ours) =>
    new LendingScene({ scope })
      .define('web', { app: 'web', ...ours })
      .run('web-1')
      .run('sorry-1');

  test("a fallback goes into our own slices, and never into stock's objects", () => {
    const scene = sceneOf({ fallback: 'app=sorry' });
    expect([scene.at(), scene.warnings]).toEqual(['web-1', []]);
    expect(scene.run('web-1', { ready: false }).at()).toBe('!web-1 +sorry-1');
    expect(inEndpoints(scene)).toEqual(['web-1']);
    expect(scene.run('web-1').at()).toBe('web-1');
  });

  test('addresses and Services add up with the selector, and are probed', () => {
    const scene = sceneOf({ addresses: '10.9.0.1', services: 'sorry', probe: 'tcp:8080' }).define('sorry', {
      app: 'sorry',
    });
    expect(scene.rest().answer('probes', '', PASSING).at()).toBe('+address/10.9.0.1 +sorry-1 web-1');
    expect(scene.answer('probes', '', FAILING).at()).toBe('+!address/10.9.0.1 web-1');
    expect(scene.assess().queries.probes.map(({ ip }) => ip)).toEqual(['10.9.0.1', '10.0.0.2']);
  });

  test('an address that a selected pod has is not listed a second time', () => {
    const scene = sceneOf({ addresses: '10.9.0.1', fallback: 'service:twin' }).define('twin', {
      app: 'web',
      spec: { publishNotReadyAddresses: true },
    });
    expect(scene.run('web-1', { ips: ['10.9.0.1'], ready: false }).at()).toBe('!web-1');
  });

  test('removing the annotation deletes our slices', () => {
    const scene = sceneOf({ addresses: '10.9.0.1' }).rest().define('web', { app: 'web' });
    expect([scene.at(), scene.slices.length]).toEqual(['web-1', 1]);
  });

  test('a bad value adds nothing, and holds back none of the selected pods', () => {
    const scene = sceneOf({ fallback: 'app=sorry' }).run('web-1', { ready: false }).rest();
    expect(scene.define('web', { app: 'web', fallback: 'app in (' }).run('sorry-2').at()).toBe(
      '!web-1 +sorry-1',
    );
    expect(scene.run('web-2').at()).toBe('!web-1 web-2');
  });

  test.each(['active', 'standbys-of'])('beside a silenced %s, no addition gets traffic', (key) => {
    const scene = sceneOf({ addresses: '10.9.0.1,10.9.0.2', [key]: 'sticky' });
    expect([scene.at(), scene.warnings]).toEqual([
      'web-1',
      [expect.stringContaining(`${key} is ignored, because spec.selector`)],
    ]);
  });

  test('however changes and syncs interleave, it comes to rest with each backend listed once', () => {
    const change = fc.oneof(
      fc.record({ pod: fc.constantFrom('web-1', 'web-2', 'sorry-1'), ready: fc.boolean() }),
      fc.record({
        hasSelector: fc.boolean(),
        fallback: fc.constantFrom('app=sorry', 'service:sorry', 'service:twin;app=sorry'),
      }),
      fc.constantFrom('stock', 'sync'),
    );
    const holds = (changes) => {
      const scene = sceneOf({ fallback: 'app=sorry' })
        .define('sorry', { app: 'sorry' })
        .define('twin', { app: 'web' });
      for (const step of changes) {
        if (typeof step === 'string') scene[step]();
        else if (step.pod) scene.run(step.pod, { ready: step.ready });
        else
          scene.define('web', {
            [step.hasSelector ? 'app' : 'selector']: step.hasSelector ? 'web' : 'app=web',
            fallback: step.fallback,
          });
      }
      const ready = (app) =>
        scene.cluster.stores.pods
          .list()
          .filter((pod) => pod.ready && pod.name.startsWith(app))
          .map(({ name }) => name);
      const listed = scene.at().replaceAll('+', '').split(' ');
      expect(listed.filter((one) => !one.startsWith('!')).sort()).toEqual(
        (ready('web').length > 0 ? ready('web') : ready('sorry')).sort(),
      );
      expect(new Set(listed.map((one) => one.replace('!', ''))).size).toBe(listed.length);
    };
    fc.assert(fc.property(fc.array(change, { maxLength: 25 }), holds), { seed: 25, numRuns: 300 });
  });
});

describe('while stock lags', () => {
  const sceneOf = (ours) => new LendingScene().define('web', ours).run('web-1').run('sorry-1').rest();

  test('a fallback comes at once, and stays until stock lists a ready pod', () => {
    const scene = sceneOf({ app: 'web', fallback: 'app=sorry' });
    expect(scene.run('web-1', { ready: false }).settle().listed()).toBe('+sorry-1 web-1');
    expect(scene.stock().run('web-1').settle().listed()).toBe('!web-1 +sorry-1');
    expect(scene.stock().settle().listed()).toBe('web-1');
  });

  test('a selector that returns takes no pod out of our slices', () => {
    const scene = sceneOf({ selector: 'app=web', fallback: 'app=sorry' }).define('web', {
      app: 'web',
      fallback: 'app=sorry',
    });
    expect(scene.settle().listed()).toBe('+web-1');
    expect(scene.stock().settle().listed()).toBe('web-1');
  });

  test('the Endpoints that we wrote before the selector returned loses the additions', () => {
    const scene = sceneOf({ selector: 'app=web', addresses: '10.9.0.1' }).define('web', {
      app: 'web',
      addresses: '10.9.0.1',
    });
    expect(inEndpoints(scene.settle())).toEqual(['web-1']);
  });

  test("none of stock's objects is written", () => {
    const scene = sceneOf({ app: 'web', addresses: '10.9.0.1' }).remove('web-1').run('web-2');
    expect(scene.writes()).toEqual([]);
  });
});

test('spec-selector is a source, unless selector is set', () => {
  const scene = new LendingScene().run('web-1').run('web-2').run('api-1');
  expect(scene.define('web', { 'spec-selector': 'app=web', active: 'pod/web-2' }).at()).toBe('web-2');
  expect([
    scene.define('web', { 'spec-selector': 'app=web', selector: 'app=api' }).at(),
    scene.warnings,
  ]).toEqual(['api-1', []]);
});

test('an install that writes no slices says that it cannot add', () => {
  const scene = new LendingScene({ maintainsSlices: false }).define('web', {
    app: 'web',
    fallback: 'app=sorry',
  });
  expect([scene.writes(), scene.warnings]).toEqual([
    [],
    [expect.stringMatching(/fallback is ignored.*slices/)],
  ]);
});
