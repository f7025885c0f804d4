import { service } from '../../../hack/lab/objects.ts';
import { workload } from '../manifests.ts';
import { app, running, web } from './scene.ts';

const beside = (ours) => web({ ours: { selector: null, ...ours }, spec: { selector: { app: 'web' } } });
const borrowing = (services, spec) => web({ ours: { selector: null, services }, spec });
const page = (namespace = 'ns', ours = undefined) =>
  service(namespace, 'page', {
    ours: ours && { selector: null, ...ours },
    spec: { selector: { app: 'page' } },
  });
const pagePod = (options) => running('p', { ips: ['10.0.0.7'], labels: { app: 'page' }, ...options });
const abroad = (object) => ({ ...object, metadata: { ...object.metadata, namespace: 'infra' } });
const TWO_PORTS = { ports: ['http', 'admin'].map((name, index) => ({ name, port: 80 + index })) };

export const BORROWING_CASES = [
  [
    'a fallback Service beside a selector',
    [beside({ fallback: 'service:page' }), running('a'), page(), pagePod()],
    undefined,
  ],
  [
    'a fallback Service in use',
    [beside({ fallback: 'service:page' }), running('a', { ready: false }), page(), pagePod()],
    'warning no-ready-pods',
    /Fallback 1 gets the traffic/,
  ],
  [
    'a Service that follows a workload of the same manifests',
    [borrowing('page'), page(), workload('page', { app: 'page' })],
    undefined,
  ],
  [
    'a Service that another namespace shares',
    [borrowing('infra/page'), page('infra', { 'share-with': 'ns' }), abroad(pagePod())],
    undefined,
  ],
  [
    'a Service that another namespace does not share',
    [borrowing('infra/page'), page('infra'), abroad(pagePod())],
    'error invalid-annotation',
    /does not exist, or its share-with does not list ns/,
  ],
  [
    'a named Service that is not in the input',
    [borrowing('infra/page')],
    'note invalid-annotation',
    /infra\/page does not exist/,
  ],
  [
    'a named Service without a ready pod',
    [borrowing('page'), page(), pagePod({ ready: false })],
    'error no-ready-hosts',
    /No backend of the named Services is ready\. p: as published for Service page/,
    ['error no-ready-pods'],
  ],
  [
    'a port that the named Service lacks',
    [borrowing('page', TWO_PORTS), page(), pagePod()],
    'warning port-not-found',
    /publishes a TCP port named "admin"/,
  ],
  [
    'a fallback that looks like a host',
    [beside({ fallback: 'sorry.example.com' }), app],
    'error invalid-annotation',
    /create a Service with endpointer.dev\/addresses: sorry.example.com/,
  ],
];
