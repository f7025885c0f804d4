// `explain` against a real API server: what is published, who calls, and what the cluster knows of the cause.
import { beforeAll, expect, test } from 'vitest';
import { fullQuota } from '../../hack/lab/objects.ts';
import { eventually, range } from '../../hack/lab/process.ts';
import { useOwnLab } from '../support/lab.ts';
import {
  apiService,
  definition,
  endpoints,
  gateway,
  grant,
  ignoring,
  ingress,
  ingressClass,
  kindsOf,
  monitor,
  policy,
  route,
  webhook,
  workload,
} from '../support/manifests.ts';

const lab = useOwnLab();

// ReferenceGrant is at an older version, and four kinds of route are not installed.
beforeAll(async () => {
  const { kube } = lab.plane;
  for (const [group, kind, version] of [
    ['gateway.networking.k8s.io', 'Gateway', 'v1'],
    ['gateway.networking.k8s.io', 'HTTPRoute', 'v1'],
    ['gateway.networking.k8s.io', 'ReferenceGrant', 'v1beta1'],
    ['monitoring.coreos.com', 'ServiceMonitor', 'v1'],
  ]) {
    await kube.create(definition(group, kind, version));
    await eventually(() => kube.list(kind));
  }
  await kube.create(
    ingressClass('edge', undefined, {
      annotations: { 'ingressclass.kubernetes.io/is-default-class': 'true' },
    }),
  );
});

const explain = async (box, ...args) => (await box.cli(['explain', ...args, '-o', 'json'])).json;
/** No controller serves this cluster's Ingresses and routes, which gives each of them a note. */
const explainBehindDoor = (box, ...args) =>
  explain(box, ...args, '--ignore=ingress-not-served,route-not-accepted');
const finding = (severity, code, message) => ({ severity, code, message: expect.stringMatching(message) });

async function served(context, options) {
  const box = await lab.sandbox(context);
  const [service, , controller] = await Promise.all([box.service('web', options), box.pod('a'), box.start()]);
  await box.publishes(['a']);
  return { box, service, controller };
}

const warn = (
  box,
  { kind, metadata: { namespace, name, uid } },
  reason,
  message,
  lastTimestamp = '2026-01-01T00:00:00Z',
) =>
  box.create('Event', `${name}.${reason}.${Date.parse(lastTimestamp)}`.toLowerCase(), {
    involvedObject: { kind, namespace, name, uid },
    type: 'Warning',
    reason,
    message,
    lastTimestamp,
  });

test.concurrent('with no controller, a ready pod is no all-clear', async (context) => {
  const box = await lab.sandbox(context);
  const [service] = await Promise.all([box.service(), box.pod('a')]);
  await warn(box, service, 'ClusterIPNotAllocated', 'repairing');
  expect(await box.cli(['explain', 'web'])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(
      /1 ready +0 published[^]*not-published[^]*No controller seems to be updating this Service/,
    ),
  });
  await box.start();
  await box.publishes(['a']);
  expect(await box.cli(['explain', 'web'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(
      /No findings\. .*\nNot installed, so not checked: grpcroutes, tcproutes, tlsroutes, udproutes.\n$/,
    ),
  });
});

test.concurrent('a controller that catches up before the second look is no finding', async (context) => {
  const box = await lab.sandbox(context);
  await Promise.all([box.service(), box.pod('a')]);
  const catchUp = () => box.launch(['--scope=all', '--leader-elect=false'], lab.plane.kubeconfig).idle();
  let looks = 0;
  box.proxy.inject(({ resource }) => resource === 'version' && ++looks === 2 && { until: catchUp() });
  expect([(await explain(box, 'web', '--request-timeout=30s')).findings, looks]).toEqual([[], 2]);
});

test.concurrent(
  "not-published quotes the controller's Event, and --resources picks the kind",
  async (context) => {
    const box = await lab.sandbox(context);
    await box.kube.create(fullQuota(box.namespace));
    await Promise.all([box.service(), box.pod('a')]);
    box.launch(['--scope=all', '--leader-elect=false']);
    await box.warned('FailedToUpdateEndpointSlices');
    expect((await explain(box, 'web')).findings).toMatchObject([
      finding('error', 'not-published', /exceeded quota/),
    ]);
    expect((await explain(box, 'web', '--resources=endpoints')).findings).toEqual([]);
  },
);

