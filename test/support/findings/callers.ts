import {
  apiService,
  definition,
  gateway,
  grant,
  ignoring,
  ingress,
  ingressClass,
  monitor,
  object,
  route,
  webhook,
  workload,
} from '../manifests.ts';
import { alias, app, web } from './scene.ts';

const WEB = { namespace: 'ns', name: 'web', port: 80 };
const idle = workload('app', { app: 'web' }, { replicas: 0 });
const scraping = (...endpoints) => monitor('ns', 'shop', { team: 'shop' }, '', { endpoints });
const custom = (kind, name) => object('ui.shop.test/v1', kind, 'ns', name);
const withFilter = (filter, level) => {
  const backend = { name: 'web', port: 80, ...(level === 'backend' && { filters: [filter] }) };
  return route(
    'ns',
    'shop',
    {},
    { rules: [{ backendRefs: [backend], filters: level === 'rule' ? [filter] : [] }] },
  );
};
const unavailable = {
  ...apiService('shop.test', WEB),
  status: {
    conditions: [
      { type: 'Available', status: 'False', reason: 'FailedDiscoveryCheck', message: 'no answer' },
    ],
  },
};
const albIngress = (type) =>
  ingress('ns', 'shop', 'web', 80, {
    metadata: { annotations: { 'alb.ingress.kubernetes.io/target-type': type } },
  });
const hosts = (metadata, spec) =>
  web({
    ours: { selector: null, addresses: '192.0.2.50' },
    metadata,
    spec: { ports: [{ port: 80 }], ...spec },
  });
const labelled = web({ metadata: { labels: { team: 'shop' } } });

