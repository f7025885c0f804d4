import { expect, test } from 'vitest';
import { TrafficEvents } from '../../src/controller/report/traffic-events.ts';
import { Scene } from '../support/scene.ts';

const UNREADY = { ready: false };
const SORRY = { labels: { app: 'sorry' } };

/** Returns what publishes the scene as one leader, and gives its Events. */
function leading(scene) {
  let traffic;
  const plan = () => (traffic ??= new TrafficEvents(scene.assess())).planned(scene.assess());
  return (meanwhile = () => undefined) => {
    plan();
    scene.sync();
    meanwhile();
    plan();
    scene.settle();
    const said = [];
    const announce = (_, type, reason, message) => said.push(`${type} ${reason}: ${message}`);
    traffic.announce({ announce, forget: () => undefined }, scene.assess().service);
    return said;
  };
}

test.each([
  [
    'b is active, in place of pod a (it is not ready): b is the oldest ready pod',
    (scene) => scene.pod('a', UNREADY),
  ],
  [
    'b is active, in place of pod a (it is gone, or no longer selected): b is the oldest ready pod',
    (scene) => scene.remove('a'),
  ],
  [
    'b is active, in place of pod a: the Service is pinned to b',
    (scene) => scene.service({ ours: { active: 'pod/b' } }),
  ],
  [
    'a is active, in place of pod a (it is gone, or no longer selected): a is the oldest ready pod',
    (scene) => scene.pod('a', { metadata: { uid: 'reborn' } }),
  ],
])('a new leader reports only what changes: %s', (message, change) => {
  const scene = new Scene({ maxEndpointsPerSlice: 1 })
    .service({ ours: { active: 'sticky' } })
    .pod('a')
    .pod('b');
  expect(leading(scene)()).toEqual(['Normal ActiveChanged: Now pod a is active: a is the oldest ready pod.']);
  expect(leading(scene)()).toEqual([]);
  change(scene);
  expect(leading(scene)()).toEqual([`Normal ActiveChanged: Now pod ${message}.`]);
});

test('a blip is named as the cause, though it is over when the change has been written', () => {
  const scene = new Scene()
    .service({ ours: { active: 'sticky' } })
    .pod('a')
    .pod('b')
    .settle();
  const publish = leading(scene.pod('a', UNREADY));
  expect(publish(() => scene.pod('a'))).toEqual([expect.stringContaining('pod a (it is not ready)')]);
});

test('a fallback and failing open are reported there and back', () => {
  const scene = new Scene()
    .service({ ours: { fallback: 'app=sorry', 'fail-open': 'true' } })
    .pod('a')
    .pod('z', SORRY);
  const publish = leading(scene);
  const after = (name, options) => (scene.pod(name, options), publish());
  expect(publish()).toEqual([]);
  expect(after('a', UNREADY)).toEqual([expect.stringMatching(/^Warning FallbackChanged: Fallback 1 gets/)]);
  expect(leading(scene)()).toEqual([]);
  expect(after('z', { ...SORRY, ...UNREADY })).toEqual([
    expect.stringMatching(/^Normal FallbackChanged: Fallback 1 gives/),
  ]);
  expect(after('a')).toEqual([
    'Normal StoppedFailingOpen: The Service no longer fails open: pod a is ready.',
  ]);
});
