import { service } from '../../../hack/lab/objects.ts';
import { HTTP, ignoring, ingress, object, workload } from '../manifests.ts';
import { app, running, selecting, web } from './scene.ts';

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

export const SELECTOR_CASES = [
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
    /^(?!.*worker).*No workload .* similar/,
  ],
  [
    'a hook that comes near',
    [selecting({ app: 'web', tier: 'a' }), hook('post-install'), workload('db', { app: 'postgres' })],
    'warning no-matching-pods',
    /^(?!.*check).*No workload .* similar/,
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
    /No workload .* similar/,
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
    /also Deployment dashboard.*share of the requests/,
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
    [web({ spec: { type: 'LoadBalancer' } }), namesake({ app: 'web' }, careless)],
    'note rollout-drops-requests',
    /no readiness probe.*no preStop/,
  ],
  ['a careless rollout inside the cluster', [web(), namesake({ app: 'web' }, careless)], undefined],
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