test.concurrent(
  "nobody repeats the controller's --allow-network, and its refusal is quoted",
  async (context) => {
    const box = await lab.sandbox(context);
    const status = JSON.stringify([{ name: 'net/storage', ips: ['10.10.0.5'] }]);
    await box.pod('a', { metadata: { annotations: { 'k8s.v1.cni.cncf.io/network-status': status } } });
    await box.service('web', { ours: { network: 'net/storage' } });
    const refusing = await box.start();
    await box.warned('InvalidAnnotation');
    expect((await explain(box)).findings).toMatchObject([
      finding('error', 'not-published', /is not allowed/),
    ]);
    await refusing.stop();
    await box.start('--allow-network=net/storage=10.10.0.0/16');
    await box.publishes(['a']);
    expect([(await explain(box)).findings, (await box.cli(['diff'])).code]).toEqual([[], 0]);
  },
);

test.concurrent('a Service without a selector needs endpoints, and their mirror', async (context) => {
  const box = await lab.sandbox(context);
  await box.service('db', { spec: { selector: undefined } });
  expect(kindsOf((await explain(box, 'db')).findings)).toEqual(['warning no-endpoints']);
  await box.kube.create(endpoints(box.namespace, 'db', { ip: '10.9.0.1' }, { name: 'http', port: 5432 }));
  expect((await explain(box, 'db')).findings).toMatchObject([
    finding('error', 'not-published', /no EndpointSlice mirrors/),
  ]);
  const stock = await lab.plane.startStock({ controllers: 'endpointslice-mirroring-controller' });
  context.onTestFinished(() => stock.stop());
  await eventually(async () => expect(await box.slices('db')).toHaveLength(1), 60_000);
  expect((await explain(box, 'db')).services).toMatchObject([
    {
      findings: [],
      published: [{ address: '10.9.0.1', ports: ['http:5432/TCP'], ready: true, source: 'Endpoints/db' }],
    },
  ]);
});

test.concurrent('callers are found in any namespace, and checked from either end', async (context) => {
  const { box } = await served(context, { metadata: { labels: { scrape: 'callers' } } });
  const edge = await lab.sandbox(context);
  const web = { namespace: box.namespace, name: 'web', port: 80 };
  for (const caller of [
    ingress(box.namespace, 'shop', 'web'),
    ingress(box.namespace, 'old', 'gone'),
    ignoring('missing-service', ingress(box.namespace, 'known', 'gone')),
    gateway(edge.namespace),
    route(edge.namespace, 'shop', web),
    monitor(edge.namespace, 'all', { scrape: 'callers' }, 'http', { namespaceSelector: { any: true } }),
    webhook(box.namespace, web),
  ])
    await box.kube.create(caller);
  const refused = finding('error', 'missing-service', /no ReferenceGrant/);
  const { services, findings } = await explainBehindDoor(box, 'web');
  expect(services[0].callers.map(({ kind }) => kind)).toEqual([
    'HTTPRoute',
    'Ingress',
    'ServiceMonitor',
    'ValidatingWebhookConfiguration',
  ]);
  expect(findings).toMatchObject([refused]);
  expect((await explainBehindDoor(edge)).findings).toMatchObject([refused]);

  await box.kube.create(grant(box.namespace, edge.namespace));
  expect(await explainBehindDoor(edge, 'httproute/shop')).toMatchObject({
    services: [{ name: 'web', pods: [{ state: 'ready' }] }],
    findings: [],
  });
  expect((await explainBehindDoor(edge, `web.${box.namespace}.svc`)).services).toMatchObject([
    { name: 'web', findings: [] },
  ]);
  for (const target of [[], ['ing/old'], ['gone']])
    expect((await explainBehindDoor(box, ...target)).findings).toMatchObject([
      { ...finding('error', 'missing-service', /does not exist/), subject: { name: 'old' } },
    ]);
});

