import {
  apiService,
  definition,
  grant,
  ignoring,
  ingress,
  monitor,
  route,
  webhook,
  workload,
} from '../manifests.ts';
import { alias, app, web } from './scene.ts';

const WEB = { namespace: 'ns', name: 'web', port: 80 };
const idle = workload('app', { app: 'web' }, { replicas: 0 });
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
