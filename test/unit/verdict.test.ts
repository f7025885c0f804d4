import { describe, expect, test } from 'vitest';
import { driftOf } from '../../src/plan/drift.ts';
import { Scene, WEB } from '../support/scene.ts';

const terminating = { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } };
const ANYWAY = { publishNotReadyAddresses: true };

test.each([
  ['ready', {}, {}, 'ready', [], 'ready', 'ready'],
  ['unready', { ready: false }, {}, 'unready', ['unhealthy'], 'unready', 'unready'],
  ['unready, published anyway', { ready: false }, ANYWAY, 'ready', ['unhealthy'], 'ready', 'ready'],
  ['terminating', terminating, {}, 'serving', ['terminating'], 'serving', undefined],
  ['terminating, published anyway', terminating, ANYWAY, 'ready', ['terminating'], 'ready', 'ready'],
  ['finished', { status: { phase: 'Failed' } }, ANYWAY, 'left-out', ['finished'], undefined, undefined],
  ['without an IP', { ips: [] }, {}, 'left-out', ['no-pod-ip'], undefined, undefined],
  ['on loopback', { ips: ['127.0.0.1'] }, {}, 'left-out', ['ip-unpublishable'], undefined, undefined],
  ['without its Node', { node: 'gone' }, {}, 'left-out', ['node-missing'], undefined, 'ready'],
  ['without the port', { ports: [] }, {}, 'left-out', ['no-ports'], 'ready', undefined],
])('a pod that is %s', (_, pod, spec, ...expected) => {
  const scene = new Scene().service({ spec }).pod('a', pod).settle();
  const [{ state, reasons }] = scene.assess().verdicts;
  const [[endpoint], [subset]] = [scene.endpoints, scene.subsets];
  const inSlices = endpoint && (endpoint.ready ? 'ready' : endpoint.serving ? 'serving' : 'unready');
  const inEndpoints = subset && (subset.ready.length > 0 ? 'ready' : 'unready');
  expect([state, reasons.map(({ code }) => code), inSlices, inEndpoints]).toEqual(expected);
});

describe('drift', () => {
  const relabelled = (scene) => scene.service({ ours: {}, metadata: { labels: { team: 'x' } } });
  const withoutSlices = (scene) => (scene.cluster.stores.slices.replace([]), scene);
  const deleted = (scene) => (scene.cluster.stores.services.delete(WEB), scene);
  const withoutNodes = (scene) => {
    scene.cluster.stores.nodes.replace([]);
    scene.cluster.knowsNodes = false;
    return scene;
  };
  test.each([
    ['nothing has changed', (scene) => scene, []],
    ['only labels differ', relabelled, []],
    ['zones are published, and Nodes are unknown', withoutNodes, []],
    ['a zone differs', (scene) => scene.node('node-a', 'b'), ['update EndpointSlice a']],
    ['a pod has gone', (scene) => scene.remove('a'), ['remove EndpointSlice a', 'remove Endpoints a']],
    [
      'an empty slice is missing',
      (scene) => withoutSlices(scene.remove('a').settle()),
      ['add EndpointSlice '],
    ],
    ['objects are left behind', deleted, ['remove EndpointSlice a', 'remove Endpoints a']],
    [
      'empty ones are',
      (scene) => deleted(scene.remove('a').settle()),
      ['remove EndpointSlice ', 'remove Endpoints '],
    ],
  ])('when %s', (_, change, expected) => {
    const scene = change(new Scene().service({ ours: {} }).pod('a').settle());
    const drift = () =>
      driftOf(scene.assess()).map(({ action, kind, backend }) => `${action} ${kind} ${backend}`);
    expect(drift()).toEqual(expected);
    scene.settle();
    expect(drift()).toEqual([]);
  });

  test('a kind that is not maintained has none', () => {
    const scene = new Scene({ maintainsEndpoints: false }).service().pod('a');
    expect(driftOf(scene.assess()).map(({ kind }) => kind)).toEqual(['EndpointSlice']);
  });
});
