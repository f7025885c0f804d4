import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { range } from '../../hack/lab/process.ts';
import { projectEndpoints } from '../../src/model/published.ts';
import { FAILING, PASSING } from '../support/host-scene.ts';
import { LendingScene } from '../support/lending-scene.ts';

const TERMINATING = { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } };
const port = (name, targetPort, protocol = 'TCP') => ({ name, port: targetPort, targetPort, protocol });
const local = (ours) => new LendingScene().define('api', { app: 'api' }).run('api-1').define('web', ours);
const foreign = (ours, consent = 'other, ns') =>
  new LendingScene()
    .define('infra/page', { app: 'page', 'share-with': consent })
    .run('infra/page-1')
    .define('web', ours);
const PAGE = 'Pod/infra/page-1';

describe('services', () => {
  test('follows what is published, with its conditions', () => {
    const scene = local({ services: 'api' }).run('api-2', { ready: false }).run('api-3', TERMINATING);
    expect(scene.at()).toBe('!api-2 api-1 ~api-3');
    expect(scene.remove('api-1').settle().listed()).toBe('!api-2 api-1 ~api-3');
    expect(scene.at()).toBe('!api-2 ~api-3');
  });

  test('takes a hand-written Endpoints, and names each backend once', () => {
    const scene = local({ services: 'api,db,twin', selector: 'app=api' })
      .define('twin', { app: 'api' })
      .define('db');
    const subsets = [{ addresses: [{ ip: '192.0.2.1' }], ports: [{ name: 'http', port: 5432 }] }];
    scene.cluster.stores.endpoints.put(
      projectEndpoints({ metadata: { namespace: 'ns', name: 'db' }, subsets }),
    );
    expect([scene.at(), scene.warnings]).toEqual(['address/192.0.2.1 api-1', []]);
  });

  test.each([
    ['by name', [port('a', 1), port('b', 2)], [port('b', 80), port('c', 81)], ['b:2']],
    ['a single port, whatever its name', [port('a', 1)], [port('', 80)], [':1']],
    ['no other protocol', [port('a', 1, 'UDP')], [port('a', 80)], []],
    ['no guess among several', [port('a', 1), port('b', 2)], [port('', 80)], []],
  ])('ports: %s', (_, lent, own, expected) => {
    const scene = local({ services: 'api', spec: { ports: own } })
      .define('api', { app: 'api', spec: { ports: lent } })
      .rest();
    expect(scene.subsets.flatMap(({ ports }) => ports.map(({ name, port }) => `${name}:${port}`))).toEqual(
      expected,
    );
    expect(scene.warnings).toEqual(
      expected.length > 0 ? [] : [expect.stringContaining("has none of this Service's ports")],
    );
  });

  test.each(['old,web', 'web,old'])("with %s, a pod's earlier namesake does not hide it", (services) => {
    const scene = new LendingScene()
      .define('old', { app: 'web' })
      .define('web', { app: 'web' })
      .run('web-1')
      .rest();
    // Stock abandons the slices of a Service that has lost its selector.
    const [abandoned] = scene.cluster.slicesOf({ namespace: 'ns', name: 'old' });
    scene.define('old').define('both', { services });
    scene.run('web-1', { ips: ['10.0.0.9'], metadata: { uid: 'recreated' } }).stock();
    scene.cluster.stores.slices.put(abandoned);
    scene.sync();
    const [{ endpoints }] = scene.cluster.slicesOf({ namespace: 'ns', name: 'both' });
    expect(endpoints.map(({ ip }) => ip)).toEqual(['10.0.0.9']);
  });

  test('the rules apply to the pods of a Service in the same namespace', () => {
    const scene = local({ services: 'api', active: 'pod/api-2' }).run('api-2');
    expect(scene.at()).toBe('api-2');
    scene.define('web', { services: 'api', 'pod-probe': 'tcp:http' }).answer('probes', '', PASSING);
    expect(scene.answer('probes', '10.0.0.2 ', FAILING).at()).toBe('api-1');
  });

  test('a bad value keeps what its Services still publish, and adds nothing', () => {
    const scene = local({ services: 'api' }).run('api-2').rest().define('web', { services: 'api:80' });
    expect([scene.run('api-3').remove('api-1').at(), scene.warnings]).toEqual([
      'api-2',
      [expect.stringContaining('with no port')],
    ]);
  });

  test('an address that it has borrowed does not become one of `addresses`', () => {
    const scene = local({ services: 'out', addresses: '10.9.0.1' })
      .define('out', { addresses: '10.9.0.2' })
      .rest();
    expect(scene.define('web', { addresses: '10.9.0.1,' }).at()).toBe('address/10.9.0.1');
  });
});

