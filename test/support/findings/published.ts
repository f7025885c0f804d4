import { node } from '../../../hack/lab/objects.ts';
import { endpoints, policy } from '../manifests.ts';
import { alias, app, running, selecting, slice, web } from './scene.ts';

const STOCK = 'endpointslice-controller.k8s.io';
const bare = selecting(undefined);
const published = (ports = [{ name: 'http', port: 8080 }]) => slice(STOCK, 'a', { ports });
const listed = (options) => running('a', { ips: ['10.0.0.9'], ...options });
const local = (side) => [
  web({ spec: { [`${side}TrafficPolicy`]: 'Local' } }),
  running('a'),
  node('node-a'),
  node('node-b'),
];

export const PUBLISHED_CASES = [
  ['a dump in good order', [web(), listed(), published()], undefined],
  [
    'an empty slice',
    [web(), running('a'), slice(STOCK, 'a', { endpoints: [] })],
    'error not-published',
    /pod a .*No controller seems to be updating this Service/,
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
    ['error no-ready-pods'],
  ],
  [
    'a pod that has lost its label',
    [web(), listed({ labels: {} }), published()],
    'error stale-endpoint',
    /is not selected/,
    ['warning no-matching-pods'],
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