export const CALLER_CASES = [
  [
    'callers in good order',
    [
      labelled,
      app,
      ingress('ns', 'a', 'web'),
      ingress('ns', 'b', 'web', 'http'),
      route('ns', 'c', WEB),
      gateway('ns'),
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
  ...['HTTPRoute', 'GRPCRoute', 'TLSRoute', 'TCPRoute', 'UDPRoute'].map((kind) => [
    `a ${kind} on a wrong port`,
    [web(), app, route('ns', 'shop', { ...WEB, port: 81 }, { kind })],
    'error missing-service-port',
    new RegExp(kind),
  ]),
  [
    'a route without a grant',
    [web(), app, route('edge', 'shop', WEB), grant('ns', 'other')],
    'warning missing-service',
    /no ReferenceGrant/,
  ],
  [
    'a route with a grant',
    [web(), app, route('edge', 'shop', WEB), grant('ns', 'edge'), gateway('edge')],
    undefined,
  ],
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
  ...['rule', 'backend'].flatMap((level) =>
    ['requestMirror', 'externalAuth'].map((type) => [
      `${type} on a ${level}`,
      [web(), app, withFilter({ [type]: { backendRef: { name: 'other', port: 80 } } }, level)],
      'warning missing-service',
      /ns\/other/,
    ]),
  ),
  [
    'a route without a port',
    [web(), app, route('ns', 'shop', { name: 'web', port: undefined })],
    'error missing-service-port',
    /calls no port/,
  ],
  [
    'a UDPRoute to a TCP port',
    [web(), app, route('ns', 'shop', WEB, { kind: 'UDPRoute' })],
    'error missing-service-port',
    /UDP port 80/,
  ],
  ['a monitor whose port is a pattern', [labelled, app, scraping({ port: 'metrics|ht+p' })], undefined],
  [
    'a pattern that would backtrack for ever',
    [labelled, app, scraping({ port: '(.*)*'.repeat(99) + 'x' })],
    'error missing-service-port',
    /has http/,
  ],
  [
    "a monitor on the pods' port",
    [labelled, app, scraping({ targetPort: 8080 }, { targetPort: 'http' })],
    undefined,
  ],
  [
    'a monitor on a port of no pod',
    [labelled, app, scraping({ targetPort: 9999 })],
    'error missing-service-port',
    /targetPort 9999/,
  ],
  [
    'a monitor with a spare endpoint',
    [labelled, app, scraping({ port: 'http' }, { port: 'off' })],
    'warning missing-service-port',
    /"off"/,
  ],
  [
    "ingress-nginx on the pods' port",
    [
      web({ spec: { ports: [{ port: 80, targetPort: 8080 }] } }),
      app,
      ingress('ns', 'shop', 'web', 8080, { ingressClassName: 'edge' }),
      ingressClass('edge', 'k8s.io/ingress-nginx'),
    ],
    'note missing-service-port',
    /ingress-nginx accepts that/,
  ],
  [
    "another controller's class named nginx",
    [
      web({ spec: { ports: [{ port: 80, targetPort: 8080 }] } }),
      app,
      ingress('ns', 'shop', 'web', 8080, { ingressClassName: 'nginx' }),
      ingressClass('nginx'),
    ],
    'error missing-service-port',
    /port 8080/,
  ],
  [
    'a webhook without rules',
    [web(), idle, { ...webhook('check', WEB), webhooks: [{ clientConfig: { service: WEB } }] }],
    'note no-matching-pods',
    /zero.$/,
  ],
  [
    'a Service that an operator makes',
    [web(), app, custom('Dashboard', 'stats'), ingress('ns', 'shop', 'stats-ui-http')],
    'note missing-service',
    /Dashboard stats may make it/,
  ],
  [
    'a namesake that makes no Service',
    [web(), app, custom('Certificate', 'stats'), ingress('ns', 'shop', 'stats')],
    'warning missing-service',
    /input.$/,
  ],
  ['an Ingress all alone', [ingress('ns', 'shop', 'web')], 'note missing-service', /not in the input/],
  [
    'a webhook behind a headless Service',
    [web({ spec: { clusterIP: 'None' } }), app, webhook('check', WEB)],
    'error unroutable-backend',
    /headless.*CREATE of carts/,
  ],
  [
    'an APIService that only its status condemns',
    [web(), app, unavailable],
    'error unroutable-backend',
    /FailedDiscoveryCheck: no answer/,
  ],
  [
    'an APIService whose Service has no pods',
    [web(), idle, unavailable],
    'error no-matching-pods',
    /status says FailedDiscoveryCheck/,
  ],
  ['pods behind IP targets', [web(), app, albIngress('ip')], undefined],
  [
    'hosts behind IP targets',
    [hosts(), albIngress('ip')],
    'error unroutable-backend',
    /192.0.2.50 gets none/,
  ],
  ['hosts behind node ports', [hosts({}, { type: 'NodePort' }), albIngress('instance')], undefined],
  [
    'instance targets without a node port',
    [web(), app, albIngress('instance')],
    'error unroutable-backend',
    /needs a node port/,
  ],
  ...[
    { 'service.beta.kubernetes.io/aws-load-balancer-nlb-target-type': 'ip' },
    { 'cloud.google.com/neg': '{"exposed_ports": {"80": {}}}' },
  ].map((annotations) => [
    `hosts behind ${Object.keys(annotations)}`,
    [
      hosts(
        { annotations: { ...annotations, 'endpointer.dev/addresses': '192.0.2.50' } },
        { type: 'LoadBalancer' },
      ),
    ],
    'error unroutable-backend',
    /Only pods/,
  ]),
  ...['internal', 'external'].map((side) => [
    `hosts under a Local ${side} policy`,
    [hosts({}, { type: 'NodePort', [`${side}TrafficPolicy`]: 'Local' })],
    'error no-local-endpoint',
    /no endpoint is on a Node/,
  ]),
  [
    'two objects in one document',
    `kind: ConfigMap\nmetadata: {name: a}\napiVersion: v1\nkind: Service\nmetadata: {name: b}\n`,
    'warning missing-separator',
    /twice .* line 4/,
  ],
];
