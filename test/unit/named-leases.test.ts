import { expect, test } from 'vitest';
import { service } from '../../hack/lab/objects.ts';
import { range } from '../../hack/lab/process.ts';
import { Caches } from '../../src/cluster/watches/caches.ts';
import { followNamedLeases } from '../../src/cluster/watches/named-leases.ts';
import { projectService } from '../../src/model/project.ts';
import { FakeApi, refusal, refusing } from '../support/fake-api.ts';
import { Scene } from '../support/scene.ts';

function setUp() {
  const api = new FakeApi();
  const { cluster, settings } = new Scene();
  const reported = [];
  const caches = new Caches(api.connection);
  followNamedLeases(api.connection, caches, cluster.stores, settings);
  cluster.stores.leases.subscribe((_, state) =>
    reported.push(state && (state.holder ?? state.refusal ?? state.status)),
  );
  const annotate = (name, active, namespace = 'ns') => {
    cluster.stores.services.put(projectService(service(namespace, name, { ours: { active } })));
    return api.clock.advance();
  };
  const renew = (holderIdentity, name = 'lock', skewMs = 0) => {
    const spec = {
      holderIdentity,
      leaseDurationSeconds: 10,
      renewTime: new Date(api.clock.wallTime() + skewMs).toISOString(),
    };
    return api.put({ kind: 'Lease', metadata: { namespace: 'ns', name }, spec });
  };
  return { api, clock: api.clock, caches, cluster, reported, annotate, renew };
}

test('Services that name one Lease share its watch, which ends with the last of them', async () => {
  const { api, clock, reported, annotate, renew } = setUp();
  renew('a');
  await annotate('one', 'lease/lock');
  await annotate('two', 'lease/lock');
  await annotate('one', 'sticky');
  expect([api.calls, api.openWatches]).toEqual([['list Lease', 'watch Lease'], 1]);
  await annotate('two', 'lease/');
  expect([api.openWatches, clock.pending, reported]).toEqual([0, 0, ['a', undefined]]);
});

test('each change of state is reported, and no renewal', async () => {
  const { api, clock, reported, annotate, renew } = setUp();
  await annotate('web', 'lease/lock');
  for (const holder of ['a', 'a', 'a', 'b', '']) {
    renew(holder);
    await clock.advance(9000);
  }
  api.remove(renew('a'));
  expect(reported).toEqual(['missing', 'a', 'b', 'released', 'a', 'missing']);
});

test('a Lease expires on time, with no event', async () => {
  const { clock, reported, annotate, renew } = setUp();
  renew('a');
  await annotate('web', 'lease/lock');
  await clock.advance(9_999);
  expect(reported).toEqual(['a']);
  await clock.advance(2);
  expect(reported).toEqual(['a', 'unknown', 'expired']);
});

test.each([
  ['an hour fast', 3_600_000, 'held'],
  ['a minute slow', -60_000, 'overdue'],
  ['an hour slow', -3_600_000, 'expired'],
])(
  'a holder whose clock is %s holds its Lease for as long as it renews it',
  async (_, skewMs, atFirstSight) => {
    const { clock, cluster, annotate, renew } = setUp();
    const status = () => cluster.lease({ namespace: 'ns', name: 'lock' }).status;
    renew('a', 'lock', skewMs);
    await annotate('web', 'lease/lock');
    const seen = [status()];
    for (let renewals = 0; renewals < 3; renewals++) {
      await clock.advance(9_000);
      renew('a', 'lock', skewMs);
      await clock.advance(900);
      seen.push(status());
    }
    // A shared watch takes over, which is no renewal.
    await annotate('other', 'lease/other');
    await clock.advance(9_200);
    expect([...seen, status()]).toEqual([atFirstSight, 'held', 'held', 'held', 'expired']);
  },
);

