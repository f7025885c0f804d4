// What depends on the sort of input: a dump of a cluster, or manifests that have not been applied.
import { node, service } from '../../../hack/lab/objects.ts';
import { endpoints, object, workload } from '../manifests.ts';
import { app, running, slice, web } from './scene.ts';

const dumped = (status) => ({
  ...workload('app', { app: 'web' }, { replicas: 2, metadata: { uid: '1' } }),
  status,
});
const failure = { type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate', message: 'over quota' };
const PORT = { name: 'http', port: 8080 };
const target = { kind: 'Pod', name: 'a', uid: 'a' };
const rightSlice = slice('endpointslice-controller.k8s.io', 'a', {
  ports: [PORT],
  endpoints: [{ addresses: ['10.0.0.1'], targetRef: target }],
});
const stuck = (field) =>
  object('v1', 'Endpoints', 'ns', 'web', {
    subsets: [{ [field]: [{ ip: '10.0.0.1', targetRef: target }], ports: [PORT] }],
  });
const byHand = (metadata) => endpoints('ns', 'web', { ip: '198.51.100.1' }, PORT, metadata);
const lastApplied = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(byHand()) };
const named = (name, spec) => [service('ns', name, { spec }), app];
const REFUSED = 'error apply-refused';

export const INPUT_CASES = [
  [
    'a dumped workload that cannot create pods',
    [web(), dumped({ conditions: [failure] })],
    'error no-matching-pods',
    /over quota/,
  ],
  [
    'a dumped workload that nothing has started',
    [web(), dumped({})],
    'error no-matching-pods',
    /has no pods/,
  ],
  [
    'a dumped workload without a ready pod',
    [web(), dumped({ replicas: 2 })],
    'error no-ready-pods',
    /counts it as not ready/,
  ],
  ['a dumped workload with a ready pod', [web(), dumped({ replicas: 2, readyReplicas: 1 })], undefined],
  ['a generated manifest with an empty status', [web(), { ...app, status: { replicas: 0 } }], undefined],
  ['both kinds right', [web(), running('a'), rightSlice, stuck('addresses')], undefined],
  [
    'Endpoints that are stuck unready',
    [web(), running('a'), rightSlice, stuck('notReadyAddresses')],
    'error not-published',
    /No Endpoints lists pod a.*slices are right/,
  ],
  [
    'Endpoints that are stuck ready',
    [web(), running('a', { ready: false }), { ...rightSlice, endpoints: [] }, stuck('addresses')],
    'error stale-endpoint',
    /Endpoints web lists 10.0.0.1/,
    ['error no-ready-pods'],
  ],
  [
    'a slice that keeps the pod of a deleted Node',
    [web(), running('a', { node: 'gone' }), rightSlice, node('node-a')],
    'error stale-endpoint',
    /Node gone does not exist/,
    ['warning node-missing', 'error no-ready-pods'],
  ],
  [
    'hand-written Endpoints beside a selector',
    [web(), app, byHand()],
    'error endpoints-overwritten',
    /198.51.100.1/,
  ],
  [
    'hand-written Endpoints that have been overwritten',
    [
      web(),
      running('a'),
      {
        ...stuck('addresses'),
        metadata: { namespace: 'ns', name: 'web', uid: '1', annotations: lastApplied },
      },
    ],
    'warning endpoints-overwritten',
    /198.51.100.1/,
  ],
  [
    'Endpoints by a distribution whose controller has another name',
    [
      web(),
      running('a'),
      {
        ...stuck('addresses'),
        metadata: {
          namespace: 'ns',
          name: 'web',
          managedFields: [{ manager: 'kubelite', fieldsV1: { 'f:subsets': {} } }],
        },
      },
      rightSlice,
    ],
    undefined,
  ],
  [
    'two addresses in one endpoint',
    [
      web({ spec: { selector: undefined } }),
      slice('staff', '', { ports: [PORT], endpoints: [{ addresses: ['10.0.0.1', '10.0.0.2'] }] }),
    ],
    'warning extra-address',
    /10.0.0.2 gets no traffic/,
  ],
  ...['Web', 'web.shop', 'web_1', 'w'.repeat(64)].map((name) => [
    `a Service named ${name}`,
    named(name),
    REFUSED,
    /its name is/,
  ]),
  ['a Service whose name begins with a digit', named('3d'), 'warning apply-refused', /feature gate/],
  ['a name that Flux fills in', named('${APP}'), undefined],
  [
    'two ports without names',
    named('web', { ports: [80, 81].map((port) => ({ port, targetPort: 8080 })) }),
    REFUSED,
    /each needs a name/,
  ],
  [
    'a port name that is too long',
    [
      web(),
      workload(
        'app',
        { app: 'web' },
        {
          ports: [
            { name: 'http', containerPort: 8080 },
            { name: 'prometheus-metrics', containerPort: 9090 },
          ],
        },
      ),
    ],
    REFUSED,
    /Deployment ns\/app.*"prometheus-metrics", but may have at most 15/,
  ],
  [
    'a label with a plus sign',
    [web({ metadata: { labels: { version: '1+a' } } }), app],
    REFUSED,
    /version in its labels/,
  ],
];
