import { expect, test } from 'vitest';
import { range } from '../../hack/lab/process.ts';
import { SERVICES } from '../../src/cluster/resources.ts';
import { EventBacklog } from '../../src/kube/event-backlog.ts';
import { EventRecorder } from '../../src/kube/events.ts';
import { FakeApi } from '../support/fake-api.ts';

test.each([
  ['one namespace', () => 'big', 1000],
  ['three namespaces', (n) => `big-${n % 3}`, 2000],
  ['namespaces that come and go', (n) => `passing-${n}`, 2000],
])('the backlog of %s is bounded, and leaves room for another', (_, namespaceOf, most) => {
  const backlog = new EventBacklog();
  const dropped = range(5000).filter((n) => backlog.add(namespaceOf(n), 'flood'));
  expect([backlog.size, dropped.length]).toEqual([most, 5000 - most]);
  expect(backlog.add('quiet', 'news')).not.toBe('news');
  expect(range(backlog.size).map(() => backlog.take())).toContain('news');
  expect([backlog.size, backlog.take()]).toEqual([0, undefined]);
});

test('namespaces take turns, and the Events of a deleted Service are dropped without using a turn', async () => {
  const api = new FakeApi();
  const deleted = new Set();
  const recorder = new EventRecorder(api.connection, SERVICES, {
    exists: ({ namespace }) => !deleted.has(namespace),
  });
  const warn = (namespace, n) =>
    recorder.warn({ namespace, name: `s${n}`, uid: namespace + n }, 'Reason', 'text');
  const sent = (namespace) =>
    api.objects('Event').filter(({ metadata }) => metadata.namespace === namespace).length;
  for (const n of range(500)) warn('passing', n);
  await api.clock.advance();
  warn('quiet', 0);
  await api.clock.advance(400);
  expect([sent('passing'), sent('quiet')]).toEqual([26, 1]);
  deleted.add('passing');
  await api.clock.advance(1000);
  expect([sent('passing'), api.clock.pending]).toEqual([26, 0]);
});

test('nothing is remembered of a Service that is deleted, or replaced under the same name', async () => {
  const api = new FakeApi();
  const recorder = new EventRecorder(api.connection, SERVICES, { exists: () => true });
  const sentAfterWarning = async (uid) => {
    recorder.warn({ namespace: 'ns', name: 'web', uid }, 'Reason', 'text');
    await api.clock.advance();
    return api.objects('Event').length;
  };
  expect([await sentAfterWarning('a'), await sentAfterWarning('a')]).toEqual([1, 1]);
  expect(await sentAfterWarning('b')).toBe(2);
  recorder.deleted('ns/web');
  expect(await sentAfterWarning('b')).toBe(3);
});