test('a lagging watch is no expiry, and its old events do not undo a list', async () => {
  const { api, clock, reported, annotate, renew } = setUp();
  renew('a');
  await annotate('web', 'lease/lock');
  api.lagging = true;
  for (const holder of ['a', 'a', 'a', 'b', 'b', 'b']) {
    await clock.advance(6000);
    renew(holder);
  }
  api.lagging = false;
  api.deliver();
  await clock.advance();
  expect(reported.filter((state) => state !== 'unknown')).toEqual(['a', 'a', 'a', 'b']);
});

test('while a Lease cannot be read live, it is not called expired', async () => {
  const { api, clock, reported, annotate, renew } = setUp();
  renew('a');
  await annotate('web', 'lease/lock');
  api.fault = refusing(/peek|list/, refusal(503));
  await clock.advance(30_000);
  expect(reported).toEqual(['a', 'unknown']);
  api.fault = () => undefined;
  await clock.advance(3000);
  expect(reported).toEqual(['a', 'unknown', 'expired']);
});

test('a forbidden Lease is unknown, with the refusal, until the right is granted', async () => {
  const { api, clock, reported, annotate, renew } = setUp();
  renew('a');
  api.fault = refusing(/./, refusal(403));
  await annotate('web', 'lease/lock');
  api.fault = () => undefined;
  await clock.advance(1000);
  expect(reported).toEqual(['refused with 403', 'unknown', 'a']);
});

test('a new leader trusts no Lease until its watch has caught up, and a right that is lost shows', async () => {
  const { api, clock, caches, reported, annotate, renew } = setUp();
  renew('a');
  await annotate('web', 'lease/lock');
  api.lagging = true;
  renew('b');
  caches.catchUpWith(undefined);
  await clock.advance(1000);
  expect(reported).toEqual(['a', 'unknown', 'b']);
  api.fault = refusing(/./, refusal(403));
  api.breakWatches();
  await clock.advance(1000);
  expect(reported.at(-1)).toBe('refused with 403');
});

test('1,500 Leases of one namespace share one watch', async () => {
  const { api, cluster, annotate, renew } = setUp();
  renew('a', 'lock-1499');
  await Promise.all(range(1500).map((n) => annotate(`web-${n}`, `lease/lock-${n}`)));
  expect([api.calls, cluster.lease({ namespace: 'ns', name: 'lock-1499' }).holder]).toEqual([
    ['list Lease', 'watch Lease'],
    'a',
  ]);
});

test('Leases that may be read only by name are watched one by one, until all may be', async () => {
  const { api, clock, cluster, annotate, renew } = setUp();
  const states = () =>
    ['one', 'two']
      .map((name) => cluster.lease({ namespace: 'ns', name }))
      .map((state) => state.holder ?? state.refusal ?? state.status);
  api.fault = (_, { fieldSelector }) => {
    if (fieldSelector !== 'metadata.name=one') throw refusal(403);
  };
  renew('a', 'one');
  for (const name of ['one', 'two']) await annotate(name, `lease/${name}`);
  expect(states()).toEqual(['a', 'refused with 403']);
  api.fault = () => undefined;
  await clock.advance(5000);
  expect([states(), api.openWatches]).toEqual([['a', 'missing'], 1]);
});

test.each([1, 400])(
  '400 forbidden Leases in %d namespaces back off as a whole, and recover together',
  async (namespaces) => {
    const { api, clock, cluster, annotate } = setUp();
    const count = (test) => cluster.stores.leases.list().filter(test).length;
    api.fault = refusing(/./, refusal(403));
    await Promise.all(range(400).map((n) => annotate(`web-${n}`, `lease/lock-${n}`, `ns-${n % namespaces}`)));
    await clock.advance(10_000);
    api.calls.length = 0;
    await clock.advance(30_000);
    expect([api.calls.length <= 61, count(({ refusal }) => refusal)]).toEqual([true, 400]);
    api.fault = () => undefined;
    await clock.advance(20_000);
    expect([count(({ status }) => status === 'missing'), api.openWatches]).toEqual([400, namespaces]);
  },
);