test.concurrent('a URL is followed from any namespace, up to its Gateway and its class', async (context) => {
  const { box } = await served(context);
  const edge = await lab.sandbox(context);
  const { kube, namespace } = box;
  const [byRoute, byIngress] = ['route', 'ingress'].map((way) => `${way}.${namespace}.test`);
  const alarms = async (host) =>
    (await explain(edge, `https://${host}/cart`)).findings.filter(({ severity }) => severity !== 'note');
  const parentRefs = [{ namespace: edge.namespace, name: 'edge' }];
  await kube.create(route(namespace, 'shop', { name: 'web' }, { parentRefs, hostnames: [byRoute] }));
  expect(await alarms(byRoute)).toMatchObject([finding('error', 'route-not-accepted', /does not exist/)]);
  const namespaces = { from: 'Selector', selector: { matchLabels: { team: 'shop' } } };
  await kube.create(gateway(edge.namespace, { allowedRoutes: { namespaces } }));
  expect(await alarms(byRoute)).toMatchObject([finding('error', 'route-not-accepted', /team=shop/)]);
  await kube.patch(await kube.get('Namespace', undefined, namespace), {
    metadata: { labels: { team: 'shop' } },
  });
  expect(await alarms(byRoute)).toEqual([]);

  const manifest = ingress(namespace, 'shop', 'web', 80, { ingressClassName: 'egde' });
  manifest.spec.rules[0].host = byIngress;
  const created = await kube.create(manifest);
  expect(await alarms(byIngress)).toMatchObject([finding('warning', 'ingress-not-served', /"egde"/)]);
  await kube.patch(created, { spec: { ingressClassName: 'edge' } });
  expect(await alarms(byIngress)).toEqual([]);
  await warn(box, created, 'Rejected', 'a bad annotation');
  expect(await alarms(byIngress)).toMatchObject([
    finding('warning', 'ingress-not-served', /a bad annotation/),
  ]);
});

test.concurrent('Endpoints that are stuck beside right slices are found', async (context) => {
  const { box, controller } = await served(context);
  await controller.stop();
  await box.pod('b');
  await box.start('--resources=endpointslices');
  await eventually(async () =>
    expect(await box.published()).toEqual({ slices: ['a', 'b'], endpoints: ['a'] }),
  );
  expect((await explain(box, 'web')).findings).toMatchObject([
    finding('error', 'not-published', /No Endpoints lists pod b/),
  ]);
});

test.concurrent.for([
  ['a webhook', (name, service) => webhook(name, service), /CREATE of carts/],
  ['an APIService', (name, service) => apiService(`${name}.test`, service), /deletion of namespaces/],
  [
    'a conversion',
    (name, service) => definition(`${name}.test`, 'Cart', 'v1', service),
    /needs a conversion/,
  ],
])('scaled to zero is an error under %s', async ([, callerOf, blocked], context) => {
  const box = await lab.sandbox(context);
  await Promise.all([
    box.service(),
    box.kube.create(workload('web', { app: 'web' }, { namespace: box.namespace, replicas: 0 })),
  ]);
  expect(kindsOf((await explain(box, 'deploy/web')).findings)).toEqual(['note no-matching-pods']);
  const caller = await box.kube.create(
    callerOf(box.namespace, { namespace: box.namespace, name: 'web', port: 80 }),
  );
  context.onTestFinished(() => box.kube.delete(caller));
  expect((await explain(box, 'web')).findings).toMatchObject([finding('error', 'no-matching-pods', blocked)]);
});

test.concurrent("the cause comes from the pod's status and its latest Event", async (context) => {
  const box = await lab.sandbox(context);
  const failing = (state) => ({
    ready: false,
    status: {
      containerStatuses: [{ name: 'app', image: 'app', imageID: '', ready: false, restartCount: 0, state }],
    },
  });
  const unscheduled = {
    type: 'PodScheduled',
    status: 'False',
    reason: 'Unschedulable',
    message: '3 Insufficient cpu.',
  };
  const [probed] = await Promise.all([
    box.pod('a', failing({ running: {} })),
    box.pod(
      'b',
      failing({ waiting: { reason: 'CreateContainerConfigError', message: 'secret "db" not found' } }),
    ),
    box.pod('c', { node: '', ips: [], status: { phase: 'Pending', conditions: [unscheduled] } }),
    box.service(),
  ]);
  await warn(box, probed, 'Unhealthy', 'Readiness probe failed: connection refused');
  await warn(box, probed, 'Unhealthy', 'Readiness probe failed: statuscode: 503', '2026-01-02T00:00:00Z');
  await warn(
    box,
    { ...probed, metadata: { ...probed.metadata, uid: 'earlier' } },
    'FailedMount',
    'of another pod',
    '2026-01-03T00:00:00Z',
  );
  const { findings } = await explain(box, 'web');
  expect(findings).toMatchObject([
    finding(
      'error',
      'no-ready-pods',
      /a: .*statuscode: 503.*b: .*secret "db" not found.*c: .*Insufficient cpu/,
    ),
  ]);
  expect(JSON.stringify(findings)).not.toMatch(/describe|another pod/);
});