describe('another namespace', () => {
  test.each(['ns', '*', ' a , ns ', 'Bad!,ns'])('consents with %j', (consent) => {
    expect(foreign({ services: 'infra/page' }, consent).at()).toBe(PAGE);
  });

  test('its addresses leave when it stops, and the refusal equals that for a missing Service', () => {
    const scene = foreign({ services: 'infra/page' })
      .rest()
      .define('infra/page', { app: 'page', 'share-with': 'other' });
    const refused = [scene.at(), scene.warnings];
    scene.cluster.stores.services.delete({ namespace: 'infra', name: 'page' });
    expect([scene.at(), scene.warnings]).toEqual(refused);
    expect(refused).toEqual(['', [expect.stringContaining('share-with does not list ns')]]);
  });

  test('they leave under a bad value too', () => {
    const scene = foreign({ services: 'infra/page' }).rest().define('web', { services: '?' });
    expect(scene.at()).toBe(PAGE);
    expect(scene.define('infra/page', { app: 'page' }).at()).toBe('');
  });

  test('a pod there is not taken for a local one of the same name', () => {
    expect(foreign({ services: 'infra/page', selector: 'app=page' }).run('page-1').at()).toBe(
      `${PAGE} page-1`,
    );
  });

  test('nor is one that a hand-written Endpoints names without a namespace', () => {
    const scene = foreign({ services: 'infra/db' }).define('infra/db', { 'share-with': '*' }).run('db-1');
    const addresses = [{ ip: '192.0.2.1', targetRef: { kind: 'Pod', name: 'db-1' } }];
    const subsets = [{ addresses, ports: [{ name: 'http', port: 5432 }] }];
    scene.cluster.stores.endpoints.put(
      projectEndpoints({ metadata: { namespace: 'infra', name: 'db' }, subsets }),
    );
    expect(scene.at()).toBe('Pod/infra/db-1');
  });

  test('consent is not passed along a chain', () => {
    const scene = foreign({ services: 'other/relay' }, 'other').define('other/relay', {
      services: 'infra/page',
      'share-with': '*',
    });
    expect([scene.at('other/relay'), scene.at(), scene.warnings]).toEqual([
      PAGE,
      '',
      [expect.stringContaining('does not share')],
    ]);
    expect(scene.define('infra/page', { app: 'page', 'share-with': 'other,ns' }).at()).toBe(PAGE);
  });

  test.each([
    ['ready-containers', 'app'],
    ['network', 'a/b'],
    ['pod-probe', 'tcp:8080'],
    ['active', 'pod/page-1'],
    ['active', 'lease/lock'],
  ])('%s: %s needs the pod, and so is a bad value', (key, value) => {
    const scene = foreign({ services: 'infra/page', [key]: value });
    scene.settings.allowedNetworks = 'any';
    expect([scene.at(), scene.warnings]).toEqual([
      '',
      expect.arrayContaining([expect.stringContaining(`${key}: it needs the pods themselves`)]),
    ]);
  });

  test('only a port that it publishes is probed, and a pod that fails is not listed', () => {
    const scene = foreign({ services: 'infra/page', probe: 'tcp:22' });
    expect([scene.at(), scene.assess().queries.probes]).toEqual(['', []]);
    expect(
      scene.define('web', { services: 'infra/page', probe: 'tcp:8080' }).answer('probes', '', PASSING).at(),
    ).toBe(PAGE);
  });

  test.each(['services', 'published'])('while its %s are unread, what is published stays', (unread) => {
    const scene = foreign({ services: 'infra/page' }).rest();
    scene.cluster.hasRead = (what, namespace) => what !== unread || namespace !== 'infra';
    expect([scene.run('infra/page-2').at(), scene.warnings]).toEqual([PAGE, []]);
  });
});

