// Inputs for `explain`, each with a finding that it must give, or with none at all.
import { node, pod, service } from '../../hack/lab/objects.ts';
import { range } from '../../hack/lab/process.ts';
import {
  apiService,
  definition,
  endpoints,
  grant,
  HTTP,
  ignoring,
  ingress,
  monitor,
  object,
  policy,
  route,
  webhook,
  workload,
} from './manifests.ts';

export const web = (options) => service('ns', 'web', options);
const selecting = (selector) => web({ spec: { selector } });
export const running = (name, options) => pod('ns', name, { ips: ['10.0.0.1'], ...options });

function slice(manager, podName, fields) {
  const labels = { 'kubernetes.io/service-name': 'web', 'endpointslice.kubernetes.io/managed-by': manager };
  const endpoints = [{ addresses: ['10.0.0.9'], targetRef: podName && { kind: 'Pod', name: podName } }];
  return {
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { namespace: 'ns', name: 'web-x', labels },
    endpoints,
    ...fields,
  };
}

export const app = workload('app', { app: 'web' });
const crashing = {
  ready: false,
  status: { containerStatuses: [{ name: 'app', state: { waiting: { reason: 'CrashLoopBackOff' } } }] },
};
const gated = { ready: false, spec: { readinessGates: [{ conditionType: 'lb.test/ok' }] } };
const lostNode = { ...node('node-a'), status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } };

const POD_CASES = [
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
    /Nothing .* comes near/,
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
  ],
  ['a bad selector', [web({ ours: { selector: 'a in b' } })], 'error invalid-annotation', /column 6/],
  [
    'a misspelt key',
    [web({ ours: { activ: 'sticky' } }), app],
    'warning invalid-annotation',
    /Did you mean endpointer.dev\/active/,
  ],
  [
    'a left-over slice',
    [selecting(undefined), running('a'), slice('endpointslice-controller.k8s.io', 'old')],
    'error stale-endpoint',
    /10.0.0.9 \(pod old is gone\)/,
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

const namesake = (labels, options) => workload('web', labels, options);
const numeric = (targetPort, spec) =>
  web({ spec: { ports: [{ name: 'http', port: 80, targetPort }], ...spec } });
const twoPorts = web({
  spec: {
    ports: [
      { name: 'http', port: 80, targetPort: 'http' },
      { name: 'tls', port: 443, targetPort: 'tls' },
    ],
  },
});
const other = (name, labels) => service('ns', name, { spec: { selector: labels } });
const hook = (annotation) => ({
  ...running('check', { metadata: { annotations: { 'helm.sh/hook': annotation } }, ports: [] }),
  status: undefined,
});
const dashboard = (ports) => workload('dashboard', { app: 'web', part: 'ui' }, { ports });
const careless = { container: { readinessProbe: undefined, lifecycle: undefined } };

const SELECTOR_CASES = [
  [
    'a renamed key on the namesake',
    [web(), namesake({ 'app.kubernetes.io/name': 'web' })],
    'error no-matching-pods',
    /no label app, but app.kubernetes.io\/name=web/,
  ],
  [
    'the namesake before a closer one',
    [
      selecting({ app: 'web', tier: 'a' }),
      workload('aaa', { app: 'web' }),
      namesake({ app: 'web', tier: 'b' }),
    ],
    'error no-matching-pods',
    /Deployment web has tier=b/,
  ],
  [
    'an unserved workload before a served one',
    [
      selecting({ app: 'web', tier: 'a' }),
      workload('aaa', { app: 'web', own: 'x' }),
      other('aaa', { own: 'x' }),
      workload('zzz', { app: 'web' }),
    ],
    'warning no-matching-pods',
    /Deployment zzz has no label tier/,
  ],
  [
    'a worker of the same release',
    [selecting({ app: 'db', release: 'r' }), workload('worker', { app: 'worker', release: 'r' })],
    'warning no-matching-pods',
    /^(?!.*worker).*Nothing/,
  ],
  [
    'a hook that comes near',
    [selecting({ app: 'web', tier: 'a' }), hook('post-install'), workload('db', { app: 'postgres' })],
    'warning no-matching-pods',
    /^(?!.*check).*Nothing/,
  ],
  [
    'a copy that is served elsewhere',
    [web(), workload('app', { app: 'web' }, { namespace: 'prod' }), service('prod', 'web')],
    'note no-matching-pods',
    /no workload in namespace ns/,
  ],
  [
    "a leader's label",
    [selecting({ app: 'web', role: 'leader' }), app, other('all', { app: 'web' })],
    'note no-matching-pods',
    /has no label role/,
  ],
  [
    "an operator's pods",
    [
      web(),
      object('shop.test/v1', 'Shop', 'ns', 'main', { spec: { front: { labels: { app: 'web' } } } }),
      namesake({ app: 'web-live' }),
    ],
    'note no-matching-pods',
    /Shop main may make/,
  ],
  [
    'a pod whose ReplicaSet is not there',
    [
      web(),
      running('a', {
        labels: { app: 'wbe', 'pod-template-hash': 'x1' },
        metadata: { ownerReferences: [{ kind: 'ReplicaSet', name: 'shop-x1', controller: true }] },
      }),
    ],
    'error no-matching-pods',
    /Deployment shop has/,
  ],
  [
    'a slip beside a Service that works',
    [selecting({ app: 'shpo' }), workload('shop', { app: 'shop' }), other('shop', { app: 'shop' })],
    'error no-matching-pods',
    /Deployment shop has/,
  ],
  [
    'a sibling with a Service of its own',
    [selecting({ app: 'shop-a' }), workload('shop-b', { app: 'shop-b' }), other('shop-b', { app: 'shop-b' })],
    'warning no-matching-pods',
    /Nothing/,
  ],
  ['a Helm test', [web(), app, hook('test')], undefined],
  [
    'a Deployment that is a hook',
    [web(), namesake({ app: 'web' }, { metadata: { annotations: { 'helm.sh/hook': 'post-install' } } })],
    undefined,
  ],
  [
    'a Job that gets no traffic',
    [web(), app, workload('migrate', { app: 'web' }, { kind: 'Job', ports: [] })],
    'note selects-job',
    /Job migrate/,
  ],
  [
    'a dashboard that gets traffic',
    [numeric(8080), app, dashboard([{ containerPort: 3000 }])],
    'warning selects-unrelated',
    /catches Deployment dashboard.*share of the requests/,
  ],
  [
    'a dashboard that gets none',
    [web(), app, dashboard([{ containerPort: 3000 }])],
    'note selects-unrelated',
    /Deployment dashboard/,
  ],
  [
    'a canary with a renamed port',
    [web(), app, dashboard([{ name: 'www', containerPort: 8080 }])],
    'warning port-not-found',
    /www 8080/,
  ],
  [
    "another Service's namesake",
    [web(), namesake({ app: 'web' }), dashboard(HTTP), other('dashboard', { part: 'ui' })],
    'note selects-unrelated',
    /Service of its own name/,
  ],
  ['a port that has moved', [numeric(443), app], 'warning undeclared-port', /Nothing targets 8080/],
  [
    'a port that a probe calls',
    [
      numeric(9000),
      namesake({ app: 'web' }, { container: { readinessProbe: { tcpSocket: { port: 9000 } } } }),
    ],
    undefined,
  ],
  ['an optional port', [twoPorts, app], 'warning port-not-found', /"tls"/],
  [
    'an optional port that is called',
    [twoPorts, app, ingress('ns', 'shop', 'web', 443)],
    'error port-not-found',
    /Ingress ns\/shop .*calls it/,
  ],
  [
    'a headless port',
    [numeric(8080, { clusterIP: 'None' }), app],
    'note headless-port-mismatch',
    /port 80 to 8080/,
  ],
  [
    'a subdomain alone',
    [web({ spec: { clusterIP: 'None' } }), namesake({ app: 'web' }, { pod: { subdomain: 'web' } })],
    'note hostname-not-published',
    /no hostname/,
  ],
  [
    'a careless rollout',
    [web(), namesake({ app: 'web' }, careless)],
    'note rollout-drops-requests',
    /no readiness probe.*no preStop/,
  ],
  [
    'an ignored active',
    [web({ metadata: { annotations: { 'endpointer.dev/active': 'sticky' } } }), app],
    'error invalid-annotation',
    /Every ready pod is getting traffic/,
  ],
  [
    'a network that no flag allows',
    [web({ ours: { network: 'ns/storage' } }), app],
    'note no-ready-pods',
    /network-status is absent/,
  ],
  [
    'a misspelt field',
    [web({ spec: { selector: undefined, selectors: { app: 'web' } } }), app],
    'error unknown-field',
    /spec.selectors/,
  ],
  ['a code that the Service ignores', [ignoring('undeclared-port, truncated', numeric(443)), app], undefined],
  [
    'a code that the culprit ignores',
    [web(), app, ignoring('selects-job', workload('migrate', { app: 'web' }, { kind: 'Job' }))],
    undefined,
  ],
];

const STOCK = 'endpointslice-controller.k8s.io';
const bare = selecting(undefined);
const published = (ports = [{ name: 'http', port: 8080 }]) => slice(STOCK, 'a', { ports });
const listed = (options) => running('a', { ips: ['10.0.0.9'], ...options });
const alias = (externalName) => web({ spec: { type: 'ExternalName', externalName } });
const local = (side) => [
  web({ spec: { [`${side}TrafficPolicy`]: 'Local' } }),
  running('a'),
  node('node-a'),
  node('node-b'),
];

const PUBLISHED_CASES = [
  ['a dump in good order', [web(), listed(), published()], undefined],
  [
    'an empty slice',
    [web(), running('a'), slice(STOCK, 'a', { endpoints: [] })],
    'error not-published',
    /pod a .*No controller seems to serve it/,
  ],
  [
    'an old port in the slice',
    [web(), listed(), published([{ name: 'http', port: 81 }])],
    'error not-published',
    /http:8080/,
  ],
  [
    'an unready pod that is published',
    [web(), listed({ ready: false }), published()],
    'error stale-endpoint',
    /should get no traffic/,
  ],
  [
    'a pod that has lost its label',
    [web(), listed({ labels: {} }), published()],
    'error stale-endpoint',
    /is not selected/,
  ],
  ['no selector and no endpoints', [bare], 'note no-endpoints', /nothing is published/],
  [
    'a hand-written port without its name',
    [bare, endpoints('ns', 'web', { ip: '10.0.0.9' }, { port: 80 })],
    'error port-name-mismatch',
    /named "http"/,
  ],
  [
    'a hand-written loopback',
    [bare, endpoints('ns', 'web', { ip: '127.0.0.1' }, { name: 'http', port: 80 })],
    'error unpublishable-address',
    /127.0.0.1/,
  ],
  [
    'a hand-written family',
    [
      web({ spec: { selector: undefined, ipFamilies: ['IPv6'] } }),
      endpoints('ns', 'web', { ip: '10.0.0.9' }, { name: 'http', port: 80 }),
    ],
    'error ip-family-mismatch',
    /only 10.0.0.9/,
  ],
  ['an alias of an address', [alias('10.0.0.9')], 'warning external-name', /does not resolve/],
  [
    'an alias of no Service',
    [alias('db.ns.svc.cluster.local')],
    'warning external-name',
    /no Service ns\/db/,
  ],
  ["an alias of another cluster's Service", [alias('db.ns.svc.clusterset.local')], undefined],
  [
    'a Local policy inside',
    local('internal'),
    'warning no-local-endpoint',
    /1 Node without a ready endpoint: node-b/,
  ],
  ['a Local policy outside', local('external'), 'note no-local-endpoint', /from outside/],
  [
    'a load balancer without an address',
    [web({ metadata: { uid: 'u1' }, spec: { type: 'LoadBalancer' } }), app],
    'warning load-balancer-pending',
    /no address/,
  ],
  ['a load balancer that is not applied yet', [web({ spec: { type: 'LoadBalancer' } }), app], undefined],
  [
    'a policy that admits nobody',
    [web(), app, policy('ns', 'deny', [])],
    'warning network-policy-blocks',
    /NetworkPolicy deny .*8080\/TCP/,
  ],
  [
    "a policy on the Service's port",
    [web(), app, policy('ns', 'allow', [{ ports: [{ port: 80 }] }])],
    'warning network-policy-blocks',
    /8080/,
  ],
  [
    'a second policy that admits by name',
    [web(), app, policy('ns', 'deny', []), policy('ns', 'allow', [{ ports: [{ port: 'http' }] }])],
    undefined,
  ],
  [
    'a policy with a range',
    [web(), app, policy('ns', 'allow', [{ ports: [{ port: 8000, endPort: 8100 }] }])],
    undefined,
  ],
  ['a policy on egress', [web(), app, policy('ns', 'out', [], { policyTypes: ['Egress'] })], undefined],
];

const WEB = { namespace: 'ns', name: 'web', port: 80 };
const idle = workload('app', { app: 'web' }, { replicas: 0 });
const labelled = web({ metadata: { labels: { team: 'shop' } } });

const CALLER_CASES = [
  [
    'callers in good order',
    [
      labelled,
      app,
      ingress('ns', 'a', 'web'),
      ingress('ns', 'b', 'web', 'http'),
      route('ns', 'c', WEB),
      webhook('d', WEB),
      monitor('ns', 'e', { team: 'shop' }, 'http'),
    ],
    undefined,
  ],
  [
    'an Ingress with a near name',
    [web(), app, ingress('ns', 'shop', 'webs')],
    'error missing-service',
    /Did you mean web\?/,
  ],
  [
    'an Ingress for another file',
    [web(), app, ingress('ns', 'shop', 'billing')],
    'warning missing-service',
    /not in the input/,
  ],
  [
    'an Ingress that ignores it',
    [web(), app, ignoring('missing-service', ingress('ns', 'shop', 'webs'))],
    undefined,
  ],
  [
    "an Ingress on the pods' port",
    [web(), app, ingress('ns', 'shop', 'web', 8080)],
    'error missing-service-port',
    /port 8080 .* has http:80/,
  ],
  ['an Ingress to an alias', [alias('example.test'), ingress('ns', 'shop', 'web', 8443)], undefined],
  ...['HTTPRoute', 'GRPCRoute', 'TLSRoute', 'TCPRoute'].map((kind) => [
    `a ${kind} on a wrong port`,
    [web(), app, route('ns', 'shop', { ...WEB, port: 81 }, kind)],
    'error missing-service-port',
    new RegExp(kind),
  ]),
  [
    'a route without a grant',
    [web(), app, route('edge', 'shop', WEB), grant('ns', 'other')],
    'warning missing-service',
    /no ReferenceGrant/,
  ],
  ['a route with a grant', [web(), app, route('edge', 'shop', WEB), grant('ns', 'edge')], undefined],
  [
    'a webhook on its default port',
    [web(), app, webhook('check', { ...WEB, port: undefined })],
    'error missing-service-port',
    /port 443 .*blocks CREATE of carts/,
  ],
  [
    'a webhook scaled to zero',
    [web(), idle, webhook('check', WEB)],
    'error no-matching-pods',
    /scaled to zero. That blocks CREATE of carts/,
  ],
  [
    'a fail-open webhook scaled to zero',
    [web(), idle, webhook('check', WEB, 'Ignore')],
    'note no-matching-pods',
    /zero.$/,
  ],
  [
    'an APIService scaled to zero',
    [web(), idle, apiService('shop.test', WEB)],
    'error no-matching-pods',
    /shop.test\/v1 API/,
  ],
  [
    'a conversion scaled to zero',
    [web(), idle, definition('shop.test', 'Cart', 'v1', WEB)],
    'error no-matching-pods',
    /carts.shop.test that needs a conversion/,
  ],
  [
    "a monitor on the pods' labels",
    [labelled, app, monitor('ns', 'shop', { app: 'web' }, 'http')],
    'warning missing-service',
    /no Service in namespace ns matches/,
  ],
  [
    'a monitor on a wrong port',
    [labelled, app, monitor('ns', 'shop', { team: 'shop' }, 'metrics')],
    'error missing-service-port',
    /"metrics"/,
  ],
  [
    'a monitor of the API server',
    [web(), app, monitor('ns', 'api', { component: 'apiserver' }, 'https')],
    undefined,
  ],
  [
    'two objects in one document',
    `kind: ConfigMap\nmetadata: {name: a}\napiVersion: v1\nkind: Service\nmetadata: {name: b}\n`,
    'warning missing-separator',
    /twice .* line 4/,
  ],
];

export const CASES = [...POD_CASES, ...SELECTOR_CASES, ...PUBLISHED_CASES, ...CALLER_CASES];
