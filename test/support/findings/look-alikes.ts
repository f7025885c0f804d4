// Pairs of a fault and of working manifests that resemble it.
import { service } from '../../../hack/lab/objects.ts';
import { object, workload } from '../manifests.ts';
import { app, selecting, web } from './scene.ts';

const onNumber = (targetPort, options) =>
  web({ ...options, spec: { ports: [{ name: 'http', port: 80, targetPort }] } });
const declaring = (name, containerPort, labels = { app: 'web' }) =>
  workload(labels.app, labels, { ports: [{ name, containerPort }] });
const template = { metadata: { labels: { app: 'web' } }, spec: { containers: [{ name: 'app' }] } };
const headless = (name, selector) =>
  service('ns', name, { spec: { clusterIP: 'None', selector, ports: [{ name: 'http', port: 8080 }] } });
const member = (name, serviceName) =>
  workload(name, { ring: 'member', app: name }, { kind: 'StatefulSet', serviceName });
const pair = (canarySelector) => [
  selecting({ app: 'web' }),
  service('ns', 'canary', { spec: { selector: canarySelector } }),
  workload('web', { app: 'web' }),
  workload('canary', { app: 'web', track: 'canary' }),
];

export const LOOK_ALIKE_CASES = [
  [
    "two Services that share each other's pods",
    pair({ app: 'web' }),
    'warning selects-unrelated',
    /each of the two/i,
    ['warning selects-unrelated'],
  ],
  ['a Service that covers a canary', pair({ track: 'canary' }), 'note selects-unrelated', /its own name.$/],
  [
    'a fallback on another port',
    [onNumber(8080, { ours: { fallback: 'app=sorry' } }), app, declaring('http', 8081, { app: 'sorry' })],
    'warning fallback-unready',
    /declare 8081/,
  ],
  [
    'a fallback on the same port',
    [onNumber(8080, { ours: { fallback: 'app=sorry' } }), app, declaring('www', 8080, { app: 'sorry' })],
    undefined,
  ],
  [
    'the only workload has the keys',
    [selecting({ stage: 'dev', release: 'blue' }), workload('model', { stage: 'test', release: 'test' })],
    'warning no-matching-pods',
    /Deployment model has .*stage=test/,
  ],
  [
    'a label that is set at run time',
    [
      web({ spec: { selector: { 'shop.test/hook': 'on' }, ports: [{ port: 443, targetPort: 'hook' }] } }),
      declaring('hook', 9443, { app: 'manager' }),
    ],
    'note no-matching-pods',
    /Deployment manager .* alone has the port hook/,
  ],
  [
    'an operator that adds the ports',
    [web(), object('db.shop.test/v1', 'Store', 'ns', 'db', { spec: { podTemplate: template } })],
    'note port-not-found',
    /"http"/,
  ],
  [
    'a custom kind that is shaped like a Deployment',
    [web(), object('argoproj.io/v1alpha1', 'Rollout', 'ns', 'db', { spec: { selector: {}, template } })],
    'error port-not-found',
    /"http"/,
  ],
  [
    "the cluster's own DNS pods",
    [selecting({ 'k8s-app': 'kube-dns' }), app],
    'note no-matching-pods',
    /come with the cluster/,
  ],
  [
    'a spare port of a headless Service',
    [
      web({
        spec: {
          clusterIP: 'None',
          ports: ['http', 'tls'].map((name, at) => ({ name, port: 8080 + at, targetPort: name })),
        },
      }),
      app,
    ],
    'note port-not-found',
    /"tls"/,
  ],
  [
    'a Service for discovery',
    [headless('discovery', { app: 'a' }), member('a', 'x')],
    'note hostname-not-published',
    /not "discovery"/,
  ],
  [
    'only a metrics port is declared',
    [onNumber(80), declaring('http-prom', 15090)],
    'note undeclared-port',
    /15090\/TCP.$/,
  ],
  [
    'a Service for gossip',
    [headless('gossip', { ring: 'member' }), member('a', 'x'), member('b', 'y')],
    undefined,
  ],
  [
    'two headless Services for one StatefulSet',
    [headless('gossip', { ring: 'member' }), headless('r-writer', { app: 'a' }), member('a', 'writer')],
    'warning hostname-not-published',
    /not "r-writer"/,
  ],
];
