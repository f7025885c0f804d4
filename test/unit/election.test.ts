import { describe, expect, test } from 'vitest';
import { Elector } from '../../src/kube/elector.ts';
import { leaseLock } from '../../src/kube/lease-lock.ts';
import { FakeApi, refusal, refusing } from '../support/fake-api.ts';

const LEASE = { namespace: 'ns', name: 'lock' };
const TIMINGS = { leaseDurationMs: 15_000, renewDeadlineMs: 10_000, retryPeriodMs: 2_000 };

function setUp() {
  const api = new FakeApi();
  const stop = new AbortController();
  const candidate = (identity, { isFit = () => true, lock = leaseLock(api, LEASE, 1000) } = {}) => {
    const self = {
      elector: new Elector(lock, { identity, ...TIMINGS }, api),
      term: undefined,
      since: undefined,
    };
    self.campaign = self.elector
      .campaign(isFit, stop.signal)
      .then((term) => Object.assign(self, { term, since: api.clock.now() }));
    return self;
  };
  const heldBy = (holderIdentity, spec) =>
    api.put({
      kind: 'Lease',
      metadata: { ...LEASE, labels: { kept: 'yes' } },
      spec: { holderIdentity, leaseDurationSeconds: 15, ...spec },
    });
  return { api, clock: api.clock, stop, candidate, heldBy, lease: () => api.objects('Lease')[0] };
}

describe('the elector', () => {
  test('of two that start together one leads, and keeps the Lease by renewing it', async () => {
    const { clock, candidate, lease } = setUp();
    const [a, b] = [candidate('a'), candidate('b')];
    await clock.advance(120_000);
    expect([a.term.isValid(), a.term.hasPredecessor, b.term, lease().spec.holderIdentity]).toEqual([
      true,
      false,
      undefined,
      'a',
    ]);
  });

  test.each([
    ['long ago', '2001-01-01T00:00:00.000000Z'],
    ['in the future', '2999-01-01T00:00:00.000000Z'],
  ])('a holder that last renewed %s is waited for by our own clock', async (_, renewTime) => {
    const { clock, candidate, heldBy, lease } = setUp();
    heldBy('gone', { renewTime, leaseTransitions: 4 });
    const standby = candidate('b');
    await clock.advance(20_000);
    expect([standby.since, standby.term.hasPredecessor]).toEqual([15_000, true]);
    expect(lease()).toMatchObject({ metadata: { labels: { kept: 'yes' } }, spec: { leaseTransitions: 5 } });
  });

  test('a leader that cannot renew stops before the standby starts', async () => {
    const { api, clock, candidate } = setUp();
    const real = leaseLock(api, LEASE, 1000);
    const write = (...args) => (clock.now() > 5000 ? Promise.reject(refusal(503)) : real.write(...args));
    const [a, b] = [candidate('a', { lock: { ...real, write } }), candidate('b')];
    await clock.advance(13_999);
    expect(a.term.isValid()).toBe(true);
    await clock.advance(1);
    expect([a.term.isValid(), a.term.lost.aborted, b.term]).toEqual([false, true, undefined]);
    await clock.advance(10_000);
    expect(b.since).toBeGreaterThanOrEqual(19_000);
  });

  test('a renewal whose reply is lost does not end the term', async () => {
    const { api, clock, candidate } = setUp();
    const real = leaseLock(api, LEASE, 1000);
    const write = async (...args) => {
      const stored = await real.write(...args);
      if (clock.now() === 2000) throw refusal(504);
      return stored;
    };
    const a = candidate('a', { lock: { ...real, write } });
    await clock.advance(60_000);
    expect([a.term.isValid(), api.logs]).toEqual([true, ['warn cannot renew the Lease']]);
  });

  test("a leader that finds another's name on the Lease stops at once, and does not release it", async () => {
    const { clock, candidate, heldBy, lease } = setUp();
    const a = candidate('a');
    await clock.advance();
    heldBy('usurper');
    await clock.advance(2000);
    await a.term.release();
    expect([a.term.lost.aborted, lease().spec.holderIdentity]).toEqual([true, 'usurper']);
  });

  test('a released Lease is taken as soon as the standby is woken', async () => {
    const { clock, candidate } = setUp();
    const [a, b] = [candidate('a'), candidate('b')];
    await clock.advance(2500);
    await a.term.release();
    b.elector.wake();
    await clock.advance();
    expect(b.since).toBe(2500);
  });

  test('a hand-over reaches the next leader, and only that one', async () => {
    const { api, clock, candidate, lease } = setUp();
    const [a, b] = [candidate('a'), candidate('b')];
    await clock.advance(2500);
    await a.term.release('from a');
    const { metadata } = lease();
    await clock.advance(2000);
    expect([b.term.handOver, lease().metadata.annotations]).toEqual(['from a', {}]);

    // A release that does not know the annotation leaves it on the Lease.
    await b.term.release('from b');
    api.put({ ...lease(), metadata });
    const c = candidate('c');
    await clock.advance();
    expect([c.term.hasPredecessor, c.term.handOver]).toEqual([true, undefined]);
  });

  test('deleting the Lease does not shorten the wait for its holder', async () => {
    const { api, clock, candidate, heldBy } = setUp();
    const lease = heldBy('other');
    const b = candidate('b');
    await clock.advance(1000);
    api.remove(lease);
    await clock.advance(20_000);
    expect(b.since).toBe(15_000);
  });

  test('an unfit candidate takes nothing, and stopping ends its campaign', async () => {
    const { clock, stop, candidate, lease } = setUp();
    const a = candidate('a', { isFit: () => false });
    await clock.advance(60_000);
    stop.abort();
    await a.campaign;
    expect([a.term, lease(), clock.pending]).toEqual([undefined, undefined, 0]);
  });

  test('missing rights are fatal at the first attempt, and only then', async () => {
    const { api, clock, candidate, heldBy } = setUp();
    heldBy('other');
    const patient = candidate('a');
    await clock.advance();
    api.fault = refusing(/./, refusal(403));
    await expect(candidate('b').campaign).rejects.toThrow('403');
    await clock.advance(30_000);
    api.fault = () => undefined;
    await clock.advance(2000);
    expect(patient.term.isValid()).toBe(true);
  });
});