test.concurrent(
  "a ReplicaSet's failure to create pods is quoted, under its top owner's name",
  async (context) => {
    const box = await lab.sandbox(context);
    const { namespace } = box;
    const [
      {
        metadata: { uid },
      },
    ] = await Promise.all([box.kube.create(workload('web', { app: 'web' }, { namespace })), box.service()]);
    const ownerReferences = [
      { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web', uid, controller: true },
    ];
    await box.kube.create({
      ...workload(
        'web-1',
        { app: 'web' },
        { kind: 'ReplicaSet', namespace, metadata: { ownerReferences, labels: { app: 'web' } } },
      ),
      status: {
        replicas: 0,
        conditions: [
          {
            type: 'ReplicaFailure',
            status: 'True',
            reason: 'FailedCreate',
            message: 'serviceaccount "web" not found',
          },
        ],
      },
    });
    expect((await explain(box, 'web')).findings).toMatchObject([
      finding('error', 'no-matching-pods', /^Deployment web matches.*serviceaccount "web" not found/),
    ]);
  },
);

test.concurrent('policies and a pending load balancer are warnings, together', async (context) => {
  const { box, service } = await served(context, {
    spec: { type: 'LoadBalancer', internalTrafficPolicy: 'Local' },
  });
  await box.kube.create(policy(box.namespace, 'deny', []));
  await warn(box, service, 'SyncLoadBalancerFailed', 'no free address');
  expect((await explain(box, 'web')).findings).toMatchObject([
    finding('warning', 'network-policy-blocks', /NetworkPolicy deny/),
    finding('warning', 'no-local-endpoint', /node-b, node-c/),
    finding('warning', 'load-balancer-pending', /no free address/),
  ]);
});

test.concurrent('what is forbidden, or fails, narrows the answer and says so', async (context) => {
  const { box } = await served(context);
  await box.kube.create(route(box.namespace, 'far', { namespace: 'default', name: 'hidden' }));
  const kubeconfig = await box.account('list pods,services');
  expect(await box.cli(['explain', 'web'], { kubeconfig })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('No findings in what could be checked.'),
    stderr: expect.stringMatching(/forbidden to read .*endpointslices.*ingresses.*networkpolicies/),
  });

  box.proxy.inject(
    ({ resource, path }) =>
      (resource === 'services' && path.includes('/default/') && { status: 403 }) ||
      (resource === 'servicemonitors' && { status: 500 }),
  );
  expect(await explainBehindDoor(box)).toMatchObject({
    findings: [],
    missing: ['servicemonitors', 'services in default'],
  });
});

test.concurrent('a named Service costs only its own pods', async (context) => {
  const { box, controller } = await served(context);
  await controller.stop();
  const before = box.proxy.calls.length;
  await Promise.all(range(3).map((n) => box.pod(`other-${n}`, { labels: { app: 'other' } })));
  expect((await explain(box, 'web')).findings).toEqual([]);
  const lists = box.proxy.calls.slice(before).filter(({ resource }) => /^(pods|events)$/.test(resource));
  const selectorOf = (query) => query.get('labelSelector') ?? query.get('fieldSelector');
  expect(lists.map(({ resource, query }) => `${resource} ${selectorOf(query)}`)).toEqual([
    'pods app=web',
    'events involvedObject.kind=Service,involvedObject.name=web',
  ]);
});

test.concurrent(
  'a named Service still finds its near miss, and a published pod that it no longer selects',
  async (context) => {
    const { box, controller } = await served(context);
    await controller.stop();
    await box.kube.patch(await box.kube.get('Pod', box.namespace, 'a'), {
      metadata: { labels: { app: 'wbe' } },
    });
    expect((await explain(box, 'web')).findings).toContainEqual(
      expect.objectContaining(finding('error', 'stale-endpoint', /pod a is not selected/)),
    );
    await box.service('cart', { spec: { selector: { app: 'carts' } } });
    await box.pod('b', { labels: { app: 'cart' } });
    expect((await explain(box, 'cart')).findings).toMatchObject([
      finding('error', 'no-matching-pods', /Pod b has app=cart/),
    ]);
  },
);

test.concurrent("another tenant's malformed caller does not stop the answer", async (context) => {
  const { box } = await served(context, { metadata: { labels: { scrape: 'malformed' } } });
  const other = await lab.sandbox(context);
  const namespaceSelector = { matchNames: [box.namespace, 'a/b', 'default'] };
  const selector = {
    matchLabels: { scrape: 'malformed' },
    matchExpressions: [{ key: 'no key!', operator: 'DoesNotExist' }],
  };
  await box.kube.create(monitor(other.namespace, 'odd', {}, 'http', { namespaceSelector, selector }));
  expect(await box.cli(['explain', 'web'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('ServiceMonitor'),
    stderr: expect.stringMatching(/failed to list .*services in default/),
  });
});
