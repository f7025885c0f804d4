import { expect, test } from 'vitest';
import { range } from '../../hack/lab/process.ts';
import { politeThrottle } from '../../src/kube/client/throttle.ts';
import { ApiError } from '../../src/kube/errors.ts';
import { sleep } from '../../src/runtime/clock.ts';
import { FakeClock } from '../support/fake-clock.ts';

test.each([
  [429, 3, 0, range(11).map((n) => n * 3000)],
  [429, 0, 0, range(11).map((n) => n * 1000)],
  [429, 3, 7000, [0, 3000, 6000]],
  [503, 30, 0, range(11).map((n) => n * 30_000)],
  [503, 0, 0, [0]],
  [403, 3, 0, [0]],
])(
  'a lasting %i with Retry-After %i and a deadline of %i ms',
  async (code, seconds, deadlineMs, expected) => {
    const [clock, times] = [new FakeClock(), []];
    const request = () => (times.push(clock.now()), Promise.reject(new ApiError({ code }, seconds)));
    const outcome = politeThrottle(clock, deadlineMs)(request, undefined).catch((error) => error.code);
    await clock.advance(600_000);
    expect([await outcome, times]).toEqual([code, expected]);
  },
);

test('at most eight requests are in flight', async () => {
  const clock = new FakeClock();
  const throttle = politeThrottle(clock);
  const started = range(20).map(() =>
    throttle(async () => [clock.now(), await sleep(clock, 10)][0], undefined),
  );
  await clock.advance(100);
  expect(await Promise.all(started)).toEqual(range(20).map((n) => Math.floor(n / 8) * 10));
});
