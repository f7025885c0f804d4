import { expect, test } from 'vitest';
import { service } from '../../hack/lab/objects.ts';
import { Caches } from '../../src/cluster/caches.ts';
import { followNamedLeases } from '../../src/cluster/named-leases.ts';
import { projectService } from '../../src/model/project.ts';
import { FakeApi, refusal, refusing } from '../support/fake-api.ts';
import { Scene } from '../support/scene.ts';

function setUp() {
  const api = new FakeApi();
  const { cluster, settings } = new Scene();
  const reported = [];
  followNamedLeases(api.connection, new Caches(api.connection), cluster.stores, settings);
  cluster.stores.leases.subscribe((_, state) =>
    reported.push(state && (state.holder ?? state.refusal ?? state.status)),
  );
  const annotate = (name, active) => {
    cluster.stores.services.put(projectService(service('ns', name, { ours: { active } })));
    return api.clock.advance();
  };
  const renew = (holderIdentity) => {
    const spec = {
      holderIdentity,
      leaseDurationSeconds: 10,
      renewTime: new Date(api.clock.wallTime()).toISOString(),
    };
    return api.put({ kind: 'Lease', metadata: { namespace: 'ns', name: 'lock' }, spec });
  };
  return { api, clock: api.clock, reported, annotate, renew };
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
  expect(reported).toEqual(['a', 'expired']);
});

test('a lagging watch is no expiry, and its old events do not undo a live read', async () => {
  const { api, clock, reported, annotate, renew } = setUp();
  renew('a');
  await annotate('web', 'lease/lock');
  api.lagging = true;
  for (const holder of ['a', 'a', 'b', 'b']) {
    await clock.advance(6000);
    renew(holder);
  }
  api.lagging = false;
  api.deliver();
  await clock.advance();
  expect(reported).toEqual(['a', 'b']);
});

test('while a Lease cannot be read live, it is not called expired', async () => {
  const { api, clock, reported, annotate, renew } = setUp();
  renew('a');
  await annotate('web', 'lease/lock');
  api.fault = refusing(/get/, refusal(503));
  await clock.advance(30_000);
  expect(reported).toEqual(['a']);
  api.fault = () => undefined;
  await clock.advance(1000);
  expect(reported).toEqual(['a', 'expired']);
});

test('a forbidden Lease is unknown, with the refusal, until the right is granted', async () => {
  const { api, clock, reported, annotate, renew } = setUp();
  renew('a');
  api.fault = refusing(/./, refusal(403));
  await annotate('web', 'lease/lock');
  api.fault = () => undefined;
  await clock.advance(1000);
  expect(reported).toEqual(['refused with 403', 'a']);
});
