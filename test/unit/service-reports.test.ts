import { expect, test } from 'vitest';
import * as objects from '../../hack/lab/objects.ts';
import { startController } from '../support/controller.ts';
import { FakeApi } from '../support/fake-api.ts';

async function setUp(ours) {
  const api = new FakeApi();
  const pod = (name, ready = true) =>
    api.put(
      objects.pod('ns', name, {
        ips: [`10.0.0.${name.charCodeAt(0)}`],
        labels: { app: name === 'z' ? 'sorry' : 'web' },
        ready,
      }),
    );
  const service = (more) => api.put(objects.service('ns', 'web', { ours: more }));
  api.put(objects.node('node-a'));
  api.put(objects.service('ns', 'plain'));
  for (const name of ['a', 'b', 'z']) pod(name);
  service(ours);
  const { controller, stop } = await startController(api, 'ns');
  const after = async (change) => (change(), api.clock.advance(2000));
  await after(() => undefined);
  const nonZero = async (name) => {
    const { values } = await controller.metrics.registry.getSingleMetric(name).get();
    return values
      .filter(({ value }) => value)
      .map(({ labels, value }) => `${Object.values(labels).join(' ')} ${value}`);
  };
  const events = () => api.objects('Event').map(({ reason, message }) => `${reason}: ${message}`);
  return { api, pod, service, after, nonZero, events, stop };
}

test('the metrics name each Service that opts in, and no other', async () => {
  const { pod, service, after, nonZero, stop } = await setUp({ fallback: 'app=sorry' });
  const both = async () => [
    ...(await nonZero('endpointer_service_backends')),
    ...(await nonZero('endpointer_service_degraded')),
  ];
  expect(await both()).toEqual(['ns web ready 2', 'ns web standby 1']);
  await after(() => ['a', 'b'].forEach((name) => pod(name, false)));
  expect(await both()).toEqual(['ns web ready 1', 'ns web unready 2', 'ns web FallbackInUse 1']);
  await after(() => service({ fallback: '?' }));
  await after(() => pod('z', false));
  expect(await nonZero('endpointer_service_degraded')).toEqual([
    'ns web InvalidAnnotation 1',
    'ns web NoReadyBackend 1',
  ]);
  await after(() => service(undefined));
  expect(await both()).toEqual([]);
  await stop();
});

test('each loss of the last ready backend is an Event and a log line', async () => {
  const { api, pod, after, events, stop } = await setUp({});
  await after(() => pod('a', false));
  expect(events()).toEqual([]);
  for (const ready of [false, true, false]) await after(() => pod('b', ready));
  const loss =
    'No backend is ready any more. Now pod a gets no traffic (it is not ready); pod b gets no traffic (it is not ready).';
  expect(events()).toEqual([
    `NoReadyBackend: ${loss}`,
    'ReadyAgain: The Service has a ready backend again.',
    `NoReadyBackend: ${loss}`,
  ]);
  expect(api.logs).toContain(`warn ${loss}`);
  await stop();
});

test('beside a selector, a fallback is announced while the last pod still terminates', async () => {
  const { api, after, events, stop } = await setUp(undefined);
  const ours = { selector: null, fallback: 'app=sorry' };
  await after(() => api.put(objects.service('ns', 'web', { ours, spec: { selector: { app: 'web' } } })));
  const terminate = (pod) =>
    api.put({ ...pod, metadata: { ...pod.metadata, deletionTimestamp: '2026-01-01T00:00:00Z' } });
  await after(() => api.objects('Pod').slice(0, 2).forEach(terminate));
  expect(events().slice(1)).toEqual([expect.stringMatching(/^FallbackChanged: Fallback 1 gets/)]);
  await stop();
});

test('a change of routing is an Event that never quotes the probe options', async () => {
  const { api, service, after, events, stop } = await setUp(undefined);
  await after(() => service({}));
  await after(() => service({}));
  await after(() => service({ selector: 'app=sorry', 'probe-options': 'password=hunter2' }));
  expect(events().filter((event) => event.startsWith('RoutingChanged'))).toEqual([
    'RoutingChanged: spec.selector is removed (it was "app=web"); endpointer.dev/selector is now "app=web".',
    'RoutingChanged: endpointer.dev/selector is now "app=sorry" (it was "app=web"); endpointer.dev/probe-options has changed.',
  ]);
  expect([...api.logs, ...events()].join()).not.toContain('hunter2');
  await stop();
});
