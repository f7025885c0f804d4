import { hostNode } from '../../../hack/lab/objects.ts';
import { workload } from '../manifests.ts';
import { running, slice, web } from './scene.ts';

const ports = [{ name: 'http', port: 80, targetPort: 8080 }];
const hosts = (ours, spec = { ports }) => web({ ours: { selector: null, ...ours }, spec });
const covered = web({ ours: { fallback: 'app=sorry' } });
const sorry = (options) => running('z', { labels: { app: 'sorry' }, ...options });
const published = (ready, annotations) => {
  const object = slice('endpointer.dev', undefined, { ports: [{ name: 'http', port: 8080 }] });
  object.endpoints[0].conditions = { ready, serving: ready };
  Object.assign(object.metadata, { annotations, ownerReferences: [{ kind: 'Service', name: 'web' }] });
  return object;
};

const redis = web({ ours: { active: 'redis:6379' } });
/** A slice in which pod a is active, with these results for pods a and b. */
const answering = (...results) => {
  const observed = results.map((result, n) => ({ backend: 'ab'[n], about: 'role', ...result }));
  const object = published(true, { 'endpointer.dev/observed': JSON.stringify(observed) });
  Object.assign(object.endpoints[0], {
    addresses: ['10.0.0.1'],
    targetRef: { kind: 'Pod', name: 'a', namespace: 'ns' },
    nodeName: 'node-a',
  });
  return [redis, running('a'), running('b', { ips: ['10.0.0.2'] }), object];
};
const [PRIMARY, LOCKED] = [{ outcome: 'primary' }, { outcome: 'unreachable', detail: 'wrong password' }];

export const ROUTING_CASES = [
  [
    'a primary and its replica',
    answering(PRIMARY, { outcome: 'not-primary', detail: 'is a replica' }),
    undefined,
  ],
  [
    'two primaries',
    answering(PRIMARY, PRIMARY),
    'warning several-primaries',
    /a and b claim to be the primary/,
  ],
  ['a wrong password', answering(LOCKED, LOCKED), 'warning backends-unreachable', /pod a \(wrong password\)/],
  [
    'a role in manifests',
    [redis, workload('web', { app: 'web' })],
    'note no-ready-pods',
    /no answer shows which backend/,
  ],
  [
    'a role that no controller has asked for yet',
    [redis, running('a')],
    'note no-ready-pods',
    /no answer shows/,
  ],
  [
    'a role, and no ready pod to ask',
    [redis, running('a', { ready: false })],
    'error no-ready-pods',
    /No selected pod/,
  ],
  ['a fallback that stands by', [covered, running('a'), sorry()], undefined],
  [
    'a fallback in use',
    [covered, running('a', { ready: false }), sorry()],
    'warning no-ready-pods',
    /Fallback 1 gets the traffic/,
  ],
  [
    'a fallback alone',
    [covered, sorry(), workload('web', { app: 'wep' })],
    'warning no-matching-pods',
    /Fallback 1 gets/,
  ],
  ['a fallback without pods', [covered, running('a')], 'warning fallback-unready', /none matches app=sorry/],
  [
    'a fallback without the port',
    [covered, running('a'), sorry({ ports: [] })],
    'warning fallback-unready',
    /z: it has none of the Service's ports/,
  ],
  [
    'failing open',
    [web({ ours: { 'fail-open': 'true' } }), running('a', { ready: false })],
    'warning failing-open',
    /a: failing open/,
  ],
  [
    'standbys of nothing',
    [web({ ours: { 'standbys-of': 'db' } }), running('a')],
    'error invalid-annotation',
    /there is no Service db/,
    ['error no-ready-pods'],
  ],
  [
    'a probe for pods',
    [web({ ours: { probe: 'tcp:80' } }), running('a')],
    'warning invalid-annotation',
    /applies only to/,
  ],
  ['an address', [hosts({ addresses: '10.0.0.9' })], undefined],
  ['a Node', [hosts({ nodes: 'pool' }), hostNode('one', ['10.0.0.9'])], undefined],
  [
    'an address and a named port',
    [hosts({ addresses: '10.0.0.9' }, {})],
    'error port-not-found',
    /have no named ports/,
  ],
  [
    'a name in manifests',
    [hosts({ addresses: 'db.test' })],
    'note no-ready-hosts',
    /only the controller resolves/,
  ],
  [
    'Nodes that are not in the input',
    [hosts({ nodes: 'pool' })],
    'note no-ready-hosts',
    /No Node is published for pool/,
  ],
  [
    'no matching Node',
    [hosts({ nodes: 'pool=b' }), hostNode('one', ['10.0.0.9'])],
    'error no-ready-hosts',
    /No Node matches pool=b/,
  ],
  [
    'no Ready Node',
    [hosts({ nodes: 'pool' }), hostNode('one', ['10.0.0.9'], { ready: false })],
    'error no-ready-hosts',
    /Node one: it is not Ready/,
  ],
  [
    'a name as published',
    [hosts({ addresses: 'db.test' }), published(true, { 'endpointer.dev/resolved': 'db.test=10.0.0.9' })],
    undefined,
  ],
  [
    'a name with nothing published',
    [hosts({ addresses: 'db.test,10.0.0.9' }), published(true)],
    'warning no-ready-hosts',
    /name db.test: nothing is published/,
  ],
  [
    'a failing probe',
    [hosts({ addresses: '10.0.0.9', probe: 'tcp:80' }), published(false)],
    'error no-ready-hosts',
    /only the controller probes/,
  ],
  [
    'a failing probe that fails open',
    [
      hosts({ addresses: '10.0.0.9', probe: 'tcp:80', 'fail-open': 'true' }),
      published(true, { 'endpointer.dev/failing-open': 'true' }),
    ],
    'warning failing-open',
    /address 10.0.0.9/,
  ],
  [
    'an address that was removed',
    [hosts({ addresses: '10.0.0.8' }), published(true), running('a')],
    'error stale-endpoint',
    /address 10.0.0.9 is not selected/,
    ['error not-published'],
  ],
];