describe('fallback: service', () => {
  test('reads fall back to the primary, and leave it again', () => {
    const scene = new LendingScene()
      .run('db-1')
      .run('db-2')
      .define('writes', { selector: 'app=db', active: 'pod/db-1' });
    scene.define('web', { selector: 'app=db', 'standbys-of': 'writes', fallback: 'service:writes' });
    expect([scene.at(), scene.warnings]).toEqual(['db-2', []]);
    expect(scene.run('db-2', { ready: false }).at()).toBe('!db-2 db-1');
    expect(scene.run('db-2').at()).toBe('db-2');
  });

  test('a missing one stops neither the next fallback nor a new pod', () => {
    const scene = foreign({ selector: 'app=web', fallback: 'service:gone; service:infra/page' });
    expect([scene.at(), scene.warnings]).toEqual([
      PAGE,
      [expect.stringContaining('there is no Service gone')],
    ]);
    expect(scene.run('web-1').at()).toBe('web-1');
  });

  test('under a bad value it keeps the traffic until a listed pod is ready', () => {
    const scene = foreign({ selector: 'app=web', fallback: 'service:infra/page' })
      .run('web-1', { ready: false })
      .rest();
    expect(scene.define('web', { selector: 'app=web', fallback: 'service:' }).at()).toBe(`!web-1 ${PAGE}`);
    expect(scene.run('web-1').at()).toBe('web-1');
  });

  test.each([
    ['10.0.0.5', 'addresses: 10.0.0.5,'],
    ['fd00::1', 'addresses: fd00::1,'],
    ['sorry.example.com:8080', 'addresses: sorry.example.com,'],
    ['https://sorry.example.com/page', 'addresses: sorry.example.com,'],
    ['svc/page', 'write service:page'],
    ['page.infra.svc.cluster.local', 'write service:infra/page'],
  ])('%s gets a remedy', (fallback, remedy) => {
    expect(local({ selector: 'app=web', fallback }).warnings).toEqual([expect.stringContaining(remedy)]);
  });

  test('a label key with dots still works', () => {
    const scene = local({ selector: 'app=web', fallback: 'example.com' }).run('sorry-1', {
      labels: { 'example.com': '' },
    });
    expect([scene.at(), scene.warnings]).toEqual(['sorry-1', []]);
  });
});

describe('chains', () => {
  test('a cycle is a bad value, and keeps no dead address alive', () => {
    const scene = local({ services: 'other' })
      .define('other', { services: 'api' })
      .rest()
      .define('other', { services: 'api,web' });
    expect([scene.at(), scene.warnings]).toEqual([
      'api-1',
      [expect.stringContaining('it makes a cycle: web, other, web')],
    ]);
    expect([scene.remove('api-1').at(), scene.listed('other')]).toEqual(['', '']);
  });

  test.each([
    [8, 'api-1'],
    [9, ''],
  ])('a chain of %i Services yields %j', (length, expected) => {
    const names = ['web', ...range(length - 2).map((n) => `link-${n}`), 'api'];
    const scene = local({});
    for (const [index, name] of names.slice(0, -1).entries())
      scene.define(name, { services: names[index + 1] });
    expect([scene.at(), scene.warnings.length]).toEqual([expected, expected ? 0 : 1]);
  });

  test('in any graph, an address is listed only where its pod is alive and its namespace consents', () => {
    const keys = ['a/x', 'a/y', 'b/x', 'c/x'];
    const definition = fc.record({
      key: fc.constantFrom(...keys),
      services: fc.subarray([...keys, 'c/origin'], { minLength: 1 }).map(String),
      'share-with': fc.constantFrom('*', 'a', 'b'),
    });
    const origin = fc.record({ consent: fc.constantFrom('*', 'a', 'b', 'none'), isAlive: fc.boolean() });
    const holds = (steps) => {
      const scene = new LendingScene();
      let state = { consent: '*', isAlive: true };
      for (const { key, ...step } of [state, ...steps]) {
        if (key) scene.define(key, step);
        else
          scene
            .define('c/origin', { app: 'page', 'share-with': (state = step).consent })
            .run('c/page-1', { ready: step.isAlive });
        scene.rest();
        for (const one of keys.filter((one) => /(^| )(Pod|page)/.test(scene.listed(one))))
          expect([state.isAlive, one[0] === 'c' || ['*', one[0]].includes(state.consent)]).toEqual([
            true,
            true,
          ]);
      }
    };
    fc.assert(fc.property(fc.array(fc.oneof(definition, definition, origin), { maxLength: 14 }), holds), {
      seed: 25,
      numRuns: 300,
    });
  });
});
