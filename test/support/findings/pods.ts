import { node } from '../../../hack/lab/objects.ts';
import { range } from '../../../hack/lab/process.ts';
import { HTTP, workload } from '../manifests.ts';
import { app, running, selecting, slice, web } from './scene.ts';

const crashing = {
  ready: false,
  status: { containerStatuses: [{ name: 'app', state: { waiting: { reason: 'CrashLoopBackOff' } } }] },
};
const gated = { ready: false, spec: { readinessGates: [{ conditionType: 'lb.test/ok' }] } };
const lostNode = { ...node('node-a'), status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } };

export const POD_CASES = [
  ['two Deployments', [web(), app, workload('canary', { app: 'web', track: 'canary' })], undefined],
  [
    'no selector',
    [selecting(undefined), slice('by-hand', undefined, { ports: [{ name: 'http', port: 80 }] })],
    undefined,
  ],
  ['ExternalName', [web({ spec: { type: 'ExternalName' } })], undefined],
  ['a Job alone', [web(), workload('batch', { app: 'web' }, { kind: 'Job' })], undefined],
  ['an IPv6 Service', [web({ spec: { ipFamilies: ['IPv6'] } }), app, node('node-a')], undefined],
  [
    'scaled to zero',
    [web(), workload('app', { app: 'web' }, { replicas: 0 })],
    'note no-matching-pods',
    /Deployment app is scaled to zero/,
  ],
  [
    'a typo',
    [web(), workload('app', { app: 'wbe' })],
    'error no-matching-pods',
    /Deployment app has app=wbe where the selector wants app=web/,
  ],
  [
    'one wrong value',
    [selecting({ app: 'web', tier: 'front' }), workload('app', { app: 'web', tier: 'back' })],
    'error no-matching-pods',
    /tier=back/,
  ],
  [
    'another namespace',
    [web(), workload('app', { app: 'web' }, { namespace: 'prod' })],
    'error no-matching-pods',
    /in namespace prod/,
  ],
  [
    'a run-time label',
    [selecting({ app: 'web', role: 'primary' }), app],
    'warning no-matching-pods',
    /has no label role/,
  ],
  [
    'nothing near',
    [web(), workload('db', { app: 'postgres' })],
    'warning no-matching-pods',
    /No workload .* has similar labels/,
  ],
  [
    'a wrong protocol',
    [web(), workload('app', { app: 'web' }, { ports: [{ ...HTTP[0], protocol: 'UDP' }] })],
    'error port-not-found',
    /http 8080\/UDP/,
  ],
  [
    'one pod without the port',
    [web(), running('a'), running('b', { ports: [] })],
    'warning port-not-found',
    /1 of 2 pods \(b\)/,
  ],
  [
    'an undeclared number',
    [web({ spec: { ports: [{ port: 81 }] } }), workload('app', { app: 'web' }, { ports: [] })],
    'note undeclared-port',
    /81\/TCP/,
  ],
  [
    'a migration hook',
    [web(), app, workload('migrate', { app: 'web' }, { kind: 'Job' })],
    'error selects-job',
    /Job migrate/,
  ],
  [
    'a crash',
    [web(), running('a', crashing)],
    'error no-ready-pods',
    /container app is waiting: CrashLoopBackOff/,
  ],
  ['a gate', [web(), running('a', gated)], 'error no-ready-pods', /readiness gate lb.test\/ok is not set/],
  [
    'a Lease in manifests',
    [web({ ours: { active: 'lease/lock' } }), app],
    'note no-ready-pods',
    /Lease lock/,
  ],
  [
    'a family',
    [web({ spec: { ipFamilies: ['IPv6'] } }), running('a')],
    'error ip-family-mismatch',
    /no IPv6 address/,
    ['error no-ready-pods'],
  ],
  ['a bad selector', [web({ ours: { selector: 'a in b' } })], 'error invalid-annotation', /column 6/],
  [
    'a misspelt key',
    [web({ ours: { activ: 'sticky' } }), app],
    'error invalid-annotation',
    /active: the key is misspelt as endpointer.dev\/activ\./,
    ['warning invalid-annotation'],
  ],
  [
    'an unknown key',
    [web({ ours: { weight: '1' } }), app],
    'warning invalid-annotation',
    /weight is not an annotation of endpointer\.$/,
  ],
  [
    'a left-over slice',
    [selecting(undefined), running('a'), slice('endpointslice-controller.k8s.io', 'old')],
    'error stale-endpoint',
    /10.0.0.9 \(pod old is gone\)/,
    ['error port-name-mismatch'],
  ],
  ["another manager's slice", [web(), app, slice('mesh')], 'warning foreign-slice', /by mesh/],
  [
    'a missing Node',
    [web(), running('a'), running('b', { node: 'gone' }), node('node-a')],
    'warning node-missing',
    /Node gone/,
  ],
  ['a lost Node', [web(), running('a'), lostNode], 'warning node-not-ready', /still gets traffic/],
  [
    'a wrong serviceName',
    [
      web({ spec: { clusterIP: 'None' } }),
      workload('db', { app: 'web' }, { kind: 'StatefulSet', serviceName: 'db' }),
    ],
    'warning hostname-not-published',
    /db-0/,
  ],
  [
    'no zone',
    [web({ spec: { trafficDistribution: 'PreferClose' } }), running('a'), node('node-a')],
    'warning hints-withheld',
    /without a zone/,
  ],
  ['too many', [web(), ...range(1001).map((n) => running(`p${n}`))], 'warning truncated', /1000 of 1001/],
  [
    'loopback',
    [web(), running('a'), running('b', { ips: ['127.0.0.1'] })],
    'warning unpublishable-address',
    /127.0.0.1/,
  ],
];
